//! Launching a function on a simulated GPU.

use gmir::{Function, IrArgument, IrModule};
use gmir_amdgpu::Subtarget;

use super::abi::Launch;
use super::{ComputeUnit, KERNARG_ADDRESS};
use crate::machine::{Address, Argument, Dispatch, Fault, FaultKind, Host, Memory, Options, Program, Space};

/// Buffers lie far apart, and each starts just below a multiple of 2^32, so that a lost carry shows.
const BUFFERS_BASE: u64 = 0x7000_0000_0000 - 0x100;
const BUFFER_SPACING: u64 = 1 << 34;
/// So that an access past one argument in shared memory does not land in the next.
const SHARED_GAP: u64 = 1 << 16;

/// The functions of a file, ready to run.
pub struct Simulator<'a> {
    program: Program<'a, ComputeUnit<'a>>,
}

impl<'a> Simulator<'a> {
    pub fn new(
        module: &'a IrModule,
        functions: impl IntoIterator<Item = (&'a Function, &'a Subtarget)>,
        options: Options,
    ) -> Simulator<'a> {
        let functions = functions.into_iter().map(|(func, subtarget)| (func, ComputeUnit::new(func, subtarget)));
        Simulator { program: Program::new(module, functions, options) }
    }

    pub fn program(&self) -> &Program<'a, ComputeUnit<'a>> {
        &self.program
    }

    /// Memory with the module's variables and their initializers. Clone it for each run.
    pub fn initial_memory(&self) -> Result<Memory, Fault> {
        self.program.initial_memory()
    }

    /// Where the buffer that is argument `position` lies.
    pub fn buffer_address(position: usize) -> Address {
        Address::new(Space::Global, BUFFERS_BASE + position as u64 * BUFFER_SPACING)
    }

    pub(super) fn parameters(&self, index: usize) -> Option<&'a [IrArgument]> {
        Some(&self.program.symbols().module.function(&self.program.function(index).0.name)?.arguments)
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
        let ((func, unit), module) = (self.program.function(index), self.program.symbols().module);
        let (declared, subtarget) = (module.function(&func.name), unit.subtarget);
        let static_shared_bytes = self.program.shared_bytes(index).max(unit.lds_size.min(u32::MAX.into()));
        let metadata =
            declared.and_then(|function| function.metadata.iter().find(|node| node.0 == "llvm.amdgcn.lds.kernel.id"));
        let mut launch = Launch {
            explicit_start: subtarget.explicit_kernarg_offset(),
            explicit_bytes: subtarget.abi.kernel_arguments.size.min(u32::MAX.into()),
            hidden_align: subtarget.hidden_kernarg_align().bytes(),
            static_shared_bytes,
            shared_bytes: static_shared_bytes,
            kernel_id: metadata.and_then(|node| node.1.first()).map_or(0, |&id| id as u64),
            code_object_version: module.flag("amdhsa_code_object_version").map_or(6, |version| version / 100),
        };
        memory.map(Address::new(Space::Shared, 0), static_shared_bytes);
        place_arguments(&mut launch, self.parameters(index), arguments, memory)?;
        launch.write(dispatch, memory);
        let registers = Launch::registers(subtarget);
        self.program.run(index, dispatch, &|wave| launch.prepare(&registers, wave), memory, host)
    }
}

/// Without the `parameters` of an IR module, each argument is aligned to its size.
fn place_arguments(
    launch: &mut Launch,
    parameters: Option<&[IrArgument]>,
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
        let (size, align) = parameter.map_or((given, given.next_power_of_two()), |own| (own.size, own.align.bytes()));
        // A vector of three elements may come without its padding.
        if given != size && given * 4 != size * 3 {
            return refuse(format!("argument {position} takes {size} bytes, not {given}"));
        }
        let offset = end.next_multiple_of(align);
        memory.write_bytes(Address::new(Space::Global, KERNARG_ADDRESS + launch.explicit_start + offset), &bytes);
        end = offset + size;
    }
    launch.explicit_bytes = launch.explicit_bytes.max(end);
    Ok(())
}
