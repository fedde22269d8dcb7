//! Random instructions on physical registers. What may stand in an operand is judged without asking the encoder.

use gmir::{
    Align, Function, InsertPoint, IrModule, MemFlags, MemOperand, Opcode, Operand, OriginId, PhysReg, Props, RegUse, Ty,
};
use gmir_amdgpu::code::{self, Assembler, Code, Decoder, Family};
use gmir_amdgpu::field::cpol::{DLC, GLC, HINT, SCC, SCOPE, SLC};
use gmir_amdgpu::field::modifier::*;
use gmir_amdgpu::image::{ImageOp, ImageOpcode, base};
use gmir_amdgpu::{
    Desc, Encoding, Feature, Form, Gpu, ISA, Mark, OperandDesc, Role, Subtarget, ValueType, bank, class, op, reg,
};

/// How often the verifier may refuse an opcode's random operands.
const ATTEMPTS: usize = 400;

/// Since gfx10 the first two must take their short form. On gfx9, LLVM only has code for the others' older spelling.
const SOMETIMES_WITHOUT_CODE: [Opcode; 5] = [
    op::V_DOT2C_F32_F16_e64,
    op::V_DOT4C_I32_I8_e64,
    op::V_MAD_F16_gfx9_e64,
    op::V_MAD_I16_gfx9_e64,
    op::V_MAD_U16_gfx9_e64,
];

pub struct Sampler {
    target: Subtarget,
    decoder: Decoder,
    assembler: Assembler,
    state: u64,
    /// No literals, floats or modifiers, of which LLVM's assembler takes fewer than its encoder.
    pub is_plain: bool,
}

impl Sampler {
    pub fn new(gpu: &Gpu, seed: u64) -> gmir::Result<Sampler> {
        let target = Subtarget::new(gpu, &Function::new(&ISA, ""), &IrModule::default())?;
        Ok(Sampler { target, decoder: Decoder::new(gpu), assembler: Assembler::new(gpu), state: seed, is_plain: false })
    }

    /// An instruction as MIR, as bytes and as assembly, which the decoder and the assembler have read back. Some sizes of
    /// an image's registers suit no value of its fields, and then there is none.
    pub fn round_trip(&mut self, opcode: Opcode) -> Result<Option<[String; 3]>, String> {
        let (image, family) = (ImageOpcode::of(opcode), Family::of(&self.target.gpu));
        if SOMETIMES_WITHOUT_CODE.contains(&opcode) && Code::of(opcode).and_then(|it| it.number(family)).is_none() {
            return Ok(None);
        }
        let Some(chosen) = image.map_or(Some(Vec::new()), |image| self.image_fields(image)) else { return Ok(None) };
        let Some(operands) = (0..ATTEMPTS).find_map(|_| self.attempt(opcode, &chosen)) else {
            return Err(format!("the verifier accepts no {}", ISA.opcode_name(opcode)));
        };
        let (gpu, text) = (&self.target.gpu, text(opcode, &operands));
        let encoded = code::encode(gpu, opcode, &operands).map_err(|fault| format!("{text}: {fault}"))?;
        let decoded = self.decoder.decode(encoded.words());
        let Some(decoded) = decoded.filter(|it| code::encode(gpu, it.opcode, &it.operands) == Ok(encoded)) else {
            return Err(format!("{text}: the decoder does not give back {:08x?}", encoded.words()));
        };
        let mut assembly = String::new();
        code::print(gpu, &decoded, None, &mut assembly).map_err(|_| format!("{text}: it cannot be printed"))?;
        // An export does not spell the registers that it leaves out.
        match self.assembler.assemble(&assembly) {
            Ok(again) if again == encoded || assembly.starts_with("exp") && assembly.contains(" off") => {}
            other => return Err(format!("{text}: the assembler makes {other:08x?} of '{assembly}'")),
        }
        Ok(Some([text, hex(encoded), assembly]))
    }

