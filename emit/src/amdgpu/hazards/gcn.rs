//! The hazards up to gfx950: "Manually Inserted Wait States" in AMD's manuals, and those that llc adds.

use gmir_amdgpu::op::*;
use gmir_amdgpu::{Feature, Generation, Gpu, Role, reg};

use super::kind::Kind;
use super::row::Cure::WaitStates;
use super::row::{Pair, Row, rows, states, when};

rows! {
    /// a vector instruction writes a scalar that a memory access reads
    "scalar-for-memory" gcn: VALU_TO_SCALAR, VMEM, states(5), WaitStates, |it| when(it.passes_scalar(), 5);
    /// a vector instruction writes the scalar that names a lane
    "lane-select" gcn: VALU_TO_SCALAR, LANE_ACCESS, states(4), WaitStates, |it| when(it.feeds(Role::Src1), 4);
    /// a vector instruction writes the `$vcc` that a division's last step reads
    "div-fmas" gcn: VALU_TO_SCALAR, DIV_FMAS, states(4), WaitStates, |it| when(it.first.writes(reg::VCC), 4);
    /// DPP reads a register that has just been written
    "dpp" gcn: VECTOR, DPP, states(2), WaitStates, |it| when(it.passes_vector(), 2);
    /// DPP follows a vector instruction that has switched lanes
    "dpp-lanes" gcn: VALU_TO_EXEC, DPP, states(5), WaitStates, |_| 5;
    /// a hardware register is set, and then read or set again
    "set-register" gcn: SET_REGISTER, GET_REGISTER | SET_REGISTER, states(2), WaitStates,
        |it| when((it.first.immediate(Role::Imm) ^ it.second.immediate(Role::Imm)) & 63 == 0, 2);
    /// a scalar instruction writes the `$m0` that is an index or an address
    "index" gfx9: SALU_TO_M0, INDEXED, states(1), WaitStates, |_| 1;
    /// a scalar instruction writes the `$m0` that goes with a message or to GDS
    "message" gcn: SALU_TO_M0, SENDS_M0, states(1), WaitStates, |_| 1;
    /// a vector instruction overwrites the data of a store of more than 64 bits
    "store-data" gcn: WIDE_STORE, VALU, states(2), WaitStates, store_data;
    /// a vector instruction reads a scalar that another has written
    "scalar-for-vector" cdna3: VALU_TO_SCALAR, VALU, states(2), WaitStates,
        |it| when(it.passes_scalar() || it.first.writes(reg::VCC) && it.second.reads(reg::VCC), 2);
    /// a lane is read from a register that has just been written
    "lane-source" cdna3: VALU, LANE_ACCESS, states(1), WaitStates, |it| when(it.second.opcode != V_WRITELANE_B32 && it.passes_vector(), 1);
    /// one lane is reached, or lanes are swapped, after a vector instruction has switched lanes
    "lane-after-switch" cdna3: VALU_TO_EXEC, LANE_ACCESS | PERMLANE, states(4), WaitStates, |_| 4;
    /// a transcendental result goes to the ordinary vector unit
    "transcendental-result" cdna3: TRANSCENDENTAL, VALU, states(1), WaitStates,
        |it| when(!Kind::of(&it.second).contains(Kind::TRANSCENDENTAL) && it.passes_vector(), 1);
    /// a result that is shifted into a part of its register is touched again
    "partial-result" cdna3: PARTIAL, VALU, states(1), WaitStates, |it| when(it.touches_result(), 1);
    /// lanes are swapped in a register that has just been written
    "swap-source" cdna3: VALU, PERMLANE, states(2), WaitStates, |it| when(it.passes_vector(), 2);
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

fn store_data(pair: &Pair<'_>) -> u32 {
    when(pair.first.register(Role::Vdata).is_some_and(|data| pair.second.writes(data)), 1 + u32::from(cdna3(pair.gpu)))
}
