//! The module as the passes and the writer of objects see it.

use gmir::*;
use gmir_llvm_ir::{self as llvm, Attachment, ConstantKind, Linkage, NodeId, PassingFlags, TypeKind, Visibility};
use hashbrown::HashMap;

use super::{Unit, initializer};

const INTEGER_LISTS: [Attachment; 2] = [Attachment::RequiredGroupSize, Attachment::LdsKernelId];
const STRING_LISTS: [Attachment; 5] = {
    use Attachment::*;
    [ArgumentNames, ArgumentTypes, ArgumentBaseTypes, ArgumentAccess, ArgumentQualifiers]
};

pub(super) fn of(unit: &Unit, mut adapt: impl FnMut(&Unit, llvm::GlobalId, &mut IrFunction)) -> Result<IrModule> {
    let mut module = IrModule::default();
    for &id in &unit.kept {
        let global = unit.global(id);
        let kind = match global.kind {
            llvm::GlobalKind::Variable { initializer, is_constant, .. } => {
                GlobalKind::Variable(variable(unit, id, initializer, is_constant)?)
            }
            llvm::GlobalKind::Function { .. } => {
                let mut function = function(unit, id)?;
                adapt(unit, id, &mut function);
                GlobalKind::Function(function)
            }
            llvm::GlobalKind::Alias(_) => {
                let message = format!("the alias '@{}' cannot be exported", global.name);
                return Err(unit.error_at(id, ErrorKind::Unsupported, message));
            }
        };
        module.add(symbol(global, kind));
    }
    add_metadata(unit, &mut module);
    Ok(module)
}

fn symbol(global: &llvm::Global, kind: GlobalKind) -> Global {
    let is_elsewhere = global.linkage == Linkage::AvailableExternally;
    let is_bound = global.visibility != Visibility::Default && global.linkage != Linkage::ExternWeak;
    Global {
        name: global.name.clone(),
        address_space: global.address_space,
        is_declaration: !global.is_defined() || is_elsewhere,
        is_local: global.linkage.is_local() || global.is_dso_local || is_bound,
        linkage: if global.linkage == Linkage::External || is_elsewhere { "" } else { global.linkage.name() },
        visibility: ["", "hidden", "protected"][global.visibility as usize],
        kind,
    }
}

fn variable(unit: &Unit, id: llvm::GlobalId, value: Option<llvm::ConstId>, is_constant: bool) -> Result<IrVariable> {
    let (module, global) = (unit.source(), unit.global(id));
    let is_written_here = global.linkage != Linkage::AvailableExternally;
    let value = value.filter(|&value| is_written_here && module.constants[value].kind != ConstantKind::Undefined);
    let bounds = global.attachments.iter().find(|attached| attached.0 == Attachment::AbsoluteSymbol);
    let absolute_address = bounds.and_then(|bounds| match integers(module, bounds.1)?[..] {
        [first, end] if first.wrapping_add(1) == end => Some(first as u64),
        _ => None,
    });
    let contents = value.map(|value| initializer::decode(unit, id, value)).transpose()?;
    let layout = &module.types[global.ty];
    Ok(IrVariable {
        size: layout.size,
        align: Align::of(global.align_log2.map_or(layout.align, |log2| 1 << log2)),
        is_constant,
        absolute_address,
        is_initialized: contents.is_some(),
        definition: Definition::Decoded(contents.unwrap_or_default()),
    })
}

fn function(unit: &Unit, id: llvm::GlobalId) -> Result<IrFunction> {
    let (module, attributes) = (unit.source(), unit.attributes(id));
    let TypeKind::Function { result, parameters, .. } = module.types.kind(unit.global(id).ty) else {
        unreachable!("the verifier checks the type of a function")
    };
    let convention = attributes.convention.name().ok_or_else(|| {
        unit.error_at(id, ErrorKind::Unsupported, format!("no GPU has the convention {}", attributes.convention.0))
    })?;
    let arguments = parameters.iter().enumerate().map(|(index, &ty)| argument(module, ty, attributes.parameter(index)));
    // Of the keywords, only this one is left to heed.
    let kept = attributes.function.iter().filter(|(key, _)| key.contains('-') || key == "strictfp");
    let mut function = IrFunction {
        calling_convention: if convention == "ccc" { String::new() } else { convention.to_owned() },
        attributes: kept.cloned().collect(),
        arguments: arguments.collect(),
        simple_result: simple_type(*result),
        ..IrFunction::default()
    };
    let Some(body) = unit.body(id) else { return Ok(function) };
    function.argument_names.clone_from(&body.parameter_names);
    for &(kind, node) in &body.own_attachments {
        if INTEGER_LISTS.contains(&kind) {
            function.metadata.extend(integers(module, node).map(|list| (kind.name().to_owned(), list)));
        } else if STRING_LISTS.contains(&kind) {
            function.string_lists.push((kind.name().to_owned(), strings(module, node).collect()));
        }
        if kind == Attachment::RequiredGroupSize {
            let size = |size: i64| u32::try_from(size).ok().filter(|&size| size > 0);
            let sizes = integers(module, node).and_then(|sizes| <[i64; 3]>::try_from(sizes).ok());
            let Some([Some(x), Some(y), Some(z)]) = sizes.map(|sizes| sizes.map(size)) else {
                return Err(unit.error_at(id, ErrorKind::Invalid, "!reqd_work_group_size needs three positive sizes"));
            };
            function.required_group_size = Some([x, y, z]);
        }
    }
    Ok(function)
}