    /// The fields that say how many registers an image instruction uses, such that it uses all of them.
    fn image_fields(&mut self, image: ImageOpcode) -> Option<Vec<(Role, i64)>> {
        let (desc, base, features) = (Desc::of(image.opcode()?)?, image.base, self.target.gpu.features());
        let masks: &[i64] = match base.op() {
            ImageOp::Atomic(_) => &[1, 3, 15],
            op if op.gathers() => &[1, 2, 4, 8],
            _ if image.data_words == 0 => &[0],
            _ => &[1, 4, 8, 3, 10, 7, 13, 15],
        };
        let first_dim = if matches!(base, base::MSAA_LOAD | base::MSAA_LOAD_X) { 6 } else { 0 };
        let has_status = image.returns && !matches!(base.op(), ImageOp::Atomic(_));
        (0..ATTEMPTS / 4).find_map(|_| {
            let mut fields =
                vec![(Role::Dmask, self.one_of(masks)), (Role::Dim, first_dim + self.below(8 - first_dim))];
            let status = if has_status { self.one_of(&[0, 0, 0, 1, 1, 3, 3, 2]) } else { 0 };
            let flags = [Role::R128, Role::A16, Role::D16].map(|role| (role, self.below(2)));
            let flags = flags.into_iter().chain([(Role::Tfe, status & 1), (Role::Lwe, status >> 1)]);
            fields.extend(flags.map(|(role, value)| (role, if desc.position(role).is_some() { value } else { 0 })));
            let field = |role| fields.iter().find(|it| it.0 == role).map_or(image.returns.into(), |it| it.1);
            let fits = image.is_sized_for(features, field);
            // LLVM gives a mask even to a sample that has no result.
            fields[0].1 = fields[0].1.max(1);
            fits.then_some(fields)
        })
    }

    fn attempt(&mut self, opcode: Opcode, chosen: &[(Role, i64)]) -> Option<Vec<Operand>> {
        let (desc, info) = (Desc::of(opcode)?, ISA.opcode(opcode));
        let (num_results, in_agprs) = (usize::from(info.num_defs), self.below(3) == 0);
        let mut operands = Vec::<Operand>::new();
        for (position, slot) in desc.operands().iter().enumerate() {
            let how = if position < num_results { RegUse::DEF } else { RegUse::READ };
            operands.push(match slot.class {
                None if let Some(&(_, value)) = chosen.iter().find(|it| it.0 == slot.role) => Operand::Imm(value),
                None => Operand::Imm(self.immediate(opcode, desc, slot)),
                Some(_) if let Some(result) = slot.tied_to => Operand::Phys(operands[usize::from(result)].phys()?, how),
                Some(_) if slot.takes_constant && self.below(3) == 0 => Operand::Imm(self.constant(slot.ty)),
                Some(_) => Operand::Phys(self.register(desc, slot, in_agprs), how),
            });
        }
        self.reconcile(opcode, desc, &mut operands);
        operands.extend(info.implicit_defs.iter().map(|&register| Operand::Phys(register, RegUse::IMPLICIT_DEF)));
        operands.extend(info.implicit_uses.iter().map(|&register| Operand::Phys(register, RegUse::IMPLICIT)));
        if matches!(opcode, op::S_MOVRELS_B32 | op::S_MOVRELS_B64 | op::V_MOVRELS_B32_e32) {
            let element = reg::decode(operands[1].phys()?);
            let tuple = if element.file == reg::File::Vgpr { reg::vgpr } else { reg::sgpr };
            operands.push(Operand::Phys(tuple(element.index.min(96) & !3, 4), RegUse::IMPLICIT));
        }

        let mut func = Function::new(&ISA, "");
        let block = func.new_block(None);
        func.append_block(block);
        let (results, mut inputs) = (&operands[..num_results], operands[num_results..].to_vec());
        desc.position(Role::Target).inspect(|&position| inputs[position] = Operand::Block(block));
        let inst = func.insert(InsertPoint::End(block), opcode, results, &inputs, OriginId::NONE);
        func.set_memory(inst, &[MemOperand::new(MemFlags::LOAD, Ty::S32, 0, Align::of(4))]);
        self.target.check_instruction(&func, inst).ok().map(|()| operands)
    }

