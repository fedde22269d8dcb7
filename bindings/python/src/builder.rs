//! Types and operations come as text, and handles as numbers. A mistake is raised at once.

use std::str::FromStr;

use gmirc::frontend::{self, Type, Value};
use pyo3::prelude::*;

use crate::compiler::Compiler;
use crate::{Invalid, raised};

/// It is empty once it has been compiled.
#[pyclass(module = "gmir")]
pub struct Builder(Option<frontend::Builder>);

impl Builder {
    pub fn take(&mut self) -> PyResult<frontend::Builder> {
        self.0.take().ok_or_else(spent)
    }

    fn attempt<T: Default>(
        &mut self,
        name: &'static str,
        work: impl FnOnce(&mut frontend::Builder) -> Result<T, String>,
    ) -> PyResult<T> {
        let builder = self.0.as_mut().ok_or_else(spent)?;
        let result = work(builder).map_err(|cause| builder.refuse(name.trim_end_matches('_'), cause));
        builder.mistake().map_or(Ok(result.unwrap_or_default()), |error| Err(raised(error)))
    }
}

fn spent() -> PyErr {
    Invalid::new_err("the builder has been compiled")
}

fn named<T: FromStr<Err = String>>(name: &str) -> Result<T, String> {
    name.parse()
}

fn values(handles: &[u64]) -> Vec<Value> {
    handles.iter().map(|&bits| bits.into()).collect()
}

fn typed(parameters: &[(String, String)]) -> Result<Vec<(&str, Type)>, String> {
    parameters.iter().map(|(name, ty)| Ok((&**name, named(ty)?))).collect()
}

/// Python's integers have no width, so a number with the top bit set may come with either sign.
fn bits_of(value: i128) -> Result<i64, String> {
    i64::try_from(value).or(u64::try_from(value).map(|it| it as i64)).map_err(|_| format!("{value} has over 64 bits"))
}

