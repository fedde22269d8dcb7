"""A kernel for one wave, in which each lane loads its operands, computes, and stores its result."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
DTYPES: dict[str, Any] = {
    "f64": np.float64,
    "f32": np.float32,
    "xf32": np.float32,
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "fp8": ml_dtypes.float8_e4m3fn,
    "bf8": ml_dtypes.float8_e5m2,
    "fp6": ml_dtypes.float6_e2m3fn,
    "bf6": ml_dtypes.float6_e3m2fn,
    "fp4": ml_dtypes.float4_e2m1fn,
}
ON_GFX942 = {"fp8": ml_dtypes.float8_e4m3fnuz, "bf8": ml_dtypes.float8_e5m2fnuz}
IR_NAMES = {"f64": "double", "f32": "float", "xf32": "float", "f16": "half", "bf16": "bfloat"}


def width(ty: str) -> int:
    return int(ty.lstrip("bfipux"))


def dtype(ty: str, target: str) -> Any:
    return (DTYPES | ON_GFX942 if target == "gfx942" else DTYPES)[ty]


def encode(values: Array, ty: str, target: str) -> Array:
    """The bits of each value, rounded to nearest."""
    if ty not in DTYPES:
        return values.astype(np.int64).astype(np.uint64) & np.uint64((1 << width(ty)) - 1)
    with np.errstate(over="ignore", invalid="ignore"):
        return values.astype(dtype(ty, target)).view(f"u{(width(ty) + 7) // 8}").astype(np.uint64)


def decode(codes: Array, ty: str, target: str) -> Array:
    with np.errstate(invalid="ignore"):
        return np.asarray(codes.astype(f"u{(width(ty) + 7) // 8}").view(dtype(ty, target)), np.float64)


def pack(codes: Array, bits: int) -> Array:
    """The bytes of each lane, from its elements."""
    each = (codes.astype(np.uint64)[..., None] >> np.arange(bits, dtype=np.uint64) & np.uint64(1)).astype(np.uint8)
    return np.packbits(each.reshape(len(codes), -1), axis=1, bitorder="little")


def unpack(data: Array, bits: int) -> Array:
    each = np.unpackbits(data, axis=1, bitorder="little").reshape(len(data), -1, bits).astype(np.uint64)
    return np.asarray((each << np.arange(bits, dtype=np.uint64)).sum(axis=2))


def vector(count: int, element: str) -> str:
    return element if count == 1 else f"<{count} x {element}>"


def mangled(ty: str) -> str:
    count, _, element = ty.strip("<>").rpartition(" x ")
    return (f"v{count}" if count else "") + {"half": "f16", "float": "f32"}.get(element, element)


@dataclass
class Operand:
    ty: str
    data: Array
    """The bytes of each lane."""


@dataclass
class Case:
    name: str
    operands: Sequence[Operand]
    body: str
    """It makes `%result` of `%x0`, `%x1` and so on. `%p0` and so on point to the lane's part of each buffer."""
    declarations: Sequence[str]
    result: Operand
    element: str = "u8"
    """The type in which results are compared. All NaNs are alike."""

    def kernel(self, name: str) -> str:
        buffers = [*self.operands, self.result]
        lines = ["%lane = call i32 @llvm.amdgcn.workitem.id.x()"]
        for at, it in enumerate(buffers):
            lines.append(f"%p{at} = getelementptr [{it.data.shape[1]} x i8], ptr addrspace(1) %b{at}, i32 %lane")
        lines += [f"%x{at} = load {it.ty}, ptr addrspace(1) %p{at}, align 4" for at, it in enumerate(self.operands)]
        lines += [self.body, f"store {self.result.ty} %result, ptr addrspace(1) %p{len(self.operands)}, align 4"]
        parameters = ", ".join(f"ptr addrspace(1) %b{at}" for at in range(len(buffers)))
        return f"define amdgpu_kernel void @{name}({parameters}) #0 {{\n  " + "\n  ".join(lines) + "\n  ret void\n}\n"

    def launch(self, name: str) -> dict[str, object]:
        buffers = [it.data for it in self.operands] + [np.zeros_like(self.result.data)]
        lanes = [len(self.result.data)]
        return {
            "kernel": name,
            "grid": lanes,
            "group": lanes,
            "args": [{"buffer": it.tobytes().hex()} for it in buffers],
        }

    def fault(self, results: bytes, target: str) -> str | None:
        stored = np.frombuffer(results, np.uint8).reshape(self.result.data.shape)
        found, wanted = (unpack(it, width(self.element)) for it in (stored, self.result.data))
        is_wrong = found != wanted
        if self.element in DTYPES:
            is_wrong &= ~(
                np.isnan(decode(found, self.element, target)) & np.isnan(decode(wanted, self.element, target))
            )
        for lane, index in np.argwhere(is_wrong):
            return f"element {index} of lane {lane} is {found[lane, index]:#x}, not {wanted[lane, index]:#x}"
        return None


def call(intrinsic: str, arguments: Sequence[Operand | str], result: Operand, element: str) -> Case:
    """A string is a constant with its type."""
    operands = [it for it in arguments if isinstance(it, Operand)]
    numbers = iter(range(len(operands)))
    spelled = [f"{it.ty} %x{next(numbers)}" if isinstance(it, Operand) else it for it in arguments]
    callee = f"{result.ty} @llvm.amdgcn.{intrinsic}"
    declaration = f"declare {callee}({', '.join(it.rpartition(' ')[0] for it in spelled)})"
    name = f"{intrinsic}({', '.join(it.rpartition(' ')[2] for it in spelled)})"
    return Case(name, operands, f"%result = call {callee}({', '.join(spelled)})", [declaration], result, element)