    /// Makes the operands that depend on each other agree.
    fn reconcile(&mut self, opcode: Opcode, desc: &Desc, operands: &mut [Operand]) {
        let register = |operands: &[Operand], role| operands[desc.position(role)?].phys();
        let change = |operands: &mut [Operand], role, change: &dyn Fn(i64) -> i64| {
            if let Some(Operand::Imm(value)) = desc.position(role).map(|position| &mut operands[position]) {
                *value = change(*value);
            }
        };
        let halves = [Role::Src0, Role::Src1, Role::Src2, Role::Vdst].into_iter().zip([
            (Role::Src0Modifiers, OP_SEL_0),
            (Role::Src1Modifiers, OP_SEL_0),
            (Role::Src2Modifiers, OP_SEL_0),
            (Role::Src0Modifiers, DST_OP_SEL),
        ]);
        for (role, (modifiers, bit)) in halves.filter(|_| desc.position(Role::OpSel).is_some()) {
            if let Some(half) = register(operands, role).map(reg::decode).filter(|place| place.bits == 16) {
                let is_high = half.high_half;
                if desc.encoding != Encoding::Vop3p {
                    change(operands, modifiers, &|value| value & !bit | if is_high { bit } else { 0 });
                }
            }
        }
        if desc.position(Role::Cbsz).is_some() && desc.position(Role::Abid).is_none() {
            for (format, factor) in [(Role::Cbsz, Role::Src0), (Role::Blgp, Role::Src1)] {
                let words = register(operands, factor).map_or(0, reg::bits) as i64 / 32;
                change(operands, format, &|value| (8 - words + (value & 1)).min(4));
            }
        }
        let is_atomic = ImageOpcode::of(opcode).map_or_else(
            || desc.info().props.contains(Props::LOAD | Props::STORE) && !desc.has(Mark::TO_LDS),
            |image| matches!(image.base.op(), ImageOp::Atomic(_)),
        );
        if is_atomic {
            change(operands, Role::Cpol, &|policy| policy & !GLC | i64::from(desc.info().num_defs));
        }
        if matches!(opcode, op::S_WAITCNT_VSCNT | op::S_WAITCNT_EXPCNT) {
            operands[0] = Operand::Phys(reg::SGPR_NULL, RegUse::READ);
        }
        if matches!(opcode, op::S_BARRIER_SIGNAL_IMM | op::S_BARRIER_SIGNAL_ISFIRST_IMM) {
            operands[0] = Operand::Imm(-1);
        }
        if matches!(opcode, op::V_DIV_SCALE_F32_e64 | op::V_DIV_SCALE_F64_e64) {
            operands[3] = operands[5];
        }
    }

