//! The lanes of a shader: those that it starts with, those that it kills, and the helpers that fill the quads of pixels.
//!
//! A pixel shader that needs helpers has them throughout, but for the instructions whose effects can be seen outside.

use gmir::pass::fired;
use gmir::{Error, Function, InsertPoint, Inst, IrModule, Opcode, Operand, Props, Result, operands};
use gmir_amdgpu::abi::CallingConvention;
use gmir_amdgpu::image::{ImageOp, ImageOpcode, Options};
use gmir_amdgpu::op::*;
use gmir_amdgpu::{Feature, Subtarget, Writer, class, reg, space};

use crate::amdgpu::{add_exit, split_before};

const HELPERS: &str = "helper-lanes";
const EXACT: &str = "live-lanes";
const KILL: &str = "kill";
const START: &str = "first-lanes";
pub(super) const RULES: [(&str, &str); 4] = [
    (HELPERS, "fills the quads of a pixel shader, for an instruction that reads its neighbours"),
    (EXACT, "keeps the helper lanes from a store or an export"),
    (KILL, "switches lanes off for good, and ends the wave when none is left"),
    (START, "sets the lanes that a shader starts with"),
];

pub(super) fn concerns(opcode: Opcode) -> bool {
    matches!(
        opcode,
        WQM | SOFT_WQM
            | SI_KILL_I1_PSEUDO
            | SI_DEMOTE_I1
            | SI_PS_LIVE
            | SI_LIVE_MASK
            | SI_INIT_EXEC
            | SI_INIT_EXEC_FROM_INPUT
    )
}

pub(super) fn lower(func: &mut Function, target: &Subtarget, module: &IrModule, pseudos: &[Inst]) -> Result<()> {
    let Some(entry) = func.entry() else { return Ok(()) };
    let is_pixel = target.abi.convention == CallingConvention::PixelShader;
    let needy =
        func.all_insts().find(|&inst| func.opcode(inst) == WQM || is_pixel && takes_derivatives(func.opcode(inst)));
    let needy = needy.filter(|_| is_pixel || !target.abi.convention.is_entry());
    let (live, mut writer) = (target.as_mask(reg::LIVE_MASK), Writer::at(func, target, InsertPoint::End(entry)));
    // A place that stays at the start while the instructions after it go.
    writer.at = writer.func.start_of(entry);
    let anchor = writer.run(S_NOP, &operands![0]);
    writer.at = InsertPoint::Before(anchor);
    for &inst in pseudos {
        set_first_lanes(&mut writer, inst)?;
    }
    let reads_live =
        |&inst: &Inst| !matches!(writer.func.opcode(inst), WQM | SOFT_WQM | SI_INIT_EXEC | SI_INIT_EXEC_FROM_INPUT);
    if needy.is_some() || pseudos.iter().any(reads_live) {
        writer.set(writer.for_masks([S_MOV_B32, S_MOV_B64]), live, &[writer.exec()]);
    }
    if let Some(needy) = needy {
        fired(HELPERS, writer.func, needy);
        writer.set_exec([S_WQM_B32, S_WQM_B64], &[writer.exec()]);
        hide_helpers(&mut writer);
    }
    func.erase(anchor);
    for &inst in pseudos.iter().rev() {
        match (func.opcode(inst), func.inputs(inst)) {
            (WQM | SOFT_WQM, &[source, ..]) => func.rewrite(inst, COPY, &[source]),
            (SI_PS_LIVE | SI_LIVE_MASK, _) => func.rewrite(inst, COPY, &[live.into()]),
            (SI_KILL_I1_PSEUDO | SI_DEMOTE_I1, _) => {
                kill(&mut Writer::before(func, target, inst), module, inst, needy.is_some())?
            }
            _ => {}
        }
    }
    Ok(())
}

/// Whether it finds its level of detail from the coordinates of the neighbouring lanes.
fn takes_derivatives(opcode: Opcode) -> bool {
    ImageOpcode::of(opcode).is_some_and(|ImageOpcode { base, .. }| {
        let is_told = base.options().intersects(Options::LEVEL | Options::LEVEL_ZERO | Options::GRADIENTS);
        matches!(base.op(), ImageOp::Sample | ImageOp::Gather4 | ImageOp::GetLod) && !is_told
    })
}

