//! `gmir_binary`, and what it tells of its kernels.

use std::ffi::{CString, c_char, c_int};

use gmirc::{Binary, FileType};

use crate::error::{Out, Status, give};
use crate::raw::{Bytes, c_string, invalid, items, needed};

pub struct Compiled {
    binary: Binary,
    kernels: Vec<Kernel>,
    /// What the kernels point into.
    _kept: (Vec<CString>, Vec<Vec<Argument>>),
}

#[repr(C)]
struct Kernel {
    name: *const c_char,
    arguments: *const Argument,
    argument_count: usize,
    argument_bytes: u64,
    max_group_size: u64,
    lds_bytes: u64,
    scratch_bytes: u64,
    sgprs: u32,
    vgprs: u32,
    agprs: u32,
    occupancy: u32,
    has_dynamic_stack: bool,
}

#[repr(C)]
struct Argument {
    name: *const c_char,
    kind: *const c_char,
    offset: u64,
    size: u64,
}

impl Compiled {
    pub fn new(binary: Binary) -> Box<Compiled> {
        let (mut strings, mut lists) = (Vec::new(), Vec::new());
        let mut keep = |text: &str| strings.push_mut(c_string(text)).as_ptr();
        let kernels = binary.kernels().into_iter().map(|kernel| {
            let gmirc::Kernel { usage, arguments, argument_bytes, max_group_size, .. } = kernel;
            let arguments = lists.push_mut(Vec::from_iter(arguments.iter().map(|it| Argument {
                name: keep(&it.name),
                kind: keep(&it.kind),
                offset: it.offset,
                size: it.size,
            })));
            Kernel {
                name: keep(&usage.name),
                arguments: arguments.as_ptr(),
                argument_count: arguments.len(),
                argument_bytes,
                max_group_size,
                lds_bytes: usage.lds_bytes,
                scratch_bytes: usage.scratch_bytes,
                sgprs: usage.sgprs,
                vgprs: usage.vgprs,
                agprs: usage.agprs,
                occupancy: usage.occupancy,
                has_dynamic_stack: usage.has_dynamic_stack,
            }
        });
        Box::new(Compiled { kernels: kernels.collect(), binary, _kept: (strings, lists) })
    }
}

#[unsafe(no_mangle)]
extern "C" fn gmir_binary_free(_: Option<Box<Compiled>>) {}

#[unsafe(no_mangle)]
extern "C" fn gmir_binary_kernel(compiled: Option<&Compiled>, index: usize) -> Option<&Kernel> {
    compiled?.kernels.get(index)
}

#[unsafe(no_mangle)]
extern "C" fn gmir_binary_bytes(compiled: Option<&Compiled>, file_type: c_int, out: Out<'_, Bytes>) -> Status {
    give(out, || {
        let known = [FileType::Loadable, FileType::Relocatable, FileType::Assembly].get(file_type as usize);
        let file_type = *known.ok_or_else(|| invalid(format!("{file_type} is no gmir_file_type")))?;
        needed(compiled)?.binary.to_bytes(file_type).map(Bytes::from)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn gmir_disassemble(object: *const u8, size: usize, out: Out<'_, Bytes>) -> Status {
    give(out, || Ok(gmirc::disassemble(unsafe { items(object, size) }?)?.into_bytes().into()))
}
