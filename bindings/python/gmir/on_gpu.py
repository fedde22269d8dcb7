"""Runs gmir's test kernels on a real GPU through HIP, and compares the results with the simulator's."""

import argparse
import ctypes
import sys

import numpy as np

from . import Compiler, Error, run
from ._samples import GRID, GROUP, SAMPLES, Words, inputs

_TO_DEVICE, _TO_HOST = 1, 2


class _Hip:
    def __init__(self, path: str) -> None:
        self.library = ctypes.CDLL(path)
        self.library.hipGetErrorString.restype = ctypes.c_char_p

    def call(self, name: str, *arguments: object) -> None:
        if status := getattr(self.library, name)(*arguments):
            raise OSError(f"{name}: {self.library.hipGetErrorString(status).decode()}")

    def run(self, code: bytes, kernel: str, arrays: list[Words]) -> None:
        module, function = ctypes.c_void_p(), ctypes.c_void_p()
        self.call("hipModuleLoadData", ctypes.byref(module), code)
        self.call("hipModuleGetFunction", ctypes.byref(function), module, kernel.encode())
        buffers = [(ctypes.c_void_p(), ctypes.c_void_p(it.ctypes.data), ctypes.c_size_t(it.nbytes)) for it in arrays]
        for buffer, host, size in buffers:
            self.call("hipMalloc", ctypes.byref(buffer), size)
            self.call("hipMemcpy", buffer, host, size, _TO_DEVICE)
        passed = (ctypes.c_void_p * len(buffers))(*(ctypes.addressof(buffer) for buffer, _, _ in buffers))
        self.call("hipModuleLaunchKernel", function, GRID // GROUP, 1, 1, GROUP, 1, 1, 0, None, passed, None)
        for buffer, host, size in buffers:
            self.call("hipMemcpy", host, buffer, size, _TO_HOST)
            self.call("hipFree", buffer)
        self.call("hipModuleUnload", module)


def _differences(hip: _Hip, compiler: Compiler) -> int:
    count = 0
    for sample in SAMPLES:
        code, simulated, real = sample.compile(compiler), np.zeros(GRID, np.uint32), np.zeros(GRID, np.uint32)
        run(code, sample.name, [simulated, inputs()], grid=GRID, group=GROUP)
        hip.run(code, sample.name, [real, inputs()])
        wrong = np.flatnonzero(simulated != real)
        count += len(wrong)
        first = [f"word {at} is {real[at]:#x} on the GPU and {simulated[at]:#x} in the simulator" for at in wrong[:1]]
        print(f"{sample.name}: {first[0] if first else 'the same'}")
    return count


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m gmir.on_gpu", description=__doc__)
    parser.add_argument("gpu", help="the name of your GPU, such as gfx1100; rocminfo shows it")
    parser.add_argument("--hip", default="libamdhip64.so", help="the path of HIP's library")
    options = parser.parse_args()
    try:
        sys.exit(_differences(_Hip(options.hip), Compiler(options.gpu)) > 0)
    except (OSError, Error) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
