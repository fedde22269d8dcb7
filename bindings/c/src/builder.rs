//! `gmir_builder`. Types and operations come as text, and handles as numbers.

use std::ffi::c_char;
use std::str::FromStr;

use gmirc::frontend::{Builder, Type, Value};
use gmirc::{Compiler, Result};

use crate::raw::{invalid, items, needed, text};

type Text = *const c_char;

#[unsafe(no_mangle)]
extern "C" fn gmir_builder_new(compiler: Option<&Compiler>) -> Option<Box<Builder>> {
    compiler.map(|compiler| Box::new(Builder::for_binding(compiler.target())))
}

#[unsafe(no_mangle)]
extern "C" fn gmir_builder_free(_: Option<Box<Builder>>) {}

#[repr(C)]
struct Parameter {
    name: Text,
    ty: Text,
}

#[repr(C)]
struct Case {
    value: i64,
    block: u64,
}

unsafe fn named<T: FromStr<Err = String>>(name: Text) -> Result<T> {
    unsafe { text(name) }?.parse().map_err(invalid)
}

unsafe fn values(start: *const u64, count: usize) -> Result<Vec<Value>> {
    Ok(unsafe { items(start, count) }?.iter().map(|&bits| bits.into()).collect())
}

unsafe fn parameters<'a>(start: *const Parameter, count: usize) -> Result<Vec<(&'a str, Type)>> {
    unsafe { items(start, count)?.iter().map(|it| Ok((text(it.name)?, named(it.ty)?))).collect() }
}

/// Exports each call of the builder. What cannot be converted is a mistake like any other.
macro_rules! calls {
    ($b:ident; $($name:ident($($parameter:ident: $ty:ty),*) $(-> $result:ty)? = $body:expr;)*) => {$(
        #[unsafe(export_name = concat!("gmir_build_", stringify!($name)))]
        #[allow(unused_unsafe, reason = "only some of the calls take pointers")]
        unsafe extern "C" fn $name(builder: Option<&mut Builder>, $($parameter: $ty),*) $(-> $result)? {
            let Some($b) = builder else { return Default::default() };
            let work = || {
                let result = unsafe { $body };
                Ok(result.into())
            };
            gmirc::contained(work).unwrap_or_else(|error| {
                $b.refuse(stringify!($name), error.to_string());
                Default::default()
            })
        }
    )*};
}

