//! What a built function says of itself in its attributes, so that it is not put to a use that it was not built for.

use gmir::{Error, ErrorKind, Function, IrModule, Result};
use gmir_amdgpu::Feature;

use crate::target::{Gpu, Target};

/// The [`abi_of`] the target.
pub(super) const BUILT_FOR: &str = "gmir-built-for";
/// The type of the elements of each buffer, with commas between.
pub(crate) const BUFFER_ELEMENTS: &str = "gmir-buffer-elements";

/// All of a target on which the builder's code depends.
pub(super) fn abi_of(target: &Target) -> String {
    let Gpu::Amdgcn(gpu) = target.gpu else { return target.name().to_owned() };
    let scratch = if gpu.has(Feature::FlatScratch) { ", flat scratch" } else { "" };
    format!("{} ({}, wave{}{scratch})", gpu.canonical_name(), target.triple(), gpu.wave_size())
}

/// Refuses a function that was built for another target.
pub(crate) fn check_target(target: &Target, module: &IrModule, function: &Function) -> Result<()> {
    let Some(source) = module.function(&function.name) else { return Ok(()) };
    let Some(built_for) = source.attribute(BUILT_FOR) else { return Ok(()) };
    let given = abi_of(&target.clone().with_features(source.attribute("target-features").unwrap_or_default())?);
    if given == built_for {
        return Ok(());
    }
    let message = format!("it was built for {built_for}, and does not have the ABI of {given}");
    Err(Error::new(ErrorKind::Invalid, message).in_function(&function.name))
}
