//! What a function that is called saves as it begins, and puts back before it leaves.

use gmir::pass::fired;
use gmir::{Block, PhysReg, Result, operands};
use gmir_amdgpu::abi::{FRAME_POINTER, RETURN_ADDRESS, STACK_POINTER};
use gmir_amdgpu::op::*;
use gmir_amdgpu::reg::{self, File};

use super::prologue::{Frame, Spare};
use super::spills::Way;
use super::survey::Usage;
use super::{STACK_ALIGN, grows, pointer_shift};

const RESTORE: &str = "restore";
pub(super) const RULES: [(&str, &str); 1] =
    [(RESTORE, "puts back the registers and the stack that the caller counts on")];

#[derive(Default)]
pub(super) struct Saved {
    pub scalars: Vec<PhysReg>,
    vectors: Vec<PhysReg>,
}

impl Frame<'_> {
    pub(super) fn registers_to_save(&self) -> Saved {
        let func = &*self.writer.func;
        if self.writer.target.abi.convention.is_entry() || self.survey.exits.is_empty() {
            return Saved::default();
        }
        let is_of_stack =
            |&it: &PhysReg| [RETURN_ADDRESS, STACK_POINTER, FRAME_POINTER].iter().any(|&own| reg::overlap(own, it));
        let (vectors, mut scalars): (Vec<_>, Vec<_>) =
            self.survey.borrowed().into_iter().partition(|&it| reg::is_vector(it));
        scalars.retain(|it| !is_of_stack(it));
        scalars
            .extend(self.survey.with_usage(File::Sgpr, Usage::WRITTEN).filter(|&it| reg::overlap(it, RETURN_ADDRESS)));
        scalars.extend(grows(func).then_some(FRAME_POINTER));
        Saved { scalars, vectors }
    }

    pub(super) fn save_and_restore(&mut self, entry: Block, Saved { scalars, mut vectors }: Saved) -> Result<()> {
        // The caller may have values in the lanes that are off, in any register.
        let wide = Vec::from_iter(self.survey.with_usage(File::Vgpr, Usage::WIDE));
        vectors.retain(|it| !wide.contains(it));
        let grows = grows(self.writer.func);
        if wide.is_empty() && vectors.is_empty() && !grows {
            return Ok(());
        }
        let (wide_start, start) = (self.allot(wide.len() as u32), self.allot(vectors.len() as u32));
        let exchange_vectors = |frame: &mut Frame<'_>, way| {
            let exchange = |frame: &mut Frame<'_>, registers: &[PhysReg], start: i64| {
                (0..).zip(registers).try_for_each(|(nth, &it)| {
                    frame.exchange_with_memory(way, it, Some(STACK_POINTER), start + 4 * nth)
                })
            };
            exchange(frame, &vectors, start)?;
            if !wide.is_empty() {
                let saved = frame.spare(Spare::SavedExec)?;
                frame.writer.set(frame.writer.for_masks([S_OR_SAVEEXEC_B32, S_OR_SAVEEXEC_B64]), saved, &operands![-1]);
                exchange(frame, &wide, wide_start)?;
                frame.writer.set_exec([S_MOV_B32, S_MOV_B64], &[saved.into()]);
            }
            Ok::<(), gmir::Error>(())
        };

        (self.writer.at, self.writer.origin) = (self.writer.func.start_of(entry), gmir::OriginId::NONE);
        exchange_vectors(self, Way::Out)?;
        (0..).zip(&scalars).for_each(|(lane, &scalar)| self.exchange_with_lane(Way::Out, scalar, lane));
        if grows {
            self.writer.set(S_MOV_B32, FRAME_POINTER, &[STACK_POINTER.into()]);
            let size = self.round_off();
            self.writer.set(S_ADD_I32, STACK_POINTER, &operands![STACK_POINTER, size]);
        }
        for exit in std::mem::take(&mut self.survey.exits) {
            fired(RESTORE, self.writer.func, exit);
            self.writer.at = self.writer.func.before_terminators(self.writer.func.block_of(exit));
            if grows {
                self.writer.set(S_MOV_B32, STACK_POINTER, &[FRAME_POINTER.into()]);
            }
            (0..).zip(&scalars).for_each(|(lane, &scalar)| self.exchange_with_lane(Way::Back, scalar, lane));
            exchange_vectors(self, Way::Back)?;
        }
        Ok(())
    }

    /// Makes the frame end where another can begin, and gives its size as the stack pointer counts.
    pub(super) fn round_off(&mut self) -> i64 {
        let size = &mut self.writer.func.frame.size;
        *size = size.checked_next_multiple_of(STACK_ALIGN.bytes()).unwrap_or(u64::MAX);
        ((*size).min(1 << 24) as i64) << pointer_shift(self.writer.target)
    }
}
