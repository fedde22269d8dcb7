"""What a declaration leaves open: types, immediates and metadata. In each table the first pattern that matches applies."""

import re
from collections.abc import Iterator
from typing import TypeVar

from declarations import Declaration, bits

LOCAL, GLOBAL, PRIVATE = "ptr addrspace(3)", "ptr addrspace(1)", "ptr addrspace(5)"
FLOATS = ["float", "half", "double"]
MOVED = ["i32", "half", "i64", "i1", "<3 x i16>", "<2 x float>", LOCAL]

# Types, with `;` between those of one call. The last is repeated, and `mask` has a bit for each lane.
TYPES: dict[str, list[str]] = {
    r"image\.bvh\.": ["i32;<3 x float>", "i64;<3 x float>", "i32;<3 x half>", "i64;<3 x half>"],
    r"image\.atomic\.pk.*bf16": ["<2 x bfloat>;i32"],
    r"image\.atomic\.pk": ["<2 x half>;i32"],
    r"image\.atomic\.(f|.*flt)": ["float;i32", "double;i16"],
    r"image\.atomic\.swap": ["i32;i32", "i64;i16", "float;i32"],
    r"image\.atomic": ["i32;i32", "i64;i16"],
    r"image\.getlod": ["<4 x float>;float", "<2 x float>;half"],
    r"image\.getresinfo": ["<4 x float>;i32", "float;i16"],
    r"nortn": ["float"],
    r"image\.sample.*\.c?d\.": [
        "<4 x float>;float",
        "<3 x half>;float",
        "<4 x float>;half",
        "<4 x float>;half;float",
        "float;float;half",
    ],
    r"image\.(sample|gather4)": [
        "<4 x float>;float",
        "<4 x half>;float",
        "{<4 x float>, i32};float",
        "<4 x float>;half",
    ],
    r"image\.store": ["<4 x float>;i32", "<3 x half>;i32", "<2 x float>;i16", "half;i32"],
    r"image\.": ["<4 x float>;i32", "<3 x half>;i32", "{<4 x half>, i32};i32", "<4 x float>;i16"],
    r"buffer\.atomic\.f": ["float", "double", "<2 x half>", "<2 x bfloat>"],
    r"buffer\.atomic\.swap": ["i32", "i64", "float", GLOBAL],
    r"buffer\.atomic": ["i32", "i64"],
    r"struct.*\.buffer\.load\.format": [
        "float",
        "<4 x float>",
        "half",
        "<3 x half>",
        "<2 x i32>",
        "{<3 x float>, i32}",
    ],
    r"format|tbuffer": ["float", "<4 x float>", "half", "<2 x half>", "<3 x half>", "<4 x i16>", "<3 x i32>"],
    r"s\.buffer\.load": ["i32", "<2 x float>", "<3 x i32>", "<4 x i32>", "<8 x i32>", "<16 x float>", "i16", "i8"],
    r"buffer\.load": [
        "i32",
        "i8",
        "half",
        "i64",
        "<3 x i16>",
        "<3 x float>",
        "<4 x i32>",
        "<8 x i32>",
        GLOBAL,
        "{i16, i32}",
        "{<2 x i32>, i32}",
    ],
    r"buffer\.store": ["i32", "i8", "half", "i64", "<3 x i16>", "<3 x float>", "<4 x i32>", "<8 x i32>", GLOBAL],
    r"wmma\.f32.*bf16$": ["<8 x float>;<16 x i16>", "<4 x float>;<16 x i16>", "<8 x float>;<8 x i16>"],
    r"wmma\.f32.*f16$": ["<8 x float>;<16 x half>", "<4 x float>;<16 x half>", "<8 x float>;<8 x half>"],
    r"wmma\.f16\.16x16x16": ["<16 x half>", "<8 x half>;<16 x half>", "<8 x half>"],
    r"wmma\.bf16\.16x16x16": ["<16 x i16>", "<8 x i16>;<16 x i16>", "<8 x i16>"],
    r"wmma\.i32.*4$": ["<8 x i32>;<2 x i32>", "<4 x i32>;<2 x i32>", "<8 x i32>;i32"],
    r"wmma\.i32": ["<8 x i32>;<4 x i32>", "<4 x i32>;<4 x i32>", "<8 x i32>;<2 x i32>"],
    r"mfma.*f8f6f4": ["<8 x i32>", "<8 x i32>;<6 x i32>", "<4 x i32>;<8 x i32>", "<6 x i32>;<4 x i32>"],
    r"\.(ballot|inverse\.ballot)": ["mask", "i32", "i64"],
    r"amdgcn\.icmp": ["mask;i32", "mask;i64", "mask;i16", "mask;i1", "i32;i32", "i64;i32"],
    r"amdgcn\.fcmp": [*(f"mask;{ty}" for ty in FLOATS), "i32;float", "i64;float"],
    r"frexp\.exp": ["i32;float", "i16;half", "i32;double", "i32;half"],
    r"wave\.reduce\.f": ["float", "double"],
    r"wave\.reduce|[su]bfe|s\.(wqm|quadmask)|sendmsg\.rtn|gs\.reg|mul\.[iu]24|mov\.dpp$|sffbh": ["i32", "i64"],
    r"amdgcn.*(lane|dpp|w[qw]m|set\.inactive$|dead|shuffle)": MOVED,
    r"amdgcn\.exp(\.row)?$": ["float", "i32"],
    r"exp\.compr": ["<2 x half>", "<2 x i16>"],
    r"ds\.read\.tr16": ["<4 x half>", "<4 x i16>", "<4 x bfloat>"],
    r"ds\.read\.tr6": ["<3 x i32>"],
    r"ds\.read": ["<2 x i32>"],
    r"ds\.(append|consume)": [LOCAL, "ptr addrspace(2)"],
    r"lds\.direct": ["float", "i32"],
    r"load\.to\.lds": [GLOBAL, "ptr addrspace(7)"],
    r"nonnull": [f"ptr;{LOCAL}", f"{LOCAL};ptr", f"ptr;{PRIVATE}", f"{PRIVATE};ptr"],
    r"make\.buffer": [f"ptr addrspace(8);{GLOBAL}", "ptr addrspace(8);ptr"],
    r"flat\.atomic\.f": ["float;ptr;float", "double;ptr;double"],
    r"global\.atomic\.f": [f"float;{GLOBAL};float", f"double;{GLOBAL};double"],
    r"bitop3": ["i32", "i16"],
    r"^ptrmask": [f"{GLOBAL};i64", f"{LOCAL};i32", f"<2 x {GLOBAL}>;<2 x i64>"],
    r"^(stack(save|restore|address)|frameaddress|sponentry|addressofreturnaddress|va_)": [PRIVATE, "ptr"],
    r"^[gs]et\.fpenv": ["i64"],
    r"^[gs]et\.fpmode": ["i32"],
    r"_register": ["i64", "i32"],
    r"^(fabs|copysign|is\.fpclass|canonicalize|arithmetic\.fence)": [
        *FLOATS,
        "<2 x half>",
        "<3 x float>",
        "fp128",
        "<2 x fp128>",
    ],
    r"^powi": ["float;i32", "half;i16", "double;i32", "<2 x float>;i32"],
    r"^[us]cmp": ["i8;i32", "i32;i64", "<2 x i16>;<2 x i32>"],
    r"^fptrunc|constrained\.fptrunc": ["half;float", "float;double", "half;double", "<2 x half>;<2 x float>"],
    r"constrained\.fpext": ["float;half", "double;float", "<2 x float>;<2 x half>"],
    r"^convert\.": FLOATS,
    r"interleave(\d)": ["<N x i32>", "<N x half>"],
    r"^vector\.extract": ["<2 x i32>;<4 x i32>", "<1 x half>;<3 x half>"],
    r"^vector\.insert": ["<4 x i32>;<2 x i32>", "<3 x half>;<1 x half>"],
    r"partial\.reduce\.add": ["<2 x i32>;<4 x i32>"],
    r"partial\.reduce\.fadd": ["<2 x float>;<4 x float>"],
    r"lane\.mask|dependence": ["<4 x i1>;i32", "<3 x i1>;i64"],
    r"experimental\.cttz": ["i32;<4 x i1>", "i64;<3 x i32>"],
    r"histogram": [f"<2 x {GLOBAL}>;i32"],
    r"^vp\.(fpext)": ["<4 x float>;<4 x half>"],
    r"^vp\.(fptrunc)": ["<4 x half>;<4 x float>"],
    r"^vp\.(fpto|l+rint)": ["<4 x i32>;<4 x float>"],
    r"^vp\..itofp": ["<4 x float>;<4 x i32>"],
    r"^vp\..ext": ["<4 x i32>;<4 x i16>"],
    r"^vp\.trunc": ["<4 x i16>;<4 x i32>"],
    r"^vp\.inttoptr": [f"<2 x {GLOBAL}>;<2 x i64>"],
    r"^vp\.ptrtoint": [f"<2 x i64>;<2 x {GLOBAL}>"],
    r"^(vp|vector)\.(reduce\.)?(f[^s]|fsub|ceil|copysign|m..(imum|num)|nearby|r..nd|rint|sqrt|is\.fp)|^matrix": [
        "<4 x float>",
        "<3 x half>",
    ],
}
# For all other intrinsics, the choices for each kind of overload go together by their position.
OF_GPU = {"fAny": FLOATS, "iAny": ["i32"], "pAny": [GLOBAL], "Any": ["i32"], "vAny": ["<4 x i32>"]}
GENERIC = {
    "fAny": [*FLOATS, "<2 x half>", "<3 x float>"],
    "iAny": ["i32", "i16", "i64", "<2 x i16>", "<3 x i32>"],
    "pAny": [GLOBAL, "ptr", LOCAL],
    "Any": ["i32", "half", GLOBAL],
    "vAny": ["<4 x i32>", "<3 x i16>", "<2 x i64>"],
}

