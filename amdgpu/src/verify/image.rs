//! Whether the registers of an image instruction hold what its fields ask for.

use gmir::{Operand, Props};

use super::operands::members;
use super::{Subject, Verdict, require};
use crate::image::ImageOpcode;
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
        let (features, field) = (self.target.gpu.features(), |role| self.field(role));
        if !self.desc.info().has(Props::STORE) {
            let (written, held) = (image.data_words_used(features, field), image.data_words);
            require!(written <= held, "it writes {written} words, but its result has {held}");
        }
        if let Some(read) = image.address_words_used(features, field) {
            let held = image.address_words;
            require!(read == held, "it reads {read} words of address, but has {held}");
        }
        Ok(())
    }
}
