//! How arguments and results are cut into words, and where each word goes.

use gmir::builder::Parts;
use gmir::*;
use gmir_amdgpu::abi::{CallingConvention, Inputs, Location, Segment};
use gmir_amdgpu::{Feature, Gpu, reg};
use gmir_llvm_ir::{Passing, PassingFlags, Type};

use super::Cx;
use crate::function::Val;

pub const WORD: u32 = 32;
const WORD_ALIGN: Align = Align::of(4);

/// The scalar registers in which an ordinary function finds its hidden inputs, as bits.
pub const HIDDEN_SGPRS: [(Inputs, u32, u32); 8] = [
    (Inputs::DISPATCH_PTR, 4, 2),
    (Inputs::QUEUE_PTR, 6, 2),
    (Inputs::HIDDEN_ARGUMENTS, 8, 2),
    (Inputs::DISPATCH_ID, 10, 2),
    (Inputs::WORK_GROUP_ID_X, 12, 1),
    (Inputs::WORK_GROUP_ID_Y, 13, 1),
    (Inputs::WORK_GROUP_ID_Z, 14, 1),
    (Inputs::LDS_KERNEL_ID, 15, 1),
];
/// It holds the three ids of a work-item.
pub const WORK_ITEM_VGPR: PhysReg = reg::vgpr(31, 1);

/// The places that are still free.
pub struct Places {
    /// A bit for each.
    sgprs: u64,
    vgprs: std::ops::Range<u32>,
    /// `None` for a shader, and for results.
    stack: Option<Segment>,
    /// A scalar argument takes a vector register once the scalar ones are gone.
    overflows_to_vgprs: bool,
}

impl Places {
    /// `hidden` are the inputs whose registers no argument takes.
    pub fn of_arguments(gpu: &Gpu, convention: CallingConvention, hidden: Inputs) -> Places {
        let stack = Some(Segment::EMPTY);
        match convention {
            CallingConvention::Ordinary => {
                let taken = HIDDEN_SGPRS.iter().filter(|row| hidden.contains(row.0));
                let resource = if gpu.has(Feature::FlatScratch) { 0 } else { bits::mask(4) };
                let taken = taken.fold(resource, |all, &(_, first, count)| all | bits::mask(count) << first);
                Places { sgprs: bits::mask(30) & !taken, vgprs: 0..31, stack, overflows_to_vgprs: true }
            }
            CallingConvention::Graphics => {
                Places { sgprs: bits::mask(30) & !bits::mask(4), vgprs: 0..32, stack, overflows_to_vgprs: false }
            }
            _ => Places::of_results(convention),
        }
    }

    pub fn of_results(convention: CallingConvention) -> Places {
        let sgprs = if convention.is_shader() { bits::mask(44) } else { 0 };
        let vgprs = 0..if convention == CallingConvention::Ordinary { 32 } else { 136 };
        Places { sgprs, vgprs, stack: None, overflows_to_vgprs: false }
    }

    pub fn word(&mut self, is_scalar: bool) -> Option<Location> {
        if is_scalar && self.sgprs != 0 {
            let first = self.sgprs.trailing_zeros();
            self.sgprs &= self.sgprs - 1;
            return Some(Location::Register(reg::sgpr(first, 1)));
        }
        let vgpr = (!is_scalar || self.overflows_to_vgprs).then(|| self.vgprs.next()).flatten();
        vgpr.map(|index| Location::Register(reg::vgpr(index, 1)))
            .or_else(|| self.bytes(4, WORD_ALIGN).map(Location::Stack))
    }

    /// Room on the stack.
    pub fn bytes(&mut self, size: u64, align: Align) -> Option<u32> {
        let stack = self.stack.as_mut()?;
        let offset = stack.place(size.max(1).next_multiple_of(4), align.max(WORD_ALIGN));
        i32::try_from(stack.size).is_ok().then_some(offset as u32)
    }

    pub fn stack_bytes(&self) -> u64 {
        self.stack.map_or(0, |stack| stack.size)
    }

    pub fn first_free_sgpr(&self) -> u32 {
        self.sgprs.trailing_zeros().min(44)
    }

    /// Leaves out so many vector registers.
    pub fn skip_vgprs(&mut self, count: u32) {
        self.vgprs.start += count;
    }
}

