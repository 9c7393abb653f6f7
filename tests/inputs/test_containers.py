"""Modules are found inside other files, with the findings that they have on their own."""

import bz2
import gzip
import io
import json
import lzma
import os
import struct
import subprocess
import tarfile
import zipfile
import zlib
from pathlib import Path
from random import Random

import pytest

import spvcfg
from spvcfg._base.options import DEFAULTS
from spvcfg._binary.words import swapped, unpack
from spvcfg._inputs import archives
from spvcfg._inputs.carving import carved
from spvcfg._inputs.forms import units_in
from spvcfg._pipeline.check import check

from helpers import ALL_VECTORS, EXAMPLES, HOSTILE, INVALID, VALID, Vector, edited_modules, write

FINDINGS = spvcfg.validate(INVALID).findings


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return file.getvalue()


def tarred(members):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as archive:
        for name, data in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return file.getvalue()


def as_array(data, form="{:#04x}", name="code"):
    lines = (", ".join(map(form.format, data[n : n + 16])) for n in range(0, len(data), 16))
    return (f"static const unsigned char {name}[] = {{\n" + ",\n".join(lines) + "\n};\n").encode()


def as_string(data):
    lines = (
        "".join(f"\\x{byte:02x}" for byte in data[n : n + 20]) for n in range(0, len(data), 20)
    )
    return ("const char code[] =\n" + "\n".join(f'"{line}"' for line in lines) + ";\n").encode()


PACKERS = {
    "gzip": gzip.compress,
    "bzip2": bz2.compress,
    "xz": lzma.compress,
    "zlib": zlib.compress,
    "qsb": lambda data: struct.pack(">I", len(data)) + zlib.compress(data),
    "zip": lambda data: zipped({"README": b"shaders", "d/inner": data}),
    "stored zip": lambda data: zipped({"inner": data}, zipfile.ZIP_STORED),
    "tar": lambda data: tarred({"empty": b"", "d/inner": data}),
}


def reports(data):
    return [check(unit, DEFAULTS) for unit in units_in(data, None, DEFAULTS, None)]


def is_whole(data):
    """Without its last OpFunctionEnd, or with strays after it, a module has no certain end."""
    return data.endswith(b"\x38\0\1\0") and len(data) < 20_000


def surroundings(random):
    pieces = (
        random.randbytes(random.randrange(40)),
        bytes(random.randrange(9)),
        b"\0\0\1\0",  # OpNop
        b"\x36\0\5\0" + b"\xff" * 16,  # OpFunction, but past the bound
        VALID[:4] + random.randbytes(30),
        VALID[:20] + bytes(4),
    )
    return b"".join(random.choices(pieces, k=random.randrange(4)))


def test_embedded_modules_have_the_findings_of_bare_ones():
    random, valid = Random(0), 0
    pool = [*filter(is_whole, [v.data for v in ALL_VECTORS] + list(edited_modules(300)))]
    for _ in range(400):
        modules = [random.choice([lambda d: d, swapped])(m) for m in random.sample(pool, 3)]
        data = b"\0" + b"".join(surroundings(random) + m for m in modules) + surroundings(random)
        data = random.choice([bytes, bytes, as_array, as_string])(data)
        for name in random.choices(list(PACKERS), k=random.randrange(3)):
            data = PACKERS[name](data)
        found, bare = reports(data), [spvcfg.validate(each) for each in modules]
        assert [each.findings for each in found] == [each.findings for each in bare]
        assert len({each.name for each in found}) == 3
        valid += sum(each.valid for each in found)
    assert 200 < valid < 1000


@pytest.mark.parametrize("size", [1, 7, 1000, 1 << 20])
def test_the_size_of_chunks_does_not_matter(size):
    data = b"abc" + VALID + b"junk" + swapped(INVALID) + bytes(300_000) + VALID
    chunks = (data[start : start + size] for start in range(0, len(data), size))
    offsets = 3, len(VALID) + 7, len(data) - len(VALID)
    assert list(carved(chunks)) == list(zip(offsets, (VALID, swapped(INVALID), VALID), strict=True))


def test_an_engines_container(cli):
    header = b"CSH\x0b" + bytes(27) + struct.pack("<I", len(data := Vector("merge-unique").data))
    (module,) = json.loads(
        cli("--format", "json", write("a.bin", header + data + b"\0\0\x10\0")).out
    )["modules"]
    assert (module["name"], module["findings"][0]["rule"]) == ("@35", "merge-unique")
    assert spvcfg.validate(as_array(header + data + b"\0\0\x10\0")).name == "code"


@pytest.mark.parametrize("cut", [30, 200, len(VALID) - 4, len(VALID) - 50])
def test_an_embedded_module_that_is_cut_short_is_reported_and_hides_no_other(cut):
    found = reports(b"\0" + VALID[:cut] + b"\xff" * 40 + VALID)
    assert [(each.name, each.valid) for each in found] == [("@1", False), (f"@{cut + 41}", True)]


