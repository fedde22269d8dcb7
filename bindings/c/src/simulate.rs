//! `gmir_simulate`.

use std::ffi::{c_char, c_int};

use gmirc::Result;
use gmirc::simulate::Launch;

use crate::error::{Status, status};
use crate::raw::{invalid, items, needed, text};

const VALUE: c_int = 0;
const BUFFER: c_int = 1;
const SHARED: c_int = 2;

#[repr(C)]
struct Passed {
    kind: c_int,
    data: *mut u8,
    size: usize,
}

#[repr(C)]
struct Request {
    kernel: *const c_char,
    grid: [u32; 3],
    group: [u32; 3],
    dynamic_shared: u32,
    arguments: *const Passed,
    argument_count: usize,
}

#[unsafe(no_mangle)]
unsafe extern "C" fn gmir_simulate(object: *const u8, size: usize, request: Option<&Request>) -> Status {
    status(|| unsafe { simulate(items(object, size)?, needed(request)?) })
}

unsafe fn simulate(object: &[u8], request: &Request) -> Result<()> {
    let arguments = unsafe { items(request.arguments, request.argument_count) }?;
    let held = |it: &Passed| if it.kind == SHARED { Ok(&[][..]) } else { unsafe { items(it.data, it.size) } };
    let mut copies = arguments.iter().map(|it| held(it).map(<[u8]>::to_vec)).collect::<Result<Vec<_>>>()?;
    let mut launch = Launch::new(unsafe { text(request.kernel) }?, request.grid, request.group);
    for (argument, copy) in arguments.iter().zip(&mut copies) {
        launch = match argument.kind {
            VALUE => launch.bytes(copy),
            BUFFER => launch.buffer(copy),
            SHARED => launch.shared(argument.size.try_into().unwrap_or(u32::MAX)),
            other => return Err(invalid(format!("{other} is no gmir_passed_kind"))),
        };
    }
    launch.dynamic_shared(request.dynamic_shared).run_object(object)?;

    // Each buffer was a copy, so a store through one was not seen through another.
    let changed = Vec::from_iter((0..copies.len()).filter(|&index| held(&arguments[index]) != Ok(&copies[index])));
    for &index in &changed {
        let own = &arguments[index];
        let overlaps =
            |it: &Passed| it.data.addr() < own.data.addr() + own.size && own.data.addr() < it.data.addr() + it.size;
        if arguments.iter().filter(|it| it.kind == BUFFER && overlaps(it)).count() > 1 {
            return Err(invalid(format!("the kernel writes argument {index}, which overlaps another")));
        }
    }
    for index in changed {
        unsafe { arguments[index].data.copy_from(copies[index].as_ptr(), copies[index].len()) };
    }
    Ok(())
}
