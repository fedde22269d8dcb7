"""Small kernels that between them use each part of a GPU. Each gives exact results, which NumPy can compute too."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ._native import Builder, Compiler

if TYPE_CHECKING:
    from ._native import _Value as Value

GRID, GROUP = 512, 128
Words = NDArray[np.uint32]


@dataclass(frozen=True)
class Sample:
    """Each work-item turns one word of the input into one of the output."""

    name: str
    body: Callable[[Builder, Value, int], Value]
    expected: Callable[[Words, int], Words]

    def compile(self, compiler: Compiler) -> bytes:
        b = Builder(compiler)
        function = b.function("body", [("x", "i32")], "i32")
        b.attribute(function, "noinline" if self.name == "call" else "alwaysinline", "")
        b.begin(function)
        b.leave(self.body(b, b.parameter(0), compiler.wave_size))
        b.begin(b.kernel(self.name, [("output", "*global"), ("input", "*global")]))
        i = b.global_id("x")
        result = b.call(function, [b.load("i32", b.offset(b.parameter(1), "i32", i), 4)])
        assert result is not None
        b.store(b.offset(b.parameter(0), "i32", i), result, 4)
        b.leave()
        return compiler.compile(b).loadable()


def inputs() -> Words:
    return np.random.default_rng(0).integers(1, 2**32, GRID, dtype=np.uint32)


def _with(b: Builder, operation: str, x: Value, constant: int) -> Value:
    return b.binary(operation, x, b.int("i32", constant))


@contextmanager
def _counting(b: Builder, end: Value) -> Iterator[Value]:
    count, test, body, done = b.variable("i32"), b.block(), b.block(), b.block()
    b.jump(test)
    b.enter(test)
    b.branch(b.compare("ult", b.get(count), end), body, done)
    b.enter(body)
    yield b.get(count)
    b.set(count, _with(b, "add", b.get(count), 1))
    b.jump(test)
    b.enter(done)


def _division(b: Builder, x: Value, _wave: int) -> Value:
    wide, divisor = b.cast("zext", x, "i64"), b.cast("zext", _with(b, "or", _with(b, "lshr", x, 7), 1), "i64")
    return b.cast("trunc", b.binary("udiv", b.binary("mul", wide, wide), divisor), "i32")


def _floats(b: Builder, x: Value, _wave: int) -> Value:
    root = b.unary("sqrt", b.cast("uitofp", x, "f32"))
    return b.cast("bitcast", b.binary("fdiv", root, b.float("f32", 3.0)), "i32")


def _loop(b: Builder, x: Value, _wave: int) -> Value:
    total = b.variable("i32")
    with _counting(b, _with(b, "and", x, 15)) as count:
        b.set(total, b.binary("add", b.get(total), b.binary("lshr", x, count)))
    return b.get(total)


def _scratch(b: Builder, x: Value, _wave: int) -> Value:
    array = b.private_array("i32", 256)
    with _counting(b, b.int("i32", 256)) as count:
        b.store(b.offset(array, "i32", count), b.binary("mul", x, count), 4)
    return b.load("i32", b.offset(array, "i32", _with(b, "and", x, 255)), 4)


def _shared(b: Builder, x: Value, _wave: int) -> Value:
    array, item = b.shared_array("i32", GROUP), b.local_id("x")
    b.store(b.offset(array, "i32", item), x, 4)
    b.barrier()
    return b.load("i32", b.offset(array, "i32", _with(b, "xor", item, GROUP - 1)), 4)


def _atomics(b: Builder, x: Value, _wave: int) -> Value:
    total = b.shared_array("i32", 1)
    b.atomic_store(total, b.zero("i32"), "relaxed", "group")
    b.barrier()
    b.atomic("add", total, x, "relaxed", "group")
    b.barrier()
    return b.load("i32", total, 4)


def _table(b: Builder, x: Value, _wave: int) -> Value:
    table = b.global_("cubes", "constant", (np.arange(16, dtype=np.uint32) ** 3).tobytes())
    return b.load("i32", b.offset(table, "i32", _with(b, "and", x, 15)), 4)


def _waves(b: Builder, x: Value, _wave: int) -> Value:
    return b.binary("sub", b.reduce("umax", x), b.shuffle(x, _with(b, "xor", b.lane_id(), 5)))


def _by_rows(size: int, x: Words, each: Callable[[Words], Words]) -> Words:
    return np.broadcast_to(each(x.reshape(-1, size)), (GRID // size, size)).ravel()


SAMPLES = [
    Sample("call", lambda b, x, _: b.binary("mul", x, x), lambda x, _: x * x),
    Sample("division", _division, lambda x, _: (x.astype(np.uint64) ** 2 // (x >> 7 | 1)).astype(np.uint32)),
    Sample("floats", _floats, lambda x, _: (np.sqrt(x.astype(np.float32)) / np.float32(3)).view(np.uint32)),
    Sample("loop", _loop, lambda x, _: np.sum([(x >> n) * (n < (x & 15)) for n in range(15)], 0, np.uint32)),
    Sample("scratch", _scratch, lambda x, _: x * (x & 255)),
    Sample("shared", _shared, lambda x, _: _by_rows(GROUP, x, lambda rows: rows[:, ::-1])),
    Sample("atomics", _atomics, lambda x, _: _by_rows(GROUP, x, lambda rows: rows.sum(1, np.uint32, keepdims=True))),
    Sample("table", _table, lambda x, _: (x & 15) ** 3),
    Sample(
        "waves",
        _waves,
        lambda x, wave: _by_rows(wave, x, lambda rows: rows.max(1, keepdims=True) - rows[:, np.arange(wave) ^ 5]),
    ),
]
