//! A [`FunctionInfo`] as `machineFunctionInfo` spells it. Both ways go through the keys in llc's order.

use gmir::text::{FieldReader, FieldValue, FieldWriter, FlowEntries};
use gmir::{Align, IrFunction, PhysReg, Result, TargetInfo};

use super::preloaded::PRELOADED;
use super::{Abi, Argument, CallingConvention, FloatMode, FunctionInfo, Location, Segment, SharedMemory, Stated};
use crate::{bank, reg};

/// One bit of the [`FloatMode`] that the text form has.
#[derive(Clone, Copy)]
pub struct ModeSwitch {
    pub key: &'static str,
    pub stated: Stated,
    bit: fn(&mut FloatMode) -> &mut bool,
}

const fn switch(key: &'static str, stated: Stated, bit: fn(&mut FloatMode) -> &mut bool) -> ModeSwitch {
    ModeSwitch { key, stated, bit }
}

const SWITCHES: [ModeSwitch; 6] = [
    switch("ieee", Stated::IEEE, |mode| &mut mode.ieee),
    switch("dx10-clamp", Stated::DX10_CLAMP, |mode| &mut mode.dx10_clamp),
    switch("fp32-input-denormals", Stated::F32_INPUT_DENORMALS, |mode| &mut mode.f32_denormals.input),
    switch("fp32-output-denormals", Stated::F32_OUTPUT_DENORMALS, |mode| &mut mode.f32_denormals.output),
    switch("fp64-fp16-input-denormals", Stated::F64_F16_INPUT_DENORMALS, |mode| &mut mode.f64_f16_denormals.input),
    switch("fp64-fp16-output-denormals", Stated::F64_F16_OUTPUT_DENORMALS, |mode| &mut mode.f64_f16_denormals.output),
];

impl ModeSwitch {
    /// For inputs and for outputs.
    pub const F32_DENORMALS: [ModeSwitch; 2] = [SWITCHES[2], SWITCHES[3]];
    pub const F64_F16_DENORMALS: [ModeSwitch; 2] = [SWITCHES[4], SWITCHES[5]];

    pub fn is_on(self, mut mode: FloatMode) -> bool {
        *(self.bit)(&mut mode)
    }

    /// Sets the switch in so many words.
    pub fn state(self, info: &mut FunctionInfo, is_on: bool) {
        *(self.bit)(&mut info.mode) = is_on;
        info.stated |= self.stated;
    }
}

/// What the text leaves out is as the function's convention and attributes have it.
pub(crate) fn read_info(fields: &mut FieldReader<'_>, source: Option<&IrFunction>) -> Result<Box<dyn TargetInfo>> {
    let kernel_arguments = Segment {
        size: fields.take("explicitKernArgSize")?.unwrap_or(0),
        align: fields.take("maxKernArgAlign")?.unwrap_or_default(),
    };
    let shared = SharedMemory {
        lds_size: fields.take("ldsSize")?.unwrap_or(0),
        gds_size: fields.take("gdsSize")?.unwrap_or(0),
        dynamic_lds_align: fields.take("dynLDSAlign")?.unwrap_or_default(),
    };
    let is_entry = fields.take("isEntryFunction")?.unwrap_or(false);
    let convention = match source {
        Some(source) => CallingConvention::named(&source.calling_convention),
        None if is_entry => CallingConvention::Kernel,
        None => CallingConvention::Ordinary,
    };
    let mut info = Box::new(FunctionInfo { shared, ..FunctionInfo::of_convention(convention) });
    info.abi.kernel_arguments = kernel_arguments;
    info.stated.set(Stated::ENTRY, is_entry);
    info.read_stack_registers(fields)?;
    info.read_inputs(&mut fields.within("argumentInfo")?)?;
    info.read_mode(&mut fields.within("mode")?, source)?;
    info.abi.high_address_bits = fields.take("highBitsOf32BitAddress")?.unwrap_or(0);
    info.abi.kernel_argument_sgprs = fields.take("numKernargPreloadSGPRs")?.unwrap_or(0);
    Ok(info)
}

impl FunctionInfo {
    /// llc takes a switch of the mode that is left out to be on, whatever the attributes and the convention say. These
    /// are the ones that it would get wrong.
    pub fn unstated_switches(&self) -> Stated {
        let off = SWITCHES.iter().filter(|switch| !switch.is_on(self.mode));
        off.map(|switch| switch.stated).collect::<Stated>() - self.stated
    }