def test_what_follows_the_last_function_stays_with_its_module(oracle):
    text = Vector("case-order-ok").text.replace(
        "OpMemoryModel", '%notes = OpExtInstImport "NonSemantic.Notes"\nOpMemoryModel'
    )
    data = oracle.assemble(f"{text}%last = OpExtInst %void %notes 1\n".encode(), "spv1.6", False)
    assert list(carved(iter([b"\0" + data + b"\xff" * 9]))) == [(1, data)]


def test_modules_back_to_back_but_no_junk_after_them():
    assert [(r.name, r.valid) for r in reports(VALID + INVALID)] == [
        ("@0", True),
        (f"@{len(VALID)}", False),
    ]
    assert [each.valid for each in reports(VALID + VALID + b"junk")] == [True, False]
    assert [each.name for each in reports(VALID + b"junk" + VALID)] == [None]


def test_objects_and_libraries(program):
    write(
        "a.c",
        b"const char other[] = {3, 2, 0x23, 7, 1};" + as_array(INVALID).replace(b"static", b""),
    )
    subprocess.run([program("cc"), "-c", "-fPIC", "a.c"], check=True)
    subprocess.run([program("cc"), "-shared", "a.o", "-o", "a.so"], check=True)
    subprocess.run([program("ar"), "rc", "a.a", "a.o"], check=True)
    assert [spvcfg.validate(name).findings for name in ("a.o", "a.so", "a.a")] == [FINDINGS] * 3


def test_a_large_file_is_searched_as_a_stream(cli):
    with open("big.bin", "wb") as file:
        file.seek(40 << 20)
        file.write(INVALID)
    assert f"big.bin[@{40 << 20}], byte" in cli("big.bin").out


def test_names_say_where_a_module_is(cli, oracle):
    inner = {
        "lib.so": b"\0\0" + VALID,
        "x.h": as_array(VALID),
        "notes.txt": b"none",
        "bad.spv": b"?",
    }
    members = {
        "a.spv": VALID,
        "b.spvasm": Vector("case-order").text.encode(),
        "in.zip": zipped(inner),
    }
    path = write("dump.tgz", gzip.compress(tarred(members)))
    modules = json.loads(cli("--format", "json", path).out)["modules"]
    assert [(each["name"], each["valid"]) for each in modules] == [
        ("a.spv", True),
        ("b.spvasm", False),
        ("in.zip/lib.so@2", True),
        ("in.zip/x.h/code", True),
        ("in.zip/bad.spv", False),
    ]
    assert modules[1]["findings"][0]["source"]["file"] == "dump.tgz[b.spvasm]"
    assert "file=dump.tgz,line=1," in cli("--format", "github", path).out
    assert cli("inspect", path, "--module", "in.zip/lib.so@2").status == 0
    assert "inside another file" in cli("fix", path, "--in-place").err
    assert cli("fix", path, "--module", "b.spvasm", "-o", "b.spv").status == 0


def test_members_of_one_name_are_told_apart():
    file = io.BytesIO()
    with pytest.warns(UserWarning, match="Duplicate"), zipfile.ZipFile(file, "w") as archive:
        archive.writestr("a", VALID), archive.writestr("a", INVALID)
    assert not spvcfg.validate(file.getvalue(), name="a#2").valid


@pytest.mark.parametrize("packer", PACKERS)
def test_a_truncated_archive_is_named_as_that(packer):
    data = PACKERS[packer](Random(0).randbytes(9000).join([b"\0", VALID, VALID]))
    for size in (len(data) // 3, min(len(data) - 5, 20_000)):
        last = reports(data[:size])[-1]
        assert "truncated or damaged" in last.findings[0].message


def test_a_tar_file_cut_between_members_is_truncated():
    data = tarred({"a.spv": VALID, "b.spv": VALID})
    *found, rest = reports(data[: 512 + -len(VALID) % 512 + len(VALID)])
    assert (len(found), "truncated" in rest.findings[0].message) == (1, True)


@pytest.mark.parametrize("packer", PACKERS)
def test_damage_never_raises_anything_else(packer):
    random, data = Random(0), PACKERS[packer](VALID)
    for _ in range(150):
        place = random.randrange(len(data))
        try:
            assert reports(data[:place] + random.randbytes(1) + data[place + 1 :])
        except spvcfg.Error as error:
            assert str(error)


def test_an_encrypted_member_is_named(cli):
    data = bytearray(zipped({"a.spv": VALID}))
    data[data.index(b"PK\1\2") + 8] |= 1
    status, _, err = cli(write("a.zip", bytes(data)))
    assert (status, "its member a.spv is encrypted" in err) == (2, True)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (gzip.compress(gzip.compress(bytes(3 << 20))), "unpacks to more than its limit of 1 MiB"),
        (zipped({str(n): bytes(1 << 19) for n in range(3)}), "unpacks to more than"),
        (tarred({str(n): b"" for n in range(101)}), "limit of 100 members"),
        (b"\0" + INVALID * 101, "limit of 100 members or modules"),
        (zipped({"a.txt": Random(0).randbytes(1 << 20).hex().encode()}), "has a member larger"),
    ],
    ids=["bomb", "zip bomb", "members", "modules", "text"],
)
def test_limits(data, cause, monkeypatch):
    monkeypatch.setattr(archives, "MOST_HELD", 1 << 20)
    monkeypatch.setattr(archives, "MOST_RATIO", 5)
    monkeypatch.setattr(archives, "MOST_MEMBERS", 100)
    with pytest.raises(spvcfg.Error, match=cause):
        reports(data)


