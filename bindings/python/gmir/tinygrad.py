"""Makes tinygrad compile for AMD GPUs with gmir: call `install` before the first tensor is realized."""

from typing import Any

from tinygrad import device
from tinygrad.helpers import Target
from tinygrad.renderer import llvmir
from tinygrad.runtime import ops_amd
from tinygrad.runtime.support import compiler_llvm

from . import Error, _hosts, disassemble


class Compiler(device.Compiler):
    def __init__(self, arch: str) -> None:
        self.arch = arch
        super().__init__(f"compile_{_hosts.identity()}_{arch}")

    def compile(self, src: str) -> bytes:
        try:
            return _hosts.compiler(self.arch, "+cumode").compile(src).relocatable()
        except Error as error:
            raise device.CompileError(error) from error

    def disassemble(self, lib: bytes) -> None:
        print(disassemble(lib))


class AMDLLVMRenderer(llvmir.AMDLLVMRenderer):
    """tinygrad's worker processes make their own from its pickle, and DEV=AMD:LLVM finds it by its name."""

    def __init__(self, target: Target) -> None:
        vars(compiler_llvm)["AMDLLVMCompiler"] = Compiler
        super().__init__(target)


_open_device = ops_amd.AMDDevice.__init__


def _open_with_gmir(self: ops_amd.AMDDevice, *arguments: Any, **options: Any) -> None:
    _open_device(self, *arguments, **options)
    # The first serves, unless DEV names another.
    self.renderers = [AMDLLVMRenderer, *(it for it in self.renderers if it is not llvmir.AMDLLVMRenderer)]


def install() -> None:
    """From now on the device AMD renders LLVM IR, and gmir compiles it."""
    is_open = any(name.split(":")[0] == "AMD" for name in device.Device._opened_devices)
    if is_open and ops_amd.AMDDevice.__init__ is not _open_with_gmir:
        raise RuntimeError("gmir.tinygrad.install() must come before the device AMD is first used")
    vars(compiler_llvm)["AMDLLVMCompiler"] = Compiler
    ops_amd.AMDDevice.__init__ = _open_with_gmir
