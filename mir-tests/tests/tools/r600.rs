//! R600: each integer operation at each width, and the builder.

use gmirc::build::{Axis, ProgramBuilder};
use gmirc::check::{Checker, Verdict};
use gmirc::simulate::Launch;
use gmirc::{ErrorKind, Pipeline, Program, Target};

use crate::{assert_has, function};

const GPUS: [&str; 2] = ["cypress", "cayman"];

/// `T` is the type, and `%r` the result of it.
fn operations() -> Vec<String> {
    let each = |opcodes: &str, form: &str| {
        Vec::from_iter(
            opcodes
                .split(' ')
                .map(|name| form.replace("_OP", &format!("_{name}")).replace("(OP)", &format!("({name})"))),
        )
    };
    let with_flag = "%s:_(T), %f:_(s1) = G_OP %a, %b\n%r:_(T) = G_SELECT %f, %a, %s";
    let compare = "%f:_(s1) = G_ICMP intpred(OP), %a, %b\n%r:_(T) = G_SELECT %f, %a, %b";
    [
        each("ADD SUB MUL AND OR XOR SMIN UMAX UMULH SMULH ABDS ABDU SCMP UCMP ROTL ROTR", "%r:_(T) = G_OP %a, %b"),
        each("UADDSAT USUBSAT SADDSAT SSUBSAT UDIV SDIV UREM SREM", "%r:_(T) = G_OP %a, %b"),
        each("ABS CTPOP CTLZ CTTZ FREEZE", "%r:_(T) = G_OP %a"),
        each("SHL LSHR ASHR", "%n:_(T) = G_CTPOP %b\n%r:_(T) = G_OP %a, %n"),
        each("FSHL FSHR", "%r:_(T) = G_OP %a, %b, %b"),
        each("UADDO USUBO SADDO SSUBO UMULO SMULO", with_flag),
        each("eq ult sge", compare),
    ]
    .concat()
}

#[test]
fn integer_operations_keep_their_meaning_at_every_width() -> gmirc::Result<()> {
    let types = ["s8", "s16", "s24", "s32", "s64", "s128", "<2 x s32>", "<4 x s16>"];
    let cases = operations().into_iter().flat_map(|operation| types.map(|ty| (operation.clone(), ty)));
    for ((operation, ty), gpu) in cases.zip([0, 1, 1].into_iter().cycle().map(|index| GPUS[index])) {
        let flag = ty.split_once(" x").map_or("s1".to_owned(), |(lanes, _)| format!("{lanes} x s1>"));
        let access = format!("({ty}), align 4, addrspace 1)");
        let text = function(&format!(
            "%p:_(p1) = COPY $t0_x\n%q:_(p1) = COPY $t0_y\n%a:_({ty}) = G_LOAD %p :: (load {access}
             %b:_({ty}) = G_LOAD %q :: (load {access}\n{}\nG_STORE %r, %p :: (store {access}",
            operation.replace("(s1)", &format!("({flag})")).replace("(T)", &format!("({ty})"))
        ));
        let target = Target::new(gpu)?;
        let before = Program::parse(&text, &target)?;
        let mut after = before.clone();
        if let Err(error) = Pipeline::standard().verify_each(true).compile(&target, &mut after) {
            assert!(matches!(ty, "s64" | "s128") && error.message().contains("division"), "{error}\n{text}");
            continue;
        }
        let [before, after] = [&before, &after].map(|program| program.function("f").unwrap());
        let report = Checker::new().with_effort(10).compare(&target, before, after)?;
        assert!(matches!(report.verdict, Verdict::Agree), "{:?}\n{text}", report.verdict);
    }
    Ok(())
}

#[test]
fn a_built_kernel_runs() -> gmirc::Result<()> {
    for (gpu, multiply) in GPUS.into_iter().zip(["MULHI_UINT24_eg", "MULHI_UINT_cm24"]) {
        let target = Target::new(gpu)?;
        let mut builder = ProgramBuilder::new(&target);
        builder.kernel("scale", |k| {
            let (shift, factor, bias) =
                (k.argument::<u8>("shift"), k.argument::<u32>("factor"), k.argument::<u64>("bias"));
            let (data, i) = (k.buffer::<u64>("data"), k.global_id(Axis::X));
            let product = (data.load(i) & 0xff_ffff) * (factor >> 8).cast::<u64>();
            data.store(i, (product << shift.cast::<u64>()) + bias);
        })?;
        let mut program = builder.finish()?;
        Pipeline::standard().verify_each(true).compile(&target, &mut program)?;
        assert_has(&program.to_string(), multiply);

        let mut data: Vec<u64> = (0..200).map(|i| i * 0x0123_4567_89ab).collect();
        let expected: Vec<u64> = data.iter().map(|x| (((x & 0xff_ffff) * 0xfe_dcba) << 9) + (1 << 40)).collect();
        let launch = Launch::new("scale", [200, 1, 1], [100, 1, 1]).argument(9u8).argument(0xfedc_ba98u32);
        launch.argument(1u64 << 40).buffer(&mut data).run(&target, &program)?;
        assert_eq!(data, expected);
    }
    Ok(())
}

#[test]
fn the_builder_refuses_a_branch() -> gmirc::Result<()> {
    let target = Target::new("cypress")?;
    let outcome = ProgramBuilder::new(&target).kernel("k", |k| k.if_then(k.local_id(Axis::X).lt(3), || {}));
    assert_eq!(outcome.map_err(|error| error.kind()), Err(ErrorKind::Unsupported));
    Ok(())
}
