//! Launching a kernel, and a function as one side of a comparison.

use gmir::{Function, Inst, IrModule, PhysReg};
use gmir_semantics::check::{Precision, Subject};
use gmir_semantics::float::FloatMode;
use gmir_semantics::machine::{
    Address, Argument, Dispatch, Fault, FaultKind, Host, Layout, Memory, Options, Processor, Program, Space, Wave,
    lanes,
};
use gmir_semantics::prove::{Provable, Step};
use gmir_semantics::{Lane, Value, Word};

use super::alu::{Operation, Origin};
use super::processor::{answer, parameter};
use crate::Gpu;
use crate::isa::intrinsic::{Home, Query};
use crate::isa::{MAX_GROUP_SIZE, reg, space};

/// Buffers lie at least this far apart, so that an access past the end of one is out of bounds.
const BUFFER_GAP: u64 = 1 << 16;

/// The functions of a file, ready to run.
pub struct Simulator<'a>(Program<'a, Gpu>);

impl<'a> Simulator<'a> {
    pub fn new(gpu: Gpu, module: &'a IrModule, functions: &'a [Function], options: Options) -> Simulator<'a> {
        Simulator(Program::new(module, functions.iter().map(|func| (func, gpu)), options))
    }

    /// Runs a kernel, and returns the final contents of each argument that is a buffer.
    pub fn launch(
        &self,
        kernel: &str,
        dispatch: &Dispatch,
        arguments: &[Argument],
    ) -> Result<Vec<Option<Vec<u8>>>, Fault> {
        let refuse = |message: String| Fault::new(FaultKind::BadLaunch, message);
        let index = self.0.find(kernel).ok_or_else(|| refuse(format!("the file has no function '{kernel}'")))?;
        let parameters = self.0.symbols().module.function(kernel).map(|function| &function.arguments);
        if let Some(parameters) = parameters.filter(|parameters| parameters.len() != arguments.len()) {
            return Err(refuse(format!("the kernel takes {} arguments, not {}", parameters.len(), arguments.len())));
        }
        let (mut memory, mut buffers) = (Memory::default(), Vec::new());
        let (mut taken, mut next_buffer) = (0u64, BUFFER_GAP);
        for (position, argument) in arguments.iter().enumerate() {
            let start = Address::new(Space::Global, next_buffer);
            let bytes = match argument {
                Argument::Value(bytes) => bytes.clone(),
                Argument::Buffer(contents) => {
                    memory.map_bytes(start, contents);
                    next_buffer += (contents.len() as u64).next_multiple_of(BUFFER_GAP) + BUFFER_GAP;
                    (start.offset as u32).to_le_bytes().into()
                }
                _ => return Err(refuse("shared memory is not supported for R600".to_owned())),
            };
            buffers.push(if let Argument::Buffer(contents) = argument { Some((start, contents.len())) } else { None });
            let size = bytes.len() as u64;
            if let Some(declared) = parameters.map(|all| all[position].size).filter(|&declared| declared != size) {
                return Err(refuse(format!("argument {position} takes {declared} bytes, not {size}")));
            }
            let offset = taken.next_multiple_of(size.next_power_of_two());
            memory.map_bytes(parameter(space::FIRST_ARGUMENT).plus(offset), &bytes);
            taken = offset + size;
        }
        self.run(index, dispatch, &mut memory, &mut ())?;

        let read = |position, (start, size): (Address, usize)| {
            let bytes =
                (0..size as u64).map(|offset| memory.read(start.plus(offset), 1).known().map(|byte| byte as u8));
            let message = || format!("undefined bits are stored to argument {position}");
            bytes.collect::<Option<_>>().ok_or_else(|| Fault::new(FaultKind::Undefined, message()))
        };
        (0..).zip(buffers).map(|(position, buffer)| buffer.map(|buffer| read(position, buffer)).transpose()).collect()
    }

    fn run(&self, index: usize, dispatch: &Dispatch, memory: &mut Memory, host: &mut dyn Host) -> Result<(), Fault> {
        dispatch.validate()?;
        let counts = [0, 1, 2].map(|axis| dispatch.grid[axis].div_ceil(dispatch.group[axis]));
        let sizes = [counts, dispatch.grid, dispatch.group].into_iter().flatten().flat_map(u32::to_le_bytes);
        memory.map_bytes(parameter(0), &sizes.collect::<Vec<_>>());
        self.0.run(index, dispatch, &preload, memory, host)
    }
}

/// The registers that hold ids at the start.
fn ids() -> impl Iterator<Item = (PhysReg, Query, u32)> {
    let all = Query::ALL.into_iter().flat_map(|query| (0..3).map(move |axis| (query, axis)));
    all.filter_map(|(query, axis)| match query.home(axis) {
        Home::Register(register) => Some((register, query, axis)),
        Home::Parameter(_) => None,
    })
}

fn preload(wave: &mut Wave) {
    for lane in lanes(wave.started) {
        for (register, query, axis) in ids() {
            wave.write(register, lane, 0, answer(wave, lane, query, axis));
        }
        for (register, bits) in reg::INLINE {
            wave.write(register, lane, 0, Word::constant(32, bits.into()));
        }
    }
}

pub struct Side<'a> {
    func: &'a Function,
    simulator: Simulator<'a>,
    /// A fixture that asks for no id may take its own inputs from their registers.
    reads_ids: bool,
}

impl<'a> Side<'a> {
    pub fn new(gpu: Gpu, module: &'a IrModule, func: &'a Function) -> Side<'a> {
        let mut options = Options::default();
        options.checks_promises = true;
        let simulator = Simulator::new(gpu, module, std::slice::from_ref(func), options);
        Side { func, simulator, reads_ids: func.all_insts().any(|inst| func.intrinsic(inst).is_some()) }
    }
}

impl Subject for Side<'_> {
    fn function(&self) -> &Function {
        self.func
    }

    fn wave_size(&self) -> u32 {
        Gpu::WAVE_SIZE
    }

    fn group_sizes(&self) -> Vec<[u32; 3]> {
        vec![[MAX_GROUP_SIZE, 1, 1], [64, 2, 2], [2, 64, 4]]
    }

    fn home_of(&self, address_space: u32) -> Space {
        Gpu::home_of(address_space)
    }

    fn is_free(&self, register: PhysReg) -> bool {
        let holds_id = || reg::channels(register).any(|channel| ids().any(|(id, ..)| id == channel));
        reg::is_temporary(register) && !(self.reads_ids && holds_id())
    }

    fn precision(&self, inst: Inst) -> Option<Precision> {
        Operation::decode(self.func, inst)?.precision()
    }

    fn run(&self, dispatch: &Dispatch, host: &mut dyn Host) -> Result<Memory, Fault> {
        let mut memory = Memory::default();
        self.simulator.run(0, dispatch, &mut memory, host).map(|()| memory)
    }
}

impl Provable for Side<'_> {
    fn locate(&self, register: PhysReg) -> (Layout, u32) {
        Gpu::locate(register)
    }

    fn float_mode(&self) -> FloatMode {
        super::FLOAT_MODE
    }

    fn step<L: Lane>(&self, inst: Inst, lane: &mut L) -> Option<Step<L::Value>> {
        let reads_memory =
            |operation: &Operation| operation.sources.iter().any(|it| matches!(it.origin, Origin::Parameter(_)));
        let operation = Operation::decode(self.func, inst).filter(|operation| !reads_memory(operation))?;
        operation.apply(lane, [L::Value::undefined(32); 3]);
        Some(Step::Next)
    }
}
