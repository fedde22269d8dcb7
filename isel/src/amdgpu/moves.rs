//! New registers, and the copies that move, split and join values whatever their banks and sizes.

use gmir::{Bank, Constraint, PhysReg, SubReg};

use super::prelude::*;
use super::source::Half;

/// New registers.
impl Cx<'_> {
    pub fn new_reg(&mut self, bank: Bank, bits: u32) -> Reg {
        self.func.new_reg(Ty::scalar(bits), Constraint::Bank(bank))
    }

    pub fn new_sgpr(&mut self, bits: u32) -> Reg {
        self.new_reg(bank::SGPR, bits)
    }

    pub fn new_vgpr(&mut self, bits: u32) -> Reg {
        self.new_reg(bank::VGPR, bits)
    }

    pub fn new_mask(&mut self) -> Reg {
        self.new_reg(bank::VCC, 1)
    }

    pub fn undefined(&mut self, bank: Bank, bits: u32) -> Reg {
        let reg = self.new_reg(bank, bits);
        self.insert(IMPLICIT_DEF, &[Operand::def(reg)], &[]);
        reg
    }

    pub fn constant_in(&mut self, bank: Bank, bits: u32, value: i64) -> Reg {
        let reg = self.new_reg(bank, bits);
        self.move_constant(reg, value);
        reg
    }

    /// Defines a register of up to 64 bits, or a lane mask, as a constant.
    pub fn move_constant(&mut self, result: Reg, value: i64) {
        let (def, word) = ([Operand::def(result)], Operand::Imm((value as i32).into()));
        match (self.func.ty(result), self.func.constraint(result)) {
            (Ty::S32, Constraint::Bank(bank::SGPR)) => self.insert(S_MOV_B32, &def, &[word]),
            (Ty::S32, Constraint::Bank(bank::VGPR)) => {
                self.insert(V_MOV_B32_e32, &def, &[word, Operand::Phys(reg::EXEC, RegUse::IMPLICIT)])
            }
            _ => self.move_any_constant(result, value),
        };
    }

    fn move_any_constant(&mut self, result: Reg, value: i64) -> Inst {
        let (bits, is_vector) = (self.size(result), self.is(result, VECTOR));
        let value = gmir::bits::sign_extend(value as u64, bits);
        let opcode = match bits {
            16 => V_MOV_B16_t16_e64,
            32 if is_vector => V_MOV_B32_e32,
            32 => S_MOV_B32,
            _ if is_vector => V_MOV_B64_PSEUDO,
            _ if inline::is_b64(value) => S_MOV_B64,
            _ => S_MOV_B64_IMM_PSEUDO,
        };
        self.emit(opcode, &[result], &operands![0, value, 0][if bits == 16 { 0..3 } else { 1..2 }])
    }

    /// The bank in which a register lives; for a lane mask, that is the scalar one.
    pub fn bank(&self, reg: Reg) -> Bank {
        self.func.bank(reg).filter(|&bank| bank != bank::VCC).unwrap_or(bank::SGPR)
    }

    /// The bits that a register takes, which may be more than its type has.
    #[inline]
    pub fn size(&self, reg: Reg) -> u32 {
        match (self.func.ty(reg), self.func.constraint(reg)) {
            (Ty::S32, Constraint::Bank(bank::SGPR | bank::VGPR)) => 32,
            _ => self.any_size(reg),
        }
    }

    #[inline(never)]
    fn any_size(&self, reg: Reg) -> u32 {
        self.class(reg).map_or(self.func.ty(reg).bits(), class::bits)
    }
}

