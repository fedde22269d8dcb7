//! Running a kernel or a plain function on given values, and reading what it leaves.

use std::collections::BTreeMap;

use gmir::{Function, Inst, Operand, PhysReg, Props, op};
use gmir_amdgpu::reg::{self, File};

use super::{Argument, Simulator};
use crate::machine::{Access, Address, Dispatch, Fault, FaultKind, Host, Memory, Running, Space, Wave, lanes};
use crate::{Value, Word};

/// A physical register, and a value for each lane. A scalar register has only one.
pub type RegisterValues = (PhysReg, Vec<Word>);

impl Simulator<'_> {
    /// Runs a kernel, and returns the final contents of each argument that is a buffer.
    ///
    /// Undefined bits that are left in a buffer are an error, but for the padding of a vector of three elements.
    /// A load just past the end of a buffer is an error only if its value is used.
    pub fn launch(
        &self,
        kernel: &str,
        dispatch: &Dispatch,
        arguments: &[Argument],
    ) -> Result<Vec<Option<Vec<u8>>>, Fault> {
        self.launch_watching(kernel, dispatch, arguments, &mut |_| ())
    }

    /// `after_each` sees each instruction that has run, and may change its results.
    pub(super) fn launch_watching(
        &self,
        kernel: &str,
        dispatch: &Dispatch,
        arguments: &[Argument],
        after_each: &mut dyn FnMut(&mut Running<'_>),
    ) -> Result<Vec<Option<Vec<u8>>>, Fault> {
        let index = self.index_of(kernel)?;
        if arguments.is_empty() && self.parameters(index).is_some_and(|parameters| !parameters.is_empty()) {
            return Err(Fault::new(FaultKind::BadLaunch, "the kernel takes arguments, and none are given"));
        }
        let (mut memory, mut watch) = (
            self.initial_memory()?,
            Watch { simulator: self, arguments, after_each, stores: BTreeMap::new(), overread: None },
        );
        let buffers = self.run(index, dispatch, arguments, &mut memory, &mut watch).and_then(|()| {
            let contents = |(position, argument): (usize, &Argument)| match argument {
                Argument::Buffer(before) => watch.read_buffer(position, before, &memory).map(Some),
                _ => Ok(None),
            };
            arguments.iter().enumerate().map(contents).collect()
        });
        let blame = |fault: Fault| watch.overread.filter(|_| fault.kind == FaultKind::Undefined).unwrap_or(fault);
        buffers.map_err(blame).map_err(|fault| {
            if self.object.is_some() { Fault { error: fault.error.in_function(kernel), ..fault } } else { fault }
        })
    }

    /// Runs one wave of a plain function whose first `lanes` lanes are active, and returns the registers of its result.
    ///
    /// Those are the ones that its return names. If it has no return, they are the ones that it copies to.
    pub fn call(&self, function: &str, lanes: u32, inputs: &[RegisterValues]) -> Result<Vec<RegisterValues>, Fault> {
        let index = self.index_of(function)?;
        let wave_size = self.program().function(index).1.gpu().wave_size();
        if !(1..=wave_size).contains(&lanes) {
            return Err(Fault::new(
                FaultKind::BadLaunch,
                format!("a wave has from 1 to {wave_size} lanes, not {lanes}"),
            ));
        }
        let mut caller = Caller { inputs, results: Vec::new() };
        self.run(index, &Dispatch::single_group(lanes), &[], &mut self.initial_memory()?, &mut caller)?;
        Ok(caller.results)
    }

    pub(super) fn index_of(&self, name: &str) -> Result<usize, Fault> {
        let missing = || Fault::new(FaultKind::BadLaunch, format!("the file has no function '{name}'"));
        self.object
            .map_or_else(|| self.program().find(name), |object| object.kernels().position(|own| own == name))
            .ok_or_else(missing)
    }
}

/// Whether a byte lies in the last of four aligned elements, of which only that one has undefined bits.
fn is_padding(memory: &Memory, buffer: Address, at: u64) -> bool {
    [1, 2, 4, 8].into_iter().any(|size| {
        let first = at - at % (4 * size);
        at >= first + 3 * size
            && (0..3).all(|nth| memory.read(buffer.plus(first + nth * size), size as u32).is_defined())
    })
}

/// A driver rounds the size of a buffer up, and programs get away with reading there.
const BUFFER_GRANULE: u64 = 128;
/// For further undefined bytes, an error names no store.
const MAX_BLAMED_BYTES: usize = 1 << 20;

/// Remembers the instructions that may be to blame for undefined bits.
struct Watch<'a, 's> {
    simulator: &'a Simulator<'s>,
    arguments: &'a [Argument],
    after_each: &'a mut dyn FnMut(&mut Running<'_>),
    /// The function and the instruction that last stored undefined bits to each byte of global memory.
    stores: BTreeMap<Address, (usize, Inst)>,
    /// The first load past the end of a buffer.
    overread: Option<Fault>,
}

