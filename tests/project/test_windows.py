"""What only Windows needs. `make ports` runs it under Wine."""

import os
import sys
from pathlib import Path

import pytest

from spvcfg._base.pool import process_pool
from spvcfg._processes.command import parse
from spvcfg._tools.interface import CrashedError, RejectedError
from spvcfg._tools.programs import Programs

from helpers import INVALID, ROOT, VALID, run_process, write


def test_wildcards_are_expanded(cli):
    (
        write("shaders[1]/a.spv", VALID),
        write("shaders[1]/b.spv", VALID),
        write("shaders[1]/c.txt", ""),
    )
    assert cli(r"shaders[1]\*.spv").out == "2 modules with valid control flow\n"
    assert cli(r"shaders[1]\*.none").status == 2


def test_piped_output_is_utf_8():
    name = "\N{GREEK SMALL LETTER LAMDA}\N{LATIN SMALL LETTER E WITH ACUTE}.spv"
    assert name.encode() in run_process(write(name, INVALID)).stdout
    assert name.encode() in run_process(f"gone{name}").stderr


def test_paths_on_another_drive(cli):
    path = ROOT / "examples"
    assert path.drive != Path.cwd().drive
    assert cli(path, "--exclude", "blur.*").out == "2 modules with valid control flow\n"
    assert cli(path, "--exclude", rf"{path}\s*").out == "1 module with valid control flow\n"
    assert cli(path, "--write-baseline", "known.json").status == 0


def test_jobs_are_other_processes_and_any_number_is_taken():
    with process_pool(100) as pool:
        assert pool.submit(os.getpid).result() != os.getpid()


def test_a_command_keeps_its_backslashes():
    assert parse(rf'"{sys.executable}" C:\a\b.py {{}}', 1).words[1] == r"C:\a\b.py"


@pytest.mark.parametrize(("status", "error"), [(-5, RejectedError), (-1073741819, CrashedError)])
def test_a_negative_exit_code_is_no_crash(status, error):
    script = f"import os, sys; print('error: 3: 1: bad', flush=True); os._exit({status})"
    with pytest.raises(error):
        Programs("spirv-val", 60)._run([sys.executable, "-c", script], b"")
