"""What the scripts in this folder share."""
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FIXTURES = ROOT / "mir-tests/fixtures"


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


def with_programs(folder: Path, programs: dict[str, Path]) -> dict[str, str]:
    """An environment in which these programs are on the path, through links in a new folder."""
    folder.mkdir(parents=True)
    for name, program in programs.items():
        (folder / name).symlink_to(program)
    return {**os.environ, "PATH": f"{folder}{os.pathsep}{os.environ['PATH']}"}
