"""A compiler back end for AMD GPUs: from LLVM IR, machine IR or a builder to a code object, without LLVM."""

from ._native import (
    Argument,
    Binary,
    Builder,
    Compiler,
    Error,
    Invalid,
    Kernel,
    LimitExceeded,
    Unsupported,
    disassemble,
)
from ._simulator import Shared, run

__all__ = [
    "Argument",
    "Binary",
    "Builder",
    "Compiler",
    "Error",
    "Invalid",
    "Kernel",
    "LimitExceeded",
    "Shared",
    "Unsupported",
    "disassemble",
    "run",
]
