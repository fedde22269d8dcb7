//! What valid text comes to.

use gmir_llvm_ir::*;

use crate::{File, SAMPLE};

fn ops(body: &Body) -> Vec<Op> {
    body.insts.iter().map(|inst| inst.op).collect()
}

/// The first instruction of the sample that starts so.
fn instruction<'f>(file: &'f File, start: &str) -> (&'f Body, InstId) {
    let all = file.bodies.iter().flat_map(|(_, body)| body.insts.indices().map(move |id| (body, id)));
    all.into_iter().find(|&(body, id)| SAMPLE[body.insts[id].offset as usize..].starts_with(start)).unwrap()
}

#[test]
fn operations_have_their_flags_and_types() {
    let file = File::read(SAMPLE);
    let access = |align_log2, ordering, scope| Access { align_log2, ordering, scope: Scope(scope) };
    let none = Flags::empty();
    let exchange = Op::CompareExchange(access(3, Ordering::Release, 0), Ordering::Monotonic);
    for (start, op, flags, ty) in [
        ("%2 = add", Op::Binary(Binary::Add), Flags::NUW | Flags::NSW, "i32"),
        ("%8 = icmp", Op::ICmp(IntPredicate::Ult), Flags::SAMESIGN, "i1"),
        ("%minus", Op::FNeg, Flags::FAST, "<2 x float>"),
        ("%less", Op::FCmp(4), none, "<2 x i1>"),
        ("%mixed", Op::ShuffleVector, none, "<3 x float>"),
        ("%long", Op::Cast(Cast::ZExt), Flags::NNEG, "i65"),
        ("%member", Op::ExtractValue, none, "i16"),
        ("%slots", Op::Alloca { ty: Type::I32, align_log2: 3 }, none, "ptr addrspace(5)"),
        ("%x =", Op::Load(access(2, Ordering::NotAtomic, 0)), Flags::VOLATILE, "i32"),
        ("store <3", Op::Store(access(4, Ordering::NotAtomic, 0)), none, "void"),
        ("%y =", Op::Load(access(3, Ordering::Acquire, 1)), none, "i64"),
        ("%old", Op::Modify(Modification::UMax, access(2, Ordering::Monotonic, 0)), Flags::VOLATILE, "i32"),
        ("%tried", exchange, Flags::WEAK, "{ i64, i1 }"),
        ("fence", Op::Fence(Ordering::Release, Scope(3)), none, "void"),
    ] {
        let (body, id) = instruction(&file, start);
        let inst = body.insts[id];
        assert_eq!((inst.op, inst.flags, file.spell(inst.ty).as_str()), (op, flags, ty), "{start}");
    }
    assert_eq!(file.module.scopes, ["", "agent", "workgroup", "wavefront"]);
    let (body, both) = instruction(&file, "%both");
    assert_eq!(file.spell(body.insts[both].ty), "<2 x ptr addrspace(1)>");
}

#[test]
fn names_and_numbers_find_their_values() {
    let file = File::read(SAMPLE);
    let (body, sum) = instruction(&file, "%2 = add");
    assert_eq!(body.parameter_names, ["", "b c", "h"]);
    assert_eq!(body.operands_of(sum), [Value::argument(0), Value::argument(1)]);
    assert_eq!(body.operands_of(instruction(&file, "%8 = icmp").1)[0], Value::result(instruction(&file, "sdiv").1));
    let (body, phi) = instruction(&file, "%i = phi");
    let block = |number| Value::block(BlockId::new(number));
    assert_eq!(body.operands_of(phi)[1..], [block(0), Value::result(instruction(&file, "%next").1), block(2)]);
    assert_eq!(body.reverse_postorder(), [0, 1, 2, 3, 5].map(BlockId::new));
}

#[test]
fn globals_have_their_properties() {
    let file = File::read(SAMPLE);
    let table = file.global("table");
    assert_eq!((table.linkage, table.address_space, table.is_dso_local), (Linkage::Internal, 4, true));
    assert_eq!((table.section.as_deref(), table.align_log2), (Some(".rodata.t"), Some(1)));
    assert_eq!(file.spell(file.global("record").ty), "{ i8, <{ i8, i32 }>, [2 x <3 x float>] }");
    assert_eq!((file.global("outside").visibility, file.global("outside").is_defined()), (Visibility::Hidden, false));
    assert_eq!((file.global("other").address_space, file.global("shared").align_log2), (1, Some(8)));
    assert_eq!(file.spell(file.global("llvm.read_register.i32").ty), "i32 (metadata)");
    assert_eq!(file.module.files, ["amdgcn-amd-amdhsa"]);
}