POLICY, LDS_SIZES = (0, 2, 4, 8, 16, 1 << 31, 31), (4, 2, 12, 16)
# For each immediate, the usual value and then others up to the largest. 0 and 1 are always tried too.
IMMEDIATES: dict[str, list[tuple[int, ...]]] = {
    r"image\.atomic": [(0, 3), POLICY],
    r"gather4": [(1, 8), (0,), (0, 2, 3), POLICY],
    r"image\.msaa\.load\.2": [(1, 8), (0, 3), POLICY],
    r"image\.(sample|getlod)": [(15, 10), (0,), (0, 2, 3), POLICY],
    r"image\.": [(15, 10), (0, 2, 3), POLICY],
    r"lds$": [LDS_SIZES, (0, 2047, 4095), POLICY],
    r"tbuffer": [(22, 127), POLICY],
    r"s\.buffer\.load": [(0, 4, 5)],
    r"buffer\.(load|store|atomic)": [POLICY],
    r"amdgcn\.icmp": [(36, *range(32, 42))],
    r"amdgcn\.fcmp": [(4, *range(2, 16))],
    r"ds\.ordered": [(0, 7), (0, 2), (0,), (1 << 24, 63, 4 << 24 | 63), (1,), (0,)],
    r"dpp$": [(1, 0x111, 0x130, 0x143, 0x150, 0x16F), (15,), (15,), (0,)],
    r"dpp8": [(0, 0xFFFFFF)],
    r"bitop3": [(0x96, 0x1B, 0xFF)],
    r"amdgcn\.exp": [(0, 12, 63), (15,)],
    r"interp\.mov": [(0, 2), (0, 3), (0, 32)],
    r"interp\.p[12]|lds\.param": [(0, 3), (0, 32)],
    r"mfma.*f8f6f4": [(0, 2, 4), (0, 2, 4), (0, 2, 3), (0, 2, 3)],
    r"mfma|smfmac": [(0, 4), (0, 15), (0, 7)],
    r"amdgcn\.cvt": [(0, 2, 3)],
    r"s\.[gs]etreg": [(6145, 2305, 63489, 65535)],
    r"sendmsg": [(1, 3, 34, 131, 65535)],
    r"init\.exec$": [(-1, 0xFFFFFFFF)],
    r"init\.exec\.from": [(8, 31)],
    r"sched\.|iglp": [(0, 3), (1,), (0,)],
    r"wave\.reduce": [(0, 2)],
    r"\.fix": [(3, 15)],
    r"fpclass": [(3, 0x207, 1023)],
    r"^prefetch": [(0,), (0, 3), (1,)],
    r"^vector\.(extract|insert|splice)": [(0, 2)],
    r"^matrix": [(2,), (2,), (2,)],
    r"dependence": [(4, 12)],
    r"returnaddress|frameaddress": [(0, 4)],
}
METADATA: dict[str, list[str]] = {
    r"constrained\.fcmp": ['!"olt";!"fpexcept.strict"'],
    r"constrained\.(fpext|fpto|ceil|floor|l*round|trunc|m..(num|imum))": ['!"fpexcept.strict"'],
    r"constrained": ['!"round.dynamic";!"fpexcept.strict"', '!"round.tonearest";!"fpexcept.ignore"'],
    r"fptrunc\.round": [f'!"round.{way}"' for way in ("upward", "downward", "towardzero", "tonearest")],
    r"vp\.fcmp": ['!"olt"'],
    r"vp\.icmp": ['!"ult"'],
    r"read.*_register": [
        f'!{{!"{name}"}}' for name in ("exec", "exec_lo", "exec_hi", "m0", "flat_scratch", "flat_scratch_hi")
    ],
    r"write_register": [f'!{{!"{name}"}}' for name in ("exec", "exec_lo", "m0", "flat_scratch")],
    r"allow\.runtime|reloc\.none": ['!"check"'],
    r"": ['!{!"name"}'],
}