fn set_first_lanes(writer: &mut Writer<'_>, inst: Inst) -> Result<()> {
    const COUNT_BITS: i64 = 7;
    let mask = match (writer.func.opcode(inst), writer.func.inputs(inst)) {
        (SI_INIT_EXEC, &[Operand::Imm(lanes), ..]) => {
            let lanes = writer.target.by_wave_size((lanes as i32).into(), lanes);
            writer.compute_mask([S_MOV_B32, S_MOV_B64_IMM_PSEUDO], &[lanes.into()])
        }
        (SI_INIT_EXEC_FROM_INPUT, &[input, Operand::Imm(shift), ..]) => {
            let source = |value: &Operand| {
                let def = writer.func.def(value.reg()?).filter(|&def| writer.func.opcode(def) == COPY)?;
                Some(writer.func.inputs(def)[0])
            };
            let argument = std::iter::successors(Some(input), source).last().filter(|it| it.phys().is_some());
            let argument =
                argument.ok_or_else(|| Error::unsupported(writer.func, inst, "the count must be in an argument"))?;
            let count = writer.compute(S_BFE_U32, class::SREG_32, &operands![argument, shift & 31 | COUNT_BITS << 16]);
            let some = writer.compute_mask([S_BFM_B32, S_BFM_B64], &operands![count, 0]);
            writer.run(S_CMP_EQ_U32, &operands![count, i64::from(writer.target.wave_size())]);
            writer.compute_mask([S_CSELECT_B32, S_CSELECT_B64], &operands![-1, some])
        }
        _ => return Ok(()),
    };
    fired(START, writer.func, inst);
    writer.set_exec([S_MOV_B32, S_MOV_B64], &[mask]);
    writer.func.erase(inst);
    Ok(())
}

fn hide_helpers(writer: &mut Writer<'_>) {
    for inst in Vec::from_iter(writer.func.all_insts()) {
        let func = &*writer.func;
        let is_private = func.memory(inst).is_some_and(|memory| memory.address_space == space::PRIVATE);
        let is_vector = gmir_amdgpu::View::of(func, inst).is_some_and(|view| view.reads(reg::EXEC));
        if func.has(inst, Props::STORE) && is_vector && !is_private && super::mode_of(func, inst).is_none() {
            fired(EXACT, func, inst);
            super::mark(writer.func, inst, reg::LIVE_LANES);
        } else if func.has(inst, Props::RETURN) && func.opcode(inst) != S_ENDPGM {
            writer.at = func.before_terminators(func.block_of(inst));
            writer.change_exec([S_AND_B32_term, S_AND_B64_term], writer.target.as_mask(reg::LIVE_MASK).into());
        }
    }
}

fn kill(writer: &mut Writer<'_>, module: &IrModule, inst: Inst, has_helpers: bool) -> Result<()> {
    let (target, live) = (writer.target, writer.target.as_mask(reg::LIVE_MASK));
    if !target.abi.convention.is_shader() {
        return Err(Error::unsupported(writer.func, inst, "only a shader can kill its lanes"));
    }
    fired(KILL, writer.func, inst);
    let (condition, kills_if_set) = (writer.func.inputs(inst)[0], writer.func.input_imm(inst, 1) != 0);
    let logic = if kills_if_set { [S_AND_B32, S_AND_B64] } else { [S_ANDN2_B32, S_ANDN2_B64] };
    let killed = writer.compute_mask(logic, &[writer.exec(), condition]);
    writer.set(writer.for_masks([S_ANDN2_B32, S_ANDN2_B64]), live, &[live.into(), killed]);
    let [head, tail] = split_before(writer.func, inst)?;
    writer.func.add_edge(head, tail, None);
    if has_helpers && writer.func.opcode(inst) == SI_DEMOTE_I1 {
        let quads = writer.compute_mask([S_WQM_B32, S_WQM_B64], &[live.into()]);
        writer.change_exec([S_AND_B32, S_AND_B64], quads);
    } else {
        writer.change_exec([S_ANDN2_B32, S_ANDN2_B64], killed);
    }
    writer.func.erase(inst);
    // A geometry shader has yet to say that it is done.
    if target.abi.convention != CallingConvention::GeometryShader {
        let exit = add_exit(writer.func, head);
        writer.at = InsertPoint::End(head);
        writer.run(S_CBRANCH_SCC0, &[exit.into()]);
        writer.at = InsertPoint::End(exit);
        end_early(writer, module);
    }
    Ok(())
}

/// The hardware waits for the last export of a pixel shader, if it expects any.
fn end_early(writer: &mut Writer<'_>, module: &IrModule) {
    const COLOR: i64 = 0;
    const DEPTH: i64 = 8;
    const NOWHERE: i64 = 9;
    let attribute = |name| module.function(&writer.func.name)?.attribute(name).map(|value| value != "0");
    let (has_color, has_depth) =
        (attribute("amdgpu-color-export").unwrap_or(true), attribute("amdgpu-depth-export") == Some(true));
    if writer.target.abi.convention == CallingConvention::PixelShader
        && (has_color || has_depth || !writer.target.has(Feature::Gfx10))
    {
        let place = if !writer.target.has(Feature::Gfx11) {
            NOWHERE
        } else if has_color {
            COLOR
        } else {
            DEPTH
        };
        writer.set_exec([S_MOV_B32, S_MOV_B64], &operands![0]);
        let nothing = writer.compute(IMPLICIT_DEF, class::VGPR_32, &[]);
        let is_valid = i64::from(!writer.target.has(Feature::Gfx11));
        writer.run(EXP_DONE, &operands![place, nothing, nothing, nothing, nothing, is_valid, 0, 0]);
    }
    writer.run(S_ENDPGM, &operands![0]);
}
