//! Calls, and how values are passed.

use super::operations::{Operation, sizeless};
use super::require;
use crate::*;

/// What can start a function.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Caller {
    Function,
    /// It is a kernel.
    Host,
    /// It is a shader, or only an intrinsic leads to it.
    Other,
}

pub(super) fn caller_of(convention: Convention) -> Result<Caller> {
    match convention.name() {
        Some("ccc" | "fastcc" | "coldcc" | "spir_func" | "ptx_device" | "amdgpu_gfx") => Ok(Caller::Function),
        Some("amdgpu_kernel" | "spir_kernel" | "ptx_kernel") => Ok(Caller::Host),
        Some(_) => Ok(Caller::Other),
        None => Err(Error::unsupported(format!("the calling convention {} is not supported", convention.0))),
    }
}

pub(super) fn is_intrinsic(global: &Global) -> bool {
    matches!(global.kind, GlobalKind::Function { .. }) && global.name.starts_with("llvm.")
}

impl Operation<'_> {
    pub fn call(&self, signature: Type, attributes: &Attributes) -> Result<()> {
        let module = self.module;
        let TypeKind::Function { result, parameters, is_variadic } = module.types.kind(signature) else {
            return Err(self.malformed());
        };
        self.pointer(self.types[0])?;
        self.gives(*result)?;
        let arguments = &self.types[1..];
        let (arguments, targets) = arguments.split_at(arguments.iter().take_while(|&&ty| ty != Type::LABEL).count());
        self.blocks(targets)?;
        require!(targets.is_empty() != self.flags.contains(Flags::BRANCHES), "only a 'callbr' has blocks, and it must");
        require!(
            arguments.len() == parameters.len() || *is_variadic && arguments.len() > parameters.len(),
            "the signature has {} parameters, and the call has {} arguments",
            parameters.len(),
            arguments.len()
        );
        arguments.iter().zip(&**parameters).try_for_each(|(&found, &ty)| self.same("an argument", found, ty))?;
        check_attributes(&module.types, attributes, *result, arguments)?;
        check_callable(attributes.convention)?;

        let mut is_special = false;
        match self.values[0].as_constant().map(|callee| &module.constants[callee].kind) {
            Some(&ConstantKind::Global(callee)) => {
                let callee = &module.globals[module.resolve(callee)];
                callee.attributes().map_or(Ok(()), |own| check_callable(module.attributes(own).convention))?;
                is_special = is_intrinsic(callee);
                require!(targets.is_empty() || is_special, "a 'callbr' must call assembly or an intrinsic");
            }
            Some(ConstantKind::Assembly(assembly)) => self.constraints(assembly, arguments.len(), targets.len())?,
            _ => require!(targets.is_empty(), "a 'callbr' must call assembly or an intrinsic"),
        }
        check_values(&module.types, *result, arguments, is_special)
    }

    fn constraints(&self, assembly: &Assembly, arguments: usize, targets: usize) -> Result<()> {
        let (mut outputs, mut inputs, mut labels) = (0, 0, 0);
        for constraint in assembly.constraints.split(',').filter(|_| !assembly.constraints.is_empty()) {
            match constraint.as_bytes() {
                [] | [b'=' | b'~' | b'!'] => return Err(Error::invalid("a constraint of the assembly is empty")),
                [b'~', ..] => {}
                [b'!', ..] => labels += 1,
                [b'=', b'*', ..] => inputs += 1,
                [b'=', ..] => outputs += 1,
                _ => inputs += 1,
            }
        }
        let results = match self.module.types.kind(self.ty) {
            TypeKind::Void => Some(0),
            TypeKind::Struct { fields, .. } => Some(fields.len()).filter(|&len| len > 1),
            _ => Some(1),
        };
        require!(results == Some(outputs), "the result does not fit the {outputs} outputs of the assembly");
        require!(inputs == arguments, "the assembly has {inputs} inputs, and the call has {arguments} arguments");
        require!(labels == targets.saturating_sub(1), "the assembly must have a label for each further block");
        Ok(())
    }
}

#[inline]
fn check_callable(convention: Convention) -> Result<()> {
    require!(
        convention == Convention::default() || caller_of(convention)? == Caller::Function,
        "a function with the convention '{}' cannot be called",
        convention.name().unwrap_or_default()
    );
    Ok(())
}

/// Only an intrinsic can take or give what has no size.
pub(super) fn check_values(types: &Types, result: Type, parameters: &[Type], is_intrinsic: bool) -> Result<()> {
    let is_passed = |ty: Type| types[ty].is_sized || is_intrinsic && [Type::TOKEN, Type::METADATA].contains(&ty);
    let mut all = parameters.iter().copied().chain((result != Type::VOID).then_some(result));
    all.find(|&ty| !is_passed(ty)).map_or(Ok(()), |ty| Err(sizeless(types, ty)))
}

const IN_MEMORY: PassingFlags =
    PassingFlags::BY_VALUE.union(PassingFlags::BY_REFERENCE).union(PassingFlags::STRUCT_RESULT);

#[inline]
pub(super) fn check_attributes(
    types: &Types,
    attributes: &Attributes,
    result: Type,
    parameters: &[Type],
) -> Result<()> {
    require!(attributes.parameters.len() <= parameters.len(), "there are attributes for a parameter past the last");
    require!(!attributes.result.flags.intersects(IN_MEMORY), "a result cannot be 'byval', 'byref' or 'sret'");
    check_passing(types, &attributes.result, result)?;
    for (index, (passing, &ty)) in attributes.parameters.iter().zip(parameters).enumerate() {
        check_passing(types, passing, ty)?;
        require!(
            !passing.flags.contains(PassingFlags::STRUCT_RESULT) || index < 2 && result == Type::VOID,
            "'sret' must be on one of the first two parameters of a function without a result"
        );
    }
    Ok(())
}

#[inline]
fn check_passing(types: &Types, passing: &Passing, ty: Type) -> Result<()> {
    use PassingFlags as F;
    let (flags, extended) = (passing.flags, F::ZERO_EXTENDED | F::SIGN_EXTENDED);
    require!(!flags.contains(extended), "a value cannot be both 'zeroext' and 'signext'");
    require!(
        !flags.intersects(extended) && passing.range.is_none() || types.is_integral(ty),
        "'zeroext', 'signext' and 'range' need an integer, not '{}'",
        types.display(ty)
    );
    let of_pointers = IN_MEMORY | F::NO_ALIAS | F::NEVER_READ | F::NEVER_WRITTEN | F::NON_NULL;
    require!(
        !flags.intersects(of_pointers) && passing.align_log2.is_none() || types.address_space(ty).is_some(),
        "an attribute of pointers is on a value of the type '{}'",
        types.display(ty)
    );
    if flags.intersects(IN_MEMORY) {
        let ways = if flags.contains(F::STRUCT_RESULT) { IN_MEMORY } else { IN_MEMORY | F::IN_REG };
        require!((flags & ways).bits().is_power_of_two(), "'byval', 'byref', 'sret' and 'inreg' exclude each other");
        require!(
            types.lanes(ty).is_none() && passing.pointee.is_some_and(|pointee| types[pointee].is_sized),
            "'byval', 'byref' and 'sret' need one pointer to a type that has a size"
        );
    }
    Ok(())
}
