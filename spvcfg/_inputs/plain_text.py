"""Text in the encodings and line endings that editors and shells write."""

import re
from json import detect_encoding

NEWLINE = re.compile(r"\r\r\n|\r\n?|\n")
_COLOUR = r"\x1b\[[\d;]{0,20}m"


def verbatim(data: bytes) -> str:
    """UTF-8, UTF-16 or UTF-32, with or without a byte order mark. Other bytes are carried along."""
    encoding = detect_encoding(data)
    return data.decode(encoding, "surrogateescape" if "8" in encoding else "replace")


def decode(data: bytes) -> str | None:
    """The text, with newlines made uniform; or None for binary data."""
    text = verbatim(data)
    # Some tools close their text with a null byte or with Ctrl-Z.
    if "\0" <= text[:1] < "\t" or "\0" in (text := text.rstrip("\0\x1a")):
        return None
    return NEWLINE.sub("\n", text) if "\r" in text else text


def as_typed(text: str) -> str:
    """Without a terminal's colours or a web page's indents. Only in a string are they meant."""
    if "\x1b" in text and re.search(rf"^{_COLOUR}|{_COLOUR}\r*$", text, re.M):
        text = re.sub(_COLOUR, "", text)
    if "\xa0" in text and re.search(r"^ *\xa0[ \xa0]*(%|Op[A-Z])", text, re.M):
        text = text.replace("\xa0", " ")
    return text


def encoded_like(original: bytes, text: str) -> bytes:
    """In the encoding of a file that `verbatim` has read, with its byte order mark."""
    encoding: str = detect_encoding(original)
    if encoding in ("utf-16", "utf-32"):
        text, encoding = "\ufeff" + text, encoding + ("-le" if original[0] == 0xFF else "-be")
    return text.encode(encoding, "surrogateescape")
