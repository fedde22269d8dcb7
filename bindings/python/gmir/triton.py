"""Makes Triton compile for AMD GPUs with gmir: call `install` before the first kernel is compiled."""

from collections.abc import Callable
from typing import Any

from triton import knobs
from triton.backends.amd.compiler import HIPBackend

from . import Binary, _hosts

_assemble: Callable[[str, dict[str, Any], Any], bytes] = HIPBackend.make_hsaco
_hash: Callable[[Any], str] = HIPBackend.hash


class _Assembly(str):
    """The result of the stage amdgcn, which brings the machine code along to the next."""

    binary: Binary


def _make_amdgcn(src: str, metadata: dict[str, Any], options: Any) -> str:
    features = "+xnack" if knobs.compilation.enable_asan else ""
    binary = _hosts.compiler(options.arch, features, options.enable_fp_fusion).compile(src)
    (kernel,) = binary.kernels
    metadata["name"] = kernel.name
    assembly = _Assembly(binary.assembly())
    assembly.binary = binary
    if knobs.amd.dump_amdgcn:
        print(assembly)
    return assembly


def _make_hsaco(src: str, metadata: dict[str, Any], options: Any) -> bytes:
    # Other text is the user's own, from TRITON_KERNEL_OVERRIDE.
    return src.binary.loadable() if isinstance(src, _Assembly) else _assemble(src, metadata, options)


def install() -> None:
    """From now on gmir does the stages amdgcn and hsaco, with cache entries of its own."""
    HIPBackend.make_amdgcn = staticmethod(_make_amdgcn)
    HIPBackend.make_hsaco = staticmethod(_make_hsaco)
    HIPBackend.hash = lambda self: f"{_hash(self)}-{_hosts.identity()}"
