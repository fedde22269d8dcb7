//! All that needs to know which registers the allocator has used.

use gmir::pass::RuleInfo;
use gmir::{Error, ErrorKind, Function, InsertPoint, Inst, Pass, PassContext, PhysReg, Result, operands};
use gmir_amdgpu::abi::SCRATCH_RESOURCE;
use gmir_amdgpu::op::*;
use gmir_amdgpu::reg::{self, File};
use gmir_amdgpu::{Subtarget, Writer};

use super::survey::Survey;
use super::{entry, resource, saves, spills, switches};

/// The pass `prologepilog`.
#[derive(Default)]
pub struct Prologue;

impl Pass<Subtarget> for Prologue {
    fn run(&mut self, func: &mut Function, context: &mut PassContext<'_, Subtarget>) -> Result<()> {
        let (target, Some(entry)) = (context.target, func.entry()) else { return Ok(()) };
        let survey = Survey::of(func, target, context.module)?;
        // The registers that are claimed here are live in ways that the lists of the blocks cannot tell.
        func.header.tracks_liveness = false;
        func.blocks.iter_mut_enumerated().filter(|it| it.0 != entry).for_each(|(_, block)| block.live_ins.clear());
        let writer = Writer::at(func, target, InsertPoint::End(entry));
        let mut frame = Frame { writer, survey, spares: [None; _], lanes: Vec::new(), resource: SCRATCH_RESOURCE };
        if resource::is_made_by_shader(target) && frame.may_use_scratch() {
            frame.claim_resource(context.module)?;
        }
        frame.switch_lanes()?;
        let saved = frame.registers_to_save();
        frame.lower_spills(saved.scalars.len() as u32)?;
        match target.abi.convention.is_entry() {
            true => frame.set_up_stack(entry, context.module)?,
            false => frame.save_and_restore(entry, saved)?,
        }
        match func.frame.size {
            size if size <= 1 << target.private_address_bits() => Ok(()),
            size => Err(Error::new(ErrorKind::LimitExceeded, format!("a stack frame of {size} bytes is too large"))),
        }
    }

    fn rules(&self) -> Vec<RuleInfo> {
        RuleInfo::list([&switches::RULES[..], &spills::RULES, &saves::RULES, &entry::RULES].concat())
    }
}

/// The registers that serve this pass throughout a function.
#[derive(Clone, Copy)]
pub(super) enum Spare {
    SavedExec,
    LiveMask,
    /// A word for an address, and one for `$scc`.
    Scalars,
    /// On gfx908, all that goes to an AGPR or between one and memory passes through it.
    Vector,
}

pub(super) struct Frame<'a> {
    pub writer: Writer<'a>,
    pub survey: Survey,
    spares: [Option<PhysReg>; 4],
    /// The VGPRs in whose lanes scalars wait.
    pub lanes: Vec<PhysReg>,
    /// The descriptor of scratch memory.
    pub resource: PhysReg,
}

impl Frame<'_> {
    pub fn spare(&mut self, spare: Spare) -> Result<PhysReg> {
        let mask_words = self.writer.target.wave_size() / 32;
        let register = match (self.spares[spare as usize], spare) {
            (Some(known), _) => known,
            (_, Spare::SavedExec) => self.survey.claim(File::Sgpr, mask_words, false)?,
            (_, Spare::LiveMask) => self.survey.claim(File::Sgpr, mask_words, self.writer.func.frame.has_calls)?,
            (_, Spare::Scalars) => self.survey.claim(File::Sgpr, 2, false)?,
            (_, Spare::Vector) => self.survey.claim(File::Vgpr, 1, false)?,
        };
        Ok(*self.spares[spare as usize].insert(register))
    }

    fn may_use_scratch(&self) -> bool {
        let func = &*self.writer.func;
        let is_vector = |&spill: &Inst| func.operands(spill)[0].phys().is_some_and(reg::is_vector);
        func.frame.size > 0
            || super::grows(func)
            || self.survey.reads_resource
            || self.survey.spills.iter().any(is_vector)
    }

    /// Room in the frame for so many words.
    pub fn allot(&mut self, words: u32) -> i64 {
        let size = &mut self.writer.func.frame.size;
        std::mem::replace(size, size.saturating_add(4 * u64::from(words))).min(1 << 31) as i64
    }

    /// Writes instructions that change `$scc`, and makes up for that if it is needed.
    pub fn keeping_scc(&mut self, write: impl FnOnce(&mut Writer<'_>)) -> Result<()> {
        let keeper = self.is_scc_live().then(|| self.spare(Spare::Scalars)).transpose()?.map(|pair| reg::word(pair, 1));
        keeper.into_iter().for_each(|keeper| _ = self.writer.set(S_CSELECT_B32, keeper, &operands![1, 0]));
        write(&mut self.writer);
        keeper.into_iter().for_each(|keeper| _ = self.writer.run(S_CMP_LG_U32, &operands![keeper, 0]));
        Ok(())
    }

    /// It looks only so far, and takes it for live if it finds no answer.
    fn is_scc_live(&self) -> bool {
        const FARTHEST: usize = 64;
        let (func, InsertPoint::Before(first)) = (&*self.writer.func, self.writer.at) else { return false };
        let ahead = std::iter::successors(Some(first), |&inst| func.next_inst(inst));
        let mut verdicts = ahead.enumerate().filter_map(|(distance, inst)| {
            let named = func.operands(inst).iter().filter(|it| it.phys() == Some(reg::SCC));
            let is_read = named.filter_map(|it| it.reg_use()).map(|how| !how.is_def()).max();
            is_read.or((distance == FARTHEST).then_some(true))
        });
        verdicts.next().unwrap_or(false)
    }
}
