//! Where the operands of a product are, and what its options do to them.

use gmir_amdgpu::field::modifier::{NEG, NEG_HI, OP_SEL_0, OP_SEL_1};
use gmir_amdgpu::meaning::{Kind, Number, Product, Variety};
use gmir_amdgpu::{Feature, Role, op};

use crate::amdgpu::site::Site;

#[derive(Clone, Copy)]
pub(super) struct Factor {
    pub operand: usize,
    pub ty: Number,
    /// For the elements with an even and with an odd number in their lane.
    pub negated: [bool; 2],
    /// The operand that holds the scales, and the byte of it.
    pub scale: Option<(usize, u32)>,
}

pub(super) struct Operands {
    pub factors: [Factor; 2],
    pub addend: usize,
    pub negates_addend: bool,
    pub drops_addend_sign: bool,
    /// The operand that says where the elements of a sparse factor belong, and which of the sets in it counts.
    pub places: Option<(usize, u32)>,
    /// Of every `2^cbsz` blocks of the left factor, all are replaced by the one with the number `abid`.
    pub cbsz: u32,
    pub abid: u32,
    /// How the lanes of the right factor are rearranged.
    pub blgp: u32,
    /// A sum of 16 bits lies in the upper half of its word.
    pub is_upper: bool,
    pub saturates: bool,
}

impl Operands {
    pub fn decode(site: &Site<'_>, product: &Product) -> Option<Operands> {
        let is_value = |&at: &usize| site.imm(at).is_none();
        let arguments = site.first..site.num_explicit();
        let (values, immediates): (Vec<usize>, Vec<i64>) = match site.is_generic() {
            true => (arguments.clone().filter(is_value).collect(), arguments.filter_map(|at| site.imm(at)).collect()),
            false => {
                let rest = match product.variety.contains(Variety::SPARSE) {
                    true => &[Role::VdstIn, Role::Src2][..],
                    false => &[Role::Src2, Role::Scale0, Role::Scale1],
                };
                ([Role::Src0, Role::Src1].iter().chain(rest).filter_map(|&it| site.position(it)).collect(), Vec::new())
            }
        };
        let &[left, right, addend, ref further @ ..] = &values[..] else { return None };
        let factor = |operand, ty| Factor { operand, ty, negated: [false; 2], scale: None };
        let mut operands = Operands {
            factors: [factor(left, product.factors[0]), factor(right, product.factors[1])],
            addend,
            negates_addend: false,
            drops_addend_sign: false,
            places: further.first().filter(|_| product.variety.contains(Variety::SPARSE)).map(|&at| (at, 0)),
            cbsz: 0,
            abid: 0,
            blgp: 0,
            is_upper: false,
            saturates: false,
        };
        match site.gpu.has(Feature::Mai) {
            true => operands.read_mfma_options(site, product, further, &immediates)?,
            false => operands.read_wmma_options(site, product, &immediates),
        }
        Some(operands)
    }

    /// The three fields for broadcasts mean something else to each variety.
    fn read_mfma_options(&mut self, site: &Site<'_>, product: &Product, scales: &[usize], given: &[i64]) -> Option<()> {
        let option = |index: usize, role| given.get(index).copied().or(site.option(role)).unwrap_or(0) as u32;
        if product.variety.contains(Variety::ANY_FORMAT) {
            // By convention the intrinsic takes two constant zeros for no scaling.
            let is_scaled = !scales.iter().all(|&scale| site.is_generic() && is_zero(site, scale));
            let roles = [(Role::Cbsz, Role::Src0Modifiers), (Role::Blgp, Role::Src1Modifiers)];
            for (index, (format, modifiers)) in roles.into_iter().enumerate() {
                let byte = option(2 + index, modifiers) / if site.is_generic() { 1 } else { OP_SEL_0 as u32 };
                self.factors[index].ty = *FORMATS.get(option(index, format) as usize)?;
                self.factors[index].scale = scales.get(index).filter(|_| is_scaled).map(|&at| (at, byte & 3));
            }
            return Some(());
        }
        let [cbsz, abid, blgp] = [option(0, Role::Cbsz) & 7, option(1, Role::Abid) & 15, option(2, Role::Blgp) & 7];
        match &mut self.places {
            Some((_, set)) => *set = if cbsz & 3 == 0 { abid } else { 0 },
            None if product.sum.bits == 64 && site.gpu.has(Feature::Gfx940) => {
                (0..2).for_each(|index| self.factors[index].negated = [blgp >> index & 1 == 1; 2]);
                self.negates_addend = blgp & 4 != 0;
            }
            None if product.sum.bits == 64 => {}
            None => (self.cbsz, self.abid, self.blgp) = (cbsz, abid, blgp),
        }
        Some(())
    }

    /// An intrinsic for integers says whether each factor has a sign and whether to saturate, and one for 16-bit sums
    /// which half they take.
    fn read_wmma_options(&mut self, site: &Site<'_>, product: &Product, given: &[i64]) {
        let [left, right, addend] =
            [Role::Src0Modifiers, Role::Src1Modifiers, Role::Src2Modifiers].map(|it| site.option(it).unwrap_or(0));
        let is_set = |index: usize| given.get(index).is_some_and(|&flag| flag != 0);
        for (index, (factor, modifiers)) in self.factors.iter_mut().zip([left, right]).enumerate() {
            match factor.ty.kind {
                Kind::Unsigned if is_set(index) || modifiers & NEG != 0 => factor.ty.kind = Kind::Signed,
                Kind::Unsigned => {}
                _ => factor.negated = [NEG, NEG_HI].map(|bit| modifiers & bit != 0),
            }
        }
        (self.negates_addend, self.drops_addend_sign) = (addend & NEG != 0, addend & NEG_HI != 0);
        if let Some((_, set)) = &mut self.places {
            *set = site.option(Role::IndexKey).unwrap_or(0) as u32;
        }
        self.is_upper = product.sum.bits == 16 && (is_set(0) || addend & OP_SEL_0 != 0);
        self.saturates = is_set(2) || site.option(Role::Clamp).is_some_and(|clamp| clamp != 0);
    }
}

/// The byte of a scale is named by the two bits of `op_sel`, which must be neighbours for that.
const _: () = assert!(OP_SEL_1 == 2 * OP_SEL_0);

const FORMATS: [Number; 5] = [
    Number { kind: Kind::SmallFloat, bits: 8 },
    Number { kind: Kind::SmallBrainFloat, bits: 8 },
    Number { kind: Kind::SmallFloat, bits: 6 },
    Number { kind: Kind::SmallBrainFloat, bits: 6 },
    Number { kind: Kind::SmallFloat, bits: 4 },
];

fn is_zero(site: &Site<'_>, position: usize) -> bool {
    let def = |operand: &gmir::Operand| site.func.def(operand.reg()?);
    let mut definitions = std::iter::successors(site.operand(position).as_ref().and_then(def), |&inst| {
        site.func.inputs(inst).first().filter(|_| site.func.opcode(inst) == op::COPY).and_then(def)
    });
    definitions.any(|inst| site.func.opcode(inst) == op::G_CONSTANT && site.func.input_imm(inst, 0) == 0)
}