#[test]
fn attributes_of_parameters() {
    let file = File::read(SAMPLE);
    let arithmetic = file.attributes("arithmetic");
    assert_eq!((arithmetic.convention.name(), arithmetic.result.flags), (Some("fastcc"), PassingFlags::SIGN_EXTENDED));
    assert_eq!((arithmetic.parameter(0).range, arithmetic.parameter(1).flags), (Some((0, 9)), PassingFlags::IN_REG));
    let memory = file.attributes("memory");
    assert_eq!((memory.parameter(0).flags, memory.parameter(0).align_log2), (PassingFlags::NO_ALIAS, Some(4)));
    assert_eq!(memory.parameter(1).pointee, Some(file.global("record").ty));
}

#[test]
fn attributes_of_functions_are_spelled_as_in_llvm_22() {
    for (written, expected) in [
        (r#""b"="1" noinline nounwind "a" "b"="2""#, "a= b=2 noinline="),
        ("readnone", "memory=none"),
        ("argmemonly readonly", "memory=read"),
        ("writeonly", ""),
        ("memory(none, argmem: read)", "memory=read"),
        ("memory(read, errnomem: write)", ""),
        ("denormal_fpenv(ieee)", ""),
        ("denormal_fpenv(float: preservesign)", "denormal-fp-math-f32=preserve-sign,preserve-sign"),
        ("denormal_fpenv(dynamic|ieee)", "denormal-fp-math=dynamic,ieee"),
        (
            "denormal_fpenv(positivezero, float: ieee)",
            "denormal-fp-math=positive-zero,positive-zero denormal-fp-math-f32=ieee,ieee",
        ),
    ] {
        let file =
            File::read(&format!("declare void @f() {written} declare void @g() #7 attributes #7 = {{{written}}}"));
        let pairs: Vec<_> = file.attributes("f").function.iter().map(|(key, value)| format!("{key}={value}")).collect();
        assert_eq!(pairs.join(" "), expected);
        assert_eq!(file.attributes("f"), file.attributes("g"));
    }
}

#[test]
fn a_location_leads_to_its_file() {
    let file = File::read(SAMPLE);
    let (module, (body, switch)) = (&file.module, instruction(&file, "switch"));
    let location = &module.nodes[body.attachment(switch, Attachment::Debug).unwrap()];
    let &Node::Location { line: 12, column: 7, scope } = location else { panic!("{location:?}") };
    let Node::Scope { file, line: 11 } = module.nodes[scope] else { panic!() };
    let Node::File { name, directory } = module.nodes[file] else { panic!() };
    assert_eq!((module.string(name), module.string(directory)), (Some("sample.cl"), Some("/work/place")));
    assert!(matches!(module.nodes[body.own_attachments[0].1], Node::Scope { line: 10, .. }));
    assert_eq!(module.named("llvm.module.flags").map(|flag| module.items(flag).len()).collect::<Vec<_>>(), [3]);
}

#[test]
fn layout_and_comments_change_nothing() {
    let all = |text: &str| {
        let file = File::read(text);
        let bodies: Vec<_> = file.bodies.iter().map(|(_, body)| (ops(body), body.operands.clone())).collect();
        (bodies, file.module.constants.clone(), file.module.nodes.clone())
    };
    let plain: Vec<_> = SAMPLE.lines().filter(|line| !line.starts_with(';')).collect();
    let plain = plain.join("\n").replace("; preds = %0, %4", "");
    for variant in [
        format!("\u{feff}{}", plain.replace('\n', "\r\n")),
        plain.replace('\n', "\r"),
        plain.replace('\n', " "),
        plain.replace("  ", "\t").replace(" x ", "\tx\n").replace(" = ", "="),
        plain.replace('\n', " ; } \" ( é /*\n"),
        plain.replace(", i32", ",/* } \" ;\n) */i32").replace(", ptr", " ;,\n , ptr"),
    ] {
        assert_eq!(all(&variant), all(SAMPLE));
    }
}

#[test]
fn typed_pointers_and_debug_calls_of_llvm_15() {
    let file = File::read(
        "define i32 @f(%list addrspace(1)* nocapture %p, i32 (%list*)** %g) {
           call void @llvm.dbg.value(metadata i32 %x, metadata !0, metadata !DIExpression()), !dbg !0
           %q = getelementptr %list, %list addrspace(1)* %p, i64 0, i32 3, i32 1
           %r = bitcast i64 addrspace(1)* %q to <2 x float> addrspace(1)*
           %x = call i32 bitcast (i32 (%list addrspace(1)*, i32 (%list*)**)* @f to i32 ()*)()
           ret i32 %x
         }
         %item = type { [2 x %list]*, i64 }
         %list = type { %list addrspace(1)*, %list (%list)*, void ({ %list })*, %item }
         !0 = !{}",
    );
    let body = file.body("f");
    let [Op::ElementPointer { source }, Op::Cast(Cast::BitCast), Op::Call { .. }, Op::Return] = ops(body)[..] else {
        panic!("{body:?}")
    };
    assert_eq!(file.spell(source), "{ ptr addrspace(1), ptr, ptr, { ptr, i64 } }");
    assert!(body.attachments.is_empty());
}

