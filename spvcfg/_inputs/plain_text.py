"""Text in the encodings and line endings that editors and shells write."""

import codecs

# UTF-32's mark begins with UTF-16's, so it goes first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def _encoding(data: bytes) -> str:
    marked = next((encoding for mark, encoding in _MARKS if data.startswith(mark)), None)
    if marked:
        return marked
    even, odd = data[0:4:2], data[1:4:2]
    if odd and all(even) and not any(odd):
        return "utf-16-le"
    return "utf-16-be" if odd and all(odd) and not any(even) else "utf-8-sig"


def decode(data: bytes) -> str | None:
    """The text, with newlines made uniform; or None for binary data."""
    encoding = _encoding(data)
    if encoding == "utf-8-sig" and b"\0" in data[:4096].rstrip(b"\0") + data[:1]:
        return None
    text = data.decode(encoding, "surrogateescape" if encoding == "utf-8-sig" else "replace")
    # Some tools close their text with a null byte or with Ctrl-Z.
    text = text.rstrip("\0\x1a")
    if "\0" in text:
        return None
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
