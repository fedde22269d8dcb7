//! How a function that is no kernel takes its arguments, and how any function ends.

use gmir::*;
use gmir_amdgpu::abi::{Abi, CallingConvention, Location};
use gmir_amdgpu::{intrinsic, op, reg, space};
use gmir_llvm_ir::{Passing, PassingFlags, Type, TypeKind, ValueKind};

use super::Cx;
use super::convention::Places;
use crate::function::{Val, unsupported};

/// The vector arguments of a pixel shader that the hardware can be told to leave out.
const PIXEL_INPUTS: usize = 16;

impl<'a> Cx<'a, '_> {
    fn signature(&self) -> (Type, &'a [Type], bool) {
        match self.source.types.kind(self.unit.global(self.target.id).ty) {
            TypeKind::Function { result, parameters, is_variadic } => (*result, parameters, *is_variadic),
            _ => unreachable!("the verifier checks the type of a function"),
        }
    }

    pub(super) fn function_arguments(&mut self) -> Result<Vec<Val>> {
        let (id, convention, (result, parameters, is_variadic)) =
            (self.target.id, self.target.gpu.abi.convention, self.signature());
        let (attributes, gpu) = (self.unit.attributes(id), self.target.gpu.gpu);
        let mut places = Places::of_arguments(&gpu, convention, self.reserved_inputs(id));
        let is_given = self.given_arguments(&mut places);
        if !self.fits_registers(result, convention)? {
            self.target.result_address = Some(self.receive_word(&mut places, false, space::P5)?);
        }
        let mut values = Vec::with_capacity(parameters.len());
        for (index, &ty) in parameters.iter().enumerate() {
            values.push(match is_given[index] {
                true => self.receive(&mut places, ty, attributes.parameter(index))?,
                false => self.each_leaf(ty, |e, _, leaf| Ok(e.undefined(leaf.ty)))?,
            });
        }
        if is_variadic {
            self.target.variable_arguments = self.receive(&mut places, Type::PTR, Passing::default())?.reg();
        }
        let is_merged = matches!(self.target.source.calling_convention.as_str(), "amdgpu_hs" | "amdgpu_gs");
        self.set_abi(match convention {
            CallingConvention::Ordinary => Abi::of_function(&gpu),
            _ => Abi::of_shader(&gpu, convention, places.first_free_sgpr(), is_merged),
        });
        Ok(values)
    }

    /// A pixel shader gets only the inputs that it reads or asks for, and always one pair of coordinates.
    fn given_arguments(&mut self, places: &mut Places) -> Vec<bool> {
        let (id, count) = (self.target.id, self.signature().1.len());
        if self.target.gpu.abi.convention != CallingConvention::PixelShader {
            return vec![true; count];
        }
        let mut is_given = vec![false; count];
        for operand in self.unit.body(id).iter().flat_map(|body| &body.operands) {
            if let ValueKind::Argument(index) = operand.kind() {
                is_given[index as usize] = true;
            }
        }
        let mut inputs: u32 =
            self.target.source.attribute("InitialPSInputAddr").and_then(|it| it.parse().ok()).unwrap_or(0);
        let mut numbers = 0..PIXEL_INPUTS;
        for (argument, is_given) in self.target.source.arguments.iter().zip(&mut is_given) {
            let bit = (!argument.is_inreg).then(|| numbers.next()).flatten().map(|number| 1 << number);
            *is_given |= bit.is_none_or(|bit| inputs & bit != 0);
            inputs |= bit.filter(|_| *is_given).unwrap_or(0);
        }
        let (perspective, linear, depth) = (inputs & 0xf != 0, inputs & 0x70 != 0, inputs & 1 << 11 != 0);
        if !perspective && (!linear || depth) {
            places.skip_vgprs(2);
        }
        is_given
    }

    fn receive(&mut self, places: &mut Places, ty: Type, passing: Passing) -> Result<Val> {
        if !passing.flags.contains(PassingFlags::BY_VALUE) {
            let is_scalar = passing.flags.contains(PassingFlags::IN_REG);
            return self.value_from_words(ty, passing, |e, ty| e.receive_word(places, is_scalar, ty));
        }
        let ((size, align), wanted) = (self.pointee_layout(passing), self.ty_for(ty)?);
        let offset = places.bytes(size, align).ok_or_else(no_room)?;
        let address = self.fixed_object(offset, size.max(1)).1;
        Ok(self.cast(op::G_ADDRSPACE_CAST, wanted, address).into())
    }

    fn receive_word(&mut self, places: &mut Places, is_scalar: bool, ty: Ty) -> Result<Reg> {
        match places.word(is_scalar).ok_or_else(no_room)? {
            Location::Register(register) => Ok(self.live_in(register, ty)),
            Location::Stack(offset) => {
                let (slot, address) = self.fixed_object(offset, 4);
                let memory = MemOperand::new(
                    MemFlags::LOAD | MemFlags::INVARIANT,
                    ty,
                    space::PRIVATE,
                    Self::stack_align(offset),
                );
                Ok(self.load(op::G_LOAD, ty, address, MemOperand { base: MemBase::Slot(slot), ..memory }))
            }
        }
    }

    fn fixed_object(&mut self, offset: u32, size: u64) -> (StackSlot, Reg) {
        let slot = self.func.frame.add_fixed_object(offset.into(), size, Self::stack_align(offset));
        (slot, self.emit(op::G_FRAME_INDEX, space::P5, &[Operand::Stack(slot)]))
    }

    pub(super) fn give_back(&mut self, value: Val) -> Result<()> {
        let (convention, ty) = (self.target.gpu.abi.convention, self.signature().0);
        if convention.is_entry() && ty == Type::VOID {
            self.inst(op::S_ENDPGM, &[], &operands![0]);
            return Ok(());
        }
        let mut copies = Vec::new();
        if let Some(address) = self.target.result_address {
            let align = Align::of(self.source.types[ty].align);
            self.store_value(
                ty,
                value,
                address.into(),
                MemOperand::new(MemFlags::STORE, Ty::NONE, space::PRIVATE, align),
            )?;
        } else {
            let (mut places, passing) = (Places::of_results(convention), self.unit.attributes(self.target.id).result);
            for (index, leaf) in self.leaves_of(ty)?.into_iter().enumerate() {
                // A shader gives its integers in scalar registers.
                let is_scalar = convention.is_shader() && self.source.types.float_kind(leaf.source).is_none();
                for word in self.words_of(self.leaf(value, index), passing) {
                    let register = places.word(is_scalar).and_then(Location::register).ok_or_else(no_room)?;
                    copies.push((register, self.word_for(register, word)));
                }
            }
        }
        let returned = self.copy_to_registers(&copies);
        self.inst(if convention.is_shader() { op::SI_RETURN_TO_EPILOG } else { op::SI_RETURN }, &[], &returned);
        Ok(())
    }

    /// A scalar register takes the value of the first lane.
    pub(super) fn word_for(&mut self, register: PhysReg, word: Reg) -> Reg {
        if reg::is_vector(register) || self.func.constant(word).is_some() {
            return word;
        }
        let word = self.reinterpret(Ty::S32, word);
        self.intrinsic(intrinsic::READFIRSTLANE, Ty::S32, &operands![word])
    }

    /// Gives the operands by which the next instruction reads them.
    pub(super) fn copy_to_registers(&mut self, copies: &[(PhysReg, Reg)]) -> Vec<Operand> {
        copies.iter().for_each(|&(register, value)| _ = self.copy_to_phys(register, value));
        copies.iter().map(|&(register, _)| Operand::Phys(register, RegUse::IMPLICIT)).collect()
    }
}

#[cold]
pub(super) fn no_room() -> Error {
    unsupported("the calling convention has no room for so many arguments or results")
}
