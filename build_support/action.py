"""What action.yml runs: installs this checkout apart from the job's Python, and checks."""

import os
import shlex
import subprocess
import sys
import venv
from pathlib import Path


def main() -> int:
    home = Path(os.environ["RUNNER_TEMP"], "spvcfg")
    python = home / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not python.exists():
        venv.create(home, with_pip=True)
        install = "-m", "pip", "install", "--quiet", "--disable-pip-version-check"
        subprocess.run([python, *install, Path(__file__).parent.parent], check=True)
    paths = filter(None, map(str.strip, os.environ["SPVCFG_PATHS"].splitlines()))
    arguments = "--format", "github", *shlex.split(os.environ["SPVCFG_ARGS"]), "--", *paths
    return subprocess.run([python, "-I", "-m", "spvcfg", "check", *arguments]).returncode


if __name__ == "__main__":
    sys.exit(main())
