//! The operands of an ALU instruction. A rule names only values; here they become inline constants, literals, scalar
//! and vector registers as the constant bus allows, with source modifiers for negations and for the choice of halves.

use gmir::FloatFormat;
use gmir_amdgpu::field::modifier;
use gmir_amdgpu::{Desc, Encoding, OperandDesc, Role, ValueType};

use self::marks::*;
use super::emit::blank_operands;
use super::prelude::*;
use super::source::{Half, Sign, is_computed};
use super::words::{self, Takes, Word};
use crate::rule::Modifiers;

/// What a rule can say of an instruction that it emits, or of an input.
pub mod marks {
    use crate::rule::Modifiers;

    /// The input, negated.
    pub const NEG: Modifiers = Modifiers(1 << 0);
    /// The input is a shift amount or the like, of which the instruction reads only the low bits.
    pub const AMOUNT: Modifiers = Modifiers(1 << 1);
    /// The instruction saturates its result.
    pub const CLAMP: Modifiers = Modifiers(1 << 2);
    /// The instruction reads only the low 24 bits of the input.
    pub const LOW_24: Modifiers = Modifiers(1 << 3);
    /// The input is a float, or a half that has been extended to one. For the mixed-precision instructions.
    pub const MIXED: Modifiers = Modifiers(1 << 4);
}

/// A value on its way into an operand.
#[derive(Clone, Copy)]
struct Source {
    /// What the operand will be if the constant bus has room.
    best: Operand,
    /// The same value in a VGPR, if there is one.
    vgpr: Option<Reg>,
    modifiers: i64,
}

impl Source {
    fn fixed(operand: Operand, modifiers: i64) -> Source {
        Source { best: operand, vgpr: None, modifiers }
    }
}

/// An instruction whose sources are being placed.
pub(super) struct Operation<'a> {
    opcode: Opcode,
    desc: &'static Desc,
    args: &'a [Arg],
    /// Until a source asks for it, there is none.
    bus: Option<Bus>,
}

impl<'a> Operation<'a> {
    #[inline(always)]
    pub fn new(opcode: Opcode, desc: &'static Desc, args: &'a [Arg]) -> Self {
        Operation { opcode, desc, args, bus: None }
    }
}

/// The scalar values that one instruction reads.
struct Bus {
    room: u32,
    has_literal: bool,
    /// LLVM 22 folds a constant addend into a multiply-add without checking that a constant factor is inline, unless
    /// that factor is in a register that it cannot see through.
    hides_constants: bool,
    /// What has been asked for, and what the instruction reads for it. One value takes the bus once.
    placed: [Option<(Operand, Operand)>; 3],
}

fn is_multiply_add(opcode: Opcode) -> bool {
    matches!(opcode, V_FMA_F16_e64 | V_FMA_F32_e64 | V_FMA_F64_e64 | V_FMAC_F16_e64 | V_FMAC_F32_e64 | V_FMAC_F64_e64)
        || matches!(opcode, V_MAD_F16_e64 | V_MAD_F32_e64 | V_MAC_F16_e64 | V_MAC_F32_e64)
}

#[inline]
pub(super) fn sign_bits(sign: Sign) -> i64 {
    (if sign.neg { modifier::NEG } else { 0 }) | if sign.abs { modifier::ABS } else { 0 }
}

/// Whether a vector register with nothing to fold can be the source as it is.
#[inline]
fn takes_plain_vgpr(desc: &Desc, slot: &OperandDesc) -> bool {
    matches!(slot.ty, ValueType::I32 | ValueType::F32 | ValueType::I64 | ValueType::F64)
        && desc.encoding != Encoding::Vop3p
}

#[inline]
fn takes_plain_constant(desc: &Desc, slot: &OperandDesc) -> bool {
    slot.takes_constant && matches!(slot.ty, ValueType::I32 | ValueType::F32) && desc.encoding != Encoding::Vop3p
}

/// Whether the operand before a source holds its modifiers.
#[inline]
pub(super) fn takes_modifiers(slots: &[OperandDesc], position: usize) -> bool {
    position > 0 && matches!(slots[position - 1].role, Role::Src0Modifiers | Role::Src1Modifiers | Role::Src2Modifiers)
}

