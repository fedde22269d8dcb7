//! The freedom that the IR leaves a compiler in float results.
//!
//! Results are first compared bit for bit. Where they differ, the first side runs again with each result that it does
//! not pin down moved within its bounds. Whatever moves with them is then compared by how far it moved.

use gmir::{FloatFormat, Function, Inst, InstFlags, op};

use super::roles::takes_floats;
use super::{Precision, Rng, Subject};
use crate::float::{Denormals, Float};
use crate::machine::{Running, lanes};
use crate::{Lane, Value, Word};

/// How one run uses the freedom.
#[derive(Clone, Copy, Debug)]
pub(super) enum Nudge {
    Up,
    Down,
    Random(u64),
    /// Approximations stay, and the bits that are left open become undefined.
    Open,
}

pub(super) const NUDGES: u64 = 24;

/// Whether any result of the function is a float that may move.
pub(super) fn exists(subject: &dyn Subject) -> bool {
    let func = subject.function();
    func.all_insts().any(|inst| rounds(func, inst) || subject.precision(inst).is_some())
}

impl Nudge {
    pub fn numbered(number: u64) -> Nudge {
        match number {
            0 => Nudge::Up,
            1 => Nudge::Down,
            2 => Nudge::Open,
            _ => Nudge::Random(number),
        }
    }

    /// Changes the floats that the instruction has just computed. `precision` is the target's word on it.
    pub fn apply(self, running: &mut Running<'_>, precision: Option<Precision>) {
        let floats = if matches!(running.func.opcode(running.inst), op::G_FSINCOS | op::G_FMODF) { 2 } else { 1 };
        (0..floats).for_each(|position| self.apply_to(running, position, precision));
    }

    fn apply_to(self, running: &mut Running<'_>, position: usize, precision: Option<Precision>) {
        let is_approximate = precision == Some(Precision::Approximate);
        let (func, inst) = (running.func, running.inst);
        let Some(result) = func.defined_regs(inst).nth(position).map(|reg| func.ty(reg)) else { return };
        let Some(format) =
            FloatFormat::of_width(result.element_bits()).filter(|_| precision.is_some() || rounds(func, inst))
        else {
            return;
        };
        let (mode, width) = (running.wave.float_mode, format.bits());
        let sources = (func.num_results(inst)..).zip(func.inputs(inst)).filter_map(|(position, operand)| {
            Some((position, mode.of(FloatFormat::of_width(func.ty(operand.reg()?).element_bits())?)))
        });
        let sources =
            Vec::from_iter(sources.take(if matches!(func.opcode(inst), op::G_FLDEXP | op::G_FPOWI) { 1 } else { 3 }));
        let active =
            if running.has_uniform_results() { running.active & running.active.wrapping_neg() } else { running.active };
        for (lane, element) in lanes(active).flat_map(|lane| (0..result.lanes()).map(move |element| (lane, element))) {
            let mut view = running.lane(lane);
            let read = |position, bits| view.read_part(position, element * bits, bits);
            let Some(bits) = read(position, width).known() else { continue };
            let inputs = Vec::from_iter(
                sources.iter().map(|&(position, float)| (float, read(position, float.format.bits()).bits())),
            );
            // Keyed by values, so that lanes which agree go on agreeing.
            let mut rng = Rng::keyed(&[if let Nudge::Random(seed) = self { seed } else { 0 }, inst.raw().into(), bits]);
            let freedom = Freedom::of(func, inst, is_approximate, mode.of(format), bits, &inputs);
            view.write_part(position, element * width, self.choose(freedom, format, bits, &mut rng));
        }
    }

    fn choose(self, freedom: Freedom, format: FloatFormat, bits: u64, rng: &mut Rng) -> Word {
        let (float, width) = (Float::new(format, Denormals::KEEP), format.bits());
        let up = match self {
            Nudge::Up => true,
            Nudge::Down => false,
            _ => rng.one_in(2),
        };
        match (freedom, self) {
            (Freedom::Bits(open), Nudge::Open) => Word::partial(width, bits, open),
            (Freedom::Bits(open), _) => Word::constant(width, bits ^ open & if up { u64::MAX } else { rng.word() }),
            (_, Nudge::Open) => Word::constant(width, bits),
            (Freedom::Ulps(ulps), _) => {
                let magnitude = bits & !float.sign_mask();
                let moved = if up { (magnitude + ulps).min(float.infinity()) } else { magnitude.saturating_sub(ulps) };
                Word::constant(width, bits & float.sign_mask() | moved)
            }
            (Freedom::Distance(distance), _) => {
                Word::constant(width, float.map([bits], |[value]| if up { value + distance } else { value - distance }))
            }
        }
    }
}

/// Whether the instruction does float arithmetic, which the sign operations and conversions to integers do not.
fn rounds(func: &Function, inst: Inst) -> bool {
    let moves_bits = matches!(func.opcode(inst), op::G_FNEG | op::G_FABS | op::G_FCOPYSIGN);
    let gives_integer =
        (op::G_FPTOSI..=op::G_IS_FPCLASS).contains(&func.opcode(inst)) || func.opcode(inst) == op::G_FCMP;
    takes_floats(func, inst) && !gives_integer && (!moves_bits || func.flags(inst).contains(InstFlags::NSZ))
}

