//! Boolean functions of three inputs.

use std::ops::{BitAnd, BitOr, BitXor, Not};

use crate::analysis::KnownBits;
use crate::{Opcode, op};

/// Bit `4a + 2b + c` is the function's value for the inputs `a`, `b` and `c`.
///
/// The operators work on tables as on the values that they describe: `A & B | !A & C` is the table of a bit select.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TruthTable(pub u8);

impl TruthTable {
    pub const FALSE: TruthTable = TruthTable(0);
    pub const TRUE: TruthTable = TruthTable(0xff);
    pub const A: TruthTable = TruthTable(0xf0);
    pub const B: TruthTable = TruthTable(0xcc);
    pub const C: TruthTable = TruthTable(0xaa);
    pub const INPUTS: [TruthTable; 3] = [Self::A, Self::B, Self::C];

    /// The function applied to each bit position of three words.
    #[inline]
    pub const fn apply(self, [a, b, c]: [u64; 3]) -> u64 {
        const fn pick(selector: u64, if_one: u64, if_zero: u64) -> u64 {
            selector & if_one | !selector & if_zero
        }
        const fn of_c(rows: u8, c: u64) -> u64 {
            pick(c, ((rows >> 1 & 1) as u64).wrapping_neg(), ((rows & 1) as u64).wrapping_neg())
        }
        let rows = self.0;
        pick(a, pick(b, of_c(rows >> 6, c), of_c(rows >> 4, c)), pick(b, of_c(rows >> 2, c), of_c(rows, c)))
    }

    /// The function of three other functions.
    #[inline]
    pub const fn compose(self, [a, b, c]: [TruthTable; 3]) -> TruthTable {
        TruthTable(self.apply([a.0 as u64, b.0 as u64, c.0 as u64]) as u8)
    }

    /// `G_AND`, `G_OR` or `G_XOR` of two functions.
    #[inline]
    pub fn of_opcode(opcode: Opcode, left: TruthTable, right: TruthTable) -> Option<TruthTable> {
        match opcode {
            op::G_AND => Some(left & right),
            op::G_OR => Some(left | right),
            op::G_XOR => Some(left ^ right),
            _ => None,
        }
    }

    #[inline]
    pub const fn depends_on(self, input: usize) -> bool {
        (self.0 >> (4 >> input) ^ self.0) & !Self::INPUTS[input].0 != 0
    }

    /// An order of the inputs in which `other` computes this function: `other` takes input `order[0]` first.
    pub fn as_permutation_of(self, other: TruthTable) -> Option<[usize; 3]> {
        const ORDERS: [[usize; 3]; 6] = [[0, 1, 2], [1, 0, 2], [0, 2, 1], [2, 0, 1], [1, 2, 0], [2, 1, 0]];
        ORDERS.into_iter().find(|order| other.compose(order.map(|input| Self::INPUTS[input])) == self)
    }

    /// The known bits of the result: those for which all rows that the inputs admit agree.
    pub fn known_bits(self, inputs: [KnownBits; 3]) -> KnownBits {
        let (mut may_be_zero, mut may_be_one) = (0, 0);
        for row in 0..8 {
            let admits = |input: usize| if row & 4 >> input != 0 { !inputs[input].zeros } else { !inputs[input].ones };
            *if self.0 >> row & 1 == 1 { &mut may_be_one } else { &mut may_be_zero } |=
                admits(0) & admits(1) & admits(2);
        }
        let sign_bits = inputs[0].sign_bits().min(inputs[1].sign_bits()).min(inputs[2].sign_bits());
        KnownBits::new(inputs[0].width(), !may_be_one, !may_be_zero).with_sign_bits(sign_bits)
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident),*) => {$(
        impl $trait for TruthTable {
            type Output = TruthTable;

            #[inline]
            fn $method(self, other: TruthTable) -> TruthTable {
                TruthTable(self.0.$method(other.0))
            }
        }
    )*};
}

operators!(BitAnd bitand, BitOr bitor, BitXor bitxor);

impl Not for TruthTable {
    type Output = TruthTable;

    #[inline]
    fn not(self) -> TruthTable {
        TruthTable(!self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const A: TruthTable = TruthTable::A;
    const B: TruthTable = TruthTable::B;
    const C: TruthTable = TruthTable::C;

    #[test]
    fn a_table_applied_to_its_own_columns_is_itself() {
        for table in (0..=255).map(TruthTable) {
            assert_eq!(table.compose(TruthTable::INPUTS), table);
            let known = table.known_bits(TruthTable::INPUTS.map(|column| KnownBits::constant(8, column.0.into())));
            assert_eq!(known.value(), Some(table.0.into()));
        }
    }

    #[test]
    fn an_input_that_cancels_is_no_input() {
        let table = (A ^ B) ^ (B ^ C);
        assert_eq!([0, 1, 2].map(|input| table.depends_on(input)), [true, false, true]);
    }

    #[test]
    fn a_bit_select_is_found_in_any_order() {
        let select = A & B | !A & C;
        assert_eq!((A ^ (C & (A ^ B))).as_permutation_of(select), Some([2, 1, 0]));
        assert_eq!((A ^ B ^ C).as_permutation_of(select), None);
    }
}
