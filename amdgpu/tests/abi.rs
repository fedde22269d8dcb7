//! Holds the layout of kernels and functions against llc's, as `.ci/abi` records it.

use gmir::text::{MirFile, Parser, Printer};
use gmir::{Function, IrModule};
use gmir_amdgpu::abi::{Abi, FunctionInfo, Inputs, Location, Segment, SharedMemory, VectorWords};
use gmir_amdgpu::{Gpu, ISA, reg};

fn read(text: &str) -> (IrModule, Function) {
    let (file, mut func) = (MirFile::split(text).unwrap(), Function::new(&ISA, ""));
    let module = file.read_module(&ISA).unwrap();
    Parser::default().parse(&file, 0, &module, &mut func).unwrap();
    (module, func)
}

fn gpu_of(target: &str) -> Gpu {
    let words: Vec<_> = target.split(' ').collect();
    Gpu::new(words[1], &words[2..].join(",")).unwrap().with_triple(words[0]).unwrap()
}

fn module_text(signature: &str, denied: &str, group: &str) -> String {
    let attributes = String::from_iter(denied.split_whitespace().map(|input| format!(" \"amdgpu-no-{input}\"")));
    let (note, node) = match group {
        "" => ("", String::new()),
        _ => ("!reqd_work_group_size !0", format!("!0 = !{{i32 {}}}", group.replace(", ", ", i32 "))),
    };
    format!("--- |\n  define {signature}{attributes} {note} {{ ret void }}\n  {node}\n...\n")
}

#[test]
fn the_layout_is_that_of_llc_and_survives_the_text_form() {
    for line in include_str!("llvm-abi.txt").lines() {
        let [target, signature, denied, group, info] = *line.split('|').map(str::trim).collect::<Vec<_>>() else {
            panic!("{line}")
        };
        let (gpu, module_text) = (gpu_of(target), module_text(signature, denied, group));
        let (module, by_llc) = read(&format!("{module_text}---\nname: f\nmachineFunctionInfo: {info}\n"));
        let (source, mut arguments) = (module.function("f").unwrap(), Segment::EMPTY);
        source.arguments.iter().for_each(|argument| _ = arguments.place(argument.size, argument.align));
        let abi = match source.calling_convention.is_empty() {
            true => Abi::of_function(&gpu),
            false => Abi::of_kernel(&gpu, arguments, Inputs::of(source)),
        };
        assert_eq!(abi, FunctionInfo::of(&by_llc).abi, "{line}");

        let (mut ours, mut text) = (Function::new(&ISA, "f"), module_text.into_bytes());
        *FunctionInfo::of_mut(&mut ours) = FunctionInfo::new(abi, SharedMemory { lds_size: 48, ..SharedMemory::NONE });
        Printer::default().print(&ours, &module, &mut text);
        let read_back = read(str::from_utf8(&text).unwrap()).1;
        let [ours, read_back] = [&ours, &read_back].map(FunctionInfo::of);
        assert_eq!((ours.abi, ours.mode, ours.shared), (read_back.abi, read_back.mode, read_back.shared), "{line}");
    }
}

/// As llc lowers a function of 33 arguments of 32 bits.
#[test]
fn arguments_go_on_the_stack_where_the_work_item_ids_begin() {
    let places: Vec<_> = VectorWords::ARGUMENTS.skip(30).take(3).collect();
    assert_eq!(places, [Location::Register(reg::vgpr(30, 1)), Location::Stack(0), Location::Stack(4)]);
}
