//! The names that have been looked up, so that the target's tables need no index that start-up would have to build.

use hashbrown::HashMap;

use crate::bits;
use crate::text::cursor::Cursor;

pub(super) struct NameCache<T>(HashMap<Box<[u8]>, T>);

impl<T> Default for NameCache<T> {
    fn default() -> Self {
        NameCache(HashMap::new())
    }
}

impl<T: Copy> NameCache<T> {
    #[inline]
    pub fn get(&mut self, name: &[u8], find: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        self.0.get(name).copied().or_else(|| self.add(name, find))
    }

    #[cold]
    fn add(&mut self, name: &[u8], find: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        let found = find(str::from_utf8(name).ok()?)?;
        self.0.insert(name.into(), found);
        Some(found)
    }
}

const SLOTS: usize = 128;

/// Knows a short word before a space by its bytes as one number, with no loop. A newer word may push another out.
pub(super) struct ShortWords<T>(Box<[Option<(u128, T)>; SLOTS]>);

impl<T: Copy> Default for ShortWords<T> {
    fn default() -> Self {
        ShortWords(Box::new([None; SLOTS]))
    }
}

impl<T: Copy> ShortWords<T> {
    /// Takes a word that has been met before, or else what `read` takes.
    #[inline(always)]
    pub fn read(&mut self, cursor: &mut Cursor<'_>, read: impl FnOnce(&mut Cursor<'_>) -> Option<T>) -> Option<T> {
        let Some((bytes, len)) = before_space(cursor.rest()) else { return read(cursor) };
        let (slot, end) = (&mut self.0[bits::slot(bytes as u64 ^ (bytes >> 64) as u64, SLOTS)], cursor.at + len);
        if let Some((_, meaning)) = slot.filter(|&(known, _)| known == bytes) {
            cursor.at = end;
            return Some(meaning);
        }
        read(cursor).inspect(|&meaning| *slot = (cursor.at == end).then_some((bytes, meaning)))
    }
}

/// The bytes before the first space or control character, and their number, if that is under 16.
#[inline(always)]
fn before_space(text: &[u8]) -> Option<(u128, usize)> {
    const EACH_BYTE: u128 = u128::MAX / 0xff;
    let bytes = u128::from_le_bytes(*text.first_chunk()?);
    let ends = bytes.wrapping_sub(EACH_BYTE * u128::from(b' ' + 1)) & !bytes & (EACH_BYTE * 0x80);
    (ends != 0).then(|| (bytes & ((ends ^ (ends - 1)) >> 8), ends.trailing_zeros() as usize / 8))
}
