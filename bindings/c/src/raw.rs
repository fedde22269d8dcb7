//! Memory that crosses the boundary.

use std::ffi::{CStr, CString, c_char};

use gmirc::{Error, ErrorKind, Result};

pub fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Invalid, message)
}

/// What a pointer that must not be null leads to.
pub fn needed<T>(pointer: Option<T>) -> Result<T> {
    pointer.ok_or_else(|| invalid("a pointer is null"))
}

/// # Safety
/// It is null, or a C string that outlives the result.
pub unsafe fn text<'a>(start: *const c_char) -> Result<&'a str> {
    let bytes = needed((!start.is_null()).then(|| unsafe { CStr::from_ptr(start) }))?;
    bytes.to_str().map_err(|_| invalid("a string is not UTF-8"))
}

/// # Safety
/// It is null, or leads to so many items that outlive the result.
pub unsafe fn items<'a, T>(start: *const T, count: usize) -> Result<&'a [T]> {
    match count {
        0 => Ok(&[]),
        _ => needed((!start.is_null()).then(|| unsafe { std::slice::from_raw_parts(start, count) })),
    }
}

pub fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

/// `gmir_bytes`. One more byte, a zero, makes a C string of text.
#[repr(C)]
pub struct Bytes {
    data: *mut u8,
    size: usize,
}

impl From<Vec<u8>> for Bytes {
    fn from(mut bytes: Vec<u8>) -> Bytes {
        let size = bytes.len();
        bytes.push(0);
        Bytes { data: Box::into_raw(bytes.into_boxed_slice()).cast(), size }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn gmir_bytes_free(Bytes { data, size }: Bytes) {
    if !data.is_null() {
        drop(unsafe { Box::from_raw(std::ptr::slice_from_raw_parts_mut(data, size + 1)) });
    }
}
