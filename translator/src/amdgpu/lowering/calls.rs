//! Calls of functions.

use gmir::*;
use gmir_amdgpu::abi::{CallingConvention, Inputs, Location, RETURN_ADDRESS, SCRATCH_RESOURCE, preserved};
use gmir_amdgpu::{Feature, Os, class, intrinsic, op, reg, space};
use gmir_llvm_ir::{self as llvm, PassingFlags};

use super::Cx;
use super::convention::{HIDDEN_SGPRS, Places, WORK_ITEM_VGPR};
use super::entry::no_room;
use crate::amdgpu::inputs;
use crate::function::{Argument, Call, Destination, Val, invalid, unsupported};

/// The arguments of a call, with their places.
#[derive(Default)]
struct Passed<'a> {
    registers: Vec<(PhysReg, Reg)>,
    words: Vec<(u32, Reg)>,
    copies: Vec<(u32, &'a Argument)>,
}

impl Cx<'_, '_> {
    /// The hidden inputs whose registers the scalar arguments of a function leave free. llc goes by its attributes.
    pub(super) fn reserved_inputs(&self, function: llvm::GlobalId) -> Inputs {
        let is_unknown_to_callers = self.unit.summaries[function].is_named;
        if is_unknown_to_callers {
            Inputs::all()
        } else {
            inputs::allowed(self.unit, function) | self.target.program.inputs[function]
        }
    }

    pub(super) fn function_call(&mut self, call: &Call<'_>) -> Result<Val> {
        let (declared, reserved, needed) = match call.to {
            Destination::Function(id) => {
                (self.unit.attributes(id), self.reserved_inputs(id), self.target.program.inputs[id])
            }
            Destination::Address(_) => (call.attributes, Inputs::all(), Inputs::all()),
        };
        let name = declared.convention.name().filter(|name| !name.contains("chain") && !name.ends_with("whole_wave"));
        let convention = name
            .map(CallingConvention::named)
            .ok_or_else(|| unsupported("a function of this convention cannot be called"))?;
        if convention.is_entry() {
            return Err(invalid("a kernel or a shader cannot be called"));
        }
        let mut places = Places::of_arguments(&self.target.gpu, convention, reserved);
        let (layout, mut passed) = (&self.source.types[call.result], Passed::default());
        let in_memory = !self.fits_registers(call.result, convention)?;
        let result_address = in_memory.then(|| self.stack_slot(layout.size, Align::of(layout.align))).transpose()?;
        result_address.into_iter().try_for_each(|address| self.pass_word(&mut places, &mut passed, false, address))?;
        call.arguments.iter().try_for_each(|argument| self.pass(&mut places, &mut passed, argument))?;
        if convention == CallingConvention::Ordinary {
            self.pass_hidden_inputs(needed, &mut passed.registers);
        }
        let passing = llvm::Passing { flags: call.attributes.result.flags | declared.result.flags, ..declared.result };
        let is_jump = call.is_last
            && matches!(call.to, Destination::Function(_))
            && convention == self.target.gpu.abi.convention
            && passing.flags.contains(self.unit.attributes(self.target.id).result.flags)
            && !in_memory
            && self.target.result_address.is_none()
            && places.stack_bytes() == 0
            && (convention == CallingConvention::Ordinary || passed.registers.iter().all(|it| reg::is_vector(it.0)));
        self.transfer_control(call.to, convention, passed, is_jump)?;
        if is_jump {
            self.end_block();
            return Ok(Val::NONE);
        }
        let result = if in_memory { Val::NONE } else { self.take_result(call.result, convention, passing)? };
        self.adjust_stack(op::ADJCALLSTACKDOWN, places.stack_bytes());
        let memory = MemOperand::new(MemFlags::LOAD, Ty::NONE, space::PRIVATE, Align::of(layout.align));
        result_address.map_or(Ok(result), |address| self.load_value(call.result, address.into(), memory))
    }

