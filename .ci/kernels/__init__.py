"""Kernels in OpenCL and HIP, each with a launch and the values that it must leave."""

from pathlib import Path

from . import hip, opencl

FOLDER = Path(__file__).resolve().parent
SOURCES = {FOLDER / "opencl.cl": opencl.cases(), FOLDER / "hip.hip": hip.cases()}


def clang_flags(source: Path, gpu: str) -> list[str]:
    """For the IR of a file, without the device libraries."""
    if source.suffix == ".cl":
        language = ["-cl-std=CL1.2", "--target=amdgcn-amd-amdhsa", f"-mcpu={gpu}"]
    else:
        language = ["-xhip", "--offload-device-only", "--no-gpu-bundle-output", "-nogpuinc", f"--offload-arch={gpu}"]
    return [*language, "-nogpulib", "-emit-llvm", str(source)]
