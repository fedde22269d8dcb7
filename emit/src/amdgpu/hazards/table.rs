//! The hazards that wait states resolve: "Manually Inserted Wait States" in AMD's manuals, and those that llc adds.

use gmir::{PhysReg, Props};
use gmir_amdgpu::code::{Hazard, Unit};
use gmir_amdgpu::field::modifier;
use gmir_amdgpu::op::*;
use gmir_amdgpu::{Encoding, Feature, Form, Generation, Gpu, Role, reg};

use crate::amdgpu::view::{View, is_vgpr};

pub(super) struct Row {
    pub name: &'static str,
    pub summary: &'static str,
    pub gpus: fn(&Gpu) -> bool,
    /// How many instructions must lie between the two.
    pub states: u32,
    /// Whether an instruction can be the second.
    pub concerns: fn(&View<'_>) -> bool,
    pub conflicts: fn(&View<'_>, &View<'_>) -> bool,
}

macro_rules! rows {
    ($(#[doc = $summary:literal] $name:literal $gpus:ident $states:literal $concerns:expr => $conflicts:expr;)*) => {
        pub(super) const ROWS: &[Row] = &[$(
            Row { name: $name, summary: $summary.trim_ascii(), gpus: $gpus, states: $states, concerns: $concerns, conflicts: $conflicts },
        )*];
    };
}

rows! {
    /// a vector instruction writes a scalar that a memory access reads
    "scalar-for-memory" gcn 5 |it| it.is_vector_memory() => passes_scalar;
    /// a vector instruction writes the scalar that names a lane
    "lane-select" gcn 4 |it| matches!(it.opcode, V_READLANE_B32 | V_WRITELANE_B32)
        => |first, second| first.is_valu() && register(second, Role::Src1).is_some_and(|lane| first.writes(lane));
    /// a vector instruction writes the `$vcc` that a division's last step reads
    "div-fmas" gcn 4 |it| it.code.hazard == Hazard::DivFmas => |first, _| first.is_valu() && first.writes(reg::VCC);
    /// DPP reads a register that has just been written
    "dpp" gcn 2 |it| it.desc.form.contains(Form::DPP) => passes_vector;
    /// a hardware register is set, and then read or set again
    "set-register" gcn 2 |it| matches!(it.code.hazard, Hazard::GetReg | Hazard::SetReg) => |first, _| first.code.hazard == Hazard::SetReg;
    /// a scalar instruction writes the `$m0` that is an index
    "index" gfx9 1 |it| it.code.hazard == Hazard::ScalarIndexed => |first, _| first.code.unit == Unit::Scalar && first.writes(reg::M0);
    /// a vector instruction overwrites the data of a store of more than 64 bits
    "store-data" gcn 1 |it| it.is_valu() => overwrites_store_data;
    /// the same takes longer on gfx942 and gfx950
    "store-data-gfx942" cdna3 2 |it| it.is_valu() => overwrites_store_data;
    /// a vector instruction reads a scalar that another has written
    "scalar-for-vector" cdna3 2 |it| it.is_valu() => passes_scalar;
    /// a lane is read from a register that has just been written
    "lane-source" cdna3 1 |it| matches!(it.opcode, V_READLANE_B32 | V_READFIRSTLANE_B32) => |first, second| first.is_valu() && passes_vector(first, second);
    /// a transcendental result goes to the ordinary vector unit
    "transcendental-result" cdna3 1 |it| it.is_valu() && it.code.hazard != Hazard::Transcendental
        => |first, second| first.code.hazard == Hazard::Transcendental && passes_vector(first, second);
    /// a result that is shifted into a part of its register is touched again
    "partial-result" cdna3 1 |it| it.is_valu() => |first, second| writes_part(first) && touches_result(first, second);
    /// the result of a dot product is touched
    "dot-result" cdna3 3 |it| it.is_valu() || matches!(it.code.unit, Unit::VectorMemory | Unit::Lds)
        => |first, second| first.code.hazard == Hazard::Dot && touches_result(first, second);
    /// lanes are swapped in a register that has just been written
    "swap-source" cdna3 2 |it| it.code.hazard == Hazard::Permlane => |first, second| first.is_valu() && passes_vector(first, second);
    /// the denormal mode changes under an atomic
    "mode-after-atomic" gfx10 3 |it| it.opcode == S_DENORM_MODE
        => |first, _| first.is_vector_memory() && first.may(Props::LOAD) && first.may(Props::STORE);
}

fn gcn(gpu: &Gpu) -> bool {
    gpu.generation() <= Generation::Gfx9
}

fn gfx9(gpu: &Gpu) -> bool {
    gpu.generation() == Generation::Gfx9
}

fn cdna3(gpu: &Gpu) -> bool {
    gpu.has(Feature::Gfx940)
}

fn gfx10(gpu: &Gpu) -> bool {
    gpu.generation() == Generation::Gfx10
}

fn register(view: &View<'_>, role: Role) -> Option<PhysReg> {
    view.operand(role)?.phys()
}

fn passes_scalar(first: &View<'_>, second: &View<'_>) -> bool {
    first.is_valu() && first.written().any(|it| !is_vgpr(it) && second.read().any(|read| reg::overlap(it, read)))
}

fn passes_vector(first: &View<'_>, second: &View<'_>) -> bool {
    second.read().any(|it| is_vgpr(it) && first.writes(it))
}

fn touches_result(first: &View<'_>, second: &View<'_>) -> bool {
    second.registers().any(|it| is_vgpr(it) && first.writes(it))
}

fn overwrites_store_data(first: &View<'_>, second: &View<'_>) -> bool {
    let is_store = first.is_vector_memory() && first.may(Props::STORE) && first.desc.encoding != Encoding::Image;
    is_store && register(first, Role::Vdata).is_some_and(|data| reg::bits(data) > 64 && second.writes(data))
}

/// A conversion to small floats picks its byte with the modifiers of any source, or keeps the rest of an earlier value.
fn writes_part(view: &View<'_>) -> bool {
    let selects = view.immediate(Role::Src0Modifiers) & modifier::DST_OP_SEL != 0
        || view.desc.encoding == Encoding::Vop3
            && (view.immediate(Role::Src2Modifiers) & modifier::OP_SEL_0 != 0 || view.operand(Role::VdstIn).is_some());
    view.is_valu() && (view.desc.form.contains(Form::SDWA) || view.operand(Role::OpSel).is_some() && selects)
}
