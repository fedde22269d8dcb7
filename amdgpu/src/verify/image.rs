//! Whether the registers of an image instruction hold what its fields ask for.

use gmir::{Operand, Props};

use super::operands::members;
use super::{Subject, Verdict, require};
use crate::image::{Base, Dim, ImageOpcode, Options};
use crate::{Feature, Role, reg};

impl Subject<'_> {
    pub(super) fn check_image(&self) -> Verdict {
        let info = self.desc.info();
        let is_described = self.func.memory(self.inst).is_some() || !info.has(Props::LOAD | Props::STORE);
        require!(is_described, "an image access needs a memory operand");
        if let Some(image) = ImageOpcode::of(self.func.opcode(self.inst)) {
            self.check_sizes(image)?;
        }
        let is_even = |address| match address {
            Operand::Reg(reg, how) => members(self.func, reg.into()).is_none_or(|it| it.start_even(how.sub)),
            _ => address.phys().is_none_or(|reg| reg::decode(reg).index.is_multiple_of(2)),
        };
        let is_aligned = !self.target.has(Feature::AlignedVgprs) || self.operand(Role::Vaddr).is_none_or(is_even);
        require!(is_aligned, "on this GPU the address must start at an even register");
        Ok(())
    }

    fn check_sizes(&self, image: ImageOpcode) -> Verdict {
        if !self.desc.info().has(Props::STORE) {
            let (written, held) = (self.result_words(image.base), image.data_words);
            require!(written <= held, "it writes {written} words, but its result has {held}");
        }
        if let Some(dim) = self.operand(Role::Dim).and_then(|dim| Dim::numbered(dim.imm()?)) {
            let (read, held) = (self.address_words(image.base, dim), image.address_words);
            require!(read == held, "it reads {read} words of address, but has {held}");
        }
        Ok(())
    }

    fn result_words(&self, base: Base) -> usize {
        let channels = if base.op().gathers() { 4 } else { self.field(Role::Dmask).count_ones() as usize };
        let is_packed = self.field(Role::D16) != 0 && !self.target.has(Feature::UnpackedD16);
        let has_status = self.field(Role::Tfe) != 0 || self.field(Role::Lwe) != 0;
        channels.div_ceil(if is_packed { 2 } else { 1 }) + usize::from(has_status)
    }

    fn address_words(&self, base: Base, dim: Dim) -> usize {
        let (is_a16, has_g16) = (self.field(Role::A16) != 0, self.target.has(Feature::G16));
        // The gradients along each of the screen's two axes start a new word.
        let per_word = if base.options().contains(Options::HALF_GRADIENTS) || is_a16 && !has_g16 { 2 } else { 1 };
        let gradients = base.count(Options::GRADIENTS) * 2 * (dim.gradients() / 2).div_ceil(per_word);
        base.leading_words() + gradients + base.coordinates(dim).div_ceil(if is_a16 { 2 } else { 1 })
    }
}
