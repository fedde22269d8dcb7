"""For pytest: switches on the compiler that $COMPILER names, times it, and writes what happened to $REPORT."""

import json
import os
import time
from pathlib import Path
from typing import Any

import pytest
from tinygrad.runtime.support import compiler_llvm

outcomes: dict[str, str] = {}
seconds: list[float] = []


def time_compiles(compiler: Any) -> None:
    untimed = compiler.compile

    def timed(self: object, source: str) -> object:
        start, code = time.process_time(), untimed(self, source)
        seconds.append(time.process_time() - start)
        return code

    compiler.compile = compiler.compile_cached = timed


def pytest_configure() -> None:
    theirs: Any = compiler_llvm.AMDLLVMCompiler
    if os.environ["COMPILER"] == "LLVM":
        return time_compiles(theirs)
    import gmir.tinygrad

    gmir.tinygrad.install()
    theirs.__init__ = lambda *_: pytest.exit("LLVM was called")
    time_compiles(gmir.tinygrad.Compiler)


def pytest_runtest_logreport(report: pytest.TestReport) -> None:
    if report.when == "call" or not report.passed:
        outcomes[report.nodeid] = "failed" if outcomes.get(report.nodeid) == "failed" else report.outcome
        Path(os.environ["REPORT"]).write_text(json.dumps([outcomes, len(seconds), sum(seconds)]))
