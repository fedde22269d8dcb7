//! The flags of inline assembly as a later LLVM spells them: `sideeffect attdialect` for 1, `regdef:VGPR_32` for 10.

use crate::text::spelling::lookup;

const PROPERTIES: [(&str, i64); 8] = [
    ("attdialect", 0),
    ("sideeffect", 1),
    ("alignstack", 2),
    ("inteldialect", 4),
    ("mayload", 8),
    ("maystore", 16),
    ("isconvergent", 32),
    ("unwind", 64),
];

const KINDS: [(&str, i64); 6] =
    [("reguse", 1), ("regdef", 2), ("regdef-ec", 3), ("clobber", 4), ("imm", 5), ("mem", 6)];
const ONE_OPERAND: i64 = 1 << 3;
const TIED: i64 = 1 << 31;

/// The number of a class is left out, as the register that follows has the class too.
pub(super) fn flag_value(text: &str) -> Option<i64> {
    let word_value = |word: &str| match word.split_once(':').unwrap_or((word, "")) {
        ("tiedto", group) => Some(TIED | i64::from(group.strip_prefix('$')?.parse::<u8>().ok()?) << 16),
        (name, _) => lookup(&PROPERTIES, name).or_else(|| Some(lookup(&KINDS, name)? | ONE_OPERAND)),
    };
    text.split_whitespace().map(word_value).reduce(|all, next| Some(all? | next?))?
}
