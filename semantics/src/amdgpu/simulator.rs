//! Launching a function on a simulated GPU.

use gmir::{Align, Function, IrModule};
use gmir_amdgpu::Subtarget;
use gmir_amdgpu::abi::Segment;

use super::abi::{Launch, preloaded_arguments};
use super::{ComputeUnit, KERNARG_ADDRESS, Loaded};
use crate::machine::{Address, Argument, Dispatch, Fault, FaultKind, Host, Memory, Options, Program, Space, Wave};

/// Buffers lie far apart, and each starts just below a multiple of 2^32, so that a lost carry shows.
const BUFFERS_BASE: u64 = 0x7000_0000_0000 - 0x100;
const BUFFER_SPACING: u64 = 1 << 34;
/// So that an access past one argument in shared memory does not land in the next.
const SHARED_GAP: u64 = 1 << 16;

/// An explicit argument of a kernel.
#[derive(Clone, Copy)]
pub(super) struct Parameter {
    pub offset: u64,
    pub size: u64,
    pub pointee_align: Option<Align>,
}

/// What a launch of a kernel must go by.
pub struct Outline {
    /// The bytes that each explicit argument takes.
    pub sizes: Vec<u64>,
    pub max_group_size: u32,
    pub required_group_size: Option<[u32; 3]>,
}

/// The functions of a file or the kernels of a code object, ready to run.
pub struct Simulator<'a> {
    program: Program<'a, ComputeUnit<'a>>,
    pub(super) object: Option<&'a Loaded>,
}

impl<'a> Simulator<'a> {
    pub fn new(
        module: &'a IrModule,
        functions: impl IntoIterator<Item = (&'a Function, &'a Subtarget)>,
        options: Options,
    ) -> Simulator<'a> {
        let functions = functions.into_iter().map(|(func, subtarget)| (func, ComputeUnit::new(func, subtarget)));
        Simulator { program: Program::new(module, functions, options), object: None }
    }

    pub fn of_object(object: &'a Loaded, options: Options) -> Simulator<'a> {
        let program = Program::new(&object.module, [(&object.function, ComputeUnit::of_object(object))], options);
        Simulator { program, object: Some(object) }
    }

    pub fn program(&self) -> &Program<'a, ComputeUnit<'a>> {
        &self.program
    }

    /// Memory with the module's variables and their initializers. Clone it for each run.
    pub fn initial_memory(&self) -> Result<Memory, Fault> {
        self.object.map_or_else(|| self.program.initial_memory(), |object| Ok(object.memory.clone()))
    }

    /// Where the buffer that is argument `position` lies.
    pub fn buffer_address(position: usize) -> Address {
        Address::new(Space::Global, BUFFERS_BASE + position as u64 * BUFFER_SPACING)
    }

    pub fn outline(&self, kernel: &str) -> Result<Outline, Fault> {
        let index = self.index_of(kernel)?;
        let sizes = self.parameters(index).iter().flatten().map(|parameter| parameter.size).collect();
        let (max_group_size, required_group_size) = match self.object.map(|object| &object.kernels[index]) {
            Some(kernel) => (kernel.max_group_size, kernel.required_group_size),
            None => {
                let subtarget = self.program.function(index).1.subtarget;
                (subtarget.max_group_size, subtarget.required_group_size)
            }
        };
        Ok(Outline { sizes, max_group_size, required_group_size })
    }

    pub(super) fn parameters(&self, index: usize) -> Option<Vec<Parameter>> {
        if let Some(object) = self.object {
            return Some(object.kernels[index].parameters.clone());
        }
        let (declared, mut segment) =
            (self.program.symbols().module.function(&self.program.function(index).0.name)?, Segment::EMPTY);
        let place = |it: &gmir::IrArgument| Parameter {
            offset: segment.place(it.size, it.align),
            size: it.size,
            pointee_align: it.pointee_align,
        };
        Some(declared.arguments.iter().map(place).collect())
    }

    /// Runs function `index`. Without `arguments`, those of a kernel are left for the host to fill.
    pub fn run(
        &self,
        index: usize,
        dispatch: &Dispatch,
        arguments: &[Argument],
        memory: &mut Memory,
        host: &mut dyn Host,
    ) -> Result<(), Fault> {
        dispatch.validate()?;
        let mut launch = self.launch_of(index);
        launch.shared_bytes += u64::from(dispatch.added_shared_bytes);
        memory.map(Address::new(Space::Shared, 0), launch.shared_bytes);
        place_arguments(&mut launch, self.parameters(index).as_deref(), arguments, memory)?;
        launch.write(dispatch, memory);
        let Some(kernel) = self.object.map(|object| &object.kernels[index]) else {
            let subtarget = self.program.function(index).1.subtarget;
            let (registers, words) = (Launch::registers(subtarget), preloaded_arguments(subtarget, memory));
            let start = |wave: &mut Wave| {
                launch.prepare(&registers, wave);
                words.iter().for_each(|&(register, word)| wave.write(register, 0, 0, word));
            };
            return self.program.run(index, dispatch, &start, memory, host);
        };
        let preloaded = kernel.preloaded_words(memory);
        let start = |wave: &mut _| {
            launch.prepare(&[], wave);
            kernel.start(wave, &preloaded);
        };
        self.program.run(0, dispatch, &start, memory, host)
    }

    fn launch_of(&self, index: usize) -> Launch {
        let kernel = self.object.map(|object| &object.kernels[index]);
        let ((func, unit), module) =
            (self.program.function(if kernel.is_some() { 0 } else { index }), self.program.symbols().module);
        let (declared, subtarget) = (module.function(&func.name), unit.subtarget);
        let in_function = || self.program.shared_bytes(index).max(unit.lds_size.min(u32::MAX.into()));
        let static_shared_bytes = kernel.map_or_else(in_function, |kernel| kernel.shared_bytes());
        let explicit_end = kernel.and_then(|kernel| kernel.parameters.iter().map(|it| it.offset + it.size).max());
        let metadata =
            declared.and_then(|function| function.metadata.iter().find(|node| node.0 == "llvm.amdgcn.lds.kernel.id"));
        Launch {
            explicit_start: subtarget.explicit_kernarg_offset(),
            explicit_bytes: explicit_end.unwrap_or(subtarget.abi.kernel_arguments.size).min(u32::MAX.into()),
            hidden_align: subtarget.hidden_kernarg_align().bytes(),
            static_shared_bytes,
            shared_bytes: static_shared_bytes,
            kernel_id: metadata.and_then(|node| node.1.first()).map_or(0, |&id| id as u64),
            code_object_version: self
                .object
                .map_or(module.flag("amdhsa_code_object_version").map_or(6, |version| version / 100), |it| {
                    it.version.into()
                }),
        }
    }
}

