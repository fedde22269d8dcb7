//! A kernel as its descriptor and its metadata tell of it.

use gmir::{Align, FloatFormat, PhysReg, Result};
use gmir_amdgpu::abi::{self, Preloaded};
use gmir_amdgpu::object::descriptor::{self, Descriptor, SYSTEM_INPUTS, USER_INPUTS};
use gmir_amdgpu::object::{CodeObject, Metadata};
use gmir_amdgpu::{Feature, Gpu, reg};

use super::{BASE, Watch, invalid, scratch};
use crate::amdgpu::abi::{Input, argument_word};
use crate::amdgpu::simulator::Parameter;
use crate::float::{Denormals, FloatMode};
use crate::machine::{Memory, Wave, lanes};
use crate::{Value, Word};

/// What the runtime adds for a stack whose size is not known.
const DYNAMIC_STACK_BYTES: u64 = 64 << 10;

pub(in crate::amdgpu) struct Kernel {
    pub name: String,
    gpu: Gpu,
    descriptor: Descriptor,
    entry: u64,
    pub parameters: Vec<Parameter>,
    pub holds: Vec<Holds>,
    pub max_group_size: u32,
    pub required_group_size: Option<[u32; 3]>,
}

/// What the metadata tells of the type of a parameter.
#[derive(Clone, Copy)]
pub(in crate::amdgpu) enum Holds {
    Buffer,
    Shared,
    Float(FloatFormat),
    Other,
}

impl Holds {
    fn of(argument: &Metadata) -> Holds {
        let format =
            argument[".size"].as_u64().and_then(|bytes| FloatFormat::of_width(bytes.checked_mul(8)?.try_into().ok()?));
        match (argument[".value_kind"].as_str(), argument[".type_name"].as_str(), format) {
            (Some("global_buffer"), ..) => Holds::Buffer,
            (Some("dynamic_shared_pointer"), ..) => Holds::Shared,
            (_, Some("half" | "float" | "double"), Some(format)) => Holds::Float(format),
            _ => Holds::Other,
        }
    }
}

impl Kernel {
    pub fn of(object: &CodeObject, facts: &Metadata) -> Result<Kernel> {
        let name = facts[".name"].as_str().unwrap_or("").to_owned();
        let symbol = facts[".symbol"].as_str().and_then(|symbol| object.symbol(symbol));
        let found = symbol.and_then(|symbol| object.descriptor(symbol).zip(object.address_of(symbol)));
        let (descriptor, address) = found.ok_or_else(|| invalid("the kernel has no descriptor").in_function(&name))?;
        let is_explicit =
            |argument: &&Metadata| !argument[".value_kind"].as_str().is_some_and(|kind| kind.starts_with("hidden_"));
        let parameter = |argument: &Metadata| {
            let number = |key: &str| argument[key].as_u64().filter(|&it| it <= u32::MAX.into());
            Some(Parameter {
                offset: number(".offset")?,
                size: number(".size")?,
                pointee_align: number(".pointee_align").map(Align::of),
            })
        };
        let explicit = || facts[".args"].as_array().into_iter().flatten().filter(is_explicit);
        let parameters = explicit().map(parameter).collect::<Option<_>>();
        let parameters = parameters.ok_or_else(|| invalid("an argument has no place or no size").in_function(&name))?;
        let entry = BASE.wrapping_add(address).wrapping_add_signed(descriptor.distance_to_code());
        let size = |fact: &Metadata| u32::try_from(fact.as_u64()?).ok().filter(|&size| size > 0);
        let max_group_size = size(&facts[".max_flat_workgroup_size"]).unwrap_or(1024);
        let required = facts[".reqd_workgroup_size"].as_array().into_iter().flatten().filter_map(size);
        let required_group_size = Vec::from_iter(required).try_into().ok();
        Ok(Kernel {
            name,
            gpu: object.identity.gpu,
            descriptor,
            entry,
            parameters,
            holds: explicit().map(Holds::of).collect(),
            max_group_size,
            required_group_size,
        })
    }

    fn field(&self, field: descriptor::Field) -> u32 {
        self.descriptor.get(&self.gpu, field)
    }

    pub fn shared_bytes(&self) -> u64 {
        self.field(descriptor::LDS_SIZE).into()
    }

    /// Along how many axes its work-items ask for their ids.
    pub fn axes(&self) -> usize {
        1 + self.field(descriptor::LAST_ITEM_ID).min(2) as usize
    }

