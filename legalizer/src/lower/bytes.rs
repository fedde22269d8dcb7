//! Byte swaps and shuffles of bytes, built a word at a time through the byte provider.

use gmir::builder::Parts;
use gmir::idioms::{Byte, ByteMap, ByteMoves};
use gmir::op::*;
use gmir::*;

use crate::rule::{Lowering, lowering};
use crate::{Cx, Lowered, value};

/// For a machine that can swap the bytes of one word.
pub const SWAP: Lowering = lowering("swap-bytes", "makes each word from the words that hold its bytes", |cx| {
    let ([source], last) = (cx.args(), cx.result_ty().bytes() as usize - 1);
    let words = cx.words(source, G_ANYEXT);
    from_bytes(cx, |at| byte_of(&words, last - at))
});

/// For vectors of bytes, on a machine that can swap those of one word.
pub const SHUFFLE: Lowering = lowering("shuffle-bytes", "moves together the bytes that go the same way", |cx| {
    let Operand::ShuffleMask(mask) = cx.input(2) else { return Err(cx.invalid("a shuffle mask is missing")) };
    let (sources, mask) = (cx.args::<2>(), cx.func.words(mask).to_vec());
    let count = u64::from(cx.ty(sources[0]).lanes());
    let words = sources.map(|source| cx.words(source, G_ANYEXT));
    from_bytes(cx, |at| match words.get((mask[at] / count).min(2) as usize) {
        Some(words) => byte_of(words, (mask[at] % count) as usize),
        None => Byte::Undefined,
    })
});

fn byte_of(words: &[Reg], at: usize) -> Byte {
    Byte::Of(words[at / 4], at as u8 % 4)
}

fn from_bytes(cx: &mut Cx<'_>, byte: impl Fn(usize) -> Byte) -> Lowered {
    let (ty, mut words) = (cx.result_ty(), Parts::new());
    let count = ty.bytes() as usize;
    for start in (0..count).step_by(4) {
        let bytes = [0, 1, 2, 3].map(|at| if start + at < count { byte(start + at) } else { Byte::Undefined });
        let moves = ByteMoves::of(&ByteMap::new(&bytes), true).expect("no byte is a sign");
        words.push(moves.build(cx, |_, word| word.reg));
    }
    value(cx.join(ty, &words))
}
