//! One instruction as one lane sees it.

use crate::Value;
use crate::float::FloatMode;

/// The operands of the instruction that is running.
///
/// An operand is named by its position in [`Function::operands`](gmir::Function::operands), so results come first and
/// implicit registers such as a carry flag last. Sub-register indices are already applied. A scalar instruction is
/// run as a single lane. An instruction must read a register before it writes it.
pub trait Lane {
    type Value: Value;

    /// The number of the lane in its wave.
    fn index(&self) -> u32;

    fn float_mode(&self) -> FloatMode;

    /// The size of a register operand, or 64 for an immediate.
    fn width(&self, operand: usize) -> u32;

    /// `width` bits from `offset` on. An immediate is sign-extended; bits past the end of a register are undefined.
    fn read_part(&self, operand: usize, offset: u32, width: u32) -> Self::Value;

    /// Writes the bits from `offset` on. Bits past the end of the register are dropped, and those of a virtual register
    /// that nothing writes are undefined.
    fn write_part(&mut self, operand: usize, offset: u32, value: Self::Value);

    /// This lane's bit of a lane mask, which may be an immediate.
    fn read_mask_bit(&self, operand: usize) -> Self::Value;

    /// Writes this lane's bit of a lane mask. The bits of the lanes that do not run become zero.
    fn write_mask_bit(&mut self, operand: usize, bit: Self::Value);

    /// The low `width` bits.
    #[inline]
    fn read(&self, operand: usize, width: u32) -> Self::Value {
        self.read_part(operand, 0, width)
    }

    #[inline]
    fn write(&mut self, operand: usize, value: Self::Value) {
        self.write_part(operand, 0, value);
    }
}
