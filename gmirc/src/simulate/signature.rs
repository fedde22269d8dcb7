//! Holds what a host passes and expects against what the IR module declares. As there, integers have no sign.

use std::fmt;

use gmir::{Error, ErrorKind, IrArgument, IrFunction, IrModule, Result};
use gmir_amdgpu::space;

use crate::build::provenance::BUFFER_ELEMENTS;

/// The type of an argument, with scalars spelled as in LLVM IR.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Type<'a> {
    Scalar(&'a str),
    /// With the type of its elements, where that is known.
    Buffer(Option<&'a str>),
    Shared,
    /// A value, of which only the size is checked.
    Bytes,
}

impl fmt::Display for Type<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Type::Scalar("i1") => write!(f, "bool"),
            Type::Scalar("float") => write!(f, "f32"),
            Type::Scalar("double") => write!(f, "f64"),
            Type::Scalar("void") => write!(f, "nothing"),
            Type::Scalar(integer) => write!(f, "{integer} or u{}", integer.trim_start_matches('i')),
            Type::Buffer(Some(element)) => write!(f, "a buffer of {}", Type::Scalar(element)),
            Type::Buffer(None) => write!(f, "a buffer"),
            Type::Bytes => write!(f, "bytes"),
            Type::Shared => write!(f, "shared memory"),
        }
    }
}

pub(super) fn check_launch(module: &IrModule, name: &str, given: &[Type<'_>]) -> Result<()> {
    let Some(declared) = declaration(module, name) else { return Ok(()) };
    let checked = match is_kernel(declared) {
        true => check_arguments(declared, given),
        false => Err("it is no kernel, so it takes a `Call`".to_owned()),
    };
    checked.map_err(|cause| Error::new(ErrorKind::Invalid, cause).in_function(name))
}

pub(super) fn check_call(module: &IrModule, name: &str, given: &[Type<'_>], result: &str) -> Result<()> {
    let Some(declared) = declaration(module, name) else { return Ok(()) };
    let checked = match declared.simple_result {
        _ if is_kernel(declared) => Err("it is a kernel, so it takes a `Launch`".to_owned()),
        Some(own) if own != result => Err(format!("it returns {}, not {}", Type::Scalar(own), Type::Scalar(result))),
        // A vector or a pointer is passed as its words.
        _ if declared.arguments.iter().any(|parameter| parameter.simple_type.is_none()) => check_words(declared, given),
        _ => check_arguments(declared, given),
    };
    checked.map_err(|cause| Error::new(ErrorKind::Invalid, cause).in_function(name))
}

/// Fixtures declare `void @f()` whatever the function takes, so that tells nothing.
fn declaration<'m>(module: &'m IrModule, name: &str) -> Option<&'m IrFunction> {
    module.function(name).filter(|it| is_kernel(it) || !it.arguments.is_empty() || it.simple_result != Some("void"))
}

fn is_kernel(function: &IrFunction) -> bool {
    function.calling_convention.ends_with("_kernel")
}

fn check_arguments(declared: &IrFunction, given: &[Type<'_>]) -> Result<(), String> {
    if declared.arguments.len() != given.len() {
        let what = if is_kernel(declared) { "kernel" } else { "function" };
        return Err(format!("the {what} takes {} arguments, not {}", declared.arguments.len(), given.len()));
    }
    let mut elements = declared.attribute(BUFFER_ELEMENTS).into_iter().flat_map(|list| list.split(','));
    for (position, (parameter, &given)) in declared.arguments.iter().zip(given).enumerate() {
        let wanted = match *parameter {
            IrArgument { address_space: None, .. } | IrArgument { is_byref: true, .. } if given == Type::Bytes => {
                continue;
            }
            IrArgument { simple_type: Some(name), .. } => Type::Scalar(name),
            IrArgument { address_space: Some(space::LOCAL), .. } => Type::Shared,
            IrArgument { address_space: Some(_), is_byref: false, .. } => Type::Buffer(elements.next()),
            // Any number of its size can stand for a type that Rust lacks.
            _ if matches!(given, Type::Scalar(_)) => continue,
            _ => return Err(format!("argument {position} takes a value, not {given}")),
        };
        // Such a pointer may be null.
        let is_open = wanted == Type::Buffer(None) && matches!(given, Type::Buffer(_) | Type::Scalar("i64"));
        if wanted != given && !is_open {
            return Err(format!("argument {position} takes {wanted}, not {given}"));
        }
    }
    Ok(())
}

/// Each element of a vector may take a word of its own, so only a surplus beyond that is certain.
fn check_words(declared: &IrFunction, given: &[Type<'_>]) -> Result<(), String> {
    let is_scalar = |it: &IrArgument| it.simple_type.is_some() || it.address_space.is_some();
    let most_of = |it: &IrArgument| if is_scalar(it) { it.size.div_ceil(4) } else { it.size };
    let most: u64 = declared.arguments.iter().map(most_of).sum();
    match given.len() as u64 > most {
        true => Err(format!("the function takes at most {most} words, not {} arguments", given.len())),
        false => Ok(()),
    }
}