impl Watch<'_, '_> {
    fn read_buffer(&self, position: usize, before: &[u8], memory: &Memory) -> Result<Vec<u8>, Fault> {
        let start = Simulator::buffer_address(position);
        let (mut bytes, size) = (before.to_vec(), before.len() as u64);
        for first in memory.written_ranges(start, size).flat_map(|range| range.step_by(8)) {
            let count = (size - first).min(8);
            let word = memory.read(start.plus(first), count as u32);
            let is_wrong =
                |&at: &u64| word.undefined_bits() >> (8 * (at - first)) & 0xff != 0 && !is_padding(memory, start, at);
            if let Some(offset) = (first..first + count).find(is_wrong) {
                let message = format!("undefined bits are stored to byte {offset} of argument {position}");
                let fault = Fault::new(FaultKind::Undefined, message);
                return Err(match self.stores.get(&start.plus(offset)) {
                    Some(&(index, inst)) => fault.at(self.simulator.program().function(index).0, inst),
                    None => fault,
                });
            }
            bytes[first as usize..][..count as usize].copy_from_slice(&word.bits().to_le_bytes()[..count as usize]);
        }
        Ok(bytes)
    }
}

impl Host for Watch<'_, '_> {
    fn executed(&mut self, running: &mut Running<'_>) -> Result<(), Fault> {
        (self.after_each)(running);
        Ok(())
    }

    fn allows(&mut self, access: &Access<'_>) -> bool {
        let overrun = |(position, argument): (usize, &Argument)| {
            let (Argument::Buffer(bytes), start) = (argument, Simulator::buffer_address(position)) else { return None };
            let offset =
                access.address.offset.checked_sub(start.offset).filter(|_| access.address.space == start.space)?;
            (offset < (bytes.len() as u64).next_multiple_of(BUFFER_GRANULE)).then_some((position, offset))
        };
        let found = self.arguments.iter().enumerate().find_map(overrun).filter(|_| !access.is_store);
        if let (Some((position, offset)), None) = (found, &self.overread) {
            let message = format!("lane {} loads out of bounds, at byte {offset} of argument {position}", access.lane);
            self.overread = Some(Fault::new(FaultKind::OutOfBounds, message).at(access.func, access.inst));
        }
        found.is_some()
    }

    fn stored(&mut self, access: &Access<'_>, value: Word) -> Result<(), Fault> {
        if !value.is_defined() && access.address.space == Space::Global && self.stores.len() < MAX_BLAMED_BYTES {
            let culprit = (self.simulator.program().find(&access.func.name).unwrap_or(0), access.inst);
            for byte in (0..value.width() / 8).filter(|byte| !value.extract(8 * byte, 8).is_defined()) {
                self.stores.insert(access.address.plus(byte.into()), culprit);
            }
        }
        Ok(())
    }
}

struct Caller<'a> {
    inputs: &'a [RegisterValues],
    results: Vec<RegisterValues>,
}

impl Host for Caller<'_> {
    fn starting(&mut self, wave: &mut Wave) {
        for (register, values) in self.inputs {
            lanes(wave.started)
                .zip(values.iter().cycle())
                .for_each(|(lane, &value)| wave.write(*register, lane, 0, value));
        }
    }

    fn executed(&mut self, running: &mut Running<'_>) -> Result<(), Fault> {
        if running.depth == 0 {
            for register in result_registers(running.func, running.inst) {
                if self.results.iter().all(|(known, _)| *known != register) {
                    self.results.push((register, Vec::new()));
                }
            }
        }
        Ok(())
    }

    fn finished(&mut self, wave: &Wave) {
        for (register, values) in &mut self.results {
            let among = if wave.is_per_lane(*register) { wave.started } else { 1 };
            *values = lanes(among).map(|lane| wave.read(*register, lane, 0, reg::bits(*register).min(32))).collect();
        }
    }
}

/// The words of the result that an instruction of the outermost function hands back.
fn result_registers(func: &Function, inst: Inst) -> Vec<PhysReg> {
    let returns = |inst| func.info(inst).has(Props::RETURN);
    let named = match func.operands(inst) {
        // What a tail call returns is not stated, so its first register stands for it.
        _ if returns(inst) && func.info(inst).has(Props::CALL) => return vec![reg::vgpr(0, 1)],
        operands if returns(inst) => operands,
        [to @ Operand::Phys(..), ..] if func.opcode(inst) == op::COPY => {
            let ends_in_return = |block| func.terminators(block).any(returns);
            if func.layout().any(ends_in_return) { &[] } else { std::slice::from_ref(to) }
        }
        _ => &[],
    };
    let words = |register: PhysReg| {
        let (bits, word) = (reg::bits(register), gmir_amdgpu::sub::word);
        (0..bits.div_ceil(32)).map(move |index| if bits > 32 { reg::part(register, word(index)) } else { register })
    };
    named
        .iter()
        .filter_map(|operand| operand.phys())
        .filter(|&register| reg::file(register) != File::Special)
        .flat_map(words)
        .collect()
}
