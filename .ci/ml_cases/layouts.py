"""Where the elements of a matrix lie, as AMD publishes it for each kind of instruction.

The equations are those that AMD's matrix instruction calculator prints. It does not know gfx950, whose own layouts are
those that AMD's hip-fpsan has measured on an MI350. Each function takes arrays of indices, and gives the lanes and the
numbers of the elements in them.
"""

from dataclasses import dataclass

from .case import Array

Spots = tuple[Array, Array]


@dataclass(frozen=True)
class Shape:
    family: str
    lanes: int
    size: int
    depth: int
    blocks: int = 1
    is_sparse: bool = False

    def factor(self, is_left: bool, bits: int, block: Array, line: Array, k: Array) -> Spots:
        """For a sparse factor, `k` counts the elements that are there. On gfx11 this is the first of the copies."""
        if self.family == "gfx11":
            return line, k
        if self.family == "gfx12":
            group, index = self.of_swmmac(is_left, bits, k) if self.is_sparse else self.of_wmma(bits, k)
            return 16 * group + line, index
        groups = 64 // (self.size * self.blocks)
        per_lane = self.depth // groups // (2 if self.is_sparse and is_left else 1)
        if self.is_sparse and bits == 8 and self.depth // groups == 32:
            if is_left:
                group = 2 * (k >> 5) + (k >> 3 & 1) if groups == 4 else k >> 4
                index = 8 * (k >> 2 & 1) + 4 * (k >> (4 if groups == 4 else 3) & 1) + k % 4
            else:
                group, index = k // 8 % groups, k // (8 * groups) * 8 + k % 8
        elif per_lane * bits == 256:
            run = per_lane // 2
            group, index = k // run % groups, k // (run * groups) * run + k % run
        else:
            group, index = k // per_lane, k % per_lane
        return (group * self.blocks + block) * self.size + line, index

    def of_wmma(self, bits: int, k: Array) -> Spots:
        if bits == 16:
            return (k // 4 % 2, k // 8 * 4 + k % 4) if self.lanes == 32 else (k // 4, k % 4)
        half = self.depth // 2
        if self.lanes == 32 or half * bits == 32:
            return k // half, k % half
        return 2 * (k // (half // 2) % 2) + k // half, k % (half // 2)

    def of_swmmac(self, is_left: bool, bits: int, k: Array) -> Spots:
        run = (8 if bits == 16 else self.depth // 2) // (2 if is_left else 1)
        if bits == 16:
            return (k // run % 2, k // (2 * run) * run + k % run) if self.lanes == 32 else (k // run, k % run)
        if self.lanes == 32 or run * bits == 32:
            return k // run, k % run
        return 2 * (k // (run // 2) % 2) + k // run, k % (run // 2)

    def sum(self, bits: int, block: Array, i: Array, j: Array) -> Spots:
        rows = self.lanes // 16
        if self.family == "gfx11":
            return 16 * (i % rows) + j, i // rows
        if self.family == "gfx12":
            return (16 * (i // 8) + j, i % 8) if rows == 2 else (32 * (i // 4 % 2) + 16 * (i // 8) + j, i % 4)
        if bits == 64:
            return (16 * (i % 4) + j, i // 4) if self.size == 16 else (16 * i + 4 * block + j, 0 * i)
        if self.size == 32:
            return 32 * (i // 4 % 2) + j, 16 * block + 4 * (i // 8) + i % 4
        return (16 * (i // 4) + j, 4 * block + i % 4) if self.size == 16 else (4 * block + j, i)
