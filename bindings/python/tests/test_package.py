"""The package as its users have it: `pip install` the wheel first."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from gmir._samples import GRID, GROUP, SAMPLES, inputs

import gmir

EXAMPLES = Path(__file__).parents[3] / "examples"
SAXPY = (EXAMPLES / "saxpy.ll").read_text()
COMPILER = gmir.Compiler("gfx950")


def saxpy(x, y, a=np.float32(2)):  # noqa: B008
    gmir.run(COMPILER.compile(SAXPY).loadable(), "saxpy", [x, y, a, np.int32(3)], grid=64, group=64)


def test_arrays_of_any_layout_get_their_results():
    x, both = np.float32([1, 2, 3]), np.float32([[10, 0], [20, 0], [30, 0]])
    x.flags.writeable = False
    saxpy(x, both[:, 0])
    assert both.tolist() == [[12, 0], [24, 0], [36, 0]]


def test_a_run_that_fails_changes_nothing():
    x, short = np.float32([1, 2, 3]), np.float32([1, 2])
    with pytest.raises(gmir.Invalid, match="overlaps"):
        saxpy(x, x)
    with pytest.raises(gmir.Error, match="out of bounds"):
        saxpy(x, short)
    with pytest.raises(TypeError, match="argument 2 has no size"):
        saxpy(x, x.copy(), 2.0)
    with pytest.raises(gmir.Invalid):
        saxpy(x, x.copy(), np.float64(2))
    assert (x.tolist(), short.tolist()) == ([1, 2, 3], [1, 2])


def test_a_binary_tells_of_its_kernels():
    binary = COMPILER.compile(SAXPY.encode())
    (kernel,) = binary.kernels
    assert [(it.name, it.offset, it.size) for it in kernel.arguments] == [
        ("x", 0, 8),
        ("y", 8, 8),
        ("a", 16, 4),
        ("count", 20, 4),
    ]
    assert (kernel.name, kernel.scratch_bytes, kernel.occupancy) == ("saxpy", 0, 8)
    for text in binary.assembly(), gmir.disassemble(binary.loadable()), gmir.disassemble(binary.relocatable()):
        assert "global_store_dword" in text


def test_printed_mir_compiles_further():
    mir = gmir.Compiler("gfx950", stop_after="legalizer").lower(SAXPY)
    assert "G_STORE" in mir
    assert COMPILER.compile(mir).kernels[0].name == "saxpy"


def test_threads_share_a_compiler():
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(lambda text: COMPILER.compile(text).loadable(), [SAXPY] * 40))) == 1


def test_errors_have_their_kinds():
    with pytest.raises(gmir.Invalid):
        COMPILER.compile(SAXPY[:200])
    with pytest.raises(gmir.Unsupported):
        gmir.Compiler("tahiti").compile(SAXPY)
    b = gmir.Builder(COMPILER)
    b.begin(b.kernel("k", []))
    with pytest.raises(gmir.Invalid, match="call 4, `binary`: 'plus' is none of add,"):
        b.binary("plus", *[b.int("i64", 2**64 - 1)] * 2)
    with pytest.raises(gmir.Invalid, match="plus"):
        COMPILER.compile(b)
    with pytest.raises(gmir.Invalid, match="has been compiled"):
        b.leave()


@pytest.mark.parametrize("gpu", ["gfx900", "gfx90a", "gfx950", "gfx1030", "gfx1100", "gfx1201"])
@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.name)
def test_each_sample_gives_numpys_answer(gpu, sample):
    compiler, output = gmir.Compiler(gpu), np.zeros(GRID, np.uint32)
    gmir.run(sample.compile(compiler), sample.name, [output, inputs()], grid=GRID, group=GROUP)
    np.testing.assert_array_equal(output, sample.expected(inputs(), compiler.wave_size))


def test_the_tiled_product_gives_numpys_answer():
    a, b = np.random.default_rng(1).integers(-3, 4, (2, 128, 128)).astype(np.float16)
    c, code = np.zeros((128, 128), np.float32), COMPILER.compile((EXAMPLES / "tiled-product.ll").read_text()).loadable()
    gmir.run(code, "tiled_product", [a, b, c, np.int32(128)], grid=(512, 2), group=256)
    np.testing.assert_array_equal(c, a.astype(np.float32) @ b.T)


def test_without_hip_the_check_on_a_gpu_says_so():
    command = [sys.executable, "-m", "gmir.on_gpu", "gfx950", "--hip", "no-such-library.so"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 1 and done.stderr.startswith("error: no-such-library.so")
