//! What a host relies on: errors that it can recover from, threads, passes of its own, and a result that it can read.

use gmirc::ir::{Instruction, Operand, Stage, Type};
use gmirc::pass::{Editor, Input, Site};
use gmirc::simulate::{Call, Launch};
use gmirc::{Context, ErrorKind, Pipeline, Program, Result, Target};

fn gfx900() -> Target {
    Target::new("gfx900").unwrap()
}

/// A function that takes `%0` and returns `%1`.
fn function(name: &str, lines: &str) -> String {
    let lines = lines.replace('\n', "\n    ");
    format!(
        "---\nname: {name}\nbody: |\n  bb.0:\n    %0:_(s32) = COPY $vgpr0\n    {lines}\n    $vgpr0 = COPY %1\n    \
         SI_RETURN implicit $vgpr0\n"
    )
}

fn compiled(lines: &str) -> Program {
    let mut program = Program::parse(&function("f", lines), &gfx900()).unwrap();
    Pipeline::standard().compile(&gfx900(), &mut program).unwrap();
    program
}

fn find<'p>(program: &'p Program, opcode: &str) -> Instruction<'p> {
    let found = program.function("f").unwrap().instructions().find(|inst| inst.opcode().starts_with(opcode));
    found.unwrap_or_else(|| panic!("no {opcode} in\n{program}"))
}

#[test]
fn a_failure_costs_only_its_own_function() -> Result<()> {
    let text = function("bad", "%1:_(s32) = G_FTAN %0") + &function("f", "%1:_(s32) = G_MUL %0, %0");
    let (mut program, mut context) = (Program::parse(&text, &gfx900())?, Context::new());
    let outcomes = program.functions_mut().map(|function| context.compile(&Pipeline::standard(), &gfx900(), function));
    let [Err(error), Ok(())] = &Vec::from_iter(outcomes)[..] else { panic!("{program}") };
    assert_eq!(
        (error.kind(), error.pass(), error.function()),
        (ErrorKind::Unsupported, Some("legalizer"), Some("bad"))
    );

    let reread = Program::parse(&program.to_string(), &gfx900())?;
    assert!(reread.functions().map(|function| function.has_failed()).eq([true, false]));
    assert_eq!(Call::new("f").argument(7u32).run::<u32>(&gfx900(), &program)?, 49);
    assert!(Call::new("bad").argument(7u32).run::<u32>(&gfx900(), &program).is_err());
    Ok(())
}

#[test]
fn a_program_of_the_other_family_is_refused() -> Result<()> {
    let (mut program, cypress) = (compiled("%1:_(s32) = G_MUL %0, %0"), Target::new("cypress")?);
    let launched = Launch::new("f", [1; 3], [1; 3]).run(&cypress, &program);
    for outcome in [launched, Pipeline::standard().compile(&cypress, &mut program)] {
        assert!(outcome.unwrap_err().message().contains("is for the family"));
    }
    Ok(())
}

#[test]
fn threads_make_what_one_does() -> Result<()> {
    let text =
        String::from_iter(["G_UDIV", "G_FDIV", "G_ROTL"].map(|op| function(op, &format!("%1:_(s32) = {op} %0, %0"))));
    let (target, pipeline) = (&gfx900(), &Pipeline::standard());
    let mut programs = [Program::parse(&text, target)?, Program::parse(&text, target)?];
    pipeline.compile(target, &mut programs[0])?;
    std::thread::scope(|scope| {
        for (function, mut context) in programs[1].functions_mut().zip(std::iter::repeat_with(Context::new)) {
            scope.spawn(move || context.compile(pipeline, target, function).unwrap());
        }
    });
    assert_eq!(programs[0].to_string(), programs[1].to_string());
    Ok(())
}

#[test]
fn a_context_carries_nothing_over_from_one_gpu_to_the_next() -> Result<()> {
    let lines = "%2:_(s32) = G_FCONSTANT float 100.0\n%3:_(s32) = G_FMA %0, %2, %0\n%4:_(s1) = G_FCMP floatpred(olt), %3, %2\n\
                 %5:_(s32) = G_ADD %0, %3\n%1:_(s32) = G_SELECT %4, %5, %2";
    let (text, mut warm, mut outputs) = (function("f", lines), Context::new(), Vec::new());
    for gpu in ["gfx803", "gfx1101", "gfx950", "gfx803"] {
        let target = Target::new(gpu)?;
        let compile = |context: &mut Context| -> Result<String> {
            let mut program = Program::parse(&text, &target)?;
            program
                .functions_mut()
                .try_for_each(|function| context.compile(&Pipeline::standard(), &target, function))?;
            Ok(program.to_string())
        };
        assert_eq!(*outputs.push_mut(compile(&mut warm)?), compile(&mut Context::new())?, "{gpu}");
    }
    assert!(outputs.windows(2).all(|pair| pair[0] != pair[1]));
    Ok(())
}