    fn read_stack_registers(&mut self, fields: &mut FieldReader<'_>) -> Result<()> {
        let mut read = |key, register: &mut PhysReg| -> Result<bool> {
            let is_alike = |&it: &PhysReg| reg::bank(it) == bank::SGPR && reg::bits(it) == reg::bits(*register);
            Ok(fields.take_if(key, is_alike)?.map(|stated| *register = stated).is_some())
        };
        let Abi { scratch_resource, frame_pointer, stack_pointer, .. } = &mut self.abi;
        let are_stated = [
            read("scratchRSrcReg", scratch_resource)?,
            read("frameOffsetReg", frame_pointer)?,
            read("stackPtrOffsetReg", stack_pointer)?,
        ];
        self.stated.set(Stated::STACK_REGISTERS, are_stated == [true; 3]);
        Ok(())
    }

    fn read_inputs(&mut self, fields: &mut FieldReader<'_>) -> Result<()> {
        if fields.is_stated() {
            self.stated |= Stated::INPUTS;
            for (argument, &(_, key, _)) in self.abi.arguments.iter_mut().zip(PRELOADED) {
                *argument = fields.take(key)?.or(*argument);
            }
        }
        Ok(())
    }

    fn read_mode(&mut self, fields: &mut FieldReader<'_>, source: Option<&IrFunction>) -> Result<()> {
        self.mode = source.map_or(self.mode, |source| self.mode.with_attributes(source));
        for switch in SWITCHES {
            if let Some(is_on) = fields.take(switch.key)? {
                switch.state(self, is_on);
            }
        }
        Ok(())
    }
}

impl TargetInfo for FunctionInfo {
    fn write(&self, fields: &mut FieldWriter<'_, '_>) {
        let &FunctionInfo { ref abi, mode, shared, stated, .. } = self;
        let stated = stated | self.unstated_switches();
        let assumed = Abi::of_convention(abi.convention);
        put_unless(fields, "explicitKernArgSize", abi.kernel_arguments.size, 0);
        put_unless(fields, "maxKernArgAlign", abi.kernel_arguments.align, Align::default());
        put_unless(fields, "ldsSize", shared.lds_size, 0);
        put_unless(fields, "gdsSize", shared.gds_size, 0);
        put_unless(fields, "dynLDSAlign", shared.dynamic_lds_align, Align::default());
        put_unless(fields, "isEntryFunction", stated.contains(Stated::ENTRY), false);
        for (key, register, assumed) in [
            ("scratchRSrcReg", abi.scratch_resource, assumed.scratch_resource),
            ("frameOffsetReg", abi.frame_pointer, assumed.frame_pointer),
            ("stackPtrOffsetReg", abi.stack_pointer, assumed.stack_pointer),
        ] {
            fields.put(key, register, stated.contains(Stated::STACK_REGISTERS) || register != assumed);
        }
        fields.within("argumentInfo", |fields| {
            for &(value, key, _) in PRELOADED {
                let Some(argument) = abi.argument(value) else { continue };
                fields.put(key, argument, assumed.argument(value) != Some(argument));
            }
        });
        fields.within("mode", |fields| {
            for switch in SWITCHES {
                fields.put(switch.key, switch.is_on(mode), stated.contains(switch.stated));
            }
        });
        put_unless(fields, "highBitsOf32BitAddress", abi.high_address_bits, 0);
        put_unless(fields, "numKernargPreloadSGPRs", abi.kernel_argument_sgprs, 0);
    }
}

fn put_unless<T: FieldValue + Copy + PartialEq>(fields: &mut FieldWriter<'_, '_>, key: &str, value: T, assumed: T) {
    fields.put(key, value, value != assumed);
}

impl FieldValue for Argument {
    const EXPECTED: &str = "a 'reg' or an 'offset', and perhaps a 'mask' that is not 0";

    fn read(text: &str, fields: &mut FieldReader<'_>) -> Option<Argument> {
        let (mut location, mut mask) = (None, u32::MAX);
        for entry in FlowEntries::new(text)? {
            match entry? {
                ("reg", name) => location = Some(Location::Register(PhysReg::read(name, fields)?)),
                ("offset", bytes) => location = location.or(Some(Location::Stack(u32::read(bytes, fields)?))),
                ("mask", bits) => mask = u32::read(bits, fields).filter(|&mask| mask != 0)?,
                _ => return None,
            }
        }
        Some(Argument { location: location?, mask })
    }

    fn write(self, fields: &mut FieldWriter<'_, '_>) {
        match self.location {
            Location::Register(register) => {
                fields.text("{ reg: ");
                register.write(fields);
            }
            Location::Stack(offset) => {
                fields.text("{ offset: ");
                offset.write(fields);
            }
        }
        if self.mask != u32::MAX {
            fields.text(", mask: ");
            self.mask.write(fields);
        }
        fields.text(" }");
    }
}
