//! Calls of the target's own intrinsics: which arguments are immediates, and what memory is touched.

use gmir::builder::Parts;
use gmir::*;
use gmir_amdgpu::intrinsic::{self, AtomicOp, Buffer, BufferOp, Image};
use gmir_amdgpu::{field, space};
use gmir_llvm_ir::{Access, Type};
use smallvec::SmallVec;

use super::Cx;
use crate::function::{Operation, Val, invalid, unsupported};

impl Cx<'_, '_> {
    pub(super) fn target_intrinsic(
        &mut self,
        mut intrinsic: Intrinsic,
        is_asynchronous: bool,
        it: &Operation<'_>,
    ) -> Result<Val> {
        let info = &self.func.isa.intrinsics[intrinsic.index()];
        let mut types = it.operands.iter().map(|&value| self.type_of(value)).chain([it.ty]);
        let is_for_others = computes_with_floats(intrinsic) && !info.name.contains("bf16");
        if is_for_others && types.any(|ty| self.unit.shapes.is_bfloat(ty)) {
            return Err(unsupported(format!("this GPU has no '{}' for bfloat", info.name)));
        }
        let letters = info.signature.split_once('=').unwrap_or_default().1.as_bytes();
        let image = Image::of(intrinsic);
        let mut inputs = SmallVec::<[Operand; 8]>::new();
        for (index, &value) in it.operands.iter().enumerate() {
            let is_immediate = match &image {
                Some(image) => is_image_control(image, index + 1),
                None => letters.get(index) == Some(&b'i'),
            };
            if is_immediate {
                let known =
                    self.known(value).ok_or_else(|| invalid(format!("argument {} must be a constant", index + 1)))?;
                inputs.push(known.into());
            } else if self.type_of(value) == Type::METADATA {
                inputs.push(self.node_operand(value)?);
            } else {
                let value = self.value(value)?;
                inputs.extend(self.regs(value).into_iter().map(Operand::from));
            }
        }
        let leaves = self.leaves_of(it.ty)?;
        let mut results = Parts::from_iter(leaves.iter().map(|leaf| self.new_reg(leaf.ty)));
        let mut made = results.len();
        match (intrinsic, &mut inputs[..], &mut results[..]) {
            (intrinsic::WAVEFRONTSIZE, [], _) if it.ty == Type::I32 => {
                return Ok(self.integer(Ty::S32, self.target.gpu.wave_size().into()).into());
            }
            (intrinsic::MAKE_BUFFER_RSRC, [_, _, Operand::Reg(size, _), _], [_, offset @ ..]) => {
                // Before LLVM 22 the size had 32 bits.
                *size = if self.ty(*size) == Ty::S32 { self.zext(Ty::S64, *size) } else { *size };
                offset.iter_mut().for_each(|offset| *offset = self.integer(self.ty(*offset), 0));
                made = 1;
            }
            (intrinsic::LOAD_TO_LDS, &mut [resource, offset, lds, size, start, policy], _) => {
                let zero = self.integer(Ty::S32, 0).into();
                inputs = SmallVec::from_slice(&[resource, lds, size, offset, zero, start, policy]);
                intrinsic = intrinsic::RAW_PTR_BUFFER_LOAD_LDS;
            }
            _ => {}
        }
        let inst = self.call_intrinsic(intrinsic, &results[..made], &inputs);
        let flags = self.flags_for_bits(it);
        self.func.set_flags(inst, flags);
        if let Some(mut memory) = self.touched(inst, intrinsic, image.as_ref(), it)? {
            if is_asynchronous {
                let facts = AccessFacts { is_asynchronous, ..self.func.facts(&memory) };
                memory.facts = self.func.add_facts(facts);
            }
            self.func.set_memory(inst, &[memory]);
        }
        Ok(self.value_in(&results))
    }

