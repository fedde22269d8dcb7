//! The stack frame of a kernel: a place for each object, and the registers through which scratch memory is reached.

use gmir::pass::{RuleInfo, fired};
use gmir::{
    Constraint, Error, ErrorKind, Function, InsertPoint, Inst, Opcode, Operand, OriginId, Pass, PassContext, PhysReg,
    Reg, RegClass, RegUse, Result, Ty,
};
use gmir_amdgpu::abi::{CallingConvention, Preloaded, Segment};
use gmir_amdgpu::op::*;
use gmir_amdgpu::{Desc, Encoding, Feature, Form, Generation, Role, Subtarget, bank, class, reg, sub};

const RULES: [(&str, &str); 2] = [
    ("object-offset", "makes the address of a stack object the offset of its access"),
    ("object-address", "makes the address of a stack object a constant"),
];

/// The operands of `S_SETREG_B32` for the two words of `$flat_scr`.
const FLAT_SCRATCH_FIELDS: [u16; 2] = [20 | 31 << 11, 21 | 31 << 11];
const BUFFER_OFFSETS: std::ops::Range<i64> = 0..4096;

/// The pass `frame-layout`. It runs on SSA form, so an address can have a register of its own.
#[derive(Default)]
pub struct FrameLayout;

impl Pass<Subtarget> for FrameLayout {
    fn run(&mut self, func: &mut Function, context: &mut PassContext<'_, Subtarget>) -> Result<()> {
        let (target, Some(entry)) = (context.target, func.entry()) else { return Ok(()) };
        let is_of_frame = |it: &Operand| {
            matches!(it, Operand::Stack(_) | Operand::Phys(reg::PRIVATE_RSRC_REG | reg::SP_REG | reg::FP_REG, _))
        };
        let users = Vec::from_iter(func.all_insts().filter(|&inst| func.operands(inst).iter().any(is_of_frame)));
        let Some(&first) = users.first() else { return Ok(()) };
        if target.abi.convention != CallingConvention::Kernel {
            return Err(Error::unsupported(func, first, "only a kernel can have a stack frame yet"));
        }
        let mut frame = Segment::EMPTY;
        func.frame.objects.iter_mut().for_each(|object| object.offset = frame.place(object.size, object.align) as i64);
        func.frame.size = frame.size.saturating_add(3) & !3;
        if func.frame.size > 1 << target.private_address_bits() {
            return Err(Error::new(
                ErrorKind::LimitExceeded,
                format!("a stack frame of {} bytes is too large", frame.size),
            ));
        }
        let layout = &mut Layout { at: func.start_of(entry), func, target };
        let resource = layout.prologue().ok_or_else(|| {
            Error::new(ErrorKind::Invalid, "the kernel's header names no registers for scratch memory")
        })?;
        users.into_iter().try_for_each(|inst| layout.resolve(inst, resource))?;
        func.erase_dead_code();
        Ok(())
    }

    fn rules(&self) -> Vec<RuleInfo> {
        RULES.iter().map(|&(name, summary)| RuleInfo::new(name, summary)).collect()
    }
}

struct Layout<'a> {
    func: &'a mut Function,
    target: &'a Subtarget,
    at: InsertPoint,
}

