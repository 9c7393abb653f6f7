"""Every form that a module is stored in gives the findings of the plain binary."""

import gzip
import json
import subprocess
from array import array
from ctypes import c_uint32
from pathlib import Path

import pytest

import spvcfg
from devtools.generators.fragments import complete
from spvcfg._binary.words import swapped, unpack

from helpers import EXAMPLES, INVALID, VALID, Vector, rules_of, write

WORDS = unpack(INVALID)
FINDINGS = spvcfg.validate(INVALID).findings


def spelled(form, values=WORDS, separator=", "):
    return separator.join(form.format(value) for value in values)


HEX = spelled("{:#010x}")
ESCAPED = spelled("\\x{:02x}", INVALID, "")
FORMS = {
    "c": f"#include <stdint.h>\nstatic const uint32_t code[] = {{{HEX}}};",
    "c-decimal": f"const unsigned code[{len(WORDS)}] = {{\n{spelled('{}U')},\n}};",
    "c-suffixes": f"uint32_t code[] PROGMEM = {{ {spelled('0X{:X}UL')} }};",
    "c-comments": "uint32_t code[] = { // don't }\n" + spelled("{:#x} /* 1, }}; */") + "};",
    "c-if-0": f"#if 0\nint old[] = {{0x07230203, 1}};\n#else\n"
    f"int code[] = {{{HEX}\n#if 0\n,5\n#endif\n}};\n#endif",
    "c-other-things": f'char *s = "/* {{"; int n[] = {{1, 2}}; int m = f(0x07230203);\n'
    f"int code[] = {{{HEX}}};",
    "c-bytes": f"unsigned char code[] = {{{spelled('{:#04x}', INVALID)}}};",
    "c-signed-bytes": f"char code[] = {{{spelled('{}', [b - 256 * (b > 127) for b in INVALID])}}};",
    "c-big-endian-bytes": f"uint8_t code[] = {{{spelled('{}', swapped(INVALID))}}};",
    "c++": f"constexpr std::array<std::uint32_t, {len(WORDS)}> "
    f"code{{{{{spelled('{:#_x}u').replace('_', chr(39))}}}}};",
    "c++-vector": f"const std::vector<uint32_t> code = {{{HEX}}};",
    "rust": f"#[rustfmt::skip]\npub const code: [u32; {len(WORDS)}] = [{spelled('{:#_x}_u32')}];",
    "rust-slice": f"pub static code: &'static [u8] = &[{spelled('{}u8', INVALID)}];",
    "rust-vec": f"fn f<'a>() {{ let code = vec![{HEX}]; }}",
    "c-attribute": f"static const uint32_t code[] __attribute__((aligned(4))) = {{{HEX}}};",
    "c-loader": f"char m[] = {{3, 2, 0x23, 7}}; check(0x07230203, 1); int code[] = {{{HEX}}};",
    "c-define": "#define code \\\n" + spelled("{:#x}", separator=", \\\n") + "\nint x;",
    "c-casts": f"char code[] = {{{spelled('(char){:#04x}', INVALID)}}};",
    "c-macros": f"int code[] = {{SpvMagicNumber, {spelled('UINT32_C({})', WORDS[1:])}}};",
    "c-characters": "char code[] = {" + spelled("'\\x{:02x}'", INVALID) + "};",
    "c-string": f'char code[] = "{ESCAPED[:64]}" // first\n "{ESCAPED[64:]}";',
    "c-comment-in-japanese": f"// \u7740\u8272\nint code[] = {{{HEX}}};",
    "c++-bytes": f"std::byte code[] = {{{spelled('std::byte{{{}}}', INVALID)}}};",
    "c++-raw-string": f'auto s = R"x(glob "a/*.spv")x";\nint code[] = {{{HEX}}};',
    "rust-strings": 'const U: &str = "a\n b/*.spv"; const V: &str = r"C:\\"; '
    f"const code: &[u32] = &[{HEX}];",
    "rust-comments": f"/* /* */ const A: &[u32] = &[{HEX}]; */ const code: &[u32] = &[{HEX}];",
    "rust-padded": f"const code: &[u8] = &[{spelled('{:03}', INVALID)}];",
    "rust-byte-string": f'const code: &[u8] = b"{ESCAPED[:64]}\\\n    {ESCAPED[64:]}";',
    "bare-list": f"// made by a tool\n{HEX}\n",
    "bare-decimal": spelled("{}"),
    "hex-words": spelled("{:08x}", separator=" "),
    "hex-words-swapped": spelled("{:08X}", unpack(swapped(INVALID)), "\n"),
    "hex-bytes": INVALID.hex(" "),
    "hex-bytes-prefixed": spelled("x{:02x}", INVALID, " "),
    "hex-stream": INVALID.hex(),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_numbers_in_text(form, encoding):
    report = spvcfg.validate(FORMS[form].replace("\n", "\r\n").encode(encoding))
    assert report.findings == FINDINGS
    assert report.name == (None if form.startswith(("bare", "hex")) else "code")


@pytest.mark.parametrize("flags", [["-i"], ["-p"], ["-e"], ["-g4"], []])
def test_xxd(flags, program):
    path = write("shader.spv", INVALID)
    report = spvcfg.validate(subprocess.check_output([program("xxd"), *flags, path]))
    assert (report.findings, report.name) == (FINDINGS, "shader_spv" if "-i" in flags else None)


@pytest.mark.parametrize(
    "command",
    [
        "glslang -V -x",
        "glslang -V --vn blur",
        "glslc -mfmt=c",
        "glslc -mfmt=num",
        "glslc -S",
        "glslc -S -g",
    ],
)
def test_compilers_text_output(command, program, oracle):
    name, *flags = command.split()
    for arguments in (
        [*flags, "-o", "out.txt"],
        [f for f in flags if f in ("-V", "-g")] + ["-o", "out.spv"],
    ):
        subprocess.run(
            [program(name), EXAMPLES / "blur.comp", *arguments], check=True, capture_output=True
        )
    # With a limit that the shader breaks, so that there are findings to compare.
    text, binary = (
        spvcfg.validate(f, max_control_flow_nesting_depth=1) for f in ("out.txt", "out.spv")
    )
    assert (
        [(f.rule, f.offset) for f in text.findings]
        == [(f.rule, f.offset) for f in binary.findings]
        != []
    )


def test_several_modules_in_one_file(cli):
    good = spelled("{}", unpack(VALID))
    write(
        "all.h",
        f"int vert[] = {{{good}}};\n#ifdef A\nint frag[] = {{{HEX}}};\n"
        f"#else\nint frag[] = {{{good}}};\n#endif",
    )
    modules = json.loads(cli("--format", "json", "all.h").out)["modules"]
    assert [(m["path"], m["name"], m["valid"]) for m in modules] == [
        ("all.h", "vert", True),
        ("all.h", "frag", False),
        ("all.h", "frag@5", True),
    ]
    assert "--> all.h[frag], byte" in cli("all.h").out
    assert not spvcfg.validate("all.h", name="frag").valid
    with pytest.raises(spvcfg.Error, match="choose one by name: vert, frag, frag@5"):
        spvcfg.validate("all.h")


@pytest.mark.parametrize("item", ["BOUND", "0x100000000", "1 + 1", ""])
def test_an_array_item_that_is_no_word_is_named(item):
    (finding,) = spvcfg.validate(
        f"int a[] = {{0x07230203, 0x10000,\n0,\n{item}, 0, 0}};".encode()
    ).findings
    assert (f"item 3 of the array, '{item}'" in finding.message, finding.source.line) == (True, 3)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_assembly_has_its_own_lines_and_names(encoding, newline, oracle):
    vector = Vector("construct-exit-outer-loop-merge")
    (finding,) = spvcfg.validate(
        write("a.asm.frag", vector.text.replace("\n", newline).encode(encoding))
    ).findings
    assert (finding.source.file, finding.source.line) == ("a.asm.frag", vector.marks[0][0])
    assert finding.message.startswith("block %body leaves the loop at %inner for %exit,")
    assert (finding.offset, finding.blocks[0].id) == (FINDINGS[0].offset, FINDINGS[0].blocks[0].id)


def test_assembly_lines_survive_strings_and_odd_layout(oracle):
    text = complete(
        ['%s = OpString "two\n%x = OpLabel ; \\" lines"', "%7\n=\nOpLabel OpBranch %nowhere"]
    )
    (finding,) = spvcfg.validate(text.encode()).findings
    assert finding.message == "the OpBranch of block %7 names %nowhere, which is never defined"
    assert "OpBranch %nowhere" in text.split("\n")[finding.source.line - 1]


def unpinned(name, comment):
    return (comment + Vector(name).text.replace("; target-env", ";")).encode()


def test_the_version_of_assembly(oracle):
    def rules(name, comment, **options):
        return rules_of(spvcfg.validate(unpinned(name, comment), ignore=["hang"], **options))

    assert rules("branch-labels-distinct", "") == ["branch-labels-distinct"]
    assert rules("branch-labels-distinct", "", target_env="vulkan1.2") == []
    assert rules("branch-labels-distinct", "; Version: 1.3\n") == []
    assert rules("terminator-enabled-version", "; Version: 1.0\n") == []
    assert rules("control-enabled-version", "; Version: 1.0\n") == []
    assert rules("control-enabled-version", "; Version: 1.0\n", target_env="spv1.3") == [
        "control-enabled"
    ]
    newer = complete("%entry = OpLabel  %x = OpCopyLogical %int %one  OpReturn").partition("\n")[2]
    assert spvcfg.validate(f"; Version: 1.0\n{newer}".encode()).valid


@pytest.mark.parametrize("kind", ["library", "program"])
def test_assembly_that_does_not_assemble(kind, cli, oracle, program):
    write("a.spvasm", "OpCapability Shader\nOpBrunch %1\n")
    status, out, _ = cli(
        "a.spvasm", "--oracle", oracle.path if kind == "library" else program("spirv-val")
    )
    assert (status, "a.spvasm:2" in out, "OpBrunch" in out) == (1, True, True)


def test_assembly_with_a_bad_start_or_a_bad_version(cli, oracle):
    text = Vector("case-order").text
    assert "does not assemble" in cli(write("a.spvasm", "// RUN: test\n" + text)).out
    assert "unknown target-env 'spv9'" in cli(write("a.spvasm", text.replace("spv1.5", "spv9"))).err


def test_assembly_without_spirv_tools(cli, no_tools):
    status, out, err = cli(Vector("case-order").source, write("b.spv", INVALID))
    assert (status, "construct-exit" in out) == (2, True)
    assert "needs SPIRV-Tools" in err
    assert "apt install spirv-tools" in err


NOT_MODULES = {
    "is empty": b"",
    "empty but for white space": b" \r\n",
    "truncated": VALID[:1001],
    "Git LFS pointer": b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12\n",
    "GLSL source": (EXAMPLES / "blur.comp").read_bytes(),
    "HLSL source": b"float4 main(float2 uv : TEXCOORD) : SV_Target { return 0; }",
    "DXBC": b"DXBC" + bytes(40) + b"SHEX",
    "DXIL": b"DXBC" + bytes(40) + b"DXIL",
    "compressed, and holds no module": gzip.compress(b"text", mtime=0),
    "compressed with LZ4": b"\x04\x22\x4d\x18" + bytes(40),
    "library that holds no module": b"\x7fELF\0" + VALID[:4] + bytes(99),
    "glslang's own listing": b"// Module Version 10000\n\n          Capability Shader\n",
    "padding": VALID + bytes(64),
    "PowerShell redirect": VALID.decode("cp437").encode("utf-16"),
    "binary data": bytes(range(256)),
    "neither assembly nor an array": b"int main(int argc);",
}


@pytest.mark.parametrize("cause", NOT_MODULES)
def test_what_is_not_a_module_is_named(cause, cli):
    status, out, err = cli(write("a.spv", NOT_MODULES[cause]))
    assert (status, err) == (1, "")
    assert out.startswith("error[malformed-module]")
    assert cause in out.splitlines()[0]


def test_validate_takes_paths_and_buffers():
    path = write("any.name", INVALID)
    for source in (path, str(path), bytearray(INVALID), memoryview(b"x" + INVALID)[1:]):
        assert spvcfg.validate(source).findings == FINDINGS
    assert (bool(spvcfg.validate(VALID)), bool(spvcfg.validate(INVALID))) == (True, False)
    with pytest.raises(spvcfg.Error, match="pass text as bytes"):
        spvcfg.validate(Vector("case-order").text)
    with pytest.raises(spvcfg.Error, match=r"nothing\.spv: cannot be read"):
        spvcfg.validate(Path("nothing.spv"))
    with pytest.raises(spvcfg.Error, match=r"did you mean 'vulkan1\.\d'"):
        spvcfg.validate(VALID, target_env="vulcan1.3")


@pytest.mark.parametrize(
    "head",
    [
        "; Version: 1.3\n",
        "; other\n\n  ; Version: 1.3.1 and more\n",
        "; Version: 1.9\n; Version: 1.2\n",
        ";Version: 1.3\n",
        "; Version:  1.3\n",
        "; Version: 1.31\n",
        "; a ; Version: 1.3\n",
        "OpCapability Matrix\n; Version: 1.3\n",
        'OpSourceExtension "\n; Version: 1.3\n; target-env: spv1.2\n"\n',
    ],
)
def test_the_version_comment_is_read_as_spirv_as_reads_it(head, oracle, program):
    text = f"{head}OpCapability Shader\nOpMemoryModel Logical GLSL450\n".encode()
    done = subprocess.run([program("spirv-as"), "-o", "-", "-"], input=text, capture_output=True)
    assert spvcfg.load(text).version == (1, done.stdout[5])


@pytest.mark.parametrize(
    "form",
    [
        list,
        tuple,
        iter,
        lambda w: array("I", w),
        lambda w: array("Q", w),
        lambda w: (c_uint32 * len(w))(*w),
    ],
)
def test_any_buffer_or_sequence_of_words_is_a_module(form):
    words = array("I", INVALID).tolist()
    assert spvcfg.validate(form(words)).findings == spvcfg.validate(INVALID).findings
    assert spvcfg.fix(form(words)).data == spvcfg.fix(INVALID).data


def test_other_things_are_not():
    with pytest.raises(spvcfg.Error, match="between 0 and"):
        spvcfg.validate([-1])
    with pytest.raises(TypeError, match="not this NoneType"):
        spvcfg.validate(None)
