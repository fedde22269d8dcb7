//! The ways in which the number in a field is spelled.

use std::fmt::{self, Write};

use super::cursor::Cursor;
use crate::Gpu;
use crate::code::Limits;
use crate::field::cpol;

pub(super) const SELECTS: &[&str] = &["BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD"];
pub(super) const UNUSED_BITS: &[&str] = &["UNUSED_PAD", "UNUSED_SEXT", "UNUSED_PRESERVE"];
#[rustfmt::skip]
pub(super) const DIMS: &[&str] = &[
    "SQ_RSRC_IMG_1D", "SQ_RSRC_IMG_2D", "SQ_RSRC_IMG_3D", "SQ_RSRC_IMG_CUBE",
    "SQ_RSRC_IMG_1D_ARRAY", "SQ_RSRC_IMG_2D_ARRAY", "SQ_RSRC_IMG_2D_MSAA", "SQ_RSRC_IMG_2D_MSAA_ARRAY",
];

/// The hints of a cache policy since gfx12, by their numbers. One without a name is written as its number.
#[rustfmt::skip]
pub(super) const LOAD_HINTS: &[&str] = &[
    "TH_LOAD_RT", "TH_LOAD_NT", "TH_LOAD_HT", "TH_LOAD_LU", "TH_LOAD_NT_RT", "TH_LOAD_RT_NT", "TH_LOAD_NT_HT", "",
    "TH_LOAD_BYPASS",
];
#[rustfmt::skip]
pub(super) const STORE_HINTS: &[&str] = &[
    "TH_STORE_RT", "TH_STORE_NT", "TH_STORE_HT", "TH_STORE_WB", "TH_STORE_NT_RT", "TH_STORE_RT_NT", "TH_STORE_NT_HT",
    "TH_STORE_NT_WB", "TH_STORE_BYPASS",
];
#[rustfmt::skip]
pub(super) const ATOMIC_HINTS: &[&str] = &[
    "TH_ATOMIC_RT", "TH_ATOMIC_RETURN", "TH_ATOMIC_NT", "TH_ATOMIC_NT_RETURN", "TH_ATOMIC_CASCADE_RT", "",
    "TH_ATOMIC_CASCADE_NT", "",
];
/// In the scope of the system, the hint [`cpol::LAST_USE`] has the name at this place, if there is one.
const BYPASS: usize = 8;
const SCOPES: &[&str] = &["SCOPE_CU", "SCOPE_SE", "SCOPE_DEV", "SCOPE_SYS"];
/// In the order of [`Limits`].
const COUNTERS: [&str; 3] = ["vmcnt", "lgkmcnt", "expcnt"];

/// The hardware registers that are read by name. They are written by number, which every GPU takes.
#[rustfmt::skip]
const HARDWARE: &[(&str, i64)] = &[
    ("HW_REG_MODE", 1), ("HW_REG_STATUS", 2), ("HW_REG_TRAPSTS", 3), ("HW_REG_HW_ID", 4), ("HW_REG_GPR_ALLOC", 5),
    ("HW_REG_LDS_ALLOC", 6), ("HW_REG_IB_STS", 7), ("HW_REG_SH_MEM_BASES", 15), ("HW_REG_HW_ID1", 23),
    ("HW_REG_HW_ID2", 24), ("HW_REG_SHADER_CYCLES", 29), ("HW_REG_XCC_ID", 20),
];

#[rustfmt::skip]
const MESSAGES: &[(&str, i64)] = &[
    ("MSG_INTERRUPT", 1), ("MSG_DEALLOC_VGPRS", 3), ("MSG_RTN_GET_DOORBELL", 128), ("MSG_RTN_GET_DDID", 129),
    ("MSG_RTN_GET_TMA", 130), ("MSG_RTN_GET_REALTIME", 131),
];

