//! Stack frames. A kernel's starts at address 0. That of a function starts at the stack pointer, which it need not move
//! as long as it calls nothing.

mod prologue;

use gmir::pass::{RuleInfo, fired};
use gmir::{
    Align, Constraint, Error, ErrorKind, Function, InsertPoint, Inst, Opcode, Operand, OriginId, Pass, PassContext,
    Props, Reg, RegClass, Result, StackSlot, Ty,
};
use gmir_amdgpu::abi::{CallingConvention, FunctionInfo, Segment, Stated};
use gmir_amdgpu::op::*;
use gmir_amdgpu::{Desc, Encoding, Feature, Form, Role, Subtarget, bank, class, reg};

const FOLDED: &str = "object-offset";
const COMPUTED: &str = "object-address";

const BUFFER_OFFSETS: std::ops::Range<i64> = 0..4096;
/// What a caller promises of the stack pointer.
const STACK_ALIGN: Align = Align::of(16);

/// The pass `frame-layout`. It runs on SSA form, so an address can have a register of its own.
#[derive(Default)]
pub struct FrameLayout;

impl Pass<Subtarget> for FrameLayout {
    fn run(&mut self, func: &mut Function, context: &mut PassContext<'_, Subtarget>) -> Result<()> {
        let (target, Some(entry)) = (context.target, func.entry()) else { return Ok(()) };
        let is_of_frame = |it: &Operand| matches!(it, Operand::Stack(_) | Operand::Phys(reg::PRIVATE_RSRC_REG, _));
        let is_stack_pointer = |it: &Operand| {
            it.phys().is_some_and(|it| [target.abi.stack_pointer, target.abi.frame_pointer].contains(&it))
        };
        let grows = |&inst: &Inst| func.has(inst, Props::CALL) || func.operands(inst).iter().any(is_stack_pointer);
        if let Some(inst) = func.all_insts().find(grows) {
            return Err(Error::unsupported(func, inst, "a stack cannot yet grow, for a call or otherwise"));
        }
        let users = Vec::from_iter(func.all_insts().filter(|&inst| func.operands(inst).iter().any(is_of_frame)));
        let Some(&first) = users.first() else { return Ok(()) };
        let is_kernel = match target.abi.convention {
            CallingConvention::Kernel => true,
            CallingConvention::Ordinary => false,
            _ => return Err(Error::unsupported(func, first, "this calling convention has no stack frames yet")),
        };
        place_objects(func, target, is_kernel)?;
        let (start, addresses) = (func.start_of(entry), vec![None; func.frame.objects.len()]);
        let mut layout = Layout { at: start, func, target, is_kernel, resource: None, addresses };
        if is_kernel {
            let unnamed =
                || Error::new(ErrorKind::Invalid, "the kernel's header names no registers for scratch memory");
            layout.resource = layout.prologue().ok_or_else(unnamed)?;
        } else {
            FunctionInfo::of_mut(layout.func).stated |= Stated::STACK_REGISTERS;
        }
        users.into_iter().try_for_each(|inst| layout.resolve(inst))?;
        func.erase_dead_code();
        Ok(())
    }

    fn rules(&self) -> Vec<RuleInfo> {
        vec![
            RuleInfo::new(FOLDED, "makes the place of a stack object the offset of its access"),
            RuleInfo::new(COMPUTED, "puts the address of a stack object in a register"),
        ]
    }
}

/// After the arguments on the stack. An object that needs more than the stack's alignment gets room to move up.
fn place_objects(func: &mut Function, target: &Subtarget, is_kernel: bool) -> Result<()> {
    let arguments = func.frame.objects.iter().filter(|object| object.fixed);
    let size = arguments.map(|object| object.size.saturating_add_signed(object.offset)).max().unwrap_or(0);
    let mut frame = Segment { size, ..Segment::EMPTY };
    for object in func.frame.objects.iter_mut().filter(|object| !object.fixed) {
        let align = if is_kernel { object.align } else { object.align.min(STACK_ALIGN) };
        object.offset = frame.place(object.size.saturating_add(object.align.bytes() - align.bytes()), align) as i64;
    }
    func.frame.size = frame.place(0, Align::of(4));
    match func.frame.size <= 1 << target.private_address_bits() {
        true => Ok(()),
        false => {
            Err(Error::new(ErrorKind::LimitExceeded, format!("a stack frame of {} bytes is too large", frame.size)))
        }
    }
}

struct Layout<'a> {
    func: &'a mut Function,
    target: &'a Subtarget,
    is_kernel: bool,
    /// What stands for `$private_rsrc_reg`.
    resource: Option<Reg>,
    /// By object, in a function that is called.
    addresses: Vec<Option<Reg>>,
    at: InsertPoint,
}