fn argument(module: &llvm::Module, ty: llvm::Type, passing: llvm::Passing) -> IrArgument {
    let has = |flag| passing.flags.contains(flag);
    let (is_byref, stated) = (has(PassingFlags::BY_REFERENCE), passing.align_log2.map(|log2| Align::of(1 << log2)));
    let layout = &module.types[passing.pointee.filter(|_| is_byref).unwrap_or(ty)];
    IrArgument {
        size: layout.size,
        align: stated.filter(|_| is_byref).unwrap_or(Align::of(layout.align)),
        address_space: module.types.address_space(ty).filter(|_| module.types.lanes(ty).is_none()),
        pointee_align: stated,
        is_byref,
        is_inreg: has(PassingFlags::IN_REG),
        is_noalias: has(PassingFlags::NO_ALIAS),
        is_never_read: has(PassingFlags::NEVER_READ),
        is_never_written: has(PassingFlags::NEVER_WRITTEN),
        simple_type: simple_type(ty),
    }
}

fn simple_type(ty: llvm::Type) -> Option<&'static str> {
    use llvm::Type as T;
    let types = [T::VOID, T::I1, T::I8, T::I16, T::I32, T::I64, T::FLOAT, T::DOUBLE];
    types.iter().position(|&simple| simple == ty).map(|index| SIMPLE_TYPES[index])
}

fn integer(module: &llvm::Module, node: NodeId) -> Option<i64> {
    let llvm::Node::Constant(value) = module.nodes[node] else { return None };
    Some(bits::sign_extend(module.bits(value)?, module.types[module.constants[value].ty].bits))
}

fn integers(module: &llvm::Module, node: NodeId) -> Option<Vec<i64>> {
    module.items(node).iter().map(|&item| integer(module, item)).collect()
}

fn strings(module: &llvm::Module, node: NodeId) -> impl Iterator<Item = String> {
    module.items(node).iter().map(|&item| module.string(item).unwrap_or_default().to_owned())
}

fn add_metadata(unit: &Unit, module: &mut IrModule) {
    let source = unit.source();
    let own = source.named_nodes.iter().filter(|named| !unit.program.is_library[named.file as usize]);
    for &flag in own.filter(|named| named.name == "llvm.module.flags").flat_map(|named| &named.items) {
        if let &[_, name, value] = source.items(flag)
            && let (Some(name), Some(value)) = (source.string(name), integer(source, value))
            && name.starts_with("amd")
            && module.flag(name).is_none()
        {
            module.flags.push((name.to_owned(), value));
        }
    }
    module.flags.push((IrModule::TRANSLATED.to_owned(), 1));
    if source.named_nodes.iter().any(|named| named.name == "llvm.printf.fmts") {
        module.printf_formats = Some(source.named("llvm.printf.fmts").flat_map(|it| strings(source, it)).collect());
    }
    let tag = |node| match *source.items(node) {
        [kind, space] if matches!(source.string(kind)?, "amdgpu-synchronize-as" | "amdgpu-as") => source.string(space),
        _ => None,
    };
    for (node, items) in source.nodes.indices().map(|node| (node, source.items(node))) {
        let tags = items.iter().copied().chain([node]).filter_map(tag);
        let spaces = Vec::from_iter(tags.map(str::to_owned));
        module.fenced_spaces.extend((!spaces.is_empty()).then_some((node.raw(), spaces)));
    }
    for constant in &source.constants {
        if let ConstantKind::Node(node) = constant.kind
            && let &[item] = source.items(node)
        {
            module.name_nodes.extend(source.string(item).map(|name| (node.raw(), name.to_owned())));
        }
    }
}

/// Lists the files that debug scopes name, and gives the index of each scope's.
pub(super) fn source_files(module: &llvm::Module, files: &mut Vec<SourceFile>) -> HashMap<NodeId, u32> {
    let mut indices = HashMap::new();
    let mut index_of = |file: NodeId| {
        let llvm::Node::File { name, directory } = module.nodes[file] else { return None };
        let (name, directory) = (module.string(name)?, module.string(directory).unwrap_or_default());
        Some(*indices.entry((name, directory)).or_insert_with(|| {
            files.push(SourceFile { directory: directory.to_owned(), name: name.to_owned() });
            files.len() as u32 - 1
        }))
    };
    let scopes = module.nodes.iter_enumerated().filter_map(|(scope, node)| match *node {
        llvm::Node::Scope { file, .. } => Some((scope, index_of(file)?)),
        _ => None,
    });
    scopes.collect()
}
