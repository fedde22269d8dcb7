//! What the description of an opcode comes to on the GPU at hand. It is worked out when the opcode is first selected.

use std::cell::OnceCell;

use gmir::{Constraint, RegClass, RegFlags};
use gmir_amdgpu::{Desc, Encoding, ISA, OperandDesc, Role, ValueType};

use super::emit::has_fields;
use super::prelude::*;

/// By the opcode as the rules name it.
pub struct Templates(Box<[OnceCell<Box<Option<Template>>>]>);

impl Default for Templates {
    fn default() -> Self {
        Templates(ISA.opcodes().map(|_| OnceCell::new()).collect())
    }
}

impl Templates {
    /// There is none for an opcode that all targets share, or that the GPU lacks.
    #[inline(always)]
    pub(super) fn of(&self, target: &Subtarget, asked: Opcode) -> Option<&Template> {
        self.0[asked.index()].get_or_init(|| Box::new(Template::new(target, asked))).as_ref().as_ref()
    }
}

pub(super) struct Template {
    /// In the GPU's spelling.
    pub opcode: Opcode,
    pub desc: &'static Desc,
    pub props: Props,
    /// The class of its one result, if a generic instruction can become this one where it stands.
    pub in_place: Option<RegClass>,
    /// A result of this kind needs no narrowing.
    pub usual_result: Kind,
    pub is_float: bool,
    /// How many scalar values it can read, beside those that it must.
    pub bus_room: u32,
    pub ports: Box<[Port]>,
    /// All its operands, with zeros for the explicit ones.
    pub blank: Box<[Operand]>,
}

/// The type and the bank of a register.
pub(super) type Kind = (Ty, Constraint);

/// No register that has a type has no bank.
const NO_KIND: Kind = (Ty::S1, Constraint::None);

/// An operand that a rule gives a value for.
pub(super) struct Port {
    /// A register of this kind is read as it is, unless there is something to fold.
    pub usual: Kind,
    /// Among all operands.
    pub position: u8,
    pub slot: &'static OperandDesc,
    pub takes: Takes,
    /// The type of the floats whose sign its modifiers can change.
    pub signed: Option<Ty>,
    /// Of its registers.
    pub bits: u32,
}

bitflags::bitflags! {
    #[derive(Clone, Copy)]
    pub(super) struct Takes: u8 {
        const SCALAR = 1 << 0;
        const VECTOR = 1 << 1;
        const LITERAL = 1 << 2;
        /// The operand before it holds them.
        const MODIFIERS = 1 << 3;
        /// A constant of 32 bits means just those.
        const WORD_CONSTANT = 1 << 4;
    }
}

impl Template {
    #[cold]
    fn new(target: &Subtarget, asked: Opcode) -> Option<Template> {
        let opcode = target.spelling(asked)?;
        let (desc, info) = Desc::of(opcode).map(|desc| (desc, desc.info()))?;
        let slots = desc.operands();
        let written = info.implicit_defs.iter().map(|&reg| {
            let dead = if reg == reg::SCC && info.num_defs > 0 { RegFlags::DEAD } else { RegFlags::empty() };
            Operand::Phys(reg, RegUse::with(RegUse::IMPLICIT_DEF.flags | dead))
        });
        let read = info.implicit_uses.iter().map(|&reg| Operand::Phys(reg, RegUse::IMPLICIT));
        let is_simple = info.num_defs == 1 && !info.has(Props::SIDE_EFFECTS) && !slots[0].early_clobber;
        let is_alu = desc.encoding.is_valu() && info.implicit_defs.is_empty()
            || desc.encoding == Encoding::Salu && !has_fields(opcode, info);
        let taken = info.implicit_uses.iter().filter(|&&reg| reg == reg::VCC || reg == reg::M0).count();
        let room = target.constant_bus_limit(opcode).saturating_sub((taken + desc.num_masks_read()) as u32);
        Some(Template {
            opcode,
            desc,
            props: info.props,
            in_place: slots.first().and_then(|result| result.class).filter(|_| is_simple && is_alu),
            usual_result: slots.first().map_or(NO_KIND, |result| usual_kind(target, desc, result)),
            is_float: info.implicit_uses.contains(&reg::MODE) && !info.has(Props::SIDE_EFFECTS),
            bus_room: if desc.encoding.is_valu() { room } else { u32::MAX },
            ports: desc.value_positions(info.num_defs.into()).map(|at| Port::new(target, opcode, desc, at)).collect(),
            blank: slots.iter().map(|_| Operand::Imm(0)).chain(written).chain(read).collect(),
        })
    }
}

impl Port {
    fn new(target: &Subtarget, opcode: Opcode, desc: &'static Desc, position: usize) -> Port {
        use Role::{Src0Modifiers, Src1Modifiers, Src2Modifiers};
        let (slot, before) = (&desc.operands()[position], desc.operands()[..position].last());
        let class = slot.class.map(|class| target.operand_class(class));
        let has_bank = |bank| class.is_some_and(|class| class::has_bank(class, bank));
        let is_word = matches!(slot.ty, ValueType::I32 | ValueType::F32) && desc.encoding != Encoding::Vop3p;
        let mut takes = Takes::empty();
        takes.set(Takes::SCALAR, has_bank(bank::SGPR));
        takes.set(Takes::VECTOR, has_bank(bank::VGPR));
        takes.set(Takes::LITERAL, slot.takes_constant && target.takes_literal(desc, slot));
        takes.set(
            Takes::MODIFIERS,
            before.is_some_and(|it| matches!(it.role, Src0Modifiers | Src1Modifiers | Src2Modifiers)),
        );
        takes.set(Takes::WORD_CONSTANT, slot.takes_constant && is_word);
        let signed = match slot.ty {
            ValueType::F16 => Some(Ty::S16),
            ValueType::F32 => Some(Ty::S32),
            ValueType::F64 => Some(Ty::S64),
            // A select works on the sign bit of a float too.
            _ if opcode == V_CNDMASK_B32_e64 => Some(Ty::S32),
            _ if opcode == V_CNDMASK_B16_t16_e64 => Some(Ty::S16),
            _ => None,
        };
        let (usual, bits) = (usual_kind(target, desc, slot), class.map_or(0, class::bits));
        Port { usual, position: position as u8, slot, takes, signed, bits }
    }
}

/// The commonest registers that lie within the class of an operand, take no room on the bus, and have no halves to choose.
fn usual_kind(target: &Subtarget, desc: &Desc, slot: &OperandDesc) -> Kind {
    let (ty, bank) = match (slot.ty, desc.encoding) {
        (_, Encoding::Vop3p) => return NO_KIND,
        (ValueType::LaneMask, _) => (Ty::S1, bank::VCC),
        (ValueType::I32 | ValueType::F32, Encoding::Salu) => (Ty::S32, bank::SGPR),
        (ValueType::I32 | ValueType::F32, _) => (Ty::S32, bank::VGPR),
        (ValueType::I64 | ValueType::F64, _) => (Ty::S64, bank::VGPR),
        _ => return NO_KIND,
    };
    let classes = target.class_for(bank, ty.bits()).zip(slot.class);
    let fits = classes.is_some_and(|(own, wanted)| class::is_subclass(own, target.operand_class(wanted)));
    if fits { (ty, Constraint::Bank(bank)) } else { NO_KIND }
}