    fn next(&mut self) -> u64 {
        self.state = self.state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.state ^ self.state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb) >> 16
    }

    fn below(&mut self, limit: i64) -> i64 {
        (self.next() % limit as u64) as i64
    }

    fn one_of<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as i64) as usize]
    }

    fn register(&mut self, desc: &Desc, slot: &OperandDesc, in_agprs: bool) -> PhysReg {
        let class = self.target.operand_class(slot.class.expect("a register has a class"));
        let is_padded = desc.has(Mark::EVEN_DATA) && self.target.has(Feature::AlignedVgprs);
        let (bits, is_memory) = (if is_padded { 64 } else { class::bits(class) }, !desc.encoding.is_valu());
        let words = bits.div_ceil(32);
        let has_agprs = self.target.has(if is_memory { Feature::Gfx90a } else { Feature::Mai });
        let files = [bank::SGPR, bank::VGPR, bank::AGPR].into_iter();
        let files = Vec::from_iter(files.filter(|&it| class::has_bank(class, it) && (it != bank::AGPR || has_agprs)));
        let shares_file = is_memory || matches!(slot.role, Role::Vdst);
        let file = match files[..] {
            [bank::VGPR, bank::AGPR] if shares_file => files[usize::from(in_agprs)],
            _ => self.one_of(&files),
        };
        if file == bank::SGPR {
            return self.scalar(desc, slot, words);
        }
        let size = if class::is_subclass(class, class::VS_16_LO128) || class::is_subclass(class, class::VS_32_LO128) {
            128
        } else {
            256
        };
        let is_even = self.target.has(Feature::AlignedVgprs) && words > 1;
        let first = self.below((size + 1 - words).into()) as u32 & !u32::from(is_even);
        let whole = if file == bank::AGPR { reg::agpr(first, words) } else { reg::vgpr(first, words) };
        if bits == 16 { self.one_of(&[reg::lo16(whole), reg::hi16(whole)]) } else { whole }
    }

    fn scalar(&mut self, desc: &Desc, slot: &OperandDesc, words: u32) -> PhysReg {
        let is_rdna = self.target.has(Feature::Gfx10);
        if desc.form == Form::SDWA && slot.role == Role::Sdst && (!self.target.has(Feature::Gfx9) || self.below(3) == 0)
        {
            return self.target.vcc();
        }
        let named: &[PhysReg] = match (words, is_rdna) {
            (1, false) => &[reg::VCC_LO, reg::VCC_HI, reg::M0, reg::EXEC_LO, reg::EXEC_HI, reg::FLAT_SCR_HI],
            (1, true) => &[reg::VCC_LO, reg::VCC_HI, reg::M0, reg::EXEC_LO, reg::EXEC_HI, reg::SGPR_NULL],
            (2, false) => &[reg::VCC, reg::EXEC, reg::FLAT_SCR],
            (2, true) => &[reg::VCC, reg::EXEC, reg::SGPR_NULL64],
            _ => &[],
        };
        let align = words.next_power_of_two().min(4);
        match self.below(8) {
            0 if !named.is_empty() && !self.is_plain && !matches!(slot.role, Role::Saddr | Role::Sbase) => {
                self.one_of(named)
            }
            1 if matches!(words, 1 | 2 | 4) => reg::ttmp(self.below(12) as u32 / align * align, words),
            _ => reg::sgpr(self.below((if is_rdna { 107 } else { 103 } - words).into()) as u32 / align * align, words),
        }
    }

    fn constant(&mut self, ty: ValueType) -> i64 {
        use ValueType::*;
        let float = self.one_of(&[0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0, 0.5 / std::f64::consts::PI]);
        let format = match ty {
            F16 | V2F16 => gmir::FloatFormat::Half,
            BF16 | V2BF16 => gmir::FloatFormat::BFloat,
            F64 | I64 => gmir::FloatFormat::Double,
            _ => gmir::FloatFormat::Single,
        };
        // LLVM's MIR spells a float as a double in gfx11's addends of singles, so only integers can be compared.
        let is_misspelled = ty == Wide && self.target.has(Feature::Gfx11) && !self.target.has(Feature::Gfx12);
        match (if self.is_plain || is_misspelled { 0 } else { self.below(3) }, ty) {
            (0, _) => self.below(81) - 16,
            (1, _) => format.encode(float) as i64,
            (_, I16 | F16 | BF16) => self.below(1 << 15),
            (_, F64) => self.below(1 << 31) << 32,
            (_, I64) => self.below(1 << 31),
            _ => self.below(1 << 32) - (1 << 31),
        }
    }

    fn immediate(&mut self, opcode: Opcode, desc: &Desc, slot: &OperandDesc) -> i64 {
        use Role::*;
        let has = |feature| self.target.has(feature);
        let (is_gfx9, is_gfx90a, is_rdna, is_gfx11) =
            (has(Feature::Gfx9), has(Feature::Gfx90a), has(Feature::Gfx10), has(Feature::Gfx11));
        let is_sdwa_comparison = desc.form == Form::SDWA && desc.position(Vdst).is_none();
        let bits = match slot.role {
            Src0Modifiers => return self.modifiers(desc, Src0),
            Src1Modifiers => return self.modifiers(desc, Src1),
            Src2Modifiers => return self.modifiers(desc, Src2),
            DppCtrl if desc.position(RowMask).is_some() => {
                return self.one_of(&[0, 0x100, 0x130, 0x150]) + self.below(64);
            }
            Fi if desc.position(DppCtrl).is_some() => return 0xe9 + self.below(2),
            DstSel if self.is_plain => return 6,
            DstSel | Src0Sel | Src1Sel => return self.below(7),
            Cpol if self.target.has(Feature::Gfx12) => {
                let hints = if desc.position(Offset).is_none() && desc.encoding == Encoding::Global {
                    0
                } else if desc.encoding == Encoding::Smem {
                    3
                } else {
                    HINT
                };
                return if self.is_plain { 0 } else { self.below(32) & (hints | SCOPE) };
            }
            Imm if desc.encoding == Encoding::Smem => 5,
            IndexKey => 1,
            Cpol if desc.encoding == Encoding::Smem => return self.below(32) & (GLC | if is_rdna { DLC } else { 0 }),
            Cpol if opcode == op::BUFFER_WBL2 && !has(Feature::Gfx940) => 0,
            Cpol if matches!(opcode, op::BUFFER_INV | op::BUFFER_WBL2) => return self.below(32) & (GLC | SCC),
            Cpol => {
                return self.below(32)
                    & (GLC
                        | SLC
                        | if is_rdna {
                            DLC
                        } else if is_gfx90a {
                            SCC
                        } else {
                            0
                        });
            }
            Offset if opcode == op::DS_SWIZZLE_B32 => return 0x8000 | self.below(256),
            Offset => return self.offset(desc),
            Imm if desc.has(Mark::SIGNED_IMM) => return self.below(1 << 16) - (1 << 15),
            Imm if desc.encoding == Encoding::Export => return self.one_of(&[0, 3, 7, 8, 12, 15]),
            Imm if opcode == op::V_INTERP_MOV_F32 => return self.below(3),
            Imm if matches!(opcode, op::S_SENDMSG_RTN_B32 | op::S_SENDMSG_RTN_B64) => 8,
            Imm if desc.operands().iter().any(|it| it.ty == ValueType::F16) && desc.encoding == Encoding::Vop => 16,
            Imm if opcode == op::S_SET_GPR_IDX_ON => 4,
            Imm | ImmY if desc.encoding == Encoding::Vop || desc.has(Mark::LITERAL) => {
                return self.one_of(&[0x4228_0000, 0x1234_5678]);
            }
            // Assembly spells only the bits of these that mean something.
            Imm if matches!(opcode, op::S_WAITCNT | op::S_SENDMSG | op::S_SENDMSGHALT | op::S_DELAY_ALU) => 3,
            Enable if self.is_plain => return 15,
            Imm => 16,
            Src0 => 32,
            DppCtrl => 24,
            Offset0 | Offset1 | Bitop3 => 8,
            Format => 7,
            Attr => 5,
            RowMask | BankMask | Enable | Abid => 4,
            Cbsz | Blgp | Wait => 3,
            AttrChan | Omod | ByteSel => 2,
            Clamp if is_sdwa_comparison && is_gfx9 => 0,
            Vm | Compr if is_gfx11 => 0,
            A16 => return (self.address_words(desc) < 11).into(),
            Clamp | High | Fi | BoundCtrl | DstUnused | Gds | Unorm | Da | Vm | WaitForSources => 1,
            _ => 0,
        };
        self.below(1 << bits)
    }

    fn address_words(&self, desc: &Desc) -> u32 {
        let parts = desc.operands().iter().filter(|slot| slot.role == Role::Vaddr);
        parts.filter_map(|slot| slot.class).map(|class| class::bits(class) / 32).sum()
    }

    fn offset(&mut self, desc: &Desc) -> i64 {
        let range = match desc.encoding {
            Encoding::Flat | Encoding::Global | Encoding::Scratch => self.target.flat_offsets(),
            Encoding::Smem if desc.operands()[1].ty == ValueType::Wide => 0..self.target.scalar_offsets().end,
            Encoding::Smem => self.target.scalar_offsets(),
            Encoding::Ds => 0..1 << 16,
            _ => self.target.buffer_offsets(),
        };
        range.start + self.below(range.end - range.start)
    }

    fn modifiers(&mut self, desc: &Desc, source: Role) -> i64 {
        let has = |role| desc.position(role).is_some();
        let slot = desc.position(source).map(|position| &desc.operands()[position]);
        let is_select = desc.siblings().any(|(sibling, _)| sibling == op::V_CNDMASK_B32_e64);
        let is_float = slot.is_some_and(|slot| (slot.ty.is_float() || is_select) && slot.tied_to.is_none());
        let of_floats = if is_float { NEG | ABS } else { 0 };
        let result_half = if source == Role::Src0 && has(Role::Vdst) { DST_OP_SEL } else { 0 };
        let allowed = match desc.encoding {
            Encoding::Vop3p | Encoding::Matrix if self.is_plain && !has(Role::Scale0) => return OP_SEL_1,
            _ if self.is_plain => 0,
            // These pick no halves. Their two bits stand for `fi` and `bound_ctrl`.
            _ if has(Role::OpSel)
                && !has(Role::RowMask)
                && !has(Role::DppCtrl)
                && desc.info().has(Props::CONVERGENT) =>
            {
                i64::from(source != Role::Src2) * OP_SEL_0
            }
            _ if has(Role::Scale0) => OP_SEL_0 | OP_SEL_1,
            _ if desc.form == Form::SDWA && !is_float && slot.is_some_and(|slot| slot.tied_to.is_none()) => SEXT,
            Encoding::Vop3p | Encoding::Matrix if has(Role::OpSel) => of_floats | OP_SEL_0 | OP_SEL_1,
            Encoding::Vop3p | Encoding::Matrix => return OP_SEL_1 | (self.below(2) * NEG),
            _ if has(Role::Wait) && has(Role::OpSel) => NEG | OP_SEL_0 | result_half,
            _ if has(Role::Wait) => NEG,
            _ if slot.is_some_and(|it| matches!(it.ty, ValueType::V2F16 | ValueType::V2BF16)) => of_floats,
            _ if has(Role::OpSel) => of_floats | OP_SEL_0 | result_half,
            _ => of_floats,
        };
        self.below(32) & allowed
    }
}

