"""Just enough of C, C++ and Rust to see a file's arrays: comments, strings and `#if 0`."""

import re
from collections.abc import Iterator
from contextlib import suppress

from spvcfg._binary.words import MAGIC
from spvcfg._inputs.carving import is_worth_searching
from spvcfg._inputs.number_runs import NumberRuns

_RUST = re.compile(r"[&:=] ?(?:'static )?\[u\d\d?\b|\bvec!\[|\bb\"\\x0[37]")
_CHARACTER = r"(?<![\w'])b?'(?:[^'\\\n]|\\x[0-9a-fA-F]{1,2}|\\[0-7]{1,3}|\\.)'"
# Nothing in the name of a header, or in a script's first line, opens a comment.
_OPAQUE = r"#[ \t]*(?:(?:include(?:_next)?|import|embed)[ \t]*<[^>\n]*>|!/[^\n]*)"
_C_TOKEN = re.compile(rf'//[^\n]*|/\*|R"[^\s()\\"]{{0,16}}\(|"|{_CHARACTER}|{_OPAQUE}', re.S)
_RUST_TOKEN = re.compile(rf'//[^\n]*|/\*|\bb?r#{{0,9}}"|b?"|{_CHARACTER}', re.S)
_COMMENT_MARK = re.compile(r"/\*|\*/")
_ESCAPE = re.compile(r"\\(?:x([0-9a-fA-F]{1,2})|([0-7]{1,3})|(\n\s*)|(.))", re.S)
_NAMED_ESCAPES = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))
_DIRECTIVE = re.compile(r"[ \t]*#[ \t]*([a-z]+)(.*)")
_LIST_MACRO = re.compile(r"\s*(\w+)\s+(?=\d|\\$)")
_CONSTANTS = {"0": False, "false": False, "1": True, "true": True}
# What may stand around a number without changing it.
_TYPE = r"(?:std::)?(?:(?:unsigned|signed) )?(?:char|int|byte|u?int\d\d?_t|BYTE|DWORD|u\d\d?)"
_CAST = re.compile(rf"\({_TYPE}\) ?(?=-?\d)| as [ui]\d\d?\b")
_WRAPPED = re.compile(
    rf"\b(?:{_TYPE}|UINT\d\d?_C|static_cast<{_TYPE}>)[({{] ?(-?\d\w{{0,20}}) ?[)}}]"
)
_MAGIC_NAME = re.compile(r"\b(?:SpvMagicNumber|spv::MagicNumber|spirv::MAGIC_NUMBER)\b")


def _bytes_of(literal: str) -> bytes:
    body = literal.removeprefix("b")[1:-1]
    if 4 * body.count("\\x") == len(body):  # as generators write it
        with suppress(ValueError):
            return bytes.fromhex(body.replace("\\x", " "))

    def unescaped(match: re.Match[str]) -> str:
        if match[1] or match[2]:
            return chr((int(match[1], 16) if match[1] else int(match[2], 8)) & 0xFF)
        return "" if match[3] else _NAMED_ESCAPES.get(match[4], match[4])

    return _ESCAPE.sub(unescaped, body).encode("latin-1", "replace")


def _end_of_string(text: str, start: int, is_rust: bool) -> int:
    """A pattern for the whole string would keep a state for each escape."""
    for mark in re.compile('"' if is_rust else '["\n]').finditer(text, start):
        escapes = mark.start()
        while text[escapes - 1] == "\\":
            escapes -= 1
        if (mark.start() - escapes) % 2 == 0:
            return mark.end() - (mark[0] == "\n")
    return len(text)


