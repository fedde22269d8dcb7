//! Appending to the output, without the formatting machinery.

pub(in crate::text) trait Append {
    fn text(&mut self, text: &str);
    fn number(&mut self, value: u64);
    fn signed(&mut self, value: i64);
}

impl Append for Vec<u8> {
    #[inline(always)]
    fn text(&mut self, text: &str) {
        self.extend_from_slice(text.as_bytes());
    }

    #[inline]
    fn number(&mut self, value: u64) {
        match short_number(value) {
            // A store of fixed size and a step back are cheaper than a call to copy a few bytes.
            Some((digits, len)) => {
                let end = self.len() + len;
                self.extend_from_slice(&digits);
                self.truncate(end);
            }
            None => long_number(self, value),
        }
    }

    #[inline]
    fn signed(&mut self, value: i64) {
        if value < 0 {
            self.push(b'-');
        }
        self.number(value.unsigned_abs());
    }
}

pub(super) const GROUP: u64 = 100_000_000;
const ASCII_ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);

/// Up to eight digits, and their number.
#[inline(always)]
pub(super) fn short_number(value: u64) -> Option<([u8; 8], usize)> {
    let digits = (value < GROUP).then(|| eight_digits(value))?;
    let zeros = ((digits | 1 << 56).trailing_zeros() / 8) as usize;
    Some((((digits | ASCII_ZEROS) >> (zeros * 8)).to_le_bytes(), 8 - zeros))
}

fn long_number(out: &mut Vec<u8>, value: u64) {
    out.number(value / GROUP);
    out.extend_from_slice(&(eight_digits(value % GROUP) | ASCII_ZEROS).to_le_bytes());
}

/// One digit in each byte, the first in the lowest. Each step halves all groups at once, dividing by a multiplication.
#[inline]
fn eight_digits(value: u64) -> u64 {
    let fours = (value / 10_000) | (value % 10_000) << 32;
    let hundreds = ((fours * 5243) >> 19) & 0x0000_007f_0000_007f;
    let twos = hundreds | (fours - hundreds * 100) << 16;
    let tens = ((twos * 103) >> 10) & 0x000f_000f_000f_000f;
    tens | (twos - tens * 10) << 8
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_come_out_as_the_standard_library_writes_them() {
        let powers = (0..19).flat_map(|power| [-1, 0, 1].map(|step| 10i64.pow(power) + step));
        for value in (0..10_000).map(|group| group * 10_001).chain(powers).chain([-7, i64::MIN, i64::MAX]) {
            let mut out = Vec::new();
            out.signed(value);
            assert_eq!(out, value.to_string().into_bytes());
        }
    }
}