impl Layout<'_> {
    fn resolve(&mut self, inst: Inst) -> Result<()> {
        if matches!(self.func.opcode(inst), LIFETIME_START | LIFETIME_END) || self.func.has(inst, Props::DEBUG) {
            self.func.erase(inst);
            return Ok(());
        }
        // A change of form moves the operands after the address.
        for position in (0..self.func.operands(inst).len()).rev() {
            let operand = self.func.operands(inst)[position];
            match operand {
                Operand::Phys(reg::PRIVATE_RSRC_REG, _) => {
                    let resource = self.resource.ok_or_else(|| {
                        Error::invalid(self.func, inst, "the function has no buffer for scratch memory")
                    })?;
                    self.func.set_operand(inst, position, resource.into());
                }
                Operand::Stack(object) if self.fold_address(inst, position, object).is_some() => {
                    fired(FOLDED, self.func, inst)
                }
                Operand::Stack(object) => self.place_address(inst, position, object)?,
                _ => {}
            }
        }
        Ok(())
    }

    fn place_address(&mut self, inst: Inst, position: usize, object: StackSlot) -> Result<()> {
        fired(COMPUTED, self.func, inst);
        let address = if self.is_kernel {
            Operand::Imm(self.func.frame.objects[object].offset)
        } else {
            self.address_of(object).into()
        };
        let (opcode, wanted) = (
            self.func.opcode(inst),
            Desc::of(self.func.opcode(inst)).and_then(|desc| desc.operands().get(position)?.class),
        );
        self.at = InsertPoint::Before(inst);
        let operand = match wanted {
            _ if [S_MOV_B32, V_MOV_B32_e32].contains(&opcode) => address,
            Some(class) if class::bits(class) != 32 => {
                return Err(Error::invalid(self.func, inst, "the address of a stack object has 32 bits"));
            }
            Some(class) if class::has_bank(class, bank::VGPR) => {
                self.compute(V_MOV_B32_e32, class::VGPR_32, &[address]).into()
            }
            _ => self.compute(S_MOV_B32, class::SGPR_32, &[address]).into(),
        };
        self.func.set_operand(inst, position, operand);
        Ok(())
    }

    /// It is computed as the function begins, where `$scc` is free.
    fn address_of(&mut self, object: StackSlot) -> Reg {
        if let Some(known) = self.addresses[object.index()] {
            return known;
        }
        self.at = self.func.start_of(self.func.entry().expect("an instruction has named the object"));
        let (offset, align) = (self.func.frame.objects[object].offset, self.func.frame.objects[object].align);
        let mut base = Operand::from(self.target.abi.stack_pointer);
        // With a buffer, the stack pointer counts the bytes of all lanes.
        if !self.target.has(Feature::FlatScratch) {
            base = self
                .compute(S_LSHR_B32, class::SGPR_32, &[base, Operand::Imm(self.target.wave_size().ilog2().into())])
                .into();
        }
        let room = align.bytes().saturating_sub(STACK_ALIGN.bytes()) as i64;
        let mut address = self.compute(S_ADD_I32, class::SGPR_32, &[base, Operand::Imm(offset + room)]);
        if room > 0 {
            address = self.compute(S_AND_B32, class::SGPR_32, &[address.into(), Operand::Imm(-(align.bytes() as i64))]);
        }
        *self.addresses[object.index()].insert(address)
    }

    /// Takes a form of the access that needs no register for this address, but the stack pointer.
    fn fold_address(&mut self, inst: Inst, position: usize, object: StackSlot) -> Option<()> {
        let (opcode, desc, object) =
            (self.func.opcode(inst), Desc::of(self.func.opcode(inst))?, &self.func.frame.objects[object]);
        let (mut operands, base) =
            (self.func.operands(inst).to_vec(), (!self.is_kernel).then_some(self.target.abi.stack_pointer));
        let (form, offsets) = match (desc.encoding, desc.operands().get(position)?.role, base) {
            (.., Some(_)) if object.align > STACK_ALIGN => return None,
            (Encoding::Scratch, Role::Saddr, _) if desc.form.contains(Form::SADDR) => {
                let form = if base.is_some() { desc.form } else { (desc.form - Form::SADDR) | Form::ST };
                (form, 0..self.target.flat_offsets().end)
            }
            (Encoding::Mubuf, Role::Vaddr, _) if desc.form.contains(Form::OFFEN) => {
                let wave_offset = &mut operands[desc.position(Role::Soffset)?];
                *wave_offset = wave_offset
                    .imm()
                    .filter(|&offset| offset == 0)
                    .map(|_| base.map_or(Operand::Imm(0), Operand::from))?;
                ((desc.form - Form::OFFEN) | Form::OFFSET, BUFFER_OFFSETS)
            }
            _ => return None,
        };
        let (other, at) = (self.target.in_form(opcode, form)?, desc.position(Role::Offset)?);
        operands[at] =
            Operand::Imm(operands[at].imm()?.checked_add(object.offset).filter(|offset| offsets.contains(offset))?);
        match base.filter(|_| form == desc.form) {
            Some(base) => operands[position] = base.into(),
            None => _ = operands.remove(position),
        }
        self.func.rewrite(
            inst,
            if form == desc.form { opcode } else { other },
            &operands[self.func.num_results(inst)..],
        );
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