    /// Without a memory operand, an access would be taken for an atomic one of the widest scope.
    fn touched(
        &mut self,
        inst: Inst,
        intrinsic: Intrinsic,
        image: Option<&Image>,
        it: &Operation<'_>,
    ) -> Result<Option<MemOperand>> {
        use intrinsic::*;
        let (func, props) = (&*self.func, self.func.isa.intrinsics[intrinsic.index()].props);
        let (Some(&any), true) = (it.operands.first(), props.intersects(Props::LOAD | Props::STORE)) else {
            return Ok(None);
        };
        let data = func.defined_regs(inst).chain(func.used_regs(inst)).next().map_or(Ty::S32, |reg| func.ty(reg));
        let pointed = func.used_regs(inst).find_map(|reg| func.ty(reg).address_space());
        let policy = func.inputs(inst).last().and_then(|last| last.imm()).unwrap_or(0);
        let (load, store, both) = (MemFlags::LOAD, MemFlags::STORE, MemFlags::LOAD | MemFlags::STORE);
        let is_blind = func.num_results(inst) == 0;
        let (mut flags, ty, space) = match (Buffer::of(intrinsic).map(|buffer| buffer.op), intrinsic) {
            _ if loads_into_lds(intrinsic) => {
                let bytes = func.inputs(inst).iter().find_map(|input| input.imm()).unwrap_or(4).clamp(1, 16);
                (both, Ty::scalar(8 * bytes as u32), space::LOCAL)
            }
            (Some(BufferOp::Load), _) if props.contains(Props::STORE) => {
                (load | MemFlags::VOLATILE, data, space::BUFFER_RESOURCE)
            }
            (Some(BufferOp::Load), _)
            | (_, IMAGE_BVH_INTERSECT_RAY | IMAGE_BVH_DUAL_INTERSECT_RAY | IMAGE_BVH8_INTERSECT_RAY) => {
                (load, data, space::BUFFER_RESOURCE)
            }
            (Some(BufferOp::Store), _) => (store, data, space::BUFFER_RESOURCE),
            (Some(_), _) => (both, data, space::BUFFER_RESOURCE),
            _ if image.is_some_and(|image| image.num_data == 0) => (load, data, space::BUFFER_RESOURCE),
            _ if image.is_some() => (if is_blind { store } else { both }, data, space::BUFFER_RESOURCE),
            (_, DS_GWS_INIT) => (store, Ty::S32, space::REGION),
            _ if (DS_GWS_BARRIER..=DS_GWS_SEMA_RELEASE_ALL).contains(&intrinsic) => (load, Ty::S32, space::REGION),
            (_, DS_ADD_GS_REG_RTN | DS_SUB_GS_REG_RTN) => (both, data, space::REGION),
            (
                _,
                DS_BVH_STACK_RTN
                | DS_BVH_STACK_PUSH4_POP1_RTN
                | DS_BVH_STACK_PUSH8_POP1_RTN
                | DS_BVH_STACK_PUSH8_POP2_RTN,
            ) => (both, data, space::LOCAL),
            _ => match pointed {
                Some(space) => (if props.contains(Props::STORE) { both } else { load }, data, space),
                None => return Ok(None),
            },
        };
        let has_policy = space == space::BUFFER_RESOURCE || loads_into_lds(intrinsic);
        if has_policy && policy & field::cpol::VOLATILE != 0 {
            flags |= MemFlags::VOLATILE;
        }
        let MemOperand { flags: hints, facts, .. } = self.access(flags & both, any, Access::default(), it)?;
        let align = Align::of(if space == space::BUFFER_RESOURCE { 1 } else { ty.bytes().into() });
        Ok(Some(MemOperand { facts, ..MemOperand::new(flags | hints, ty, space, align) }))
    }
}

/// `position` counts the intrinsic itself.
fn is_image_control(image: &Image, position: usize) -> bool {
    Some(position) == image.dmask || position > image.sampler.unwrap_or(image.resource)
}

/// In MIR, such an operation on 16 bits is on halves.
fn computes_with_floats(intrinsic: Intrinsic) -> bool {
    let converts = |buffer: Buffer| buffer.formatted || matches!(buffer.op, BufferOp::Atomic(AtomicOp::FAdd));
    (intrinsic::RCP..=intrinsic::FMAD_FTZ).contains(&intrinsic)
        || intrinsic == intrinsic::FCMP
        || intrinsic::is_reduction(intrinsic)
        || Buffer::of(intrinsic).is_some_and(converts)
        || Image::of(intrinsic).is_some()
}
