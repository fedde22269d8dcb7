//! Errors as values.

use std::ffi::{CString, c_char, c_int};
use std::mem::MaybeUninit;

use gmirc::{ErrorKind, Result};

use crate::raw::{c_string, needed};

/// `gmir_error`.
pub struct Failure {
    kind: ErrorKind,
    message: CString,
}

/// Null is success.
pub type Status = Option<Box<Failure>>;
/// Where a result goes.
pub type Out<'a, T> = Option<&'a mut MaybeUninit<T>>;

/// No panic gets past this.
pub fn status(work: impl FnOnce() -> Result<()>) -> Status {
    let error = gmirc::contained(work).err()?;
    Some(Box::new(Failure { kind: error.kind(), message: c_string(&error.to_string()) }))
}

pub fn give<T>(out: Out<'_, T>, work: impl FnOnce() -> Result<T>) -> Status {
    status(|| {
        needed(out)?.write(work()?);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn gmir_error_kind(error: Option<&Failure>) -> c_int {
    error.map_or(0, |error| match error.kind {
        ErrorKind::Invalid => 1,
        ErrorKind::Unsupported => 2,
        ErrorKind::LimitExceeded => 3,
        _ => 4,
    })
}

#[unsafe(no_mangle)]
extern "C" fn gmir_error_message(error: Option<&Failure>) -> *const c_char {
    error.map_or(c"", |error| &error.message).as_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn gmir_error_free(_: Status) {}
