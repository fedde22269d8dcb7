//! Finding a name in a hash table that the build script has filled. The script shares this file.

/// A slot holds the number of a name, low byte first, or this.
pub const EMPTY: [u8; 2] = [0xff; 2];

/// The number of `name`, or the empty slot where it belongs. The number of slots is a power of two.
#[inline]
pub fn probe<'a>(slots: &[[u8; 2]], name: &str, name_of: impl Fn(usize) -> &'a str) -> Result<usize, usize> {
    let mix = |hash: u64, word: u64| (hash.rotate_left(29) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let (words, rest) = name.as_bytes().as_chunks();
    let last = rest.iter().fold(0, |word, &byte| word << 8 | u64::from(byte));
    let hash = mix(words.iter().map(|&word| u64::from_le_bytes(word)).fold(0, mix), last);
    let mut slot = (hash >> 48) as usize;
    loop {
        slot &= slots.len() - 1;
        match u16::from_le_bytes(slots[slot]).into() {
            _ if slots[slot] == EMPTY => return Err(slot),
            number if name_of(number) == name => return Ok(number),
            _ => slot += 1,
        }
    }
}