def test_nesting_has_a_limit():
    data = VALID
    for _ in range(archives.MOST_NESTING):
        data = gzip.compress(data)
    assert spvcfg.validate(data).valid
    with pytest.raises(spvcfg.Error, match="inside one another"):
        spvcfg.validate(gzip.compress(data))


def test_include_adds_files_that_need_hold_nothing(cli):
    write("d/a.h", as_array(INVALID)), write("d/b.h", "int x;"), write("d/c.spv", VALID)
    assert cli("d").status == 0
    assert "1 of 2 modules invalid" in cli("d", "--include", "*.h").out
    assert "2 of 3 modules invalid" in cli("d", "d/b.h", "--include", "*.h").out
    write("spvcfg.toml", 'include = ["*.h"]'), write("e/b.h", "int x;")
    assert (cli("d").status, cli("e").status) == (1, 2)


def test_extract_writes_each_module_inside_its_folder(cli):
    members = {
        "../../up.spv": VALID,
        "/abs.spv": INVALID,
        HOSTILE: WORDS_ONLY,
        "..": swapped(VALID),
    }
    os.mkdir("top")
    status, out, err = cli("extract", write("a.tar", tarred(members)), "-o", "top/out")
    assert (status, err, out.endswith("wrote 4 modules\n")) == (0, "", True)
    assert (sorted(os.listdir()), os.listdir("top")) == (["a.tar", "top"], ["out"])
    assert {path.read_bytes() for path in Path("top/out").iterdir()} == set(members.values())
    assert all(line.isprintable() for line in out.split("\n"))


def test_names_in_any_script_and_the_attributes_that_macos_packs(cli):
    members = {"水.spv": VALID, "__MACOSX/._水.spv": b"\0\5\x16\7\0\2" + bytes(76)}
    members["火" * 99 + ".spv"] = VALID
    assert cli("extract", write("a.zip", zipped(members)), "-o", "out").status == 0
    assert sorted(os.listdir("out")) == ["a.zip-水.spv", "火" * 52 + ".spv"]


WORDS_ONLY = (EXAMPLES / "shade.frag.spv").read_bytes()


def test_extract_overwrites_nothing_and_says_what_it_did_not_find(cli):
    write("out/a.bin-@1.spv", "mine"), write("a.bin", b"\0" + VALID)
    assert [cli("extract", "a.bin", "-o", "out").status for _ in range(2)] == [0, 0]
    assert {p.name: p.read_bytes() for p in Path("out").iterdir()} == {
        "a.bin-@1.spv": b"mine",
        "a.bin-@1-2.spv": VALID,
    }
    assert cli("extract", write("b.bin", bytes(99)), "-o", "none").status == 1
    assert cli("extract", "a.bin", "--module", "@2", "-o", "none").status == 2
    assert not os.path.exists("none")


def test_a_report_never_replaces_a_container(cli):
    assert (
        "holds a module"
        in cli("-o", write("a.zip", zipped({"a": VALID})), write("b.spv", VALID)).err
    )


@pytest.mark.parametrize("form", ["{:#04x}", "{}", "{:#04x}u", "(char){}", "0{:o}"])
def test_long_runs_of_numbers_are_read_in_bulk_to_the_same_bytes(form):
    large = (EXAMPLES / "search.frag.spv").read_bytes()
    hidden = b"/*" + as_array(VALID, name="old") + b"*/\n#if 0\n" + as_array(VALID) + b"#endif\n"
    (unit,) = units_in(hidden + as_array(large, form), None, DEFAULTS, None)
    assert (unit.name, unit.content) == ("code", large)


def test_a_bad_item_deep_in_a_run_has_its_own_line():
    lines = [f"{word}," for word in unpack(VALID)]
    lines[400] = "SOME_MACRO,"
    text = "int a[] = {\n" + "\n".join(lines) + "\n};"
    (finding,) = spvcfg.validate(text.encode()).findings
    assert (finding.message[:36], finding.source.line) == (
        "item 400 of the array, 'SOME_MACRO',",
        402,
    )
