//! Integers of up to 64 bits, held in a word.

/// The low `width` bits set; all of them from 64 on.
#[inline]
pub const fn mask(width: u32) -> u64 {
    if width >= 64 { u64::MAX } else { (1 << width) - 1 }
}

/// The low `width` bits of `value`, as a signed number. `width` is at least 1.
#[inline]
pub const fn sign_extend(value: u64, width: u32) -> i64 {
    let spare = 64u32.saturating_sub(width);
    (value << spare) as i64 >> spare
}

/// Spreads keys over a table whose number of slots is a power of two.
#[inline(always)]
pub const fn slot(key: u64, slots: usize) -> usize {
    (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - slots.ilog2())) as usize
}

/// The number of ones, if `value` is a run of them that starts at bit 0.
pub const fn low_mask_width(value: u64) -> Option<u32> {
    if value != 0 && value & value.wrapping_add(1) == 0 { Some(value.count_ones()) } else { None }
}
