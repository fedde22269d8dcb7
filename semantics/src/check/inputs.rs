//! The inputs of one trial. They are made up as the first side asks for them, and kept for the second.

use gmir::{FloatFormat, Function, Operand, Reg, op};

use super::roles::Role;
use super::{Pair, Rng};
use crate::machine::Dispatch;

/// Where the private memory that a caller could have lent begins. Below it is the function's own stack.
pub(super) const LENT_STACK: u64 = 0x1_8000;
pub(super) const PRIVATE_BYTES: u64 = 1 << 17;
pub(super) const SHARED_BYTES: u64 = 1 << 16;

/// All that decides a run.
#[derive(Clone, Debug)]
pub(super) struct Trial {
    pub seed: u64,
    pub style: Style,
    pub dispatch: Dispatch,
    /// Later ones win.
    pub patches: Vec<Patch>,
    /// The numbers of blocks that the branch before them enters whatever its condition is.
    pub forced: Vec<u32>,
}

/// Gives some bits in a word of a load or of an argument a chosen value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Patch {
    pub reg: Reg,
    pub word: u32,
    pub bits: u32,
    pub chosen: u32,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Style {
    pub sizes: Integers,
    pub data: Integers,
    /// Floats may be of any class and size, and not only near 1.
    pub wild_floats: bool,
    /// Values are drawn from a few, so that some are equal.
    pub repeats: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Integers {
    Exactly(u32),
    UpTo(u32),
    /// Half of them are random, and half at an edge.
    Any,
}

/// The constants of a function: inputs next to them tend to take the rarer side of a comparison.
pub(super) fn constants_of(func: &Function) -> Vec<u64> {
    let constant = |inst| match (func.opcode(inst), func.inputs(inst)) {
        (op::G_CONSTANT, &[Operand::Imm(value)]) => Some(value as u64),
        (op::G_FCONSTANT, &[Operand::Float(_, bits)]) => Some(bits),
        _ => None,
    };
    let mut constants = Vec::from_iter(func.all_insts().filter_map(constant).chain([0]));
    constants.sort_unstable();
    constants.dedup();
    constants
}

impl Style {
    /// The first styles are those that real kernels run with; every other one is for plain arithmetic.
    pub fn numbered(number: u64, rng: &mut Rng) -> Style {
        use Integers::*;
        let (sizes, data) = match number % 8 {
            0 => (UpTo(rng.pick(&[8, 40, 70])), Any),
            2 => (Exactly(rng.pick(&[1, 2, 4, 16, 32, 64])), Any),
            4 => (UpTo(rng.pick(&[2, 4, 130])), UpTo(rng.pick(&[3, 40, 70]))),
            _ => (Any, Any),
        };
        Style { sizes, data, wild_floats: number % 4 == 1 || number % 8 == 2, repeats: number % 8 == 7 }
    }
}

impl Integers {
    fn pair(self, rng: &mut Rng) -> u64 {
        match self {
            Integers::Exactly(value) => value.into(),
            Integers::UpTo(limit) => rng.between(0, limit).into(),
            Integers::Any => rng.edge_integer(64),
        }
    }

    fn word(self, rng: &mut Rng) -> u32 {
        match self {
            Integers::Any => match rng.below(8) {
                0..=2 => rng.edge_integer(32) as u32,
                3 => (rng.edge_integer(16) << 16 | rng.edge_integer(16)) as u32,
                _ => rng.word() as u32,
            },
            _ => self.pair(rng) as u32,
        }
    }
}

impl Trial {
    /// The word at `place`, a number for a word of memory or of a register in which neighbours differ by one.
    pub fn word(&self, pair: &Pair<'_>, source: Option<(Reg, u32)>, place: u64) -> u32 {
        let role = source.map_or(Role::Bits, |(reg, word)| pair.roles.get(reg, word));
        let mut word = self.random_word(role, source, place, &pair.constants);
        // An offset that is no constant may cancel those that are, so some trials leave pointers where they fall.
        if let Some(reach) = source.and_then(|(reg, word)| pair.roles.reach(reg, word)).filter(|_| self.seed % 8 >= 2) {
            let may_wrap = self.seed.is_multiple_of(2);
            word = match role {
                Role::Pointer => reach.aligned(word),
                Role::SharedPointer => reach.placed(word, 0..SHARED_BYTES as u32, may_wrap),
                Role::PrivatePointer => reach.placed(word, pair.lent_stack as u32..PRIVATE_BYTES as u32, may_wrap),
                _ => word,
            };
        }
        pair.budget.spend(self.patches.len() as u64 / 32);
        let own = self.patches.iter().filter(|patch| Some((patch.reg, patch.word)) == source);
        own.fold(word, |word, patch| word & !patch.chosen | patch.bits)
    }

    fn random_word(&self, role: Role, source: Option<(Reg, u32)>, mut place: u64, constants: &[u64]) -> u32 {
        if self.style.repeats && role < Role::Pointer {
            place = Rng::keyed(&[self.seed, place / 2, 3]).word() % 2 * 2 + place % 2;
        }
        let mut rng = Rng::keyed(&[self.seed, place]);
        let style = self.style;
        // Some edges are those of 64 bits, so two words at a time may be made together.
        let mut shared = Rng::keyed(&[self.seed, place / 2, 2]);
        let is_wild = if role < Role::Halves { style.sizes == Integers::Any } else { style.wild_floats };
        if is_wild && role <= Role::DoubleHigh && shared.one_in(8) {
            let near = shared.pick(constants).wrapping_add_signed(shared.pick(&[0, 0, 1, -1]));
            return (near
                >> (32 * source.map_or(0, |(_, word)| word % 2) * u32::from(near >> 32 != 0 || role == Role::SizeHigh)))
                as u32;
        }
        match role {
            Role::Extended { bits, signed: true } => {
                gmir::bits::sign_extend(style.data.word(&mut rng).into(), bits.into()) as u32
            }
            Role::Extended { bits, .. } => style.data.word(&mut rng) & gmir::bits::mask(bits.into()) as u32,
            Role::Bits | Role::Size | Role::SizeHigh => {
                let integers = if role == Role::Bits { style.data } else { style.sizes };
                match integers {
                    Integers::Any if shared.one_in(4) => (integers.pair(&mut shared) >> (place % 2 * 32)) as u32,
                    Integers::Any => integers.word(&mut rng),
                    _ if role == Role::SizeHigh => 0,
                    _ => integers.word(&mut rng),
                }
            }
            Role::Amount | Role::AmountHigh if style.sizes == Integers::Any && shared.one_in(4) => {
                style.data.word(&mut rng)
            }
            Role::Amount if rng.one_in(2) => rng.pick(&[0, 0, 0, 1, 1, 7, 8, 15, 16, 24, 31, 32, 33, 63, 64]),
            Role::Amount => {
                let bound = rng.pick(&[8, 32, 64, 130]);
                rng.below(bound)
            }
            Role::AmountHigh => 0,
            Role::Halves => {
                (self.float(FloatFormat::Half, &mut rng) << 16 | self.float(FloatFormat::Half, &mut rng)) as u32
            }
            Role::Single => self.float(FloatFormat::Single, &mut rng) as u32,
            Role::DoubleLow => self.float(FloatFormat::Double, &mut rng) as u32,
            Role::DoubleHigh => {
                (self.float(FloatFormat::Double, &mut Rng::keyed(&[self.seed, place.wrapping_sub(1)])) >> 32) as u32
            }
            // Buffers lie far apart, and some of them across a carry into the high word.
            Role::Pointer if rng.one_in(8) => 0xffff_ff00,
            Role::Pointer => rng.word() as u32 & !0xff,
            Role::PointerHigh => rng.between(0x100, 0x3fff),
            Role::SharedPointer => 0x4000 + 0x100 * rng.below(0x60),
            Role::PrivatePointer => LENT_STACK as u32 + 0x1000 + 0x100 * rng.below(0x40),
        }
    }

    fn float(&self, format: FloatFormat, rng: &mut Rng) -> u64 {
        let (sign, fraction_bits) = (1 << (format.bits() - 1), format.fraction_bits());
        let (infinity, least_normal) = (sign - (1 << fraction_bits), 1 << fraction_bits);
        let magnitude = match rng.below(if self.style.wild_floats { 8 } else { 4 }) {
            0 => format.encode(f64::from(rng.below(9)) / 2.0),
            1..=3 => {
                format.encode((1.0 + rng.word() as f64 / u64::MAX as f64) * 2f64.powi(rng.between(0, 8) as i32 - 5))
            }
            4 => rng.pick(&[0, 1, least_normal - 1, least_normal, infinity - 1, infinity, infinity + 1, sign - 1]),
            // Next to a power of two, where integers end and rounding changes its step.
            5 => (format.encode(2f64.powi(rng.between(0, 66) as i32 - 2)) + u64::from(rng.below(3)) - 1).min(infinity),
            _ => rng.word() % sign,
        };
        if rng.one_in(3) { magnitude | sign } else { magnitude }
    }
}
