//! What the text of each opcode is made of. Operands are named by their positions.

use std::ops::Range;

use gmir::{Opcode, Props};
use smallvec::SmallVec;

use super::notation::{ATOMIC_HINTS, DIMS, LOAD_HINTS, Notation, SELECTS, STORE_HINTS, UNUSED_BITS};
use crate::Role::{self, *};
use crate::code::format::Format;
use crate::code::{Code, Family, Layout, halves_of_pair};
use crate::field::cpol::{DLC, GLC, SCC, SLC};
use crate::field::modifier::{DST_OP_SEL, NEG, NEG_HI, OP_SEL_0, OP_SEL_1};
use crate::meaning::{Meaning, Packing};
use crate::{Encoding, Feature, Form, Mark, op, reg};

/// What stands between commas.
pub(super) enum Item {
    /// A register or a constant, and the modifiers that are written around it.
    Value(usize, Option<usize>),
    /// The registers of an address that is no tuple.
    Scattered(Range<usize>),
    /// A register that is `off` unless this bit of the mask is set.
    Exported(usize, i64),
    Word(&'static str),
    Number(usize, Notation),
    /// An attribute of a pixel and its channel.
    Attribute(usize, usize),
    /// The mnemonic of the second half of a pair.
    Partner(String),
}

/// What follows the items, in any order.
pub(super) enum Setting {
    /// The opcode always has it.
    Word(&'static str),
    Flag(&'static str, usize, i64),
    /// `name:[0,1]`, and what the bits are where it is left out.
    Bits(&'static str, SmallVec<[Bit; 4]>, bool),
    /// The text before the number, and what the number is where it is left out. `None` must be written.
    Number(&'static str, usize, Notation, Option<i64>),
}

#[derive(Clone, Copy)]
pub(super) struct Bit {
    pub position: usize,
    pub mask: i64,
    /// A register that sets the bit by being an upper half.
    pub half: Option<usize>,
}

pub(super) struct Syntax<'a> {
    pub format: &'a Format,
    pub items: Vec<Item>,
    pub settings: Vec<Setting>,
}

pub(super) fn mnemonic(opcode: Opcode, format: &Format) -> String {
    if let Some([first, _]) = (format.desc.form == Form::PAIR).then(|| halves_of_pair(opcode)).flatten() {
        return in_pair(first, format.family);
    }
    let plain = Code::of(opcode).map_or("", |code| code.mnemonic(format.family));
    match () {
        () if format.desc.form == Form::SDWA => format!("{}_sdwa", stem(plain)),
        () if format.desc.form.contains(Form::E64 | Form::DPP) => format!("{}_e64_dpp", stem(plain)),
        () if format.has(DppCtrl) && format.desc.encoding == Encoding::Vop3p => format!("{}_e64_dpp", stem(plain)),
        () if format.has(DppCtrl) => format!("{}_dpp", stem(plain)),
        () => plain.to_owned(),
    }
}

/// A mnemonic without the suffix of its form.
pub(super) fn stem(mnemonic: &str) -> &str {
    ["_dpp", "_sdwa", "_e32", "_e64"].iter().fold(mnemonic, |rest, suffix| rest.strip_suffix(suffix).unwrap_or(rest))
}

fn in_pair(half: Opcode, family: Family) -> String {
    stem(Code::of(half).map_or("", |code| code.mnemonic(family))).replacen("v_", "v_dual_", 1)
}

impl<'a> Syntax<'a> {
    pub fn of(opcode: Opcode, format: &'a Format) -> Option<Syntax<'a>> {
        let mut syntax = Syntax { format, items: Vec::new(), settings: Vec::new() };
        match Code::of(opcode)?.layout {
            Layout::Sop1 | Layout::Sop2 | Layout::Sopk | Layout::Sopc | Layout::Sopp => syntax.scalar(opcode),
            Layout::Smem => syntax.scalar_memory(),
            Layout::Vopd => syntax.pair(halves_of_pair(opcode)?),
            Layout::Ds => syntax.data_share(),
            Layout::Flat => syntax.flat(),
            Layout::Mubuf | Layout::Mtbuf | Layout::Vbuffer => syntax.buffer(),
            Layout::Mimg => syntax.image(),
            Layout::Exp => syntax.export(),
            layout => syntax.vector(opcode, layout),
        }
        Some(syntax)
    }

    fn scalar(&mut self, opcode: Opcode) {
        let notation = match opcode {
            op::S_WAITCNT => Notation::Counters,
            op::S_NOP | op::S_SLEEP | op::S_SETPRIO | op::S_TRAP | op::S_BARRIER_WAIT => Notation::Decimal,
            _ if self.format.desc.info().implicit_uses.contains(&reg::MODE) && !self.has(Src1) => Notation::Hardware,
            op::S_GETREG_B32_const => Notation::Hardware,
            op::S_SENDMSG | op::S_SENDMSGHALT | op::S_SENDMSG_RTN_B32 | op::S_SENDMSG_RTN_B64 => Notation::Message,
            _ => Notation::Hexadecimal,
        };
        match opcode {
            op::S_ENDPGM => self.setting("", Imm, Notation::Decimal),
            op::S_FMAMK_F32 => {
                self.values(&[Sdst, Src0]);
                self.number(Imm, notation);
                self.values(&[Src1]);
            }
            op::S_SET_GPR_IDX_ON | op::S_DENORM_MODE | op::S_ROUND_MODE => {
                self.values(&[Src0]);
                self.number(Imm, Notation::Decimal);
            }
            _ if notation == Notation::Hardware && !self.has(Sdst) => {
                self.number(Imm, notation);
                self.values(&[Src0]);
            }
            _ => {
                let is_own = |role| self.format.slot(role).is_some_and(|slot| slot.tied_to.is_none());
                self.values(&Vec::from_iter([Sdst, Src0, Src1].into_iter().filter(|&role| is_own(role))));
                self.number(Imm, notation);
                self.number(Target, Notation::Decimal);
            }
        }
    }

    fn scalar_memory(&mut self) {
        if self.has(Imm) {
            self.values(&[Sbase]);
            self.number(Offset, Notation::Hexadecimal);
            self.values(&[Soffset]);
            return self.number(Imm, Notation::Decimal);
        }
        self.values(&[Sdst, Sbase, Soffset]);
        let usual = (self.format.family == Family::Gfx12).then_some(0);
        match self.position(Offset).filter(|_| self.has(Soffset)) {
            Some(offset) => self.settings.push(Setting::Number("offset:", offset, Notation::Hexadecimal, usual)),
            None => self.number(Offset, Notation::Hexadecimal),
        }
        if self.format.family == Family::Gfx12 {
            self.cache_policy()
        } else {
            self.flags(Cpol, &[("glc", GLC), ("dlc", DLC)])
        }
    }

    fn vector(&mut self, opcode: Opcode, layout: Layout) {
        let (info, is_short) = (self.format.desc.info(), matches!(layout, Layout::Vop2 | Layout::Vopc));
        let is_mixed = matches!(Meaning::of(opcode), Some(Meaning::Compute(it)) if it.packing == Packing::Mixed);
        let is_packed = layout == Layout::Vop3p && !is_mixed;
        let vcc = if self.format.features.has(Feature::Wave32) { "vcc_lo" } else { "vcc" };
        self.values(&[Vdst, Sdst]);
        self.word_if(is_short && info.implicit_defs.contains(&reg::VCC) && !self.has(Sdst), vcc);
        for (position, slot) in self.format.desc.operands().iter().enumerate() {
            let modifiers = |role| self.position(role).filter(|_| !is_packed);
            self.items.push(match slot.role {
                Src0 => Item::Value(position, modifiers(Src0Modifiers)),
                Src1 => Item::Value(position, modifiers(Src1Modifiers)),
                Src2 if self.format.is_placed(position) => Item::Value(position, modifiers(Src2Modifiers)),
                Scale0 | Scale1 => Item::Value(position, None),
                Imm if layout == Layout::Vintrp => Item::Number(position, Notation::Names(&["p10", "p20", "p0"])),
                Imm => Item::Number(position, Notation::Hexadecimal),
                Attr => Item::Attribute(position, position + 1),
                _ => continue,
            });
        }
        self.word_if(is_short && info.implicit_uses.contains(&reg::VCC), vcc);

        self.setting("bitop3:", Bitop3, Notation::Hexadecimal);
        self.flags(High, &[("high", 1)]);
        self.setting("index_key:", IndexKey, Notation::Decimal);
        self.setting("byte_sel:", ByteSel, Notation::Decimal);
        if layout == Layout::Vinterp {
            self.flags(Clamp, &[("clamp", 1)]);
        }
        if layout == Layout::Vop3p {
            self.packed_modifiers(is_mixed);
        } else if self.has(OpSel) {
            self.halves();
        }
        if layout != Layout::Vinterp {
            self.flags(Clamp, &[("clamp", 1)]);
        }
        self.setting("", Omod, Notation::Names(&["mul:1", "mul:2", "mul:4", "div:2"]));
        self.matrix_settings(opcode);
        self.lane_settings();
        let wait = match layout {
            Layout::Ldsdir if self.has(WaitForSources) => "wait_va_vdst:",
            Layout::Ldsdir => "wait_vdst:",
            _ => "wait_exp:",
        };
        self.setting(wait, Wait, Notation::Decimal);
        self.setting("wait_vm_vsrc:", WaitForSources, Notation::Decimal);
    }

    fn source_bits(&self, mask: i64) -> SmallVec<[Bit; 4]> {
        let bit = |(source, modifiers)| {
            // A source without modifiers keeps its place in a list of negations.
            if !self.has(modifiers) && self.has(source) && matches!(mask, NEG | NEG_HI) {
                return Some(Bit { position: self.position(NegLo)?, mask: 0, half: None });
            }
            Some(Bit {
                position: self.position(modifiers)?,
                mask,
                half: self.position(source).filter(|_| mask == OP_SEL_0),
            })
        };
        [(Src0, Src0Modifiers), (Src1, Src1Modifiers), (Src2, Src2Modifiers)].into_iter().filter_map(bit).collect()
    }

    fn halves(&mut self) {
        let mut bits = self.source_bits(OP_SEL_0);
        // Across lanes, two of these bits mean something else.
        if self.has(VdstIn) && self.format.slot(Src1).is_some_and(|it| it.class == Some(crate::class::SREG_32)) {
            bits.truncate(2);
        } else if let Some((position, half)) = self.position(Src0Modifiers).zip(self.position(Vdst)) {
            bits.push(Bit { position, mask: DST_OP_SEL, half: Some(half) });
        }
        self.settings.push(Setting::Bits("op_sel:", bits, false));
    }

    fn packed_modifiers(&mut self, is_mixed: bool) {
        let is_scaled = self.has(Scale0);
        for (name, role, mask) in [
            ("op_sel:", OpSel, OP_SEL_0),
            ("op_sel_hi:", OpSelHi, OP_SEL_1),
            ("neg_lo:", NegLo, NEG),
            ("neg_hi:", NegHi, NEG_HI),
        ] {
            if self.has(role) || is_scaled && matches!(role, OpSel | OpSelHi) {
                let is_usual = role == OpSelHi && !is_mixed && !is_scaled;
                self.settings.push(Setting::Bits(name, self.source_bits(mask), is_usual));
            }
        }
    }

    fn matrix_settings(&mut self, opcode: Opcode) {
        self.setting("cbsz:", Cbsz, Notation::Decimal);
        self.setting("abid:", Abid, Notation::Decimal);
        let is_double = Code::of(opcode).is_some_and(|code| code.hazard == crate::code::Hazard::Dgemm);
        match self.position(Blgp).filter(|_| is_double && self.format.features.has(Feature::Gfx940)) {
            Some(position) => {
                let bits = [1, 2, 4].map(|mask| Bit { position, mask, half: None });
                self.settings.push(Setting::Bits("neg:", bits.into_iter().collect(), false));
            }
            None => self.setting("blgp:", Blgp, Notation::Decimal),
        }
    }

    /// SDWA and DPP.
    fn lane_settings(&mut self) {
        let selects = Notation::Names(SELECTS);
        let named = [
            ("dst_sel:", DstSel, selects, 6),
            ("dst_unused:", DstUnused, Notation::Names(UNUSED_BITS), 2),
            ("src0_sel:", Src0Sel, selects, 6),
            ("src1_sel:", Src1Sel, selects, 6),
        ];
        if let Some(control) = self.position(DppCtrl) {
            let (name, notation) = if self.has(RowMask) { ("", Notation::Lanes) } else { ("dpp8:", Notation::Eight) };
            self.settings.push(Setting::Number(name, control, notation, None));
        }
        let masks =
            [("row_mask:", RowMask, Notation::Hexadecimal, 15), ("bank_mask:", BankMask, Notation::Hexadecimal, 15)];
        for (name, role, notation, usual) in named.into_iter().chain(masks) {
            self.settings.extend(self.position(role).map(|at| Setting::Number(name, at, notation, Some(usual))));
        }
        // Older text spells the same with a 0.
        self.flags(BoundCtrl, &[("bound_ctrl:1", 1), ("bound_ctrl:0", 1)]);
        match self.position(Fi).filter(|_| self.has(DppCtrl) && !self.has(RowMask)) {
            Some(at) => self.settings.push(Setting::Number("fi:", at, Notation::From(0xe9), Some(0xe9))),
            None => self.flags(Fi, &[("fi:1", 1)]),
        }
    }

    fn pair(&mut self, halves: [Opcode; 2]) {
        for (half, roles) in halves.into_iter().zip([[Vdst, Src0, Src1, Imm], [VdstY, Src0Y, Src1Y, ImmY]]) {
            if roles[0] == VdstY {
                self.items.push(Item::Partner(in_pair(half, self.format.family)));
            }
            let own = self.format.desc.operands().iter().enumerate().filter(|(_, slot)| roles.contains(&slot.role));
            self.items.extend(own.map(|(position, slot)| match slot.class {
                Some(_) => Item::Value(position, None),
                None => Item::Number(position, Notation::Hexadecimal),
            }));
        }
    }

    fn data_share(&mut self) {
        self.values(&[Vdst, Vaddr, Vdata, Vdata1]);
        for (name, role) in [("offset:", Offset), ("offset0:", Offset0), ("offset1:", Offset1)] {
            self.setting(name, role, Notation::Decimal);
        }
        self.flags(Gds, &[("gds", 1)]);
        self.always_if(self.format.desc.has(Mark::GDS), "gds");
    }

    fn flat(&mut self) {
        if !self.has(Offset) {
            return self.cache_policy();
        }
        let encoding = self.format.desc.encoding;
        self.values(&[Vdst]);
        self.value_or_off(Vaddr);
        self.values(&[Vdata]);
        if encoding != Encoding::Flat {
            self.value_or_off(Saddr);
        }
        self.setting("offset:", Offset, Notation::Decimal);
        self.cache_policy();
        self.always_if(self.format.desc.has(Mark::TO_LDS) && !self.format.features.has(Feature::Gfx940), "lds");
    }

    fn buffer(&mut self) {
        let desc = self.format.desc;
        self.data();
        if self.has(Srsrc) {
            self.value_or_off(Vaddr);
        }
        self.values(&[Srsrc, Soffset]);
        // That of one unsigned byte, on every GPU.
        self.settings
            .extend(self.position(Role::Format).map(|at| Setting::Number("format:", at, Notation::Decimal, Some(1))));
        self.always_if(desc.form.intersects(Form::IDXEN | Form::BOTHEN), "idxen");
        self.always_if(desc.form.intersects(Form::OFFEN | Form::BOTHEN), "offen");
        self.setting("offset:", Offset, Notation::Decimal);
        self.cache_policy();
        self.always_if(desc.has(Mark::TO_LDS), "lds");
        self.always_if(desc.has(Mark::STATUS), "tfe");
    }

    fn image(&mut self) {
        self.data();
        self.word_if(self.items.is_empty(), "off");
        let (first, count) = (self.position(Vaddr).unwrap_or(0), self.format.positions(Vaddr).count());
        self.items.push(if count > 1 { Item::Scattered(first..first + count) } else { Item::Value(first, None) });
        self.values(&[Srsrc, Ssamp]);
        self.setting("dmask:", Dmask, Notation::Hexadecimal);
        self.settings.extend(self.position(Dim).map(|at| Setting::Number("dim:", at, Notation::Names(DIMS), None)));
        self.flags(Unorm, &[("unorm", 1)]);
        self.cache_policy();
        let has_one_bit = !self.format.family.is_rdna() && self.format.family != Family::Gfx8;
        let r128 = if has_one_bit { "a16" } else { "r128" };
        for (name, role) in [(r128, R128), ("a16", A16), ("tfe", Tfe), ("lwe", Lwe), ("da", Da), ("d16", D16)] {
            self.flags(role, &[(name, 1)]);
        }
    }

    fn export(&mut self) {
        self.number(Imm, Notation::ExportTarget);
        self.items.extend((0..).zip(self.format.positions(Vdata)).map(|(index, at)| Item::Exported(at, 1 << index)));
        self.always_if(self.format.desc.has(Mark::DONE), "done");
        self.flags(Compr, &[("compr", 1)]);
        self.flags(Vm, &[("vm", 1)]);
        self.always_if(self.format.desc.has(Mark::ROW), "row_en");
    }

    fn cache_policy(&mut self) {
        let props = self.format.desc.info().props;
        let hints = match (props.contains(Props::LOAD), props.contains(Props::STORE)) {
            (true, true) if self.has(Vdata) => ATOMIC_HINTS,
            (false, true) => STORE_HINTS,
            _ => LOAD_HINTS,
        };
        match self.format.features.has(Feature::Gfx940) {
            _ if self.format.family == Family::Gfx12 => self.setting("", Cpol, Notation::Policy(hints)),
            true => self.flags(Cpol, &[("sc0", GLC), ("nt", SLC), ("sc1", SCC)]),
            // The `buffer_wbl2` of gfx90a has the bits, and no words for them.
            false if self.format.desc.operands().len() == 1 => {}
            false => self.flags(Cpol, &[("glc", GLC), ("slc", SLC), ("dlc", DLC), ("scc", SCC)]),
        }
    }
}

/// The words in which the above is written. A role that the opcode lacks adds nothing.
impl Syntax<'_> {
    fn has(&self, role: Role) -> bool {
        self.format.has(role)
    }

    fn position(&self, role: Role) -> Option<usize> {
        self.format.desc.position(role)
    }

    fn values(&mut self, roles: &[Role]) {
        for &role in roles {
            self.items.extend(self.position(role).map(|position| Item::Value(position, None)));
        }
    }

    /// An atomic returns the old value in the place of its data.
    fn data(&mut self) {
        self.values(&[if self.has(Vdst) { Vdst } else { Vdata }]);
    }

    fn value_or_off(&mut self, role: Role) {
        self.values(&[role]);
        self.word_if(!self.has(role), "off");
    }

    fn word_if(&mut self, is_there: bool, word: &'static str) {
        self.items.extend(is_there.then_some(Item::Word(word)));
    }

    fn number(&mut self, role: Role, notation: Notation) {
        self.items.extend(self.position(role).map(|position| Item::Number(position, notation)));
    }

    fn always_if(&mut self, is_there: bool, word: &'static str) {
        self.settings.extend(is_there.then_some(Setting::Word(word)));
    }

    fn flags(&mut self, role: Role, flags: &[(&'static str, i64)]) {
        if let Some(position) = self.position(role) {
            self.settings.extend(flags.iter().map(|&(name, mask)| Setting::Flag(name, position, mask)));
        }
    }

    /// A number that is 0 where it is left out.
    fn setting(&mut self, name: &'static str, role: Role, notation: Notation) {
        self.settings.extend(self.position(role).map(|position| Setting::Number(name, position, notation, Some(0))));
    }
}
