//! The known bits of registers, found on demand and remembered.

use super::{KnownBits, SparseRegMap};
use crate::op::*;
use crate::{Function, Inst, Opcode, Reg, Target};

/// How many definitions deep one question looks. Answers are kept, so a sweep that asks as it goes sees much further.
const MAX_DEPTH: u32 = 10;

/// Answers that have been found. They stay true for as long as every register keeps its value.
#[derive(Default)]
pub struct BitsCache(SparseRegMap<KnownBits>);

impl BitsCache {
    /// Forgets everything, as is needed at the start of a pass.
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// Whether the bits of a result of this opcode owe nothing to its inputs, so that no answer is kept for it.
    #[inline]
    pub const fn never_holds(opcode: Opcode) -> bool {
        matches!(opcode, G_CONSTANT | G_FCONSTANT | G_IMPLICIT_DEF | G_LOAD | G_BR)
            || G_FADD.0 <= opcode.0 && opcode.0 <= G_STRICT_FLDEXP.0 && opcode.0 != G_FABS.0
    }

    /// Forgets one register, whose definition has changed in bits that nothing read.
    #[inline]
    pub fn forget(&mut self, reg: Reg) {
        self.0.remove(reg);
    }

    #[inline]
    pub fn known(&mut self, func: &Function, target: &dyn Target, reg: Reg) -> KnownBits {
        BitsQuery { func, target, cache: self, depth: 0 }.known(reg)
    }
}

/// A question in progress, through which a target asks about the inputs of its own instructions.
pub struct BitsQuery<'a> {
    pub func: &'a Function,
    target: &'a dyn Target,
    cache: &'a mut BitsCache,
    depth: u32,
}