/// Lanes of 16 bits go in pairs, and any other starts a word of its own.
pub fn word_count(ty: Ty) -> u32 {
    if ty.element_bits() == 16 { ty.lanes().div_ceil(2) } else { ty.lanes() * ty.element_bits().div_ceil(WORD) }
}

fn extension(passing: Passing) -> Opcode {
    match passing.flags {
        flags if flags.contains(PassingFlags::SIGN_EXTENDED) => op::G_SEXT,
        flags if flags.contains(PassingFlags::ZERO_EXTENDED) => op::G_ZEXT,
        _ => op::G_ANYEXT,
    }
}

impl Cx<'_, '_> {
    /// A larger result is given in memory, whose address is the first argument.
    pub(super) fn fits_registers(&self, result: Type, convention: CallingConvention) -> Result<bool> {
        let words: u64 = self.leaves_of(result)?.iter().map(|leaf| u64::from(word_count(leaf.ty))).sum();
        Ok(convention.is_shader() || words <= Places::of_results(convention).vgprs.end.into())
    }

    pub(super) fn words_of(&mut self, value: Reg, passing: Passing) -> Parts {
        let (ty, lanes) = (self.ty(value), self.lanes(value));
        if ty.is_vector() && ty.element_bits() == 16 {
            let pair = |pair: &[Reg]| {
                let high = pair.get(1).copied().unwrap_or_else(|| self.undefined(Ty::S16));
                self.merge(Ty::V2S16, &[pair[0], high])
            };
            return if ty == Ty::V2S16 { Parts::from_slice(&[value]) } else { lanes.chunks(2).map(pair).collect() };
        }
        let (padded, mut words) = (Ty::scalar(ty.element_bits().next_multiple_of(WORD)), Parts::new());
        for lane in lanes {
            let whole =
                if ty.element_bits() == padded.bits() { lane } else { self.cast(extension(passing), padded, lane) };
            match padded.bits() {
                WORD => words.push(whole),
                _ => words.extend(self.unmerge(Ty::S32, whole)),
            }
        }
        words
    }

    /// A value from its words, which `next` gives in the type that it is asked for.
    pub(super) fn value_from_words(
        &mut self,
        ty: Type,
        passing: Passing,
        mut next: impl FnMut(&mut Self, Ty) -> Result<Reg>,
    ) -> Result<Val> {
        self.each_leaf(ty, |e, _, leaf| {
            let (ty, element) = (leaf.ty, leaf.ty.element());
            if ty.is_vector() && element == Ty::S16 {
                let pairs = (0..word_count(ty)).map(|_| next(e, Ty::V2S16)).collect::<Result<Parts>>()?;
                if ty.lanes().is_multiple_of(2) {
                    return Ok(e.merge(ty, &pairs));
                }
                let lanes = Parts::from_iter(pairs.into_iter().flat_map(|pair| e.lanes(pair)));
                return Ok(e.merge(ty, &lanes[..ty.lanes() as usize]));
            }
            let lanes = (0..ty.lanes()).map(|_| e.lane_from_words(element, passing, &mut next));
            let lanes = lanes.collect::<Result<Parts>>()?;
            Ok(e.merge(ty, &lanes))
        })
    }

    fn lane_from_words(
        &mut self,
        ty: Ty,
        passing: Passing,
        next: &mut impl FnMut(&mut Self, Ty) -> Result<Reg>,
    ) -> Result<Reg> {
        let (bits, count) = (ty.bits(), ty.bits().div_ceil(WORD));
        let words =
            (0..count).map(|_| next(self, if bits == WORD { ty } else { Ty::S32 })).collect::<Result<Parts>>()?;
        let whole = self.merge(if bits == count * WORD { ty } else { Ty::scalar(count * WORD) }, &words);
        let whole = match extension(passing) {
            op::G_SEXT if bits < WORD => self.emit(op::G_ASSERT_SEXT, Ty::S32, &operands![whole, i64::from(bits)]),
            op::G_ZEXT if bits < WORD => self.emit(op::G_ASSERT_ZEXT, Ty::S32, &operands![whole, i64::from(bits)]),
            _ => whole,
        };
        Ok(self.trunc(ty, whole))
    }

    /// The address of what lies on the stack is aligned as far as its offset allows.
    pub(super) fn stack_align(offset: u32) -> Align {
        Align::of(16).at_offset(offset.into())
    }
}
