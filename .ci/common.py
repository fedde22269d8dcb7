"""What the scripts in this folder share."""
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FIXTURES = ROOT / "mir-tests/fixtures"
# Each is a GPU, and perhaps features.
TARGETS = [
    *"gfx803 gfx900 gfx908 gfx90a gfx950 gfx1010 gfx1030 gfx1101 gfx1201".split(),
    "gfx1100 +wavefrontsize64",
    "gfx900 +enable-flat-scratch",
    "gfx1030 +enable-flat-scratch",
]


class Failed(Exception):
    """A command has failed, as a check may expect."""


def target_flags(target: str) -> list[str]:
    gpu, _, features = target.partition(" ")
    return ["-mtriple=amdgcn-amd-amdhsa", f"-mcpu={gpu}", f"-mattr={features}"]


def gmirc() -> Path:
    """The program to test: $GMIRC, or else a fresh build."""
    if "GMIRC" in os.environ:
        return Path(os.environ["GMIRC"]).resolve()
    run("cargo", "build", "--quiet", "--profile", "quick", "-p", "gmirc", cwd=ROOT)
    return ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "quick/gmirc"


def run(*command: str | Path, stdin: str = "", cwd: Path | None = None) -> str:
    """The output of a command. If it fails, so does the script."""
    done = subprocess.run(command, check=False, input=stdin, cwd=cwd, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stderr[-4000:]}{done.stdout[-4000:]}")
    return done.stdout


def attempt(*command: str | Path, stdin: str = "", seconds: int = 120) -> bytes:
    """The output of a command. If it fails, the exception has the first line of its complaint."""
    name = Path(command[0]).name
    try:
        done = subprocess.run(command, check=False, input=stdin.encode(), capture_output=True, timeout=seconds)
    except subprocess.TimeoutExpired:
        raise Failed(f"{name} takes over {seconds} s") from None
    if done.returncode:
        complaint = done.stderr.decode(errors="replace").strip().partition("\n")[0][:300]
        raise Failed(f"{name} ends with {done.returncode}: {complaint}")
    return done.stdout


def with_programs(folder: Path, programs: dict[str, Path]) -> dict[str, str]:
    """An environment in which these programs are on the path, through links in a new folder."""
    folder.mkdir(parents=True)
    for name, program in programs.items():
        (folder / name).symlink_to(program)
    return {**os.environ, "PATH": f"{folder}{os.pathsep}{os.environ['PATH']}"}
