"""What the generator of the instruction table and its check share."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TARGET = ROOT / os.environ.get("CARGO_TARGET_DIR", "target")

FAMILIES = ["gfx8", "gfx9", "gfx90a", "gfx942", "gfx950", "gfx10", "gfx11", "gfx12"]


@dataclass(frozen=True)
class Gpu:
    name: str
    family: str
    options: str = ""

    def __str__(self) -> str:
        return f"{self.name} {self.options}".strip()


# Between them they have every opcode that their families have.
GPUS = [
    Gpu("gfx803", "gfx8"),
    Gpu("gfx810", "gfx8"),
    Gpu("gfx900", "gfx9"),
    Gpu("gfx908", "gfx9"),
    Gpu("gfx90a", "gfx90a"),
    Gpu("gfx942", "gfx942"),
    Gpu("gfx950", "gfx950"),
    Gpu("gfx1010", "gfx10"),
    Gpu("gfx1030", "gfx10", "+wavefrontsize64"),
    Gpu("gfx1100", "gfx11", "-real-true16,+wavefrontsize64"),
    Gpu("gfx1150", "gfx11", "+real-true16"),
    Gpu("gfx1200", "gfx12", "+real-true16,+wavefrontsize64"),
    Gpu("gfx1201", "gfx12"),
]


def run(*command: str | Path, stdin: str = "") -> str:
    """The output of a command. If it fails, so does the script."""
    done = subprocess.run(command, check=False, input=stdin, cwd=ROOT, capture_output=True, text=True)
    if done.returncode:
        # llc's verifier prints the whole function before its complaints.
        complaints = done.stderr[max(done.stderr.find("*** Bad machine code"), 0) :]
        sys.exit(f"{' '.join(map(str, command))} failed:\n{complaints[:4000]}")
    return done.stdout


def table_tool() -> Path:
    """A fresh build of the program that shows our table."""
    messages = run("cargo", "build", "--message-format=json", "--profile=quick", "-p", "gmir-amdgpu", "--example=table")
    return Path(next(path for line in messages.splitlines() if (path := json.loads(line).get("executable"))))
