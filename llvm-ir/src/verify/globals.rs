//! Variables, aliases and the headers of functions.

use hashbrown::HashMap;

use super::calls::{Caller, caller_of, check_attributes, check_values, is_intrinsic};
use super::constants::Constants;
use super::operations::sizeless;
use super::require;
use crate::*;

/// Checks all that one of [`Module::files`] has outside of the bodies of its functions.
pub fn verify_globals(module: &Module, file: u32) -> Result<()> {
    let mut constants = Constants::new(module);
    let of_file = || module.globals.iter_enumerated().filter(|(_, global)| global.file == file);
    let place = |error: Error, global: &Global| error.at(global.offset).in_file(file);
    for (_, global) in of_file() {
        check_global(module, global, &mut constants).map_err(|error| place(error, global))?;
    }
    let mut visits = HashMap::new();
    for (id, global) in of_file() {
        if let GlobalKind::Alias(target) = global.kind {
            follow_alias(module, id, target, &mut visits).map_err(|error| place(error, global))?;
        }
    }
    Ok(())
}

fn check_global(module: &Module, global: &Global, constants: &mut Constants<'_>) -> Result<()> {
    let (types, linkage) = (&module.types, global.linkage);
    require!(!global.name.contains('\0'), "a name cannot hold a zero byte");
    let is_linked_rightly = if global.is_defined() {
        linkage != Linkage::ExternWeak
    } else {
        matches!(linkage, Linkage::External | Linkage::ExternWeak)
    };
    let is_for_variables = matches!(linkage, Linkage::Common | Linkage::Appending);
    require!(
        is_linked_rightly && (!is_for_variables || matches!(global.kind, GlobalKind::Variable { .. })),
        "the linkage of this {} cannot be '{}'",
        if global.is_defined() { "definition" } else { "declaration" },
        linkage.name()
    );
    match global.kind {
        GlobalKind::Function { attributes, is_defined } => {
            check_function(types, global, module.attributes(attributes), is_defined)
        }
        GlobalKind::Variable { initializer, .. } => {
            let may_be_opaque = initializer.is_none() && (global.ty == Type::OPAQUE || types.is_aggregate(global.ty));
            if !types[global.ty].is_sized && !may_be_opaque {
                return Err(sizeless(types, global.ty));
            }
            require!(
                linkage != Linkage::Appending || matches!(types.kind(global.ty), TypeKind::Array { .. }),
                "only an array can be 'appending'"
            );
            let Some(initializer) = initializer else { return Ok(()) };
            match module.constants[initializer].ty {
                found if found != global.ty => Err(types.mismatch("the initializer", found, global.ty)),
                _ => constants.check(initializer),
            }
        }
        GlobalKind::Alias(target) => {
            let is_there = *types.kind(module.constants[target].ty) == TypeKind::Pointer(global.address_space);
            require!(is_there, "an alias must stand for a pointer into its own address space");
            constants.check(target)
        }
    }
}

fn check_function(types: &Types, function: &Global, attributes: &Attributes, is_defined: bool) -> Result<()> {
    let TypeKind::Function { result, parameters, is_variadic } = types.kind(function.ty) else {
        return Err(Error::invalid("the type of a function must be a signature"));
    };
    check_attributes(types, attributes, *result, parameters)?;
    if !is_defined {
        // What is wrong with a declaration matters only to its calls.
        return Ok(());
    }
    require!(!is_intrinsic(function), "an intrinsic cannot be defined");
    check_values(types, *result, parameters, false)?;
    let (caller, convention) = (caller_of(attributes.convention)?, attributes.convention.name().unwrap_or_default());
    require!(caller != Caller::Host || *result == Type::VOID, "a kernel cannot return a value");
    let on_stack = PassingFlags::BY_VALUE | PassingFlags::STRUCT_RESULT;
    let needs_stack = *is_variadic || attributes.parameters.iter().any(|passing| passing.flags.intersects(on_stack));
    require!(
        caller == Caller::Function || !needs_stack,
        "a function with the convention '{convention}' cannot have 'byval', 'sret' or '...'"
    );
    Ok(())
}

/// `visits` says for each constant that has been met from which alias that was, so that each is followed only once.
fn follow_alias(
    module: &Module,
    alias: GlobalId,
    mut at: ConstId,
    visits: &mut HashMap<ConstId, GlobalId>,
) -> Result<()> {
    loop {
        if let Some(&earlier) = visits.get(&at) {
            require!(earlier != alias, "the aliases form a cycle");
            return Ok(());
        }
        visits.insert(at, alias);
        at = match &module.constants[at].kind {
            &ConstantKind::Global(global) => match &module.globals[global] {
                &Global { kind: GlobalKind::Alias(target), .. } => target,
                global => {
                    require!(global.is_defined(), "an alias must stand for a definition");
                    return Ok(());
                }
            },
            ConstantKind::Expression(expression) if is_plain_address(module, expression) => expression.operands[0],
            _ => return Err(Error::unsupported("an alias that is not a global at a fixed offset is not supported")),
        };
    }
}

fn is_plain_address(module: &Module, expression: &Expression) -> bool {
    matches!(expression.op, Op::Cast(_) | Op::ElementPointer { .. })
        && expression.operands[1..].iter().all(|&index| super::is_number(module, index))
}
