"""What LLVM knows of an opcode, through probe.cpp."""

import json
from dataclasses import dataclass
from enum import IntFlag
from functools import cache
from pathlib import Path

from tools import TARGET, Gpu, run


class Flag(IntFlag):
    """Some bits of an opcode's `TSFlags`."""

    TRANSCENDENTAL = 1 << 16
    VM_CNT = 1 << 32
    EXP_CNT = 1 << 33
    LGKM_CNT = 1 << 34
    MATRIX = 1 << 54
    DOT = 1 << 55
    BLIND_ATOMIC = 1 << 57
    WMMA = 1 << 59
    SPARSE_WMMA = 1 << 63


# The layouts by the top bits of their first word. The first that matches counts.
ALU = {"101111101": "sop1", "101111110": "sopc", "101111111": "sopp", "1011": "sopk", "10": "sop2"}
ALU |= {"0111111": "vop1", "0111110": "vopc", "0": "vop2"}
MEMORY = {"110110": "ds", "110111": "flat", "111000": "mubuf", "111010": "mtbuf", "111100": "mimg"}
GCN = {"110100111": "vop3p", "110100": "vop3", "110101": "vintrp", "110000": "smem", "110001": "exp"}
RDNA = {"11001100": "vop3p", "110101": "vop3", "111101": "smem", "111110": "exp"}
OWN = {
    "gfx10": RDNA | {"110010": "vintrp"},
    "gfx11": RDNA | {"11001101": "vinterp", "11001110": "ldsdir", "110010": "vopd"},
}
OWN["gfx12"] = OWN["gfx11"] | {"111011": "flat", "110001": "vbuffer", "110100": "mimg", "111001": "mimg"}

# The bits of each layout's opcode, lowest first, and those of the families that differ.
NUMBERS: dict[str, list[int]] = {
    "sop1": [*range(8, 16)],
    "sop2": [*range(23, 30)],
    "sopk": [*range(23, 28)],
    "sopc": [*range(16, 23)],
    "sopp": [*range(16, 23)],
    "smem": [*range(18, 26)],
    "smem gfx12": [*range(13, 19)],
    "vop1": [*range(9, 17)],
    "vop2": [*range(25, 31)],
    "vopc": [*range(17, 25)],
    "vop3": [*range(16, 26)],
    "vop3p": [*range(16, 23)],
    "vopd": [*range(17, 26)],
    "vintrp": [16, 17],
    "vinterp": [*range(16, 23)],
    "ldsdir": [20, 21],
    "ds": [*range(17, 25)],
    "ds gfx10": [*range(18, 26)],
    "ds gfx11": [*range(18, 26)],
    "ds gfx12": [*range(18, 26)],
    "flat": [*range(18, 25)],
    "flat gfx12": [*range(14, 22)],
    "vbuffer": [*range(14, 22)],
    "mubuf": [*range(18, 26)],
    "mtbuf": [*range(15, 19)],
    "mtbuf gfx10": [16, 17, 18, 53],
    "mimg": [*range(18, 25), 0],
    "mimg gfx11": [*range(18, 26)],
    "mimg gfx12": [*range(14, 22)],
    "exp": [],
}


@dataclass
class Operand:
    # LLVM's number for its name.
    name: int
    # Empty for an immediate.
    home: str
    tied_to: int
    early_clobber: bool


@dataclass
class Opcode:
    name: str
    results: int
    operands: list[Operand]
    writes: list[str]
    reads: list[str]
    flags: int
    loads: bool
    stores: bool
    convergent: bool
    dgemm: bool
    xdl: bool
    # Negative where it depends on the operands.
    latency: int
    # The bytes of some instruction in hexadecimal, or nothing if the GPU lacks the opcode.
    sample: str
    mnemonic: str

    def code(self, family: str) -> tuple[str, int]:
        """Its layout and its number."""
        words = bytes.fromhex(self.sample)
        # A scaled matrix product comes after the instruction that loads its scales.
        bits = int.from_bytes(words[8:] if len(words) == 16 and self.flags & Flag.MATRIX else words, "little")
        prefixes = ALU | MEMORY | OWN.get(family, GCN)
        layout = next(name for prefix, name in prefixes.items() if f"{bits & 0xFFFFFFFF:032b}".startswith(prefix))
        places = NUMBERS.get(f"{layout} {family}", NUMBERS[layout])
        return layout, sum((bits >> place & 1) << index for index, place in enumerate(places))


@cache
def probe() -> Path:
    source, program = Path(__file__).with_name("probe.cpp"), TARGET / "table-probe"
    if not program.exists() or program.stat().st_mtime < source.stat().st_mtime:
        flags = run("llvm-config-22", "--cxxflags", "--ldflags", "--link-static", "--libs", "amdgpu").split()
        run("clang++-22", "-fuse-ld=lld", source, *flags, "-l:libz.so.1", "-l:libzstd.so.1", "-o", program)
    return program


def describe(gpu: Gpu, names: list[str]) -> dict[str, Opcode]:
    """Those of the opcodes that LLVM has."""
    rows = map(json.loads, run(probe(), gpu.name, gpu.options, stdin="\n".join(names)).splitlines())
    return {row["name"]: Opcode(**row | {"operands": [Operand(*it) for it in row["operands"]]}) for row in rows}