#[test]
fn the_result_shows_what_an_allocator_needs() {
    let program = compiled(
        "%p:_(p1) = COPY $vgpr2_vgpr3\n%w:_(s64) = G_LOAD %p :: (volatile load (s64), align 4, addrspace 1)\n\
         %lo:_(s32), %hi:_(s32) = G_UNMERGE_VALUES %w\n\
         %1:_(s32) = G_INTRINSIC_CONVERGENT intrinsic(@llvm.amdgcn.update.dpp), %0, %hi, 1, 15, 15, 0",
    );
    let function = program.function("f").unwrap();
    assert_eq!(function.stage(), Stage::Selected);

    let load = find(&program, "GLOBAL_LOAD_DWORDX2");
    let loaded = load.results().next().and_then(Operand::register).unwrap();
    assert_eq!(function.class(loaded).map(|class| (class.name, class.bits)), Some(("vreg_64", 64)));
    assert_eq!(function.definition(loaded).map(Instruction::index), Some(load.index()));
    let access = load.memory_accesses().next().unwrap();
    assert_eq!((access.address_space(), access.align(), access.type_in_memory()), (1, 4, Type::scalar(64)));
    assert!(load.may_load() && !load.may_store() && access.is_load() && access.is_volatile() && !access.is_atomic());

    let accesses = |inst: Instruction<'_>| {
        Vec::from_iter(inst.inputs().filter_map(|input| match input {
            Operand::Virtual(_, access) => Some(access),
            _ => None,
        }))
    };
    let part = function.instructions().flat_map(accesses).find_map(|access| access.sub_register()).unwrap();
    assert_eq!((part.name, part.offset, part.bits), ("sub1", 32, 32));

    let shuffle = find(&program, "V_MOV_B32_dpp");
    assert!(accesses(shuffle).iter().map(|access| access.tied_to()).eq([Some(0), None]));
    let Some(Operand::Physical(exec, access)) = shuffle.inputs().next_back() else { panic!("{shuffle:?}") };
    assert!(exec.to_string() == "exec" && exec.bits() == 64 && access.is_implicit() && !access.is_write());
    assert!(find(&program, "SI_RETURN").is_terminator());
}

#[test]
fn blocks_know_their_neighbours() {
    let program = compiled(
        "%s:_(s32) = COPY $sgpr4\n%c:_(s1) = G_TRUNC %s\nG_BRCOND %c, %bb.2\nbb.1:\n%n:_(s32) = G_UDIV %s, %0\n\
         bb.2:\n%1:_(s32) = G_PHI %0, %bb.0, %n, %bb.1",
    );
    let phi = find(&program, "PHI");
    let sources = phi.inputs().filter_map(|input| if let Operand::Block(block) = input { Some(block) } else { None });
    for source in sources.clone() {
        assert!(source.successors().any(|block| block.index() == phi.block().index()));
    }
    assert!(phi.is_phi() && sources.count() == 2 && phi.block().predecessors().count() == 2);
}

#[test]
fn a_mistake_in_a_pass_is_an_error_that_names_it() -> Result<()> {
    type Mistake = fn(&mut Site<'_>) -> Result<()>;
    let mistakes: [(Mistake, &str); 7] = [
        (|site| site.inputs::<3>().map(drop), "there are 2 such registers, and not 3"),
        (|site| site.build("G_MULL", Type::BOOLEAN, &[]).map(drop), "no generic opcode 'G_MULL'"),
        (|site| site.build("G_ICMP", Type::BOOLEAN, &[Input::Predicate("oeq")]).map(drop), "no predicate 'oeq'"),
        (|site| site.replace("none", &[]), "have not the types of the results"),
        (|site| site.replace("itself", &site.results::<1>()?), "by its own result"),
        (|_| panic!("out of luck"), "out of luck"),
        (
            |site| {
                let [value, _] = site.inputs()?;
                let same_width = site.build("G_ZEXT", site.type_of(value)?, &[value.into()])?;
                site.replace("ill-typed", &[same_width])
            },
            "invalid output",
        ),
    ];
    for (mistake, message) in mistakes {
        let pass = move |editor: &mut Editor<'_>| {
            editor.for_each_instruction(
                |site| if site.instruction().opcode() == "G_MUL" { mistake(site) } else { Ok(()) },
            )
        };
        let mut program = Program::parse(&function("f", "%1:_(s32) = G_MUL %0, %0"), &gfx900())?;
        let pipeline = Pipeline::standard().insert_after("legalizer", "mine", pass)?;
        let error = pipeline.compile(&gfx900(), &mut program).unwrap_err();
        assert!(error.pass() == Some("mine") && error.message().contains(message), "{error}");
    }
    Ok(())
}