#[derive(Clone, Copy)]
enum Freedom {
    /// These bits may be anything.
    Bits(u64),
    Ulps(u64),
    Distance(f64),
}

impl Freedom {
    fn of(
        func: &Function,
        inst: Inst,
        is_approximate: bool,
        float: Float,
        bits: u64,
        inputs: &[(Float, u64)],
    ) -> Freedom {
        const ANY: Freedom = Freedom::Bits(u64::MAX);
        let (opcode, flags) = (func.opcode(inst), func.flags(inst));
        let is_denormal =
            |&(float, bits): &(Float, u64)| float.biased_exponent(bits) == 0 && bits & !float.sign_mask() != 0;
        let is_zero = |&(float, bits): &(Float, u64)| float.value(bits) == 0.0;
        let is_extreme = (op::G_FMINNUM..=op::G_FMAXNUM_IEEE).contains(&opcode);
        let is_trigonometric = matches!(opcode, op::G_FSIN | op::G_FCOS | op::G_FSINCOS);
        let is_rough = is_approximate
            || matches!(opcode, op::G_FPOW | op::G_FPOWI)
            || flags.intersects(InstFlags::AFN | InstFlags::ARCP)
                && (opcode == op::G_FDIV || (op::G_FSQRT..=op::G_FTANH).contains(&opcode));
        // A quick approximation need not handle the ends of the range, nor a reciprocal that lies there.
        let is_at_an_end = |&(float, bits): &(Float, u64)| {
            is_denormal(&(float, bits)) || float.biased_exponent(bits) + 2 >= float.biased_exponent(float.infinity())
        };
        let result = (float, bits);

        if opcode == op::G_FREM && flags.contains(InstFlags::AFN)
            || is_rough && inputs.iter().chain([&result]).any(is_at_an_end)
            || matches!(opcode, op::G_FPOW) && inputs.first().is_some_and(|&(float, base)| float.value(base) <= 0.0)
            || is_extreme && inputs.iter().any(|&(float, bits)| float.is_signaling(bits))
            // Flushing is allowed, not demanded.
            || inputs.iter().any(|input| input.0.denormals != Denormals::KEEP && is_denormal(input))
        {
            return ANY;
        }
        if float.is_nan(bits) {
            // An operation that changes no number may be dropped, and so let a signaling NaN through.
            let may_signal = inputs.iter().any(|&(float, bits)| float.is_signaling(bits));
            return Freedom::Bits(if may_signal { !float.infinity() } else { !float.nan() });
        }
        if is_zero(&result) && (flags.contains(InstFlags::NSZ) || is_extreme && inputs.iter().all(is_zero)) {
            return Freedom::Bits(float.sign_mask());
        }
        match opcode {
            _ if is_trigonometric => {
                let angle = inputs.first().map_or(0.0, |&(float, bits)| float.value(bits).abs());
                Freedom::Distance((angle + 1.0) * 8.0 * 0.5f64.powi(float.format.fraction_bits() as i32))
            }
            _ if is_zero(&result) && inputs.iter().any(is_zero) => Freedom::Ulps(0),
            // An underflow need not be flushed.
            _ if is_zero(&result) && is_rough => Freedom::Bits(gmir::bits::mask(float.format.fraction_bits())),
            // The error of a logarithm grows on its way through the exponential.
            op::G_FPOW | op::G_FPOWI | op::G_FEXP | op::G_FEXP10 if is_rough => {
                Freedom::Ulps(float.biased_exponent(float.infinity()).into())
            }
            _ if is_rough || (op::G_FEXP..=op::G_FTANH).contains(&opcode) || opcode == op::G_FATAN2 => Freedom::Ulps(3),
            op::G_FADD
            | op::G_FSUB
            | op::G_FMUL
            | op::G_FDIV
            | op::G_FMA
            | op::G_FMAD
            | op::G_FSQRT
            | op::G_FPTRUNC
                if flags.intersects(InstFlags::CONTRACT | InstFlags::REASSOC) =>
            {
                Freedom::Ulps(1)
            }
            _ => Freedom::Ulps(0),
        }
    }
}

/// Whether `found` is as close to `expected` as the `moved` values allow, taken for floats of one size or another.
pub(super) fn is_excused(expected: Word, found: Word, moved: &[Word]) -> bool {
    let fits = |format: FloatFormat| {
        let (width, float) = (format.bits(), Float::new(format, Denormals::KEEP));
        (0..expected.width()).step_by(width as usize).all(|offset| {
            let part = |word: Word| word.anyext(128).extract(offset, width);
            let open =
                moved.iter().fold(part(expected).undefined_bits(), |open, &word| open | part(word).undefined_bits());
            let (expected, found) = (part(expected).bits(), part(found));
            if (expected ^ found.bits() | found.undefined_bits()) & !open == 0 {
                return true;
            }
            let distance = |bits: u64| (float.value(bits) - float.value(expected)).abs();
            let mut others = moved.iter().map(|&word| part(word).bits()).filter(|&bits| bits != expected);
            found.is_defined()
                && others.any(|bits| match (float.is_nan(expected), float.is_nan(bits)) {
                    (true, true) => float.is_nan(found.bits()),
                    _ => !distance(bits).is_finite() || distance(found.bits()) <= 4.0 * distance(bits),
                })
        })
    };
    [FloatFormat::Single, FloatFormat::Half, FloatFormat::Double].into_iter().any(fits)
}
