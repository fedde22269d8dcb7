//! The words and numbers of a statement. What does not match is left where it is.

use gmir::PhysReg;

use crate::{class, reg};

/// The registers that have names, as assembly spells them.
pub(super) const NAMED: &[(&str, PhysReg)] = &[
    ("vcc", reg::VCC),
    ("vcc_lo", reg::VCC_LO),
    ("vcc_hi", reg::VCC_HI),
    ("exec", reg::EXEC),
    ("exec_lo", reg::EXEC_LO),
    ("exec_hi", reg::EXEC_HI),
    ("m0", reg::M0),
    ("null", reg::SGPR_NULL),
    ("null", reg::SGPR_NULL64),
    ("flat_scratch", reg::FLAT_SCR),
    ("flat_scratch_lo", reg::FLAT_SCR_LO),
    ("flat_scratch_hi", reg::FLAT_SCR_HI),
    ("xnack_mask", reg::XNACK_MASK),
    ("xnack_mask_lo", reg::XNACK_MASK_LO),
    ("xnack_mask_hi", reg::XNACK_MASK_HI),
    ("src_shared_base", reg::SRC_SHARED_BASE),
    ("src_shared_limit", reg::SRC_SHARED_LIMIT),
    ("src_private_base", reg::SRC_PRIVATE_BASE),
    ("src_private_limit", reg::SRC_PRIVATE_LIMIT),
    ("src_pops_exiting_wave_id", reg::SRC_POPS_EXITING_WAVE_ID),
    ("src_vccz", reg::SRC_VCCZ),
    ("src_execz", reg::SRC_EXECZ),
    ("src_scc", reg::SRC_SCC),
    ("src_lds_direct", reg::LDS_DIRECT),
];

type MakeRegister = fn(u32, u32) -> PhysReg;

pub(super) const FILES: [(&str, reg::File, MakeRegister); 4] = [
    ("s", reg::File::Sgpr, reg::sgpr),
    ("v", reg::File::Vgpr, reg::vgpr),
    ("a", reg::File::Agpr, reg::agpr),
    ("ttmp", reg::File::Ttmp, reg::ttmp),
];

#[derive(Clone, Copy)]
pub(super) struct Cursor<'a>(pub &'a str);

fn is_in_word(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

impl<'a> Cursor<'a> {
    pub fn is_at_end(&self) -> bool {
        self.0.trim_start().is_empty()
    }

    /// Keeps what `read` has taken only if it succeeds.
    pub fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut ahead = Cursor(self.0.trim_start());
        read(&mut ahead).inspect(|_| *self = ahead)
    }

    /// Text that does not end in the middle of a word.
    pub fn take(&mut self, text: &str) -> Option<()> {
        let rest = self.0.trim_start().strip_prefix(text)?;
        (!(text.ends_with(is_in_word) && rest.starts_with(is_in_word))).then(|| self.0 = rest)
    }

    pub fn skip(&mut self, text: &str) -> bool {
        self.take(text).is_some()
    }

    /// The start of a word, such as `attr` before its number.
    pub fn prefix(&mut self, text: &str) -> Option<()> {
        self.0.trim_start().strip_prefix(text).map(|rest| self.0 = rest)
    }

    fn take_while(&mut self, is_wanted: impl Fn(char) -> bool) -> &'a str {
        let text = self.0.trim_start();
        let (taken, rest) = text.split_at(text.find(|letter| !is_wanted(letter)).unwrap_or(text.len()));
        self.0 = rest;
        taken
    }

    pub fn word(&mut self) -> &'a str {
        self.take_while(is_in_word)
    }

    pub fn integer(&mut self) -> Option<i64> {
        self.attempt(|it| {
            let (is_negative, word) = (it.skip("-"), it.word());
            let radix =
                [("0x", 16), ("0X", 16), ("0b", 2)].iter().find_map(|it| Some((word.strip_prefix(it.0)?, it.1)));
            let (digits, radix) = radix.unwrap_or((word, if word.starts_with('0') { 8 } else { 10 }));
            let value = u64::from_str_radix(digits, radix).ok()? as i64;
            Some(if is_negative { value.wrapping_neg() } else { value })
        })
    }

    /// A number with a point.
    pub fn float(&mut self) -> Option<f64> {
        self.attempt(|it| {
            let text = it.take_while(|letter| letter.is_ascii_digit() || ".e+-".contains(letter));
            text.contains('.').then(|| text.parse().ok())?
        })
    }

    /// `[1,2,3]`.
    pub fn list(&mut self) -> Option<Vec<i64>> {
        self.attempt(|it| {
            it.take("[")?;
            let numbers = Vec::from_iter(std::iter::from_fn(|| it.integer().inspect(|_| _ = it.skip(","))));
            it.take("]").map(|()| numbers)
        })
    }

    /// `bits` decides between the two registers that are called `null`.
    pub fn register(&mut self, bits: u32) -> Option<PhysReg> {
        let named = self.attempt(|it| {
            let word = it.word();
            NAMED.iter().filter(|named| named.0 == word).map(|named| named.1).min_by_key(|&it| reg::bits(it) != bits)
        });
        named.or_else(|| FILES.iter().find_map(|&file| self.attempt(|it| it.numbered(file))))
    }

    fn numbered(&mut self, (prefix, file, make): (&str, reg::File, MakeRegister)) -> Option<PhysReg> {
        self.prefix(prefix)?;
        let (first, last) = if self.skip("[") {
            let first = self.integer()?;
            let last = if self.skip(":") { self.integer()? } else { first };
            self.take("]").map(|()| (first, last))?
        } else {
            self.0.starts_with(|letter: char| letter.is_ascii_digit()).then_some(())?;
            self.word().parse().map(|only| (only, only)).ok()?
        };
        let (first, last) = (u32::try_from(first).ok()?, u32::try_from(last).ok()?);
        let exists = first <= last && last < reg::file_size(file) && class::WIDTHS.contains(&(32 * (last - first + 1)));
        let whole = exists.then(|| make(first, last - first + 1))?;
        Some(match () {
            () if first == last && self.skip(".l") => reg::lo16(whole),
            () if first == last && self.skip(".h") => reg::hi16(whole),
            () => whole,
        })
    }
}