/// Copies.
impl Cx<'_> {
    /// Defines `result` as the bits of `source` from `offset` on, which is a multiple of 16. Bits past the end of the
    /// source are undefined. A scalar result from a vector source must be the same in all lanes.
    pub fn copy_part(&mut self, result: Reg, source: Reg, offset: u32) {
        let (bits, source_bits) = (self.size(result), self.size(source));
        let (to_scalar, from_scalar) = (self.bank(result) == bank::SGPR, self.bank(source) == bank::SGPR);
        if !offset.is_multiple_of(32) && (bits > 16 || from_scalar) {
            let word = self.part(source, offset - 16, 32);
            match to_scalar {
                true => self.alu(S_LSHR_B32, &[result], &args![word, 16]),
                false => self.alu(V_LSHRREV_B32_e64, &[result], &args![16, word]),
            };
        } else if bits > source_bits {
            let padding = if source_bits == 16 { 16 } else { 32 };
            let undefined = self.undefined(if padding == 16 { bank::VGPR } else { self.bank(result) }, padding);
            let mut parts = SmallVec::<[Reg; 8]>::from_elem(undefined, 1 + ((bits - source_bits) / padding) as usize);
            parts[0] = source;
            self.sequence(result, &parts);
        } else if bits == 16 && source_bits > 16 && !from_scalar {
            let word = self.part(source, offset & !31, 32);
            self.copy_operand(
                result,
                Operand::part(word, if offset.is_multiple_of(32) { sub::LO16 } else { sub::HI16 }),
            );
        } else if let Some(part) = self.sub_reg(source, offset, bits.max(source_bits.min(32)))
            && (from_scalar || !to_scalar)
        {
            self.copy_operand(result, Operand::part(source, part));
        } else if bits == 32 {
            let word = self.part(source, offset, 32);
            self.emit(V_READFIRSTLANE_B32, &[result], &[word.into()]);
        } else {
            let offsets = (offset..offset + bits).step_by(32);
            let words: SmallVec<[Reg; 8]> = offsets.map(|at| self.part(source, at, 32)).collect();
            self.sequence(result, &words);
        }
    }

    fn copy_operand(&mut self, result: Reg, source: Operand) {
        self.insert(COPY, &[Operand::def(result)], &[source]);
    }

    /// The name of a part of a register, if it has one. Scalar tuples are aligned, and so are their parts.
    fn sub_reg(&self, reg: Reg, offset: u32, bits: u32) -> Option<SubReg> {
        if bits == self.size(reg) {
            return Some(SubReg::WHOLE);
        }
        let alignment = if self.bank(reg) == bank::SGPR { bits.next_power_of_two().min(128) } else { bits.min(32) };
        sub::of(offset, bits).filter(|_| offset.is_multiple_of(alignment))
    }

    /// A part of a register, in the same bank.
    pub fn part(&mut self, source: Reg, offset: u32, bits: u32) -> Reg {
        if offset == 0 && bits == self.size(source) {
            return source;
        }
        let part = self.new_reg(self.bank(source), bits);
        self.copy_part(part, source, offset);
        part
    }

    /// The register with undefined bits above it.
    pub fn widened(&mut self, source: Reg, bits: u32) -> Reg {
        self.part(source, 0, bits)
    }

    /// The value in that bank.
    pub fn in_bank(&mut self, source: Reg, bank: Bank) -> Reg {
        if self.bank(source) == bank {
            return source;
        }
        let copy = self.new_reg(bank, self.size(source));
        self.copy_part(copy, source, 0);
        copy
    }

    /// Defines `result` as the parts side by side, lowest first.
    pub fn sequence(&mut self, result: Reg, parts: &[Reg]) {
        if let &[part] = parts {
            return self.copy_part(result, part, 0);
        }
        let bank = self.bank(result);
        if self.size(parts[0]) == 16 && (bank != bank::VGPR || parts.len() > 2) {
            let word = self.new_vgpr(32);
            self.sequence(word, &parts[..2]);
            return self.copy_part(result, word, 0);
        }
        let (mut inputs, mut offset) = (SmallVec::<[Operand; 16]>::new(), 0);
        for &part in parts {
            let (part, bits) = (self.in_bank(part, bank), self.size(part));
            if let Some(place) = self.sub_reg(result, offset, bits) {
                inputs.extend(operands![part, place]);
            } else {
                for at in (0..bits).step_by(32) {
                    let place = sub::of(offset + at, 32).expect("every word of a register has a name");
                    inputs.extend(operands![self.part(part, at, 32), place]);
                }
            }
            offset += bits;
        }
        self.insert(REG_SEQUENCE, &[Operand::def(result)], &inputs);
    }

    /// One word of a value, for an instruction to read: a constant, or a register of any bank.
    pub fn word(&mut self, value: Reg, index: u32) -> Arg {
        if self.size(value) <= 32 {
            return value.into();
        }
        let (trace, is_pair) = (self.trace(value), self.size(value) == 64);
        let extension = self.func.def(trace.reg).filter(|&def| is_pair && self.func.opcode(def).is_extension());
        let extension = extension.filter(|&def| self.is(self.func.input(def, 0), B32));
        match (trace.constant, self.joined_halves(value).filter(|_| is_pair), extension) {
            (Some(value), ..) => i64::from((value >> (32 * index)) as i32).into(),
            (_, Some(halves), _) => halves[index as usize].into(),
            (.., Some(def)) if index == 0 => self.func.input(def, 0).into(),
            (.., Some(def)) if self.func.opcode(def) == G_ZEXT => 0.into(),
            _ => self.part(trace.reg, 32 * index, 32).into(),
        }
    }

    /// Two words as one value, for an instruction to read.
    pub fn pair(&mut self, words: [Reg; 2]) -> Arg {
        let traces = words.map(|word| self.trace(word));
        if let [Some(low), Some(high)] = traces.map(|trace| trace.constant) {
            return (high << 32 | low & 0xffff_ffff).into();
        }
        let whole = self.whole_of(words).unwrap_or_else(|| {
            let is_scalar = traces.iter().all(|trace| self.is(trace.reg, SCALAR));
            let whole = if is_scalar { self.new_sgpr(64) } else { self.new_vgpr(64) };
            self.sequence(whole, &if is_scalar { traces.map(|trace| trace.reg) } else { words });
            whole
        });
        whole.into()
    }

    /// The half as a 16-bit register, on a GPU that has those.
    pub fn half_in_vgpr(&mut self, half: Half) -> Reg {
        if self.func.is_undef(half.reg) {
            return self.undefined(bank::VGPR, 16);
        } else if let Some(value) = self.half_constant(half) {
            return self.constant_in(bank::VGPR, 16, value.into());
        }
        let word = if half.is_high { self.in_bank(half.reg, bank::VGPR) } else { half.reg };
        let copy = self.new_vgpr(16);
        self.copy_part(copy, word, 16 * u32::from(half.is_high));
        copy
    }

    pub fn copy_to_phys(&mut self, target: PhysReg, source: Reg) {
        let source = if reg::bank(target) == bank::SGPR { self.in_bank(source, bank::SGPR) } else { source };
        self.insert(COPY, &[Operand::Phys(target, RegUse::DEF)], &[source.into()]);
    }

    pub fn copy_from_phys(&mut self, result: Reg, source: PhysReg) {
        self.copy_operand(result, source.into());
    }
}

/// The wave.
impl Cx<'_> {
    pub fn by_wave<T>(&self, for_wave32: T, for_wave64: T) -> T {
        if self.has(Wave32) { for_wave32 } else { for_wave64 }
    }

    pub fn exec(&self) -> PhysReg {
        self.by_wave(reg::EXEC_LO, reg::EXEC)
    }

    pub fn vcc(&self) -> PhysReg {
        self.by_wave(reg::VCC_LO, reg::VCC)
    }
}