/// A name, its first value, and how many numbers can follow the name. With none, the name stands alone.
type Series = (&'static str, i64, i64);

const EXPORT_TARGETS: &[Series] = &[
    ("mrtz", 8, 0),
    ("null", 9, 0),
    ("prim", 20, 0),
    ("mrt", 0, 8),
    ("pos", 12, 5),
    ("dual_src_blend", 21, 2),
    ("param", 32, 32),
];

#[rustfmt::skip]
const LANE_PATTERNS: &[Series] = &[
    ("row_shl:", 0x100, 16), ("row_shr:", 0x110, 16), ("row_ror:", 0x120, 16),
    ("wave_shl:1", 0x130, 0), ("wave_rol:1", 0x134, 0), ("wave_shr:1", 0x138, 0), ("wave_ror:1", 0x13c, 0),
    ("row_mirror", 0x140, 0), ("row_half_mirror", 0x141, 0), ("row_bcast:15", 0x142, 0), ("row_bcast:31", 0x143, 0),
    ("row_xmask:", 0x160, 16),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Notation {
    Decimal,
    Hexadecimal,
    /// As the distance from this number.
    From(i64),
    Names(&'static [&'static str]),
    /// The operand of `s_waitcnt`.
    Counters,
    /// One of these hints and a scope, of which either may be left out.
    Policy(&'static [&'static str]),
    /// A run of bits in a hardware register.
    Hardware,
    Message,
    ExportTarget,
    /// A pattern of DPP.
    Lanes,
    /// For each lane of eight, the one that it reads.
    Eight,
}

fn lane_patterns(gpu: &Gpu) -> impl Iterator<Item = Series> {
    let one_of_row = if gpu.has(crate::Feature::Gfx10) { "row_share:" } else { "row_newbcast:" };
    LANE_PATTERNS.iter().copied().chain([(one_of_row, 0x150, 16)])
}

impl Notation {
    pub fn write(self, gpu: &Gpu, value: i64, out: &mut String) -> fmt::Result {
        match self {
            Notation::Decimal | Notation::Message => write!(out, "{value}"),
            Notation::Hexadecimal if value < 0 => write!(out, "-{:#x}", value.unsigned_abs()),
            Notation::Hexadecimal => write!(out, "{value:#x}"),
            Notation::From(first) => write!(out, "{}", value - first),
            Notation::Names(names) => match names.get(value as usize) {
                Some(name) => out.write_str(name),
                None => write!(out, "{value}"),
            },
            Notation::Counters => write_counters(gpu, value, out),
            Notation::Policy(hints) => write_policy(hints, value, out),
            Notation::Hardware => write!(out, "hwreg({}, {}, {})", value & 63, value >> 6 & 31, (value >> 11 & 31) + 1),
            Notation::ExportTarget => write_series(EXPORT_TARGETS.iter().copied(), value, out),
            Notation::Lanes if value < 0x100 => write_list("quad_perm:", value, 4, 2, out),
            Notation::Lanes => write_series(lane_patterns(gpu), value, out),
            Notation::Eight => write_list("", value, 8, 3, out),
        }
    }

    pub fn read(self, gpu: &Gpu, text: &mut Cursor<'_>) -> Option<i64> {
        text.attempt(|text| match self {
            Notation::Decimal | Notation::Hexadecimal => text.integer(),
            Notation::From(first) => text.integer()?.checked_add(first),
            Notation::Names(names) => (0..).zip(names).find_map(|(value, name)| text.take(name).map(|()| value)),
            Notation::Counters => text.integer().or_else(|| read_counters(gpu, text)),
            Notation::Policy(hints) => read_policy(hints, text),
            Notation::Hardware => text.integer().or_else(|| read_hardware(text)),
            Notation::Message => text.integer().or_else(|| {
                text.take("sendmsg(")?;
                read_name(MESSAGES, text).filter(|_| text.skip(")"))
            }),
            Notation::ExportTarget => read_series(EXPORT_TARGETS.iter().copied(), text),
            Notation::Lanes if text.skip("quad_perm:") => read_list(4, 2, text),
            Notation::Lanes => read_series(lane_patterns(gpu), text),
            Notation::Eight => read_list(8, 3, text),
        })
    }
}

fn write_counters(gpu: &Gpu, value: i64, out: &mut String) -> fmt::Result {
    let limits = Limits::decode(gpu, value);
    if limits == Limits::NONE || limits.encode(gpu) != value {
        return write!(out, "{value:#x}");
    }
    let named = [0, 2, 1].into_iter().filter(|&counter| limits.0[counter] != Limits::UNLIMITED);
    out.write_str(&Vec::from_iter(named.map(|it| format!("{}({})", COUNTERS[it], limits.0[it]))).join(" "))
}