#[test]
fn what_is_left_out_is_what_llvm_takes() {
    let file = File::read(
        r#"target datalayout = "e-p5(private):32:32-A5"
           define void @"f"(ptr, i8) {
             alloca { i8 }, addrspace("A")
             alloca [3 x i16]
             atomicrmw fmaximumnum ptr %0, double 1.0 seq_cst
             br label %"6"
           "6":
             store i8 %1, ptr addrspace("private") %3
             ret void
           }"#,
    );
    let alignment = |op| match op {
        Op::Alloca { align_log2, .. } | Op::Modify(_, Access { align_log2, .. }) => Some(align_log2),
        _ => None,
    };
    assert_eq!(ops(file.body("f")).into_iter().filter_map(alignment).collect::<Vec<_>>(), [3, 1, 3]);
}

#[test]
fn bytes_are_integers_that_cast_to_pointers() {
    let file = File::read(
        "define <2 x b64> @f(b64 %b, <2 x ptr> %v) {
           %p = bitcast b64 %b to ptr  %i = bitcast b64 %b to i64  %w = bitcast <2 x ptr> %v to <2 x b64>
           ret <2 x b64> %w
         }",
    );
    assert_eq!(ops(file.body("f"))[..3], [Cast::IntToPtr, Cast::BitCast, Cast::PtrToInt].map(Op::Cast));
}

#[test]
fn spellings_of_llvm_24() {
    let file = File::read(
        "define void @f(ptr addrspace(3) nofreeobj dead_on_return(4) %p) noipa prefalign(16) {
           %q = addrspacecast nonnull ptr addrspace(3) %p to ptr
           %x = sitofp nsz i8 1 to float
           atomicrmw fadd ptr %q, float %x monotonic, !atomic.ignore.denormal.mode !{}
           ret void
         }",
    );
    let body = file.body("f");
    assert_eq!((body.insts[0].op, body.insts[1].flags), (Op::Cast(Cast::AddrSpace), Flags::NSZ));
    assert!(body.attachment(InstId::new(2), Attachment::IgnoreDenormalMode).is_some());
}

#[test]
fn each_file_has_its_own_names_and_its_bodies_wait() {
    let mut module = Module::new(DataLayout::PLAIN);
    text::Reader::open("declare void @f() !0 = !{}", &mut module).unwrap();
    let text = "define void @f() { ret void, !noalias !0 } define void @g() { no such thing } !0 = !{!0}";
    let mut second = text::Reader::open(text, &mut module).unwrap();
    let node = second.read_body(&mut module, GlobalId::new(1)).unwrap().attachments[0].1;
    assert_eq!(module.items(node), [node]);
    let error = second.read_body(&mut module, GlobalId::new(2)).unwrap_err();
    assert_eq!((error.file(), error.offset()), (Some(1), text.find("no such").map(|at| at as u32)));
}
