"""A specialisation constant that is given is used, or else the run says that it was not."""

import pytest

import spvcfg

from helpers import VALID, compile_file, compute, silent, write


def project(table, top=""):
    write("a.comp", silent("constants.comp"))
    write("spvcfg.toml", f'{top}\n[[shaders]]\nfiles = ["*.comp"]\n{table}\n')


@pytest.mark.parametrize(
    ("table", "top"),
    [
        ("spec = {0 = 64}\nvariants = [{}, {spec = {SYNK = false}}]", ""),
        ("spec = {0 = 64, SYNK = false}", ""),
        ("spec = {0 = 64}", "spec = {SYNK = false}"),
    ],
)
@pytest.mark.parametrize("arguments", [["."], ["a.comp"], ["--includers", "a.comp"]])
def test_a_misspelt_name_is_an_error(table, top, arguments, sources):
    project(table, top)
    status, _, err = sources(*arguments)
    assert (status, "constant SYNK; did you mean 'SYNC'?" in err) == (2, True)


def test_a_name_may_be_for_another_file_of_the_table(sources):
    project("spec = {0 = 64, SYNC = true}")
    write("b.comp", compute(""))
    assert (sources(".").status, sources("b.comp").status) == (0, 0)


def test_a_compile_error_is_not_blamed_on_a_constant(sources):
    project("spec = {SYNC = true}"), write("a.comp", compute("oops"))
    assert sources(".", "--spec", "N=64")[::2] == (1, "")


def test_a_name_on_a_stripped_binary(program, cli):
    source = write("a.comp", silent("constants.comp"))
    write("named.spv", compile_file(program, source))
    compile_file(program, source, "-g0")
    write("spvcfg.toml", '[[shaders]]\nfiles = ["*.spv"]\nspec = {0 = 64, SYNC = true}')
    for paths in (["."], ["a.spv"]):
        status, out, _ = cli("--strict", *paths)
        assert (status, "the value given for SYNC may not have been used" in out) == (1, True)
    status, _, err = cli("--no-config", "a.spv", "--spec", "SYNC=true")
    assert (status, "names are stripped" in err) == (2, True)


@pytest.mark.parametrize(
    ("table", "top", "flags"),
    [
        ("spec = {0 = 64, SYNC = true}", "", ["--spec", "2=false"]),
        ("spec = {0 = 64, 2 = true}", "spec = {SYNC = true}", ["--spec", "SYNC=false"]),
        ("spec = {0 = 64, 2 = false}", "spec = {2 = true, SYNC = true}", []),
        ("spec = {0 = 64, 2 = true, SYNC = true}\nvariants = [{spec = {2 = false}}]", "", []),
        ("spec = {0 = 64}", "", ["--spec", "2=true,SYNC=true,2=false"]),
    ],
)
def test_the_later_setting_wins_under_either_key(table, top, flags, found):
    project(table, top)
    assert [each["rule"] for each in found(".", *flags)] == ["race-shared"]


def test_an_unused_id_is_only_a_note(sources, program):
    project("spec = {0 = 64, 88 = 1}")
    status, _, err = sources(".", "--spec", "77=1")
    assert (status, err.count("note: "), "77" in err, "88" in err) == (0, 2, True, True)
    assert spvcfg.validate(compile_file(program, "a.comp"), spec={0: 64, 77: 1}).findings == ()


def test_a_name_may_be_for_a_source_that_this_run_does_not_compile(sources, cli):
    project("", "spec = {SYNC = true}"), write("b.spv", VALID)
    assert cli(".").status == 0


def test_slang_may_drop_a_constant_that_it_declares(sources):
    main = '[shader("compute")] [numthreads(1, 1, 1)] void main() {}'
    write("spvcfg.toml", "spec = {TILE = 4}")
    for declaration, status in (("[vk::constant_id(1)]", 0), ("static", 2)):
        write("a.slang", f"{declaration} const int TILE = 8;\n{main}")
        assert sources(".").status == status