Value = TypeVar("Value")


def look_up(table: dict[str, Value], name: str) -> Value | None:
    return next((value for pattern, value in table.items() if re.search(pattern, name)), None)


def shapes(declaration: Declaration, mask: str) -> Iterator[list[str]]:
    """The choices for its overloaded types."""
    name, kinds = declaration.name, declaration.overloads()
    if not kinds:
        yield []
    elif listed := look_up(TYPES, name):
        for choice in listed:
            given = (
                choice.replace("mask", mask)
                .replace("N x", f"{2 * int(name[-1])} x" if name[-1].isdigit() else "")
                .split(";")
            )
            descriptors = iter(["<8 x i32>", "<4 x i32>"])
            yield [
                next(descriptors) if ".image." in name and n > 0 and kind == "Any" else given[min(n, len(given) - 1)]
                for n, kind in enumerate(kinds)
            ]
    else:
        by_kind = OF_GPU if name.startswith("amdgcn") else GENERIC
        for position in range(len(by_kind[kinds[0]])):
            yield [by_kind[kind][position % len(by_kind[kind])] for kind in kinds]


def immediates(name: str, types: list[str]) -> list[list[int]]:
    """For immediates of these types, the values to try. The usual one is first."""
    listed = iter(look_up(IMMEDIATES, name) or [])
    values = (next(listed, (0, (1 << min(bits(ty), 16)) - 1)) for ty in types)
    return [
        list(dict.fromkeys(value for value in (*own, 0, 1) if value < 1 << bits(ty))) for own, ty in zip(values, types)
    ]
