//! The arguments of a kernel, which lie in constant memory. The hardware can bring the first ones into registers.

use gmir::builder::Parts;
use gmir::*;
use gmir_amdgpu::abi::{Abi, Inputs, Preloaded, Segment};
use gmir_amdgpu::{intrinsic, op, reg, space};

use super::Cx;
use super::convention::WORD;
use crate::function::{Val, unsupported};

const SEGMENT_ALIGN: Align = Align::of(16);

impl Cx<'_, '_> {
    pub(super) fn kernel_arguments(&mut self) -> Result<Vec<Val>> {
        let (source, gpu, mut segment) = (self.target.source, self.target.gpu.gpu, Segment::EMPTY);
        let offsets = Vec::from_iter(source.arguments.iter().map(|it| segment.place(it.size, it.align)));
        if segment.size > i32::MAX as u64 {
            return Err(Error::new(ErrorKind::LimitExceeded, "the arguments take more than 2 GiB"));
        }
        let parameters = &self.unit.body(self.target.id).expect("it is being translated").parameters;
        let all = || source.arguments.iter().zip(&offsets).zip(parameters);
        let asking =
            all().take_while(|&((it, _), &ty)| it.is_inreg && !it.is_byref && !self.source.types.is_aggregate(ty));
        let ends = Vec::from_iter(asking.map(|((argument, offset), _)| offset + argument.size));
        let inputs = Inputs::of(source) | self.target.program.inputs[self.target.id] & Inputs::ARGUMENTS;
        let abi = Abi::of_kernel_preloading(&gpu, segment, inputs, &ends);
        self.set_abi(abi);

        let first = abi.argument(Preloaded::FirstKernelArgument).and_then(|it| it.register());
        let registers = first.iter().flat_map(|&first| {
            (0..abi.kernel_argument_sgprs).map(move |at| reg::sgpr(reg::decode(first).index + at, 1))
        });
        let preloaded = Parts::from_iter(registers.map(|register| self.live_in(register, Ty::S32)));
        let base = self.intrinsic(intrinsic::KERNARG_SEGMENT_PTR, space::P4, &[]);
        let mut values = Vec::with_capacity(offsets.len());
        for ((argument, offset), &ty) in all() {
            let offset = offset + gpu.explicit_kernarg_offset();
            values.push(self.each_leaf(ty, |e, _, leaf| {
                // A pointer from the host is to global memory.
                let own = if leaf.ty == space::P0 { space::P1 } else { leaf.ty };
                let value = match argument.is_byref {
                    true if !leaf.ty.is_pointer() => return Err(unsupported("an argument cannot lie in a buffer")),
                    true => e.within(base.into(), offset).reg().expect("it is a plain pointer"),
                    false => e.kernel_argument(base, &preloaded, offset + leaf.offset, own),
                };
                Ok(e.cast(op::G_ADDRSPACE_CAST, leaf.ty, value))
            })?);
        }
        Ok(values)
    }

    fn kernel_argument(&mut self, base: Reg, preloaded: &[Reg], offset: u64, ty: Ty) -> Reg {
        let (first, end) = (offset as usize / 4, (offset as usize + ty.bytes() as usize).div_ceil(4));
        let Some(words) = preloaded.get(first..end) else { return self.load_constant(base, SEGMENT_ALIGN, offset, ty) };
        let whole = self.merge(Ty::scalar(words.len() as u32 * WORD), words);
        self.bytes_of(whole, offset as u32 % 4, ty)
    }

    /// From a segment that never changes and can be read to the end of each word. The scalar unit loads only those.
    pub(super) fn load_constant(&mut self, base: Reg, align: Align, offset: u64, ty: Ty) -> Reg {
        let is_within_word = ty.bits() < WORD && offset % 4 + u64::from(ty.bytes()) <= 4;
        let (start, loaded) = if is_within_word { (offset & !3, Ty::S32) } else { (offset, ty) };
        let address = self.within(base.into(), start).reg().expect("it is a plain pointer");
        let flags = MemFlags::LOAD | MemFlags::INVARIANT | MemFlags::DEREFERENCEABLE;
        let memory = MemOperand::new(flags, loaded, space::CONSTANT, align.at_offset(start as i64));
        let whole = self.load(op::G_LOAD, loaded, address, memory);
        if is_within_word { self.bytes_of(whole, (offset - start) as u32, ty) } else { whole }
    }

    fn bytes_of(&mut self, whole: Reg, first: u32, ty: Ty) -> Reg {
        let lowered = self.shift(op::G_LSHR, whole, 8 * first);
        let bits = self.trunc(ty.as_scalar(), lowered);
        self.reinterpret(ty, bits)
    }
}