def _end_of(text: str, opening: re.Match[str], is_rust: bool) -> int:
    """Where a token ends that a pattern cannot match whole: a block comment or a string."""
    token, depth = opening[0], 1
    if token == "/*" and is_rust:
        for mark in _COMMENT_MARK.finditer(text, opening.end()):
            depth += 1 if mark[0] == "/*" else -1
            if not depth:
                return mark.end()
        return len(text)
    if token in ('"', 'b"'):
        return _end_of_string(text, opening.end(), is_rust)
    if token == "/*":
        closing = "*/"
    elif token[0] == "R":
        closing = f'){token[2:-1]}"'
    elif token.lstrip("b")[0] == "r":
        closing = '"' + "#" * token.count("#")
    else:
        return opening.end()
    found = text.find(closing, opening.end())
    return len(text) if found < 0 else found + len(closing)


def _without_quotes(text: str, is_rust: bool, runs: NumberRuns) -> Iterator[str]:
    """Comments and strings become blanks; characters, and strings that hold a module, numbers."""
    pattern, done = _RUST_TOKEN if is_rust else _C_TOKEN, 0
    string, lines = bytearray(), 0  # adjacent strings are one
    last_close = text.rfind("*/")

    def whole_string() -> str:
        has_module = is_worth_searching(bytes(string))
        return (f"{{{runs.mark(bytes(string))}}}" if has_module else " ") + "\n" * lines

    while match := pattern.search(text, done):
        is_unclosed = match[0] == "/*" and match.start() > last_close  # so it is no comment
        end = match.end() if is_unclosed else _end_of(text, match, is_rust)
        between = text[done : match.start()]
        quote, token = match[0].lstrip("b")[0], text[match.start() : end]
        if between.strip() or quote not in '"/':
            yield from (whole_string() if string or lines else "", between)
            string, lines, between = bytearray(), 0, ""
        if quote == '"' and "\\" in token:
            string += _bytes_of(runs.restored(token))
        elif quote == '"':
            string += runs.restored(token)[1:-1].encode("latin-1", "replace") if string else b""
        yield str(_bytes_of(token)[0]) if quote == "'" else " "
        lines, done = lines + between.count("\n") + token.count("\n"), end
    yield whole_string() + text[done:]


def _live_lines(text: str) -> Iterator[str]:
    """Every branch of a condition that is not a constant stays, so all its arrays are checked."""
    outer: list[tuple[bool, bool]] = []
    is_live, is_settled = True, False  # settled: no later branch of this #if can be taken
    in_macro = False
    for line in text.split("\n"):
        directive = _DIRECTIVE.match(line)
        word, rest = directive.groups() if directive else ("", line)
        if word in ("if", "ifdef", "ifndef"):
            outer.append((is_live, is_settled))
            is_settled = not is_live
        if outer and word.startswith(("if", "elif", "else")):
            value = _CONSTANTS.get(rest.strip(" \t()")) if word in ("if", "elif") else None
            is_live = not is_settled and value is not False
            is_settled = is_settled or value is True
        elif word == "endif" and outer:
            is_live, is_settled = outer.pop()
        macro = _LIST_MACRO.match(rest) if word == "define" else None
        if macro:  # a bare list of numbers reads as an array of the macro's name
            rest, in_macro = f"{macro[1]} = {{{rest[macro.end() :]}", True
        if in_macro and not rest.endswith("\\"):
            rest, in_macro = rest + "};", False
        yield rest.rstrip("\\") if is_live and word in ("", "define") else ""


def is_rust(text: str) -> bool:
    return bool(_RUST.search(text))


def without_octal(text: str) -> str:
    """In Rust, a leading zero does not mean that."""
    return re.sub(r"(?<![^\s,\[])0+(?=\d+(?![^\s,\]]))", "", text)


def live_text(text: str, is_rust: bool, runs: NumberRuns) -> str:
    """The code that counts, with its numbers plain and its line numbers kept."""
    text = "\n".join(_live_lines("".join(_without_quotes(text, is_rust, runs))))
    text = without_octal(text) if is_rust else text
    return _MAGIC_NAME.sub(str(MAGIC), _WRAPPED.sub(r"\1", _CAST.sub("", text)))


def plain_item(item: str, is_rust: bool) -> str:
    """An item of a run that was set aside, as `live_text` would have left it."""
    return _CAST.sub("", without_octal(item) if is_rust else item)
