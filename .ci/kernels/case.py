"""A launch, and what it must leave."""

import math
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

Argument = dict[str, str | int]
# Inputs: any words, small numbers, and positive floats that a half holds exactly.
WORDS = [Random(seed).getrandbits(32) for seed in range(256)]
SMALL = [word % 200 - 100 for word in WORDS]
REALS = [(1 + word % 500) / 64 for word in WORDS]


def buffer(code: str, values: Sequence[float]) -> Argument:
    """`code` is the letter that `struct` has for an element."""
    return {"buffer": struct.pack(f"<{len(values)}{code}", *values).hex()}


def value(layout: str, *members: float) -> Argument:
    return {"value": struct.pack(f"<{layout}", *members).hex()}


def rounded(code: str, number: float) -> float:
    return float(struct.unpack(code, struct.pack(code, number))[0])


@dataclass
class Case:
    """The kernel's first argument is a buffer of zeros for its results."""

    kernel: str
    grid: list[int]
    group: list[int]
    inputs: list[Argument]
    code: str
    expected: Sequence[float]
    tolerance: float = 0
    lds: int = 0

    def launch(self) -> dict[str, object]:
        arguments = [buffer(self.code, [0] * len(self.expected)), *self.inputs]
        return {
            "kernel": self.kernel,
            "grid": self.grid,
            "group": self.group,
            "dynamic_lds": self.lds,
            "args": arguments,
        }

    def fault(self, results: bytes) -> str | None:
        for index, ((found,), wanted) in enumerate(zip(struct.iter_unpack(f"<{self.code}", results), self.expected)):
            if not (math.isclose(found, wanted, rel_tol=self.tolerance) if self.tolerance else found == wanted):
                return f"result {index} is {found}, not {wanted}"
        return None
