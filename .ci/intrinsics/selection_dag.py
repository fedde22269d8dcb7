"""SelectionDAG through LLVM's C interface. llc would end at the first function that it refuses, and it is slow to start."""

import ctypes
import json
import os
import resource
import signal
import subprocess
from collections.abc import Iterator
from ctypes import byref, c_char_p, c_size_t, c_void_p
from functools import cache
from typing import Any

SECONDS_FOR_ONE = 10
RETURN_STATUS, DEFAULT_LEVEL, ASSEMBLY, ERROR = 2, 2, 0, 0


@cache
def library() -> ctypes.CDLL:
    folder = subprocess.check_output(["llvm-config-22", "--libdir"], text=True).strip()
    llvm = ctypes.CDLL(f"{folder}/libLLVM.so.22.1")
    for part in ("TargetInfo", "Target", "TargetMC", "AsmPrinter", "AsmParser"):
        getattr(llvm, f"LLVMInitializeAMDGPU{part}")()
    for name in ("ContextCreate", "CreateTargetMachine", "CreateMemoryBufferWithMemoryRangeCopy", "GetBufferStart"):
        getattr(llvm, f"LLVM{name}").restype = c_void_p
    return llvm


def assemblies(modules: list[str], triple: str, gpu: str, features: str) -> Iterator[str | None]:
    """The code for each module: None if it is no valid IR, and nothing if SelectionDAG refuses it."""
    llvm, target, message = library(), c_void_p(), c_char_p()
    llvm.LLVMGetTargetFromTriple(triple.encode(), byref(target), byref(message))
    machine = c_void_p(
        llvm.LLVMCreateTargetMachine(target, triple.encode(), gpu.encode(), features.encode(), DEFAULT_LEVEL, 0, 0)
    )
    llvm.LLVMSetTargetMachineAsmVerbosity(machine, 1)
    done = 0
    while done < len(modules):
        source, sink = os.pipe()
        if not (child := os.fork()):
            try:
                serve(llvm, machine, modules[done:], sink)
            finally:
                os._exit(0)
        os.close(sink)
        with open(source) as pipe:
            answers = [json.loads(line) for line in pipe]
        os.waitpid(child, 0)
        # It has crashed on the next.
        answers += [""] * (done + len(answers) < len(modules))
        done += len(answers)
        yield from answers


def serve(llvm: Any, machine: c_void_p, modules: list[str], sink: int) -> None:
    """A handler of fatal errors must not return, so this one goes on with the next module from where it stands."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    pending = iter(modules)

    def answer(code: str | None) -> None:
        os.write(sink, f"{json.dumps(code)}\n".encode())

    def go_on() -> None:
        for text in pending:
            signal.alarm(SECONDS_FOR_ONE)
            answer(assembly(llvm, machine, text.encode()))
        os._exit(0)

    def on_fatal_error(_: bytes) -> None:
        answer("")
        go_on()

    handler = ctypes.CFUNCTYPE(None, c_char_p)(on_fatal_error)
    llvm.LLVMInstallFatalErrorHandler(handler)
    go_on()


def assembly(llvm: Any, machine: c_void_p, text: bytes) -> str | None:
    context, module, code, message = c_void_p(llvm.LLVMContextCreate()), c_void_p(), c_void_p(), c_char_p()
    severities = []
    on_report = ctypes.CFUNCTYPE(None, c_void_p, c_void_p)(
        lambda report, _: severities.append(llvm.LLVMGetDiagInfoSeverity(c_void_p(report)))
    )
    llvm.LLVMContextSetDiagnosticHandler(context, on_report, None)
    buffer = c_void_p(llvm.LLVMCreateMemoryBufferWithMemoryRangeCopy(text, c_size_t(len(text)), b""))
    if llvm.LLVMParseIRInContext(context, buffer, byref(module), byref(message)) or llvm.LLVMVerifyModule(
        module, RETURN_STATUS, None
    ):
        return None
    if (
        llvm.LLVMTargetMachineEmitToMemoryBuffer(machine, module, ASSEMBLY, byref(message), byref(code))
        or ERROR in severities
    ):
        return ""
    return ctypes.string_at(llvm.LLVMGetBufferStart(code), llvm.LLVMGetBufferSize(code)).decode(errors="replace")