impl Layout<'_> {
    /// Moves the bases that the runtime gives to this wave's part of scratch memory. Gives the buffer resource, if any.
    fn prologue(&mut self) -> Option<Option<Reg>> {
        if self.target.has(Feature::ArchitectedFlatScratch) {
            return Some(None);
        }
        let wave = self.receive(Preloaded::PrivateSegmentWaveByteOffset, class::SGPR_32)?;
        let is_flat = |inst| {
            Desc::of(self.func.opcode(inst))
                .is_some_and(|desc| matches!(desc.encoding, Encoding::Flat | Encoding::Scratch))
        };
        if self.func.all_insts().any(is_flat) && self.target.argument(Preloaded::FlatScratchInit).is_some() {
            self.set_flat_scratch(wave)?;
        }
        if self.target.has(Feature::FlatScratch) {
            return Some(None);
        }
        let given = self.receive(Preloaded::PrivateSegmentBuffer, class::SGPR_128)?;
        let [low, high] = self.add_to_pair(given, wave);
        let parts = [
            (low.into(), sub::SUB0),
            (high.into(), sub::SUB1),
            (Operand::part(given, sub::SUB2), sub::SUB2),
            (Operand::part(given, sub::SUB3), sub::SUB3),
        ];
        let inputs = Vec::from_iter(parts.into_iter().flat_map(|(value, place)| [value, Operand::SubReg(place)]));
        Some(Some(self.compute(REG_SEQUENCE, class::SGPR_128, &inputs)))
    }

    fn set_flat_scratch(&mut self, wave: Reg) -> Option<()> {
        let given = self.receive(Preloaded::FlatScratchInit, class::SGPR_64)?;
        let words = match self.target.generation() {
            // There it is a size and an offset in units of 256 bytes.
            Generation::Gfx8 => {
                let offset = self.compute(S_ADD_I32, class::SGPR_32, &[Operand::part(given, sub::SUB0), wave.into()]);
                [
                    Operand::part(given, sub::SUB1),
                    self.compute(S_LSHR_B32, class::SGPR_32, &[offset.into(), Operand::Imm(8)]).into(),
                ]
            }
            _ => self.add_to_pair(given, wave).map(Operand::from),
        };
        for ((word, register), field) in
            words.into_iter().zip([reg::FLAT_SCR_LO, reg::FLAT_SCR_HI]).zip(FLAT_SCRATCH_FIELDS)
        {
            match self.target.has(Feature::Gfx10) {
                true => self.emit(S_SETREG_B32, &[], &[word, Operand::Imm((field as i16).into())]),
                false => self.emit(S_MOV_B32, &[Operand::Phys(register, RegUse::DEF)], &[word]),
            }
        }
        Some(())
    }

    fn add_to_pair(&mut self, base: Reg, offset: Reg) -> [Reg; 2] {
        let low = self.compute(S_ADD_U32, class::SGPR_32, &[Operand::part(base, sub::SUB0), offset.into()]);
        [low, self.compute(S_ADDC_U32, class::SGPR_32, &[Operand::part(base, sub::SUB1), Operand::Imm(0)])]
    }

    fn receive(&mut self, input: Preloaded, class: RegClass) -> Option<Reg> {
        let (register, entry): (PhysReg, _) = (self.target.argument(input)?.register()?, self.func.entry()?);
        if !self.func.blocks[entry].live_ins.contains(&register) {
            self.func.blocks[entry].live_ins.push(register);
        }
        Some(self.compute(COPY, class, &[register.into()]))
    }

    fn resolve(&mut self, inst: Inst, resource: Option<Reg>) -> Result<()> {
        if matches!(self.func.opcode(inst), LIFETIME_START | LIFETIME_END) {
            self.func.erase(inst);
            return Ok(());
        }
        self.at = InsertPoint::Before(inst);
        // A change of form moves the operands after the address.
        for position in (0..self.func.operands(inst).len()).rev() {
            match (self.func.operands(inst)[position], resource) {
                (Operand::Phys(reg::PRIVATE_RSRC_REG, _), Some(resource)) => {
                    self.func.set_operand(inst, position, resource.into())
                }
                (Operand::Phys(reg::PRIVATE_RSRC_REG | reg::SP_REG | reg::FP_REG, _), _) => {
                    return Err(Error::unsupported(self.func, inst, "a stack cannot yet grow"));
                }
                (Operand::Stack(object), _) => {
                    self.place_address(inst, position, self.func.frame.objects[object].offset)
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn place_address(&mut self, inst: Inst, position: usize, address: i64) {
        if self.fold_address(inst, position, address).is_some() {
            return fired(RULES[0].0, self.func, inst);
        }
        fired(RULES[1].0, self.func, inst);
        let (opcode, constant) = (self.func.opcode(inst), Operand::Imm(address));
        let wanted = Desc::of(opcode).and_then(|desc| desc.operands().get(position)?.class);
        let operand = match wanted {
            _ if [S_MOV_B32, V_MOV_B32_e32].contains(&opcode) || self.func.has(inst, gmir::Props::DEBUG) => constant,
            Some(class) if class::has_bank(class, bank::VGPR) => {
                self.compute(V_MOV_B32_e32, class::VGPR_32, &[constant]).into()
            }
            _ => self.compute(S_MOV_B32, class::SGPR_32, &[constant]).into(),
        };
        self.func.set_operand(inst, position, operand);
    }

    /// Takes the form of the access that has no register for this address.
    fn fold_address(&mut self, inst: Inst, position: usize, address: i64) -> Option<()> {
        let (opcode, desc) = (self.func.opcode(inst), Desc::of(self.func.opcode(inst))?);
        let (dropped, form, offsets) = match (desc.encoding, desc.operands().get(position)?.role) {
            (Encoding::Scratch, Role::Saddr) if desc.form.contains(Form::SADDR) => {
                (Form::SADDR, Form::ST, 0..self.target.flat_offsets().end)
            }
            (Encoding::Mubuf, Role::Vaddr) if desc.form.contains(Form::OFFEN) => {
                (Form::OFFEN, Form::OFFSET, BUFFER_OFFSETS)
            }
            _ => return None,
        };
        let (other, at) = (self.target.in_form(opcode, (desc.form - dropped) | form)?, desc.position(Role::Offset)?);
        let mut operands = self.func.operands(inst).to_vec();
        operands[at] =
            Operand::Imm(operands[at].imm()?.checked_add(address).filter(|offset| offsets.contains(offset))?);
        operands.remove(position);
        self.func.rewrite(inst, other, &operands[self.func.num_results(inst)..]);
        Some(())
    }

    fn compute(&mut self, opcode: Opcode, class: RegClass, inputs: &[Operand]) -> Reg {
        let result = self.func.new_reg(Ty::NONE, Constraint::Class(class));
        self.emit(opcode, &[Operand::def(result)], inputs);
        result
    }

    fn emit(&mut self, opcode: Opcode, results: &[Operand], inputs: &[Operand]) {
        self.func.insert_machine(self.at, opcode, results, inputs, OriginId::NONE);
    }
}