calls! { b;
    kernel(name: Text, list: *const Parameter, count: usize) -> u64 = b.kernel(text(name)?, &parameters(list, count)?);
    function(name: Text, list: *const Parameter, count: usize, result: Text) -> u64 =
        b.function(text(name)?, &parameters(list, count)?, (!result.is_null()).then(|| named(result)).transpose()?);
    attribute(function: u64, key: Text, value: Text) = b.attribute(function.into(), text(key)?, text(value)?);
    require_group_size(kernel: u64, x: u32, y: u32, z: u32) = b.require_group_size(kernel.into(), [x, y, z]);
    begin(function: u64) = b.begin(function.into());
    parameter(index: u32) -> u64 = b.parameter(index);
    location(file: Text, line: u32, column: u32) = b.location(text(file)?, line, column);
    call(function: u64, arguments: *const u64, count: usize) -> u64 =
        b.call(function.into(), &values(arguments, count)?).unwrap_or_default();
    intrinsic(name: Text, arguments: *const u64, count: usize, types: *const Text, results: *mut u64, wanted: usize) = {
        let types = items(types, wanted)?.iter().map(|&ty| named(ty)).collect::<Result<Vec<_>>>()?;
        let made = b.intrinsic(text(name)?, &types, &values(arguments, count)?);
        for index in 0..wanted {
            needed(std::ptr::NonNull::new(results))?.add(index).write(made.get(index).map_or(0, |&it| it.into()));
        }
    };

    int(ty: Text, value: i64) -> u64 = b.int(named(ty)?, value);
    float(ty: Text, value: f64) -> u64 = b.float(named(ty)?, value);
    zero(ty: Text) -> u64 = b.zero(named(ty)?);
    undefined(ty: Text) -> u64 = b.undefined(named(ty)?);
    float_mode(mode: Text) = b.float_mode(named(mode)?);
    unary(operation: Text, value: u64) -> u64 = b.unary(named(operation)?, value.into());
    binary(operation: Text, left: u64, right: u64) -> u64 = b.binary(named(operation)?, left.into(), right.into());
    fma(left: u64, right: u64, addend: u64) -> u64 = b.fma(left.into(), right.into(), addend.into());
    compare(relation: Text, left: u64, right: u64) -> u64 = b.compare(named(relation)?, left.into(), right.into());
    select(condition: u64, if_true: u64, if_false: u64) -> u64 =
        b.select(condition.into(), if_true.into(), if_false.into());
    cast(cast: Text, value: u64, to: Text) -> u64 = b.cast(named(cast)?, value.into(), named(to)?);
    vector(elements: *const u64, count: usize) -> u64 = b.vector(&values(elements, count)?);
    extract(vector: u64, index: u64) -> u64 = b.extract(vector.into(), index.into());
    insert(vector: u64, index: u64, element: u64) -> u64 = b.insert(vector.into(), index.into(), element.into());
    pick(left: u64, right: u64, lanes: *const u32, count: usize) -> u64 =
        b.pick(left.into(), right.into(), items(lanes, count)?);

    block() -> u64 = b.block();
    enter(block: u64) = b.enter(block.into());
    jump(to: u64) = b.jump(to.into());
    branch(condition: u64, if_true: u64, if_false: u64) = b.branch(condition.into(), if_true.into(), if_false.into());
    switch(value: u64, cases: *const Case, count: usize, otherwise: u64) = {
        let cases = Vec::from_iter(items(cases, count)?.iter().map(|case| (case.value, case.block.into())));
        b.switch(value.into(), &cases, otherwise.into())
    };
    leave() = b.leave(None);
    leave_with(result: u64) = b.leave(Some(result.into()));
    unreachable() = b.unreachable();
    variable(ty: Text) -> u64 = b.variable(named(ty)?);
    get(variable: u64) -> u64 = b.get(variable.into());
    set(variable: u64, value: u64) = b.set(variable.into(), value.into());

    shared_array(element: Text, len: u64) -> u64 = b.shared_array(named(element)?, len);
    dynamic_shared() -> u64 = b.dynamic_shared();
    private_array(element: Text, len: u64) -> u64 = b.private_array(named(element)?, len);
    global(name: Text, space: Text, data: *const u8, size: usize) -> u64 =
        b.global(text(name)?, named(space)?, items(data, size)?);
    offset(pointer: u64, element: Text, index: u64) -> u64 = b.offset(pointer.into(), named(element)?, index.into());
    load(ty: Text, pointer: u64, align: u32) -> u64 = b.load(named(ty)?, pointer.into(), align);
    store(pointer: u64, value: u64, align: u32) = b.store(pointer.into(), value.into(), align);
    atomic_load(ty: Text, pointer: u64, ordering: Text, scope: Text) -> u64 =
        b.atomic_load(named(ty)?, pointer.into(), named(ordering)?, named(scope)?);
    atomic_store(pointer: u64, value: u64, ordering: Text, scope: Text) =
        b.atomic_store(pointer.into(), value.into(), named(ordering)?, named(scope)?);
    atomic(operation: Text, pointer: u64, value: u64, ordering: Text, scope: Text) -> u64 =
        b.atomic(named(operation)?, pointer.into(), value.into(), named(ordering)?, named(scope)?);
    compare_exchange(pointer: u64, expected: u64, new: u64, ordering: Text, scope: Text) -> u64 =
        b.compare_exchange(pointer.into(), expected.into(), new.into(), named(ordering)?, named(scope)?);
    fence(ordering: Text, scope: Text) = b.fence(named(ordering)?, named(scope)?);
    barrier() = b.barrier();

    local_id(axis: Text) -> u64 = b.local_id(named(axis)?);
    group_id(axis: Text) -> u64 = b.group_id(named(axis)?);
    group_size(axis: Text) -> u64 = b.group_size(named(axis)?);
    group_count(axis: Text) -> u64 = b.group_count(named(axis)?);
    global_id(axis: Text) -> u64 = b.global_id(named(axis)?);
    lane_id() -> u64 = b.lane_id();
    ballot(condition: u64) -> u64 = b.ballot(condition.into());
    first_lane(value: u64) -> u64 = b.first_lane(value.into());
    broadcast(value: u64, lane: u64) -> u64 = b.broadcast(value.into(), lane.into());
    shuffle(value: u64, lane: u64) -> u64 = b.shuffle(value.into(), lane.into());
    reduce(reduction: Text, value: u64) -> u64 = b.reduce(named(reduction)?, value.into());
}
