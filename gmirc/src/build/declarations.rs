//! The IR module of a built program as text, in which llc finds the signatures.

use std::collections::BTreeSet;
use std::fmt::{self, Write};

use gmir::text::shared_array_name;
use gmir::{Function, IrArgument, IrFunction, IrModule, MemBase};

/// Writes the first document of a `.mir` file. The builder has checked that no name needs quotes.
pub(crate) fn write_module(module: &IrModule, functions: &[Function], out: &mut impl Write) -> fmt::Result {
    writeln!(out, "--- |\n  target triple = \"{}\"", module.triple)?;
    for function in functions {
        let declared = module.function(&function.name).expect("the builder declares each function");
        write_signature(&function.name, declared, out)?;
        write_body(function, out)?;
    }
    let nodes: Vec<_> = (0..module.flags.len()).map(|number| format!("!{number}")).collect();
    writeln!(out, "\n  !llvm.module.flags = !{{{}}}", nodes.join(", "))?;
    for (node, (name, value)) in nodes.iter().zip(&module.flags) {
        writeln!(out, "  {node} = !{{i32 1, !\"{name}\", i32 {value}}}")?;
    }
    writeln!(out, "...")
}

fn write_signature(name: &str, declared: &IrFunction, out: &mut impl Write) -> fmt::Result {
    write!(out, "\n  define ")?;
    if !declared.calling_convention.is_empty() {
        // The runtime finds a kernel by its symbol.
        write!(out, "protected {} ", declared.calling_convention)?;
    }
    let parameter = |(argument, name): (&IrArgument, &String)| match argument.simple_type {
        Some(ty) => format!("{ty} %{name}"),
        None => format!("ptr addrspace({}) %{name}", argument.address_space.unwrap_or(0)),
    };
    let parameters: Vec<_> = declared.arguments.iter().zip(&declared.argument_names).map(parameter).collect();
    write!(out, "{} @{name}({})", declared.simple_result.unwrap_or("void"), parameters.join(", "))?;
    declared.attributes.iter().try_for_each(|(key, value)| match value.as_str() {
        "" => write!(out, " \"{key}\""),
        _ => write!(out, " \"{key}\"=\"{value}\""),
    })
}

/// The body only names what the machine code refers to: the shared arrays, and the scope of a barrier's fences.
fn write_body(function: &Function, out: &mut impl Write) -> fmt::Result {
    let accesses = function.all_insts().flat_map(|inst| function.memory_operands(inst));
    let arrays = accesses.filter_map(|access| if let MemBase::Array(array) = access.base { Some(array) } else { None });
    writeln!(out, " {{")?;
    for array in BTreeSet::from_iter(arrays) {
        // An access can lie anywhere in its array, so LLVM must know nothing of this pointer.
        writeln!(out, "    %{} = load ptr addrspace(3), ptr addrspace(1) poison", shared_array_name(array))?;
    }
    writeln!(out, "    fence syncscope(\"workgroup\") acquire\n    unreachable\n  }}")
}