    fn pass<'c>(&mut self, places: &mut Places, passed: &mut Passed<'c>, argument: &'c Argument) -> Result<()> {
        let Argument { value, passing, .. } = *argument;
        if passing.flags.contains(PassingFlags::BY_VALUE) {
            let (size, align) = self.pointee_layout(passing);
            passed.copies.push((places.bytes(size, align).ok_or_else(no_room)?, argument));
            return Ok(());
        }
        for leaf in self.regs(value) {
            for word in self.words_of(leaf, passing) {
                self.pass_word(places, passed, passing.flags.contains(PassingFlags::IN_REG), word)?;
            }
        }
        Ok(())
    }

    fn pass_word(&mut self, places: &mut Places, passed: &mut Passed<'_>, is_scalar: bool, word: Reg) -> Result<()> {
        match places.word(is_scalar).ok_or_else(no_room)? {
            Location::Register(register) => passed.registers.push((register, self.word_for(register, word))),
            Location::Stack(offset) => passed.words.push((offset, word)),
        }
        Ok(())
    }

    fn pass_hidden_inputs(&mut self, mut needed: Inputs, registers: &mut Vec<(PhysReg, Reg)>) {
        use intrinsic::*;
        const READERS: [(Intrinsic, Ty); HIDDEN_SGPRS.len()] = [
            (DISPATCH_PTR, space::P4),
            (QUEUE_PTR, space::P4),
            (IMPLICITARG_PTR, space::P4),
            (DISPATCH_ID, Ty::S64),
            (WORKGROUP_ID_X, Ty::S32),
            (WORKGROUP_ID_Y, Ty::S32),
            (WORKGROUP_ID_Z, Ty::S32),
            (LDS_KERNEL_ID, Ty::S32),
        ];
        let (source, own) = (self.target.source, self.target.gpu.abi.convention);
        match own {
            CallingConvention::Ordinary => {}
            CallingConvention::Kernel => {
                let has_id = source.metadata.iter().any(|(kind, _)| kind == llvm::Attachment::LdsKernelId.name());
                needed &= Inputs::of(source) - if has_id { Inputs::empty() } else { Inputs::LDS_KERNEL_ID };
            }
            _ => return,
        }
        // The callee finds these where its caller does.
        if self.target.has(Feature::Gfx12) {
            needed -= Inputs::from_iter(Inputs::WORK_GROUP_ID);
        }
        if !matches!(self.target.gpu.os(), Os::AmdHsa | Os::Mesa3d) {
            needed -= Inputs::DISPATCH_PTR | Inputs::QUEUE_PTR;
        }
        for (&(_, first, count), (reader, ty)) in
            HIDDEN_SGPRS.iter().zip(READERS).filter(|(row, _)| needed.contains(row.0))
        {
            registers.push((reg::sgpr(first, count), self.intrinsic(reader, ty, &[])));
        }
        let mut ids = None;
        for (axis, reader) in (0..).zip([WORKITEM_ID_X, WORKITEM_ID_Y, WORKITEM_ID_Z]) {
            if needed.contains(Inputs::WORK_ITEM_ID[axis as usize]) {
                let id = self.intrinsic(reader, Ty::S32, &[]);
                let field = self.shift(op::G_SHL, id, 10 * axis);
                ids = Some(ids.map_or(field, |others| self.or(others, field)));
            }
        }
        // An axis along which a kernel's group is one item wide has no register, and its id is 0 all the same.
        let is_read = Inputs::WORK_ITEM_ID.iter().any(|&id| self.target.program.inputs[self.target.id].contains(id));
        registers.extend(ids.or_else(|| is_read.then(|| self.integer(Ty::S32, 0))).map(|ids| (WORK_ITEM_VGPR, ids)));
    }

    fn adjust_stack(&mut self, opcode: Opcode, bytes: u64) {
        let (at, origin) = (self.at, self.origin);
        self.func.insert_machine(at, opcode, &[], &operands![0, bytes as i64], origin);
    }

    fn transfer_control(
        &mut self,
        to: Destination,
        convention: CallingConvention,
        mut passed: Passed<'_>,
        is_jump: bool,
    ) -> Result<()> {
        let is_graphics = convention == CallingConvention::Graphics;
        let (address, name) = match to {
            Destination::Address(address) if self.ty(address).bits() == 64 => (address, Operand::Imm(0)),
            Destination::Address(_) => return Err(unsupported("the address of a function has 64 bits")),
            Destination::Function(id) => {
                let id = self.unit.id_in_module(id).expect("what is called is kept");
                let name = Operand::Global { target_flags: 0, id, offset: 0 };
                (self.emit(op::G_GLOBAL_VALUE, space::P0, &[name]), name)
            }
        };
        if !is_jump {
            self.adjust_stack(op::ADJCALLSTACKUP, 0);
            self.fill_stack(&passed)?;
        }
        if !self.target.has(Feature::FlatScratch) {
            let own = self.target.gpu.abi.scratch_resource;
            passed.registers.push((SCRATCH_RESOURCE, self.copy(Ty::V4S32, own)));
        }
        let kept = match (is_graphics, self.target.has(Feature::Gfx90a)) {
            (false, false) => preserved::ORDINARY,
            (false, true) => preserved::ORDINARY_WITH_AGPRS,
            (true, false) => preserved::GRAPHICS,
            (true, true) => preserved::GRAPHICS_WITH_AGPRS,
        };
        let (at, origin) = (self.at, self.origin);
        if is_jump {
            let class = Constraint::Class(if is_graphics { class::GFX_CCR_SGPR_64 } else { class::CCR_SGPR_64 });
            let target = self.func.new_reg(space::P0, class);
            self.inst(op::COPY, &[target], &operands![address]);
            let inputs = [
                &[target.into(), name, Operand::Imm(0), Operand::RegMask(kept)],
                &*self.copy_to_registers(&passed.registers),
            ]
            .concat();
            self.func.insert(at, if is_graphics { op::SI_TCRETURN_GFX } else { op::SI_TCRETURN }, &[], &inputs, origin);
        } else {
            let inputs =
                [&[address.into(), name, Operand::RegMask(kept)], &*self.copy_to_registers(&passed.registers)].concat();
            self.func.insert(at, op::G_SI_CALL, &[Operand::Phys(RETURN_ADDRESS, RegUse::DEF)], &inputs, origin);
            self.func.frame.adjusts_stack = true;
        }
        Ok(())
    }

    fn fill_stack(&mut self, Passed { words, copies, .. }: &Passed<'_>) -> Result<()> {
        if words.is_empty() && copies.is_empty() {
            return Ok(());
        }
        let pointer = self.target.gpu.abi.stack_pointer;
        let top = self.emit(op::G_AMDGPU_WAVE_ADDRESS, space::P5, &operands![pointer]);
        let memory = |offset| MemOperand::new(MemFlags::STORE, Ty::NONE, space::PRIVATE, Self::stack_align(offset));
        for &(offset, argument) in copies {
            let to = (self.within(top.into(), offset.into()), memory(offset));
            self.copy_bytes(to, self.pointee(argument), self.pointee_layout(argument.passing).0)?;
        }
        for &(offset, word) in words {
            let (address, ty) = (self.offset_pointer(top, offset.into()), self.ty(word));
            let place = MemOperand {
                ty,
                base: MemBase::Stack,
                offset: offset.into(),
                base_align: Self::stack_align(0),
                ..memory(offset)
            };
            self.store(word, address, place);
        }
        Ok(())
    }

    /// The call is the last instruction.
    fn take_result(&mut self, ty: llvm::Type, convention: CallingConvention, passing: llvm::Passing) -> Result<Val> {
        let (call, mut places) =
            (self.func.last_inst(self.current_block()).expect("it is there"), Places::of_results(convention));
        // The copies come first, so that nothing stands between the call and them.
        let mut last = call;
        self.value_from_words(ty, passing, |e, ty| {
            let register = places.word(false).and_then(Location::register).ok_or_else(no_room)?;
            e.func.push_input(call, Operand::Phys(register, RegUse::IMPLICIT_DEF));
            let (word, at, origin) = (e.new_reg(ty), e.func.after(last), e.origin);
            last = e.func.define(at, op::COPY, word, &operands![register], origin);
            Ok(word)
        })
    }
}