macro_rules! calls {
    ($b:ident; $($(#[$own:meta])* $name:ident($($parameter:ident: $ty:ty),*) -> $result:ty = $body:expr;)*) => {
        #[pymethods]
        impl Builder {
            #[new]
            fn new(compiler: &Compiler) -> Builder {
                Builder(Some(frontend::Builder::for_binding(compiler.0.target())))
            }

            $(
                $(#[$own])*
                fn $name(&mut self, $($parameter: $ty),*) -> PyResult<$result> {
                    self.attempt(stringify!($name), |$b| {
                        let result = $body;
                        Ok(result.into())
                    })
                }
            )*
        }
    };
}

calls! { b;
    kernel(name: &str, parameters: Vec<(String, String)>) -> u64 = b.kernel(name, &typed(&parameters)?);
    #[pyo3(signature = (name, parameters, result = None))]
    function(name: &str, parameters: Vec<(String, String)>, result: Option<&str>) -> u64 =
        b.function(name, &typed(&parameters)?, result.map(named).transpose()?);
    attribute(function: u64, key: &str, value: &str) -> () = b.attribute(function.into(), key, value);
    require_group_size(kernel: u64, sizes: [u32; 3]) -> () = b.require_group_size(kernel.into(), sizes);
    begin(function: u64) -> () = b.begin(function.into());
    parameter(index: u32) -> u64 = b.parameter(index);
    location(file: &str, line: u32, column: u32) -> () = b.location(file, line, column);
    type_of(value: u64) -> Option<String> = b.type_of(value.into()).map(|ty| ty.to_string());
    call(function: u64, arguments: Vec<u64>) -> Option<u64> = b.call(function.into(), &values(&arguments)).map(u64::from);
    intrinsic(name: &str, results: Vec<String>, arguments: Vec<u64>) -> Vec<u64> = {
        let results = results.iter().map(|ty| named(ty)).collect::<Result<Vec<_>, _>>()?;
        Vec::from_iter(b.intrinsic(name, &results, &values(&arguments)).into_iter().map(u64::from))
    };

    int(ty: &str, value: i128) -> u64 = match (named::<Type>(ty)?, bits_of(value)?) {
        (ty, bits) if i128::from(bits) == value => b.int(ty, bits),
        (ty, bits) if ty.element() == Type::I64 => b.int(ty, bits),
        _ => return Err(format!("{value} is too large for a constant of {ty}")),
    };
    float(ty: &str, value: f64) -> u64 = b.float(named(ty)?, value);
    zero(ty: &str) -> u64 = b.zero(named(ty)?);
    undefined(ty: &str) -> u64 = b.undefined(named(ty)?);
    float_mode(mode: &str) -> () = b.float_mode(named(mode)?);
    unary(operation: &str, value: u64) -> u64 = b.unary(named(operation)?, value.into());
    binary(operation: &str, left: u64, right: u64) -> u64 = b.binary(named(operation)?, left.into(), right.into());
    fma(left: u64, right: u64, addend: u64) -> u64 = b.fma(left.into(), right.into(), addend.into());
    compare(relation: &str, left: u64, right: u64) -> u64 = b.compare(named(relation)?, left.into(), right.into());
    select(condition: u64, if_true: u64, if_false: u64) -> u64 =
        b.select(condition.into(), if_true.into(), if_false.into());
    cast(cast: &str, value: u64, to: &str) -> u64 = b.cast(named(cast)?, value.into(), named(to)?);
    vector(elements: Vec<u64>) -> u64 = b.vector(&values(&elements));
    extract(vector: u64, index: u64) -> u64 = b.extract(vector.into(), index.into());
    insert(vector: u64, index: u64, element: u64) -> u64 = b.insert(vector.into(), index.into(), element.into());
    pick(left: u64, right: u64, lanes: Vec<u32>) -> u64 = b.pick(left.into(), right.into(), &lanes);

    block() -> u64 = b.block();
    enter(block: u64) -> () = b.enter(block.into());
    jump(to: u64) -> () = b.jump(to.into());
    branch(condition: u64, if_true: u64, if_false: u64) -> () =
        b.branch(condition.into(), if_true.into(), if_false.into());
    switch(value: u64, cases: Vec<(i64, u64)>, otherwise: u64) -> () = {
        let cases = Vec::from_iter(cases.into_iter().map(|(case, block)| (case, block.into())));
        b.switch(value.into(), &cases, otherwise.into())
    };
    #[pyo3(signature = (result = None))]
    leave(result: Option<u64>) -> () = b.leave(result.map(Value::from));
    unreachable() -> () = b.unreachable();
    variable(ty: &str) -> u64 = b.variable(named(ty)?);
    get(variable: u64) -> u64 = b.get(variable.into());
    set(variable: u64, value: u64) -> () = b.set(variable.into(), value.into());

    shared_array(element: &str, length: u64) -> u64 = b.shared_array(named(element)?, length);
    dynamic_shared() -> u64 = b.dynamic_shared();
    private_array(element: &str, length: u64) -> u64 = b.private_array(named(element)?, length);
    global_(name: &str, space: &str, contents: &[u8]) -> u64 = b.global(name, named(space)?, contents);
    offset(pointer: u64, element: &str, index: u64) -> u64 = b.offset(pointer.into(), named(element)?, index.into());
    load(ty: &str, pointer: u64, align: u32) -> u64 = b.load(named(ty)?, pointer.into(), align);
    store(pointer: u64, value: u64, align: u32) -> () = b.store(pointer.into(), value.into(), align);
    atomic_load(ty: &str, pointer: u64, ordering: &str, scope: &str) -> u64 =
        b.atomic_load(named(ty)?, pointer.into(), named(ordering)?, named(scope)?);
    atomic_store(pointer: u64, value: u64, ordering: &str, scope: &str) -> () =
        b.atomic_store(pointer.into(), value.into(), named(ordering)?, named(scope)?);
    atomic(operation: &str, pointer: u64, value: u64, ordering: &str, scope: &str) -> u64 =
        b.atomic(named(operation)?, pointer.into(), value.into(), named(ordering)?, named(scope)?);
    compare_exchange(pointer: u64, expected: u64, new: u64, ordering: &str, scope: &str) -> u64 =
        b.compare_exchange(pointer.into(), expected.into(), new.into(), named(ordering)?, named(scope)?);
    fence(ordering: &str, scope: &str) -> () = b.fence(named(ordering)?, named(scope)?);
    barrier() -> () = b.barrier();

    local_id(axis: &str) -> u64 = b.local_id(named(axis)?);
    group_id(axis: &str) -> u64 = b.group_id(named(axis)?);
    group_size(axis: &str) -> u64 = b.group_size(named(axis)?);
    group_count(axis: &str) -> u64 = b.group_count(named(axis)?);
    global_id(axis: &str) -> u64 = b.global_id(named(axis)?);
    lane_id() -> u64 = b.lane_id();
    ballot(condition: u64) -> u64 = b.ballot(condition.into());
    first_lane(value: u64) -> u64 = b.first_lane(value.into());
    broadcast(value: u64, lane: u64) -> u64 = b.broadcast(value.into(), lane.into());
    shuffle(value: u64, lane: u64) -> u64 = b.shuffle(value.into(), lane.into());
    reduce(reduction: &str, value: u64) -> u64 = b.reduce(named(reduction)?, value.into());
}
