"""spvcfg.toml and [tool.spvcfg]."""

import os

import pytest

from helpers import INVALID, WARNED, write


@pytest.fixture(autouse=True)
def shaders():
    write("new/a.spv", INVALID)
    write("legacy/deep/b.spv", INVALID)
    write("warned.spv", WARNED)


@pytest.mark.parametrize(
    ("name", "head"), [("spvcfg.toml", ""), ("pyproject.toml", "[tool.spvcfg]\n")]
)
def test_settings_apply_and_flags_win(name, head, cli):
    write(name, head + 'strict = true\nformat = "concise"\nignore = ["construct-exit"]\n')
    assert cli("warned.spv").out.startswith("warned.spv:1:1: error")
    assert cli("warned.spv", "--no-strict", "--format", "text").out.startswith("warning[")
    assert cli("warned.spv", "--no-config").status == cli("new").status == 0
    assert (
        cli("new", "--select", "construct-exit").status == cli("new", "--ignore", "phi").status == 1
    )


def test_globs_are_relative_to_the_file(cli):
    write(
        "spvcfg.toml", 'exclude = ["new/a.spv"]\n[per-file-ignores]\n"legacy/**" = ["construct"]\n'
    )
    assert cli(".").out.endswith("2 modules with valid control flow (1 warning)\n")
    assert cli("new/a.spv")[:2] == (0, "")
    os.chdir("legacy")
    assert cli("deep").status == 0
    assert cli("deep", "--no-config").status == 1


def test_the_nearest_file_with_settings_counts(cli):
    write("spvcfg.toml", "\ufeffstrict = true\r\n")
    write("new/pyproject.toml", '[project]\ndependencies = ["spvcfg"]\n')
    write("other.toml", "strict = false")
    os.chdir("new")
    assert cli("../warned.spv").status == 1
    assert cli("../warned.spv", "--config", "../other.toml").status == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("stirct = true", "unknown key 'stirct'; did you mean 'strict'?"),
        ("target_env = 'spv1.0'", "did you mean 'target-env'?"),
        ("strict = 'yes'", "'strict' must be true or false"),
        ("jobs = -1", "'jobs' must be a whole number"),
        ("ignore = 'phi'", "'ignore' must be a list of strings"),
        ("format = 'xml'", "'format' must be one of"),
        ("target-env = 'metal'", "unknown target-env 'metal'"),
        ("[per-file-ignores]\na = ['phi-cuont']", "unknown rule 'phi-cuont'"),
        ("output = '../elsewhere'", "'output' can only be given on the command line"),
        ("strict = ", "is not valid TOML"),
    ],
)
def test_a_mistake_is_named(text, message, cli):
    write("spvcfg.toml", text)
    status, out, err = cli("warned.spv")
    assert (status, out, "spvcfg.toml: " in err) == (2, "", True)
    assert message in err