    /// The arguments that the hardware loads into registers itself.
    pub fn preloaded_words(&self, memory: &Memory) -> Vec<Word> {
        let first = self.field(descriptor::PRELOAD_OFFSET);
        (first..first + self.field(descriptor::PRELOAD_LENGTH)).map(|index| argument_word(memory, index)).collect()
    }

    /// Gives a wave what the hardware does.
    pub fn start(&self, wave: &mut Wave, arguments: &[Word]) {
        let mut next = 0;
        for (input, _, words) in USER_INPUTS.into_iter().filter(|it| self.field(it.1) != 0) {
            self.give(wave, input, reg::sgpr(next, words));
            next += words;
        }
        (next..)
            .zip(arguments)
            .take_while(|it| it.0 < 32)
            .for_each(|(index, &word)| wave.write(reg::sgpr(index, 1), 0, 0, word));
        let is_architected = |input| self.gpu.has(Feature::Gfx12) && Preloaded::WORK_GROUP_ID.contains(&input);
        let system = SYSTEM_INPUTS.into_iter().filter(|it| self.field(it.1) != 0 && !is_architected(it.0));
        (self.field(descriptor::USER_SGPRS)..)
            .zip(system)
            .for_each(|(index, (input, _))| self.give(wave, input, reg::sgpr(index, 1)));
        self.give_item_ids(wave);
        if self.gpu.has(Feature::Gfx12) {
            self.give_architected_ids(wave);
        }
        let entry = self.entry.wrapping_add(if arguments.is_empty() { 0 } else { Descriptor::PRELOAD_HEADER as u64 });
        wave.write(reg::PC_REG, 0, 0, Word::constant(64, entry));
        wave.float_mode = self.float_mode();
        let has_scratch = self.field(descriptor::SCRATCH) | self.field(descriptor::WAVE_OFFSET) != 0;
        let stack = u64::from(self.field(descriptor::SCRATCH_SIZE))
            + DYNAMIC_STACK_BYTES * u64::from(self.field(descriptor::DYNAMIC_STACK));
        wave.confine_stack(0..if has_scratch { stack } else { 0 });
        let descriptor = &self.descriptor;
        wave.own::<Watch>().registers =
            [descriptor.sgprs(&self.gpu), descriptor.vgprs(&self.gpu), descriptor.agprs(&self.gpu)];
    }

    fn give(&self, wave: &mut Wave, input: Preloaded, register: PhysReg) {
        let words = match input {
            Preloaded::PrivateSegmentSize => [self.field(descriptor::SCRATCH_SIZE).into(), 0],
            _ if let Some(words) = scratch::input(&self.gpu, wave, input) => words,
            _ if let Some(input) = Input::preloaded_as(input) => [input.value(wave, 0), 0],
            _ => return,
        };
        [0, 64]
            .into_iter()
            .zip(words)
            .for_each(|(offset, word)| wave.write(register, 0, offset, Word::constant(64, word)));
    }

    fn give_architected_ids(&self, wave: &mut Wave) {
        let [x, y, z] = [0, 1, 2].map(|axis| u64::from(wave.group_id[axis] * self.field(SYSTEM_INPUTS[axis].1)));
        let wave_id =
            abi::WAVE_ID.register().map(|it| (it, Input::WaveId.value(wave, 0) << abi::WAVE_ID.mask.trailing_zeros()));
        for (register, value) in abi::ARCHITECTED_GROUP_IDS.into_iter().zip([x, y & 0xffff | z << 16]).chain(wave_id) {
            wave.write(register, 0, 0, Word::constant(64, value).zext(32));
        }
    }

    fn give_item_ids(&self, wave: &mut Wave) {
        let axes = self.axes();
        for lane in lanes(wave.started) {
            let ids = wave.item_id(lane);
            let packed = [(0..axes).map(|axis| ids[axis] << (10 * axis)).sum()];
            let words = if self.gpu.has(Feature::PackedTid) { &packed[..] } else { &ids[..axes] };
            (0..)
                .zip(words)
                .for_each(|(index, &word)| wave.write(reg::vgpr(index, 1), lane, 0, Word::constant(32, word.into())));
        }
    }

    fn float_mode(&self) -> FloatMode {
        let is_on = |field| self.field(field) != 0 || self.gpu.has(Feature::Gfx12);
        let denormals =
            |field| Denormals { flush_inputs: self.field(field) & 1 == 0, flush_outputs: self.field(field) & 2 == 0 };
        FloatMode {
            ieee: is_on(descriptor::IEEE),
            dx10_clamp: is_on(descriptor::DX10_CLAMP),
            single: denormals(descriptor::F32_DENORMALS),
            other: denormals(descriptor::F64_F16_DENORMALS),
            saturates: false,
        }
    }
}
