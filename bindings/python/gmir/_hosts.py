"""What the modules for Triton and tinygrad share."""

import functools
import hashlib
from pathlib import Path

from . import _native


@functools.cache
def identity() -> str:
    """It goes into a host's cache keys, so that no entry passes between LLVM and gmir, or between two builds of gmir."""
    files = [Path(_native.__file__), *sorted(Path(__file__).parent.glob("*.py"))]
    return "gmir_" + hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:16]


@functools.cache
def compiler(arch: str, features: str = "", contract: bool = False) -> _native.Compiler:
    """`arch` may have modes, as in gfx942:sramecc+:xnack-."""
    gpu, *modes = arch.split(":")
    return _native.Compiler(gpu, features=",".join([*(m[-1] + m[:-1] for m in modes), features]), contract=contract)
