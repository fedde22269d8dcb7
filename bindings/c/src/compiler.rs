//! `gmir_compiler`.

use std::ffi::c_char;
use std::num::NonZero;

use gmirc::frontend::Builder;
use gmirc::{Compiler, Pipeline, Result, Target};

use crate::binary::Compiled;
use crate::error::{Out, Status, give, status};
use crate::raw::{Bytes, invalid, items, needed, text};

#[unsafe(no_mangle)]
unsafe extern "C" fn gmir_compiler_new(
    gpu: *const c_char,
    features: *const c_char,
    out: Out<'_, Box<Compiler>>,
) -> Status {
    give(out, || {
        let features = if features.is_null() { "" } else { unsafe { text(features) }? };
        Ok(Box::new(Compiler::new(Target::new(unsafe { text(gpu) }?)?.with_features(features)?)))
    })
}

#[unsafe(no_mangle)]
extern "C" fn gmir_compiler_free(_: Option<Box<Compiler>>) {}

fn change<T>(
    compiler: Option<&mut Compiler>,
    setting: impl FnOnce() -> Result<T>,
    with: fn(Compiler, T) -> Compiler,
) -> Status {
    status(|| {
        let (compiler, setting) = (needed(compiler)?, setting()?);
        let old = std::mem::replace(compiler, Compiler::new(compiler.target().clone()));
        *compiler = with(old, setting);
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn gmir_compiler_add_library(
    compiler: Option<&mut Compiler>,
    data: *const u8,
    size: usize,
) -> Status {
    change(compiler, || unsafe { items(data, size) }.map(<[u8]>::to_vec), Compiler::with_library)
}

#[unsafe(no_mangle)]
extern "C" fn gmir_compiler_set_threads(compiler: Option<&mut Compiler>, threads: usize) -> Status {
    change(compiler, || NonZero::new(threads).ok_or_else(|| invalid("it needs a thread")), Compiler::with_threads)
}

#[unsafe(no_mangle)]
extern "C" fn gmir_compiler_set_contraction(compiler: Option<&mut Compiler>, contracts: bool) -> Status {
    change(compiler, || Ok(contracts), Compiler::with_contraction)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn gmir_compiler_stop_after(compiler: Option<&mut Compiler>, pass: *const c_char) -> Status {
    change(compiler, || Pipeline::complete().stop_after(unsafe { text(pass) }?), Compiler::with_pipeline)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn gmir_compile(
    compiler: Option<&Compiler>,
    data: *const u8,
    size: usize,
    out: Out<'_, Box<Compiled>>,
) -> Status {
    give(out, || needed(compiler)?.compile(unsafe { items(data, size) }?).map(Compiled::new))
}

#[unsafe(no_mangle)]
extern "C" fn gmir_compile_built(
    compiler: Option<&Compiler>,
    builder: Option<Box<Builder>>,
    out: Out<'_, Box<Compiled>>,
) -> Status {
    give(out, || needed(compiler)?.compile(*needed(builder)?).map(Compiled::new))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn gmir_lower(
    compiler: Option<&Compiler>,
    data: *const u8,
    size: usize,
    out: Out<'_, Bytes>,
) -> Status {
    give(out, || Ok(needed(compiler)?.lower(unsafe { items(data, size) }?)?.to_string().into_bytes().into()))
}
