//! The family amdgcn as a back end. Its passes lie in crates that do not know each other, so they meet here.

mod branches;
mod handover;

use gmir::backend::{Backend, Slot, make};
use gmir::{Function, PhysReg};
use gmir_amdgpu::{Subtarget, op, reg};
use {
    gmir_combiner::amdgpu as combiner, gmir_emit::amdgpu as emit, gmir_machine::amdgpu as machine,
    gmir_regbank::amdgpu as banks,
};

pub(crate) static BACKEND: Backend<Subtarget> = Backend {
    passes: &[
        (Slot::Promotion, make::<_, gmir_translator::promote::Promotion>),
        (Slot::AddressSpaces, make::<_, gmir_translator::spaces::AddressSpaces>),
        (Slot::Addresses, make::<_, gmir_translator::memory::Addresses>),
        (Slot::Annotation, make::<_, gmir_translator::memory::Annotation>),
        (Slot::Vectorizer, make::<_, gmir_translator::memory::Vectorizer>),
        (Slot::Structurizer, make::<_, gmir_translator::structurize::Structurizer>),
        (Slot::PreLegalizerCombiner, make::<_, combiner::PreLegalizerCombiner>),
        (Slot::Legalizer, make::<_, gmir_legalizer::amdgpu::Legalizer>),
        (Slot::PostLegalizerCombiner, make::<_, combiner::PostLegalizerCombiner>),
        (Slot::DivergenceLowering, make::<_, banks::DivergenceLowering>),
        (Slot::BankSelect, make::<_, banks::RegBankSelect>),
        (Slot::BankLegalize, make::<_, banks::RegBankLegalize>),
        (Slot::BankCombiner, make::<_, combiner::BankCombiner>),
        (Slot::Selector, make::<_, gmir_isel::Selector<Subtarget>>),
        (Slot::Finalization, make::<_, machine::Finalization>),
        (Slot::FrameLayout, make::<_, machine::FrameLayout>),
        (Slot::Cleanup, make::<_, machine::Cleanup>),
        (Slot::LaneModes, make::<_, machine::LaneModes>),
        (Slot::ExecLowering, make::<_, machine::ExecLowering>),
        (Slot::Scheduler, make::<_, gmir_regalloc::Scheduler>),
        (Slot::Allocator, make::<_, gmir_regalloc::Allocator>),
        (Slot::Prologue, make::<_, machine::Prologue>),
        (Slot::Expansion, make::<_, emit::Expansion>),
        (Slot::Placement, make::<_, emit::Placement>),
        (Slot::Peephole, make::<_, emit::Peephole>),
        (Slot::Shortening, make::<_, emit::Shortening>),
        (Slot::MemoryModel, make::<_, emit::MemoryModel>),
        (Slot::Waits, make::<_, emit::Waits>),
        (Slot::Hazards, make::<_, emit::Hazards>),
        (Slot::BranchReach, make::<_, emit::BranchReach>),
    ],
    legality: gmir_legalizer::is_legal,
    reader: op::S_NOP,
    condition_flags,
    check_branches: branches::check,
    spell_out_banks: gmir_regbank::legalize::copy_constants::<Subtarget>,
    hand_over,
};

fn condition_flags(reg: PhysReg) -> u8 {
    match reg {
        reg::SCC => 0b001,
        reg::VCC_LO => 0b010,
        reg::VCC_HI => 0b100,
        reg::VCC => 0b110,
        _ => 0,
    }
}

fn hand_over(target: &Subtarget, function: &mut Function) {
    if function.stage.selected && !function.header.is_allocated() {
        handover::order_argument_copies(function);
        handover::name_stack_registers(function, target);
    }
    handover::state_float_mode(function);
    handover::keep_user_sgpr_padding(function, target);
}