/// Without the `parameters` of an IR module, each argument is aligned to its size.
fn place_arguments(
    launch: &mut Launch,
    parameters: Option<&[Parameter]>,
    arguments: &[Argument],
    memory: &mut Memory,
) -> Result<(), Fault> {
    let refuse = |message| Err(Fault::new(FaultKind::BadLaunch, message));
    if let Some(parameters) = parameters.filter(|all| !arguments.is_empty() && all.len() != arguments.len()) {
        return refuse(format!("the kernel takes {} arguments, not {}", parameters.len(), arguments.len()));
    }
    let (mut end, mut gaps) = (0u64, 0);
    for (position, argument) in arguments.iter().enumerate() {
        let parameter = parameters.map(|all| all[position]);
        let bytes = match argument {
            Argument::Value(bytes) => bytes.clone(),
            Argument::Buffer(contents) => {
                let runs = vec![(0, contents.clone())];
                memory.map_initialized(Simulator::buffer_address(position), contents.len() as u64, runs);
                Simulator::buffer_address(position).offset.to_le_bytes().into()
            }
            &Argument::Local(size) => {
                let align = parameter.and_then(|parameter| parameter.pointee_align).map_or(0, |align| align.bytes());
                let start = (launch.shared_bytes + gaps).next_multiple_of(align.max(16));
                (launch.shared_bytes, gaps) = (start - gaps + u64::from(size), gaps + SHARED_GAP);
                if start + u64::from(size) > u32::MAX.into() {
                    return refuse(format!("argument {position} does not fit in shared memory"));
                }
                memory.map(Address::new(Space::Shared, start), size.into());
                (start as u32).to_le_bytes().into()
            }
        };
        let given = bytes.len() as u64;
        let (offset, size) =
            parameter.map_or((end.next_multiple_of(given.next_power_of_two()), given), |own| (own.offset, own.size));
        // A vector of three elements may come without its padding.
        if given != size && given * 4 != size * 3 {
            return refuse(format!("argument {position} takes {size} bytes, not {given}"));
        }
        memory.write_bytes(Address::new(Space::Global, KERNARG_ADDRESS + launch.explicit_start + offset), &bytes);
        end = offset + size;
    }
    launch.explicit_bytes = launch.explicit_bytes.max(end);
    Ok(())
}