pub fn hex(encoded: code::Encoded) -> String {
    encoded.bytes().map(|byte| format!("{byte:02x}")).collect()
}

fn text(opcode: Opcode, operands: &[Operand]) -> String {
    let slots = Desc::of(opcode).map_or(&[][..], Desc::operands);
    let spell = |(position, operand): (usize, &Operand)| match *operand {
        _ if slots.get(position).is_some_and(|slot| slot.role == Role::Target) => "%next".to_owned(),
        Operand::Phys(register, how) if how.is_implicit() => {
            format!("implicit{} {}", if how.is_def() { "-def" } else { "" }, ISA.phys_reg_name(register))
        }
        Operand::Phys(register, _) => ISA.phys_reg_name(register),
        _ => operand.imm().expect("the others are immediates").to_string(),
    };
    let words = Vec::from_iter(operands.iter().enumerate().map(spell));
    let (results, inputs) = words.split_at(ISA.opcode(opcode).num_defs.into());
    let assignment = if results.is_empty() { "" } else { " = " };
    let memory = match Desc::of(opcode).filter(|desc| desc.encoding == Encoding::Image).map(Desc::info) {
        Some(info) if info.has(Props::LOAD) => " :: (load (s32))",
        Some(info) if info.has(Props::STORE) => " :: (store (s32))",
        _ => "",
    };
    format!("{}{assignment}{} {}{memory}", results.join(", "), ISA.opcode_name(opcode), inputs.join(", "))
}
