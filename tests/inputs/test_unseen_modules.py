"""A run never passes while something that looks like a module goes unread."""

import base64
import bz2
import gzip
import json
import lzma
import struct
import sys
import textwrap
import zlib
from random import Random

import pytest
from test_containers import as_array, tarred, zipped

from helpers import INVALID, OF_PATHS, ROOT, VALID, write

try:
    from compression import zstd
except ImportError:
    from backports import zstd

FAULTS = ROOT / "tests/faults"
COMPRESSORS = pytest.mark.parametrize("kind", [gzip, bz2, lzma, zstd, zlib])
SMOL_V = b"LOMS" + struct.pack("<5I", 0x01010300, 0, 9, 0, 200) + bytes(range(60))
BASE64 = base64.b64encode(INVALID).decode()
LINES = textwrap.wrap(BASE64, 76)


@pytest.fixture
def rules(cli):
    """For each module of a file, the rule of its first finding."""

    def run(content, name="input"):
        modules = json.loads(
            cli("--format=json", "--ignore", ",".join(OF_PATHS), write(name, content)).out
        )["modules"]
        return [each["findings"][0]["rule"] if each["findings"] else None for each in modules]

    return run


@pytest.mark.parametrize(
    "name", ["padded.xz", "zstd-member.tar", "wide-words.h", "slash-star-in-include.h"]
)
def test_the_second_module_is_found(name, rules):
    assert rules((FAULTS / name).read_bytes()) == [None, "selection-structured"]


def test_a_tar_archive_is_read_to_its_end(rules):
    assert rules((FAULTS / "damaged.tar").read_bytes()) == [None, "malformed-module"]
    assert rules(tarred({"a": VALID}) + tarred({"b": INVALID})) == [None, "construct-exit"]


@COMPRESSORS
def test_every_stream_is_read(kind, rules):
    first, second = kind.compress(VALID), kind.compress(INVALID)
    assert rules(first + bytes(8) + second + bytes(4)) == [None, "construct-exit"]


@COMPRESSORS
@pytest.mark.parametrize("place", [0, 1, 12, 40, -1])
def test_a_damaged_later_stream_fails_the_run(kind, place, rules):
    second = bytearray(kind.compress(INVALID))
    second[place] ^= 0x55
    assert any(rules(kind.compress(VALID) + second))


@pytest.mark.parametrize("stub", [b"MZ" + bytes(200) + VALID + bytes(9), b"#!/bin/sh\nexit\n"])
def test_a_zip_archive_behind_a_stub(stub, rules):
    whole = stub + zipped({"a.spv": INVALID})
    assert rules(whole) == [None] * (VALID in stub) + ["construct-exit"]
    assert "malformed-module" in rules(tarred({"a": VALID, "b": whole}))


@pytest.mark.parametrize(
    "member",
    [
        SMOL_V,
        bytes(7) + SMOL_V,
        as_array(SMOL_V),
        b"\x04\x22\x4d\x18" + bytes(9),
        b"7z\xbc\xaf'\x1c",
    ],
    ids=["SMOL-V", "among bytes", "in an array", "LZ4", "7z"],
)
def test_what_cannot_be_read_is_named(member, cli):
    status, out, _ = cli(write("a.tar", tarred({"a": VALID, "closed": member})))
    assert (status, "a.tar[closed" in out, "cannot read" in out) == (1, True, True)


def test_an_included_file_that_cannot_be_read_fails_the_run(cli):
    write("tree/a.spv", VALID), write("tree/b.bin", SMOL_V)
    assert cli("tree", "--include", "*.bin").status == 1


def words(code, data):
    data += bytes(-len(data) % struct.calcsize(code))
    return ", ".join(hex(each) for (each,) in struct.iter_unpack(f"<{code}", data))


@pytest.mark.parametrize(
    "text",
    [
        f"uint16_t b[] = {{{words('H', INVALID)}}};",
        f"uint64_t b[] = {{{words('Q', INVALID)}}};",
        as_array(gzip.compress(INVALID), name="b").decode(),
        f'const char *b = "{BASE64}";',
        "string b = " + "\n    + ".join(f'"{line}"' for line in LINES) + ";",
        "b = `\n" + "\n".join(LINES) + "\n`;",
        "b = " + json.dumps("\n".join(LINES)).replace("/", "\\/"),
        f'b = "{base64.urlsafe_b64encode(INVALID).decode()}"',
        f"#include <sys/*.h>\nuint32_t b[] = {{{words('I', INVALID)}}}; /* the end */",
    ],
    ids=["16", "64", "gzip", "base64", "in parts", "wrapped", "JSON", "for URLs", "include"],
)
def test_other_spellings_of_a_module(text, rules):
    assert rules(as_array(VALID) + text.encode()) == [None, "construct-exit"]


def test_a_list_that_begins_with_a_macro_is_named(cli):
    rest = words("I", INVALID[4:])
    status, out, _ = cli(write("a.h", as_array(VALID) + f"int b[] = {{MAGIC, {rest}}};".encode()))
    assert (status, "'MAGIC', is not a number" in out) == (1, True)


@pytest.mark.parametrize("name", ["base64-with-glsl-comment.cs", "bytes-literals.py.txt"])
def test_strings_of_other_languages(name, rules):
    assert rules((FAULTS / name).read_bytes()) == [None]


def test_python_has_lists_and_bytes_with_comments_between(rules):
    parts = "\n".join(
        f"  {INVALID[at : at + 9]!r}  # it's /* {at}" for at in range(0, len(INVALID), 9)
    )
    assert rules(f"A = (\n{parts}\n)\nB = {list(VALID)}\n") == ["construct-exit", None]


def test_a_file_of_base64(rules):
    assert rules("\n".join(LINES) + "\n") == ["construct-exit"]


def test_a_comment_does_not_make_a_file_glsl(cli):
    assert "GLSL" not in cli(write("a.cs", "// layout (local_size_x = 1) in;\nclass A {}\n")).out


def test_a_bomb_is_refused_by_its_start(cli):
    """The noise at the end would pay for it."""
    data = gzip.compress(bytes(1 << 22), 9) * 80 + gzip.compress(Random(0).randbytes(1 << 20), 1)
    status, _, err = cli(write("a.gz", data))
    assert (status, "more than its limit" in err) == (2, True)


@pytest.mark.parametrize(
    ("name", "verdicts"),
    [
        ("valid-base64.yaml", [True]),
        ("valid-dotnet.json", [True]),
        ("second-unseen.json", [True, False]),
        ("second-unseen.py.txt", [False, True]),
    ],
)
def test_strings_are_decoded_as_their_format_says(name, verdicts, cli):
    for path in (
        ROOT / "tests/faults" / name,
        write("plain.txt", (ROOT / "tests/faults" / name).read_bytes()),
    ):
        modules = json.loads(cli(path, "--format=json").out)["modules"]
        assert sorted(each["valid"] for each in modules) == sorted(verdicts)


def test_a_zstd_stream_with_a_long_window_is_read(cli):
    zstd = pytest.importorskip(
        "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
    )
    packer = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 28})
    status, out, _ = cli(write("a.zst", packer.compress(INVALID) + packer.flush()))
    assert (status, "construct-exit" in out) == (1, True)