fn read_counters(gpu: &Gpu, text: &mut Cursor<'_>) -> Option<i64> {
    let mut limits = Limits::NONE;
    loop {
        let counter = COUNTERS.iter().position(|name| text.skip(name))?;
        let (limit, largest) = (text.take("(").and_then(|()| text.integer())?, Limits::largest(gpu)[counter]);
        let limit = u8::try_from(limit).ok().filter(|&limit| limit <= largest && text.skip(")"))?;
        limits.0[counter] = if limit == largest { Limits::UNLIMITED } else { limit };
        _ = text.skip("&") || text.skip(",");
        if text.is_at_end() {
            return Some(limits.encode(gpu));
        }
    }
}

fn write_policy(hints: &[&str], value: i64, out: &mut String) -> fmt::Result {
    let (hint, scope) = ((value & cpol::HINT) as usize, (value & cpol::SCOPE) / cpol::SCOPE_ENGINE);
    match hints.get(BYPASS).filter(|_| value == cpol::LAST_USE | cpol::SCOPE_SYSTEM).unwrap_or(&hints[hint]) {
        _ if hint == 0 => {}
        &"" => write!(out, "th:{hint}")?,
        name => write!(out, "th:{name}")?,
    }
    if scope == 0 {
        Ok(())
    } else {
        write!(out, "{}scope:{}", if hint == 0 { "" } else { " " }, SCOPES[scope as usize])
    }
}

fn read_policy(hints: &[&str], text: &mut Cursor<'_>) -> Option<i64> {
    let mut part = |key, names: &[&str]| {
        text.attempt(|text| {
            text.take(key)?;
            let number = text.integer().filter(|&number| (0..names.len() as i64).contains(&number));
            number.or_else(|| {
                let word = Some(text.word()).filter(|word| !word.is_empty())?;
                Some(names.iter().position(|&name| name == word)? as i64)
            })
        })
    };
    let (hint, scope) = (part("th:", hints), part("scope:", SCOPES));
    let hint = hint.or(scope.and(Some(0))).map(|hint| if hint == BYPASS as i64 { cpol::LAST_USE } else { hint })?;
    Some(hint | (scope.unwrap_or(0) * cpol::SCOPE_ENGINE))
}

fn read_name(names: &[(&str, i64)], text: &mut Cursor<'_>) -> Option<i64> {
    text.integer().or_else(|| names.iter().find_map(|&(name, value)| text.take(name).map(|()| value)))
}

fn read_hardware(text: &mut Cursor<'_>) -> Option<i64> {
    text.take("hwreg(")?;
    let register = read_name(HARDWARE, text)?;
    let mut next = || text.take(",").and_then(|()| text.integer());
    let (offset, width) = match next() {
        Some(offset) => (offset, next()?),
        None => (0, 32),
    };
    let fits = (0..64).contains(&register) && (0..32).contains(&offset) && (1..=32).contains(&width);
    (fits && text.skip(")")).then(|| register | offset << 6 | (width - 1) << 11)
}

fn write_series(mut all: impl Iterator<Item = Series>, value: i64, out: &mut String) -> fmt::Result {
    match all.find(|&(_, first, count)| (first..first + count.max(1)).contains(&value)) {
        Some((name, _, 0)) => out.write_str(name),
        Some((name, first, _)) => write!(out, "{name}{}", value - first),
        None => write!(out, "{value:#x}"),
    }
}

fn read_series(mut all: impl Iterator<Item = Series>, text: &mut Cursor<'_>) -> Option<i64> {
    all.find_map(|(name, first, count)| match count {
        0 => text.take(name).map(|()| first),
        _ => text.attempt(|text| {
            text.prefix(name)?;
            Some(first + text.integer().filter(|number| (0..count).contains(number))?)
        }),
    })
}

fn write_list(name: &str, value: i64, count: u32, bits: u32, out: &mut String) -> fmt::Result {
    let numbers = (0..count).map(|index| (value >> (index * bits) & ((1 << bits) - 1)).to_string());
    write!(out, "{name}[{}]", Vec::from_iter(numbers).join(","))
}

fn read_list(count: usize, bits: u32, text: &mut Cursor<'_>) -> Option<i64> {
    let numbers = text.list().filter(|all| all.len() == count && all.iter().all(|it| it >> bits == 0))?;
    Some(numbers.iter().rfold(0, |value, number| value << bits | number))
}
