//! A code object, loaded as the runtime would load it. It runs from its bytes and its descriptors alone.

mod kernel;
mod lift;
pub(super) mod scratch;
mod watch;

use gmir::{Block, Error, ErrorKind, Function, IrModule, Result};
use gmir_amdgpu::Subtarget;
use gmir_amdgpu::object::{CodeObject, FixupKind, Section};
use hashbrown::HashMap;
pub(super) use kernel::{Holds, Kernel};
pub(super) use watch::Watch;

use crate::machine::{Address, Memory, Space};

/// It lies just below a multiple of 2^32, so that a lost carry shows.
const BASE: u64 = 0x6000_0000_0000 - 0x2000;
const MOST_BYTES: u64 = 1 << 32;

pub struct Loaded {
    /// All of its code. It starts with a jump to the address in `$pc_reg`.
    pub(super) function: Function,
    pub(super) subtarget: Subtarget,
    pub(super) module: IrModule,
    /// By address, the blocks that a jump can come to.
    pub(super) blocks: HashMap<u64, Block>,
    pub(super) kernels: Vec<Kernel>,
    pub(super) memory: Memory,
    pub(super) version: u8,
}

impl Loaded {
    pub fn new(object: &CodeObject) -> Result<Loaded> {
        let memory = map(object)?;
        let kernels = object.kernels().iter().map(|facts| Kernel::of(object, facts)).collect::<Result<_>>()?;
        let (gpu, module) = (object.identity.gpu, IrModule::default());
        let (function, blocks) = lift::lift(object);
        Ok(Loaded {
            subtarget: Subtarget::new(&gpu, &function, &module)?,
            function,
            module,
            blocks,
            kernels,
            memory,
            version: object.identity.version,
        })
    }

    pub fn kernels(&self) -> impl Iterator<Item = &str> + Clone {
        self.kernels.iter().map(|kernel| &*kernel.name)
    }
}

fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Invalid, message)
}

/// Fills in the addresses that are the loader's to give.
fn map(object: &CodeObject) -> Result<Memory> {
    let mut order = Vec::from_iter((0..object.sections.len()).filter(|&number| object.sections[number].size > 0));
    order.sort_by_key(|&number| object.sections[number].address);
    let (mut runs, mut end) = (Vec::new(), 0);
    for number in order {
        let Section { address, size, ref bytes, ref fixups, .. } = object.sections[number];
        if address == 0 || fixups.iter().any(|fixup| fixup.kind != FixupKind::Address) {
            return Err(invalid("the object is not linked"));
        } else if address < end || address.saturating_add(size) > MOST_BYTES {
            return Err(invalid("the sections of the object overlap, or take more than 4 GiB"));
        }
        let mut bytes = bytes.clone();
        for fixup in fixups {
            let symbol = fixup.symbol.map(|symbol| &object.symbols[symbol]);
            let missing = |name| Error::new(ErrorKind::Unsupported, format!("the object needs '{name}' from another"));
            let target =
                symbol.map_or(Ok(0), |symbol| object.address_of(symbol).ok_or_else(|| missing(&symbol.name)))?;
            let value = BASE.wrapping_add(target).wrapping_add_signed(fixup.addend);
            let place = bytes.get_mut(fixup.at as usize..).and_then(|place| fixup.kind.apply(value, place));
            place.ok_or_else(|| invalid("a relocation lies outside its section"))?;
        }
        runs.push((address, bytes));
        end = address + size;
    }
    let mut memory = Memory::default();
    memory.map_initialized(Address::new(Space::Global, BASE), end, runs);
    Ok(memory)
}
