//! The rules for AMD GPUs.

#![allow(non_upper_case_globals)]

mod alu;
mod bfloat;
mod bus;
mod bytes;
mod compare;
mod control;
mod emit;
mod float;
mod indexing;
mod integer;
mod intrinsics;
mod logic;
mod memory;
mod mixed;
mod moves;
mod oldest;
mod operands;
mod predicates;
mod scalar_float;
mod shapes;
mod source;
mod sums;
mod templates;
mod values;
mod vector_copies;

use gmir::idioms::LogicMapper;

use self::prelude::*;
use crate::rule::Modifiers;
use crate::table::Table;

/// What every file of rules needs.
mod prelude {
    pub use gmir::inquiry::{Needs, lacks};
    pub use gmir::{Function, Inst, InstFlags, Opcode, Operand, Plain, Props, Reg, RegUse, Ty, operands};
    pub use gmir_amdgpu::Feature::{self, *};
    pub use gmir_amdgpu::intrinsic::*;
    pub use gmir_amdgpu::op::*;
    pub use gmir_amdgpu::{Subtarget, bank, class, inline, reg, sub};
    pub use smallvec::SmallVec;

    pub use super::alu::marks::*;
    pub use super::predicates::Predicate::*;
    pub use super::shapes::*;
    pub use crate::rule::Shapes;
    pub use crate::{Arg, Machine, Selected, args, rules};

    pub type Cx<'a> = crate::Selection<'a, Subtarget>;
    pub type Rules = &'static [crate::rule::Rule<Subtarget>];

    /// How many definitions a search looks back through, so that no chain makes selection quadratic.
    pub const MAX_LOOK_BACK: u32 = 8;
}

/// What the rules keep during one function.
#[derive(Default)]
pub struct Scratch {
    logic: LogicMapper,
    copies: vector_copies::Copies,
    uses_lds: bool,
    far_bases: memory::FarBases,
    /// The instructions with fields that come from the input as they are.
    to_audit: Vec<Inst>,
}

impl Machine for Subtarget {
    type Predicate = predicates::Predicate;
    type Scratch = Scratch;
    type Memo = templates::Templates;
    type Circumstances = (gmir_amdgpu::Features, bool);

    fn table() -> Table<Subtarget> {
        crate::table!(Subtarget:
            compare::RULES,
            bfloat::RULES,
            bytes::RULES,
            sums::RULES,
            integer::FUSED,
            integer::PLAIN,
            logic::RULES,
            mixed::RULES,
            float::FUSED,
            float::PLAIN,
            scalar_float::RULES,
            vector_copies::RULES,
            values::RULES,
            indexing::RULES,
            control::RULES,
            memory::RULES,
            intrinsics::arithmetic::RULES,
            intrinsics::data_share::RULES,
            intrinsics::lanes::RULES,
            intrinsics::matrix::RULES,
            intrinsics::small_floats::FAMILY,
            intrinsics::small_floats::RULES,
            intrinsics::symbols::RULES,
            intrinsics::wave::FAMILY,
            intrinsics::wave::RULES,
            intrinsics::graphics::RULES,
        )
    }

    fn circumstances(&self, func: &Function) -> Self::Circumstances {
        (self.gpu.features(), func.may_contain(G_FPEXT))
    }

    #[inline(always)]
    fn shape(&self, func: &Function, reg: Reg) -> Shapes {
        match (func.ty(reg), func.constraint(reg)) {
            (Ty::S32, gmir::Constraint::Bank(bank::VGPR)) => V32,
            (Ty::S32, gmir::Constraint::Bank(bank::SGPR)) => S32,
            (Ty::S1, gmir::Constraint::Bank(bank::VCC)) => {
                if self.has(Wave32) {
                    MASK32
                } else {
                    MASK64
                }
            }
            _ => shapes::of_register(func, reg, self.has(Wave32)),
        }
    }

    #[inline(always)]
    fn class(&self, ty: Ty, constraint: gmir::Constraint) -> Option<gmir::RegClass> {
        match constraint {
            gmir::Constraint::Class(class) => Some(class),
            gmir::Constraint::Bank(bank::VGPR) if ty == Ty::S32 => Some(class::VGPR_32),
            gmir::Constraint::Bank(bank) => self.class_for(bank, ty.bits()),
            gmir::Constraint::None => None,
        }
    }

    #[inline]
    fn has(&self, opcode: Opcode) -> bool {
        self.spelling(opcode).is_some()
    }

    fn begin(cx: &mut Cx) {
        gmir::convergence::drop_tokens(cx.func);
        cx.scratch.copies.clear();
        cx.scratch.to_audit.clear();
        cx.scratch.uses_lds = false;
        cx.scratch.far_bases.clear();
        logic::map_networks(cx);
    }

    fn finish(cx: &mut Cx) {
        memory::set_lds_limit(cx);
        if !cx.has(Feature::Gfx8) {
            oldest::spell_out_constants(cx.func);
        }
    }

    fn audit(&self, func: &Function, scratch: &Scratch) -> gmir::Result<()> {
        scratch.to_audit.iter().filter(|&&inst| func.is_placed(inst)).try_for_each(|&inst| {
            let refuse =
                |fault| gmir::Error::unsupported(func, inst, format!("the GPU has no such instruction: {fault}"));
            self.check_instruction(func, inst).map_err(refuse)
        })
    }

    fn meaning(predicate: Self::Predicate) -> Option<&'static str> {
        predicate.meaning()
    }

    fn never_holds(cx: &Cx, predicate: Self::Predicate) -> bool {
        match predicate {
            Has(feature) => !cx.has(feature),
            SavesExtension => !cx.func.may_contain(G_FPEXT),
            _ => false,
        }
    }

    #[inline]
    fn holds(cx: &mut Cx, predicate: Self::Predicate) -> bool {
        predicate.holds(cx)
    }

    fn new_result(cx: &mut Cx, opcode: Opcode) -> Reg {
        cx.new_result_of(opcode)
    }

    #[inline(never)]
    fn emit(cx: &mut Cx, opcode: Opcode, marks: Modifiers, results: &[Reg], args: &[Arg]) {
        match (opcode, results, args) {
            (COPY, &[result], &[Arg { operand: Operand::Reg(source, _), .. }]) => cx.copy_part(result, source, 0),
            (COPY, &[result], &[Arg { operand: Operand::Imm(value), .. }]) => cx.move_constant(result, value),
            (_, &[result], _) if marks == Modifiers::NONE && cx.func.def(result) == Some(cx.inst) => {
                cx.select_as(opcode, args);
            }
            _ => _ = cx.marked_alu(opcode, marks, results, args),
        }
    }

    #[inline(always)]
    fn emit_as_current(cx: &mut Cx, opcode: Opcode, args: &[Arg]) {
        if opcode == COPY {
            Self::emit(cx, opcode, Modifiers::NONE, &[cx.result()], args);
        } else {
            cx.select_as(opcode, args);
        }
    }

    fn adopt(cx: &mut Cx, inst: Inst) {
        cx.fit_operands(inst);
    }
}