/// How many bits of a shift amount the instruction reads.
fn amount_bits(desc: &Desc) -> u32 {
    match desc.operands()[0].ty {
        ValueType::I16 => 4,
        ValueType::I64 => 6,
        _ => 5,
    }
}

/// A constant as the text form has it for an operand of this type.
fn at_width(value: i64, ty: ValueType) -> i64 {
    match ty {
        ValueType::I16 => (value as i16).into(),
        ValueType::F16 | ValueType::BF16 if inline::is_i16(value) => (value as i16).into(),
        ValueType::F16 | ValueType::BF16 => (value as u16).into(),
        ValueType::I32 | ValueType::F32 | ValueType::V2I16 | ValueType::V2F16 | ValueType::V2BF16 => {
            (value as i32).into()
        }
        _ => value,
    }
}

impl Cx<'_> {
    /// Emits an instruction from its values: one for each source, and for each immediate that is not a modifier. An
    /// immediate that is left over when the clamp bit is reached sets that.
    #[inline]
    pub fn alu(&mut self, opcode: Opcode, results: &[Reg], args: &[Arg]) -> Inst {
        self.marked_alu(opcode, Modifiers::NONE, results, args)
    }

    /// [`alu`](Self::alu) into a new register.
    pub fn compute(&mut self, opcode: Opcode, args: &[Arg]) -> Reg {
        let result = self.new_result_of(opcode);
        self.alu(opcode, &[result], args);
        result
    }

    /// [`alu`](Self::alu) into the first result of the current instruction, which may be gone afterwards.
    #[inline]
    pub fn select_as(&mut self, opcode: Opcode, args: &[Arg]) -> Selected {
        if self.select_in_place(opcode, args).is_none() {
            self.alu(opcode, &[self.result()], args);
        }
        Some(())
    }

    pub fn marked_alu(&mut self, opcode: Opcode, marks: Modifiers, results: &[Reg], mut args: &[Arg]) -> Inst {
        let opcode = self.spelled(opcode);
        let Some(desc) = Desc::of(opcode) else {
            return self.emit(opcode, results, &args.iter().map(|arg| arg.operand).collect::<SmallVec<[_; 4]>>());
        };
        let (info, slots) = (desc.info(), desc.operands());
        let (mut buffer, mut operation) = (blank_operands(info, slots.len()), Operation::new(opcode, desc, args));
        let operands = &mut buffer[..];
        for position in desc.value_positions(info.num_defs.into()) {
            let slot = &slots[position];
            operands[position] = match (slot.role, args) {
                (Role::Clamp, &[Arg { operand: clamps @ Operand::Imm(_), .. }]) => {
                    args = &[];
                    Operand::Imm((clamps != Operand::Imm(0)).into())
                }
                (Role::Clamp, _) => Operand::Imm(marks.intersects(CLAMP).into()),
                (_, []) => continue,
                (_, &[arg, ref rest @ ..]) if slot.class.is_none() => {
                    args = rest;
                    self.operand_constant(arg.operand).map_or(arg.operand, Operand::Imm)
                }
                (_, &[arg, ref rest @ ..]) => {
                    args = rest;
                    let takes_modifiers = takes_modifiers(slots, position);
                    let word = words::find(self.func, &arg, Takes::of(opcode, desc, slot, takes_modifiers));
                    let (operand, modifiers) = self.operand_for(word, &mut operation, position, &arg);
                    if takes_modifiers {
                        operands[position - 1] = modifiers.into();
                    }
                    operand
                }
            };
        }
        let inst = self.complete(opcode, info, results, operands);
        if info.implicit_uses.contains(&reg::MODE) && !info.has(Props::SIDE_EFFECTS) {
            self.func.set_flags(inst, self.float_flags());
        }
        inst
    }

    /// What a float instruction inherits from the current one.
    #[inline]
    pub(super) fn float_flags(&self) -> InstFlags {
        let flags = self.func.flags(self.inst) & (InstFlags::FAST_MATH | InstFlags::NOFPEXCEPT);
        if self.func.has(self.inst, Props::SIDE_EFFECTS) { flags } else { flags | InstFlags::NOFPEXCEPT }
    }

    /// The operand that brings a value to the source at `position`, and the source's modifiers. `word` is what
    /// [`words::find`] has made of the value.
    #[inline(always)]
    pub(super) fn operand_for(
        &mut self,
        word: Option<(Word, Sign)>,
        operation: &mut Operation,
        position: usize,
        arg: &Arg,
    ) -> (Operand, i64) {
        let Some((word, sign)) = word else { return self.any_source_operand(operation, position, arg) };
        let operand = match word {
            Word::Vector(reg) => reg.into(),
            Word::Constant(value) if inline::is_b32(value) => value.into(),
            Word::Constant(value) => self.over_the_bus(operation, position, value.into(), None),
            Word::Scalar(reg, vgpr) => self.over_the_bus(operation, position, reg.into(), vgpr),
        };
        (operand, sign_bits(sign))
    }

    #[inline(never)]
    fn any_source_operand(&mut self, operation: &mut Operation, position: usize, &arg: &Arg) -> (Operand, i64) {
        let Operation { opcode, desc, .. } = *operation;
        let (slot, takes_modifiers) = (&desc.operands()[position], takes_modifiers(desc.operands(), position));
        let is_plain_mask =
            slot.ty == ValueType::LaneMask && arg.operand.reg().is_some_and(|reg| is_computed(self.func, reg));
        let source = if is_plain_mask || self.plain_vgpr(arg).is_some() && takes_plain_vgpr(desc, slot) {
            return (self.fitted(arg.operand, Some(slot)), 0);
        } else if let Some(value) = self.plain_word_constant(arg).filter(|_| takes_plain_constant(desc, slot)) {
            Source::fixed(value.into(), 0)
        } else {
            self.source(opcode, desc, slot, arg, takes_modifiers)
        };
        let operand = self.off_the_bus(source.best, slot);
        let operand = operand.unwrap_or_else(|wanted| self.over_the_bus(operation, position, wanted, source.vgpr));
        (self.fitted(operand, Some(slot)), if takes_modifiers { source.modifiers } else { 0 })
    }

    #[inline(never)]
    fn over_the_bus(
        &mut self,
        operation: &mut Operation,
        position: usize,
        wanted: Operand,
        vgpr: Option<Reg>,
    ) -> Operand {
        let Operation { opcode, desc, args, ref mut bus } = *operation;
        let bus = bus.get_or_insert_with(|| self.bus_of(opcode, desc, args.last()));
        self.place(wanted, vgpr, desc, &desc.operands()[position], bus)
    }

    /// The commonest source: a vector register that has been computed, in which there is nothing to fold.
    #[inline(always)]
    fn plain_vgpr(&self, arg: Arg) -> Option<Reg> {
        let Operand::Reg(reg, RegUse { sub: gmir::SubReg::WHOLE, .. }) = arg.operand else { return None };
        let is_vgpr = matches!(self.func.constraint(reg), gmir::Constraint::Bank(bank::VGPR));
        (arg.modifiers == Modifiers::NONE && is_computed(self.func, reg) && is_vgpr).then_some(reg)
    }

    /// The next commonest.
    #[inline(always)]
    fn plain_word_constant(&self, arg: Arg) -> Option<i64> {
        let Operand::Reg(reg, RegUse::READ) = arg.operand else { return None };
        (self.func.ty(reg) == Ty::S32 && !arg.modifiers.intersects(NEG.union(MIXED)))
            .then(|| self.func.constant(reg))?
    }

    fn is_constant(&self, arg: &Arg) -> bool {
        arg.operand.reg().is_none_or(|reg| self.trace(reg).constant.is_some())
    }

    /// The bus, less what the instruction must read from scalar registers.
    fn bus_of(&self, opcode: Opcode, desc: &Desc, last_arg: Option<&Arg>) -> Bus {
        let hides_constants = is_multiply_add(opcode) && last_arg.is_some_and(|addend| self.is_constant(addend));
        let mut bus = Bus { room: u32::MAX, has_literal: false, hides_constants, placed: [None; 3] };
        if desc.encoding.is_valu() {
            let info = desc.info();
            let taken = info.implicit_uses.iter().filter(|&&read| read == reg::VCC || read == reg::M0).count()
                + desc.num_masks_read();
            bus.room = self.target.constant_bus_limit(opcode).saturating_sub(taken as u32);
        }
        bus
    }

    /// Folds into the operand what its modifiers can do.
    #[inline]
    fn source(&mut self, opcode: Opcode, desc: &Desc, slot: &OperandDesc, arg: Arg, takes_modifiers: bool) -> Source {
        let is_packed = desc.encoding == Encoding::Vop3p;
        if arg.modifiers.intersects(MIXED) {
            return self.mixed_source(slot, arg);
        }
        let Some(mut reg) = arg.operand.reg().filter(|&reg| arg.operand == reg.into()) else {
            let negation = if arg.modifiers.intersects(NEG) { modifier::NEG } else { 0 };
            return Source::fixed(arg.operand, if is_packed { modifier::OP_SEL_1 } else { negation });
        };
        if arg.modifiers.intersects(AMOUNT) {
            reg = self.low_bits_of(reg, amount_bits(desc));
            reg = self.unmasked_lane(reg, amount_bits(desc)).unwrap_or(reg);
        } else if arg.modifiers.intersects(LOW_24) {
            reg = self.low_bits_of(reg, 24);
        } else if slot.ty == ValueType::I16 {
            reg = self.low_bits_of(reg, 16);
        }
        if !takes_modifiers {
            return self.traced(reg, slot, 0);
        }
        let mut sign = Sign { abs: false, neg: arg.modifiers.intersects(NEG) };
        if is_packed {
            return self.packed_source(desc, slot, reg, sign);
        }
        let signed_as = match slot.ty {
            ValueType::F16 => Some(Ty::S16),
            ValueType::F32 => Some(Ty::S32),
            ValueType::F64 => Some(Ty::S64),
            // A select works on the sign bit of a float too.
            _ if opcode == V_CNDMASK_B32_e64 => Some(Ty::S32),
            _ if opcode == V_CNDMASK_B16_t16_e64 => Some(Ty::S16),
            _ => None,
        };
        if let Some(ty) = signed_as {
            // A second result takes the bits that would hold the absolute values.
            reg = self.without_sign(reg, ty, &mut sign, desc.info().num_defs == 1);
        }
        if matches!(slot.ty, ValueType::I16 | ValueType::F16)
            && desc.position(Role::OpSel).is_some()
            && !self.has(True16)
            && let Half { reg: word, is_high: true } = self.half(reg)
            && self.trace(word).constant.is_none()
        {
            return self.traced(word, slot, sign_bits(sign) | modifier::OP_SEL_0);
        }
        self.traced(reg, slot, sign_bits(sign))
    }

    /// For one half of a masked word, that half without the mask, if the mask keeps its low `bits`.
    fn unmasked_lane(&mut self, reg: Reg, bits: u32) -> Option<Reg> {
        let half = self.is(reg, V16).then(|| self.half(reg))?;
        let [word, mask] = self.func.input_regs(self.traced_def(half.reg, G_AND)?);
        let offset = 16 * u32::from(half.is_high);
        let keeps_them = !(self.trace(mask).constant? >> offset) as u64 & gmir::bits::mask(bits) == 0;
        (keeps_them && self.size(word) == 32).then(|| {
            let lane = self.new_reg_like(reg);
            self.copy_part(lane, word, offset);
            lane
        })
    }

    /// The register at the far end of any copies, or its constant.
    #[inline]
    fn traced(&self, reg: Reg, slot: &OperandDesc, modifiers: i64) -> Source {
        let (trace, class) = (self.trace(reg), slot.class.expect("a source has a class"));
        // With 16-bit registers, a truncation or an extension on the way changes the size.
        let fits = |&vgpr: &Reg| !self.has(RealTrue16) || self.size(vgpr) == class::bits(class);
        let own = Some(reg).filter(|&reg| self.is(reg, VECTOR));
        let vgpr = trace.vgpr.filter(fits).or(own.filter(fits)).or(trace.vgpr);
        let best = match trace.constant {
            Some(value) if slot.takes_constant => Operand::Imm(value),
            _ if slot.ty == ValueType::LaneMask => reg.into(),
            _ if self.bank(trace.reg) == bank::SGPR && class::has_bank(class, bank::SGPR) => trace.reg.into(),
            _ if class::has_bank(class, self.bank(reg)) && self.bank(reg) != bank::VGPR => reg.into(),
            _ => vgpr.unwrap_or(reg).into(),
        };
        Source { best, vgpr: vgpr.filter(|_| trace.constant.is_none()), modifiers }
    }

    /// A pair of elements. Each can be either half of one register, and has its own negation.
    fn packed_source(&mut self, desc: &Desc, slot: &OperandDesc, mut reg: Reg, mut sign: Sign) -> Source {
        let ty = self.func.ty(reg);
        if slot.ty.is_float() {
            reg = self.without_sign(reg, ty, &mut sign, false);
        }
        let negations = |low: Sign, high: Sign| {
            (if low.neg { modifier::NEG } else { 0 }) | if high.neg { modifier::NEG_HI } else { 0 }
        };
        let both = if ty.is_vector() { negations(sign, sign) } else { sign_bits(sign) };
        let as_it_is = self.traced(reg, slot, both | modifier::OP_SEL_1);
        // On some GPUs a dot product must not choose halves.
        if !matches!(desc.operands()[0].ty, ValueType::V2I16 | ValueType::V2F16 | ValueType::V2F32) {
            return as_it_is;
        }
        let bits = if slot.ty == ValueType::V2F32 { 32 } else { 16 };
        if let Operand::Imm(value) = as_it_is.best {
            let [low, high] = [value, value >> bits].map(|it| gmir::bits::sign_extend(it as u64, bits));
            let element = match slot.ty {
                ValueType::V2F32 => ValueType::F32,
                ValueType::V2F16 => ValueType::F16,
                _ => ValueType::I16,
            };
            let repeats = low == high && element.is_inline(low);
            if slot.ty == ValueType::V2F32 && !repeats {
                let pair = if low == high { self.constant_in(bank::SGPR, 32, low) } else { reg };
                let pair = self.widened(self.trace(pair).reg, 64);
                return self
                    .traced(pair, slot, both | if low == high { 0 } else { modifier::OP_SEL_1 })
                    .without_constant(pair);
            }
            return if repeats { Source::fixed(at_width(low, element).into(), both) } else { as_it_is };
        }
        let Some(elements) = self.joined_halves(reg) else { return as_it_is };
        let mut signs = [sign; 2];
        let [low, high] = [0, 1].map(|index| {
            let mut element = elements[index];
            if slot.ty.is_float() {
                element = self.without_sign(element, Ty::scalar(bits), &mut signs[index], false);
            }
            if bits == 16 { (self.half(element), 0) } else { self.half_of_pair(element) }
        });
        let ((low, start), (high, high_start)) = match (self.func.is_undef(low.0.reg), self.func.is_undef(high.0.reg)) {
            (_, true) => (low, low),
            (true, _) => (high, high),
            _ => (low, high),
        };
        let are_apart = (low.reg, start) != (high.reg, high_start);
        if are_apart && signs != [sign; 2] && self.has_one_use(reg) && self.is(self.trace(reg).reg, VECTOR) {
            let (bare, pair) = (
                elements.map(|it| self.without_sign(it, Ty::scalar(bits), &mut Sign::default(), false)),
                self.new_vgpr(2 * bits),
            );
            if bits == 16 {
                self.pack(pair, bare)
            } else {
                self.sequence(pair, &bare)
            }
            return Source::fixed(pair.into(), negations(signs[0], signs[1]) | modifier::OP_SEL_1);
        }
        if are_apart || self.trace(low.reg).constant.is_some() {
            return as_it_is;
        }
        let choice = |half: Half, bit: i64| if half.is_high { bit } else { 0 };
        let modifiers =
            negations(signs[0], signs[1]) | choice(low, modifier::OP_SEL_0) | choice(high, modifier::OP_SEL_1);
        let whole = if bits == 32 { self.part(low.reg, start, 64) } else { low.reg };
        self.traced(whole, slot, modifiers)
    }

    /// A float, or a half from either end of a word.
    fn mixed_source(&mut self, slot: &OperandDesc, arg: Arg) -> Source {
        let mut sign = Sign { abs: false, neg: arg.modifiers.intersects(NEG) };
        let float = arg.operand.reg().map(|reg| self.without_sign(reg, Ty::S32, &mut sign, true));
        if let Some(narrow) = float.and_then(|float| self.extended_half(float)) {
            let half = self.half(self.without_sign(narrow, Ty::S16, &mut sign, true));
            let choice = modifier::OP_SEL_1 | if half.is_high { modifier::OP_SEL_0 } else { 0 };
            return self.traced(half.reg, slot, sign_bits(sign) | choice).without_constant(half.reg);
        }
        let source = float.map_or(Source::fixed(arg.operand, 0), |float| self.traced(float, slot, 0));
        let Operand::Imm(bits) = source.best else { return Source { modifiers: sign_bits(sign), ..source } };
        // The instruction takes its constants as halves.
        let value = FloatFormat::Single.decode(u64::from(bits as u32));
        let half = FloatFormat::Half.encode(value);
        if FloatFormat::Half.decode(half) == value
            && inline::is_f16(half as i64)
            && (value == 0.0 || value.abs() >= 0.5)
        {
            return Source::fixed(Operand::Imm(half as i64), sign_bits(sign) | modifier::OP_SEL_1);
        }
        Source::fixed(self.constant_in(bank::SGPR, 32, bits).into(), sign_bits(sign))
    }

    /// The operand for a source that takes no room on the bus, or else what it asks of the bus.
    #[inline(always)]
    fn off_the_bus(&self, best: Operand, slot: &OperandDesc) -> Result<Operand, Operand> {
        match best {
            Operand::Reg(reg, _) if slot.ty == ValueType::LaneMask || self.bank(reg) != bank::SGPR => Ok(best),
            Operand::Imm(value) => {
                let value = at_width(value, slot.ty);
                let is_inline =
                    if slot.ty == ValueType::V2F32 { inline::is_b32(value) } else { slot.ty.is_inline(value) };
                if slot.takes_constant && is_inline { Ok(value.into()) } else { Err(value.into()) }
            }
            other => Err(other),
        }
    }

    /// The operand for a scalar or a literal, given what else is on the bus. `vgpr` has the same value.
    #[inline(always)]
    fn place(&mut self, wanted: Operand, vgpr: Option<Reg>, desc: &Desc, slot: &OperandDesc, bus: &mut Bus) -> Operand {
        let class = self.target.operand_class(slot.class.expect("a source has a class"));
        let (takes_scalar, takes_vector) = (class::has_bank(class, bank::SGPR), class::has_bank(class, bank::VGPR));
        let bits = class::bits(class);
        let suits = |placed: Operand| match placed {
            Operand::Reg(reg, _) => class::has_bank(class, self.bank(reg)) && self.size(reg).max(32) == bits.max(32),
            _ => takes_scalar && slot.takes_constant && wanted.imm().is_none_or(|value| slot.ty.fits_literal(value)),
        };
        if let Some(&(_, placed)) =
            bus.placed.iter().flatten().find(|&&(asked, placed)| asked == wanted && suits(placed))
        {
            return placed;
        }
        let placed = if takes_scalar && (bus.room > 0 || !takes_vector) {
            bus.room = bus.room.saturating_sub(1);
            match wanted {
                Operand::Imm(value) => {
                    let can_be_literal =
                        slot.takes_constant && self.target.takes_literal(desc, slot) && slot.ty.fits_literal(value);
                    if bus.hides_constants && bits == 64 {
                        let words = [value, value >> 32].map(|word| self.constant_in(bank::SGPR, 32, word));
                        let pair = self.new_sgpr(64);
                        self.sequence(pair, &words);
                        pair.into()
                    } else if can_be_literal && !bus.hides_constants && !std::mem::replace(&mut bus.has_literal, true) {
                        wanted
                    } else {
                        self.constant_in(bank::SGPR, bits.max(32), value).into()
                    }
                }
                _ => wanted,
            }
        } else {
            match (wanted, vgpr) {
                (Operand::Imm(value), _) => self.constant_in(bank::VGPR, bits, value).into(),
                (_, Some(vgpr)) => vgpr.into(),
                (Operand::Reg(reg, _), _) if takes_vector => {
                    let copy = self.new_vgpr(bits);
                    self.copy_part(copy, reg, 0);
                    copy.into()
                }
                _ => wanted,
            }
        };
        if let Some(free) = bus.placed.iter_mut().find(|entry| entry.is_none()) {
            *free = Some((wanted, placed));
        }
        placed
    }
}

impl Source {
    /// Reads a constant from this register after all.
    fn without_constant(self, reg: Reg) -> Source {
        if self.best.imm().is_some() { Source { best: reg.into(), ..self } } else { self }
    }
}