impl BitsQuery<'_> {
    #[inline]
    pub fn known(&mut self, reg: Reg) -> KnownBits {
        match self.cache.0.get(reg) {
            Some(&known) => known,
            None => self.find(reg),
        }
    }

    /// The known bits of an input that is a virtual register.
    #[inline(always)]
    pub fn input(&mut self, inst: Inst, index: usize) -> KnownBits {
        self.known(self.func.input(inst, index))
    }

    /// The width in which the known bits of a register are given: that of one lane, or of its class.
    pub fn width(&self, reg: Reg) -> u32 {
        match (self.func.ty(reg).element_bits(), self.func.constraint(reg)) {
            (0, crate::Constraint::Class(class)) => self.func.isa.classes[class.index()].bits,
            (bits, _) => bits.max(1),
        }
    }

    /// Answers at once for the ends of a search, which are not worth remembering.
    #[inline(never)]
    fn find(&mut self, reg: Reg) -> KnownBits {
        let (func, reg) = (self.func, self.func.resolve(reg));
        let width = self.width(reg);
        let unknown = KnownBits::unknown(width);
        let Some(def) = func.def(reg).filter(|_| width <= 64) else { return unknown };
        let opcode = func.opcode(def);
        if BitsCache::never_holds(opcode) {
            return func.constant(reg).map_or(unknown, |value| KnownBits::constant(width, value as u64));
        } else if self.depth == MAX_DEPTH {
            return unknown;
        }
        // Round a loop the question comes back to this register, and finds this answer.
        self.cache.0.insert(reg, unknown);
        self.depth += 1;
        let known = self.of_definition(def, opcode, reg, width);
        self.depth -= 1;
        if let Some((known, answer)) = known.zip(self.cache.0.get_mut(reg)) {
            debug_assert_eq!(known.width(), width, "{}", crate::describe(func, def));
            *answer = known;
        }
        known.unwrap_or(unknown)
    }

    #[inline(always)]
    fn of_definition(&mut self, inst: Inst, opcode: Opcode, reg: Reg, width: u32) -> Option<KnownBits> {
        let (func, unknown) = (self.func, KnownBits::unknown(width));
        let at_most = |max: u64| KnownBits::at_most(width, max);
        Some(match opcode {
            COPY => self.known(func.copied_from(reg).filter(|_| !func.ty(reg).is_none())?),
            G_AND => self.input(inst, 0) & self.input(inst, 1),
            G_OR => self.input(inst, 0) | self.input(inst, 1),
            G_XOR => self.telling_input(inst, 0)? ^ self.input(inst, 1),
            G_ADD => self.telling_input(inst, 0)? + self.input(inst, 1),
            G_SUB => self.telling_input(inst, 0)? - self.input(inst, 1),
            G_MUL => self.input(inst, 0) * self.input(inst, 1),
            G_PTR_ADD => self.input(inst, 0) + Some(self.input(inst, 1)).filter(|offset| offset.width() == width)?,
            G_UADDO | G_UADDE if reg == func.result(inst, 0) => {
                let carry = KnownBits::at_most(1, (opcode == G_UADDE).into());
                self.input(inst, 0).add_with_carry(self.input(inst, 1), carry)
            }
            G_UMULH | G_SMULH => self.input(inst, 0).mul_high(self.input(inst, 1), opcode == G_SMULH),
            G_SHL => self.input(inst, 0).shift_left_by(self.input(inst, 1)),
            G_LSHR | G_ASHR => self.input(inst, 0).shift_right_by(self.input(inst, 1), opcode == G_ASHR),
            G_UDIV => at_most(self.input(inst, 0).max() / self.input(inst, 1).ones.max(1)),
            G_UREM => at_most(self.input(inst, 0).max().min(self.input(inst, 1).max().saturating_sub(1))),
            G_UMIN | G_UMAX | G_SMIN | G_SMAX => self.of_min_max(inst),
            G_SELECT => self.telling_input(inst, 1)?.either(self.input(inst, 2)),
            G_TRUNC => self.input(inst, 0).trunc(width),
            G_ZEXT => self.input(inst, 0).zext(width),
            G_SEXT => self.input(inst, 0).sext(width),
            // Whoever lowers an any-extension may fill the new bits as they like.
            G_ANYEXT => self.input(inst, 0).anyext(width),
            G_INTTOPTR | G_PTRTOINT => Some(self.input(inst, 0)).filter(|source| source.width() == width)?,
            G_SEXT_INREG | G_ASSERT_SEXT | G_ASSERT_ZEXT => {
                let low = self.input(inst, 0).trunc((func.input_imm(inst, 1) as u32).clamp(1, width));
                if opcode == G_ASSERT_ZEXT { low.zext(width) } else { low.sext(width) }
            }
            G_ASSERT_ALIGN => {
                self.input(inst, 0).both(KnownBits::aligned(width, func.input_imm(inst, 1).max(1).trailing_zeros()))
            }
            G_UBFX | G_SBFX => self.of_extract(inst, width),
            G_FSHL | G_FSHR if width <= 32 => {
                let amount = (self.input(inst, 2).value()? % u64::from(width)) as u32;
                let offset = if opcode == G_FSHR { amount } else { width - amount };
                self.input(inst, 1).concat(self.input(inst, 0)).field(offset, width)
            }
            G_BSWAP => {
                let (source, swap) = (self.input(inst, 0), |bits: u64| bits.swap_bytes() >> (64 - width));
                KnownBits::new(width, swap(source.zeros), swap(source.ones))
            }
            G_FABS => self.input(inst, 0) & at_most(crate::bits::mask(width - 1)),
            G_CTPOP | G_CTLZ | G_CTTZ => at_most(func.ty(func.input(inst, 0)).element_bits().into()),
            G_ICMP | G_FCMP => at_most(1),
            G_ZEXTLOAD => at_most(crate::bits::mask(func.memory(inst)?.ty.element_bits())),
            G_SEXTLOAD => unknown.with_sign_bits((width + 1).saturating_sub(func.memory(inst)?.ty.element_bits())),
            G_MERGE_VALUES => match sign_extended_word(func, inst) {
                Some(low) => self.known(low).sext(width),
                None => func.used_regs(inst).map(|part| self.known(part)).reduce(KnownBits::concat)?,
            },
            G_UNMERGE_VALUES => self.of_part(func.input(inst, 0), func.result_index(reg)? as u32, reg)?,
            G_EXTRACT_VECTOR_ELT => self.input(inst, 0),
            G_BUILD_VECTOR | G_CONCAT_VECTORS | G_PHI => {
                let mut inputs = func.used_regs(inst);
                let first = self.known(inputs.next()?);
                inputs.try_fold(first, |known, input| (known != unknown).then(|| known.either(self.known(input))))?
            }
            G_FRAME_INDEX | G_GLOBAL_VALUE => self.target.known_bits(self, inst, reg),
            _ if opcode.is_target() || opcode.is_intrinsic() => self.target.known_bits(self, inst, reg),
            _ => return None,
        })
    }

    /// `None` for an input of which nothing is known, which spares the question about the other.
    #[inline(always)]
    fn telling_input(&mut self, inst: Inst, index: usize) -> Option<KnownBits> {
        Some(self.input(inst, index)).filter(|&known| known != KnownBits::unknown(known.width()))
    }

    fn of_min_max(&mut self, inst: Inst) -> KnownBits {
        let (a, b) = (self.input(inst, 0), self.input(inst, 1));
        let bound = match self.func.opcode(inst) {
            G_UMIN => a.max().min(b.max()),
            G_SMIN if a.is_non_negative() && b.is_non_negative() => a.max().min(b.max()),
            G_SMAX if a.is_non_negative() || b.is_non_negative() => a.signed_range().1.max(b.signed_range().1) as u64,
            _ => u64::MAX,
        };
        a.either(b).both(KnownBits::at_most(a.width(), bound))
    }

    fn of_extract(&mut self, inst: Inst, width: u32) -> KnownBits {
        let signed = self.func.opcode(inst) == G_SBFX;
        let shifted = self.input(inst, 0).shift_right_by(self.input(inst, 1), signed);
        let size = self.input(inst, 2);
        let widest = size.max().clamp(1, width.into()) as u32;
        match (size.value().is_some(), signed) {
            (true, false) => shifted.trunc(widest).zext(width),
            (true, true) => shifted.trunc(widest).sext(width),
            (false, false) => KnownBits::at_most(width, shifted.max().min(crate::bits::mask(widest))),
            (false, true) => KnownBits::unknown(widest).sext(width),
        }
    }

    fn of_part(&mut self, whole: Reg, index: u32, part: Reg) -> Option<KnownBits> {
        let (whole_ty, part_ty) = (self.func.ty(whole), self.func.ty(part));
        if whole_ty.is_vector() || part_ty.is_vector() {
            return (whole_ty.element_bits() == part_ty.element_bits()).then(|| self.known(whole));
        }
        Some(self.known(whole).field(index * part_ty.bits(), part_ty.bits()))
    }
}

/// The low half of a merge whose high half is the sign of it.
fn sign_extended_word(func: &Function, merge: Inst) -> Option<Reg> {
    let [low, high] = (func.inputs(merge).len() == 2).then(|| func.input_regs(merge).map(|half| func.resolve(half)))?;
    let [shifted, amount] = func.input_regs(func.def_with(high, G_ASHR)?);
    (shifted == low && func.constant(amount) == Some(i64::from(func.ty(low).bits()) - 1)).then_some(low)
}
