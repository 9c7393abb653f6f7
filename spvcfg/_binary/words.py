"""Words, byte order and literal strings."""

import struct
import sys
from array import array
from collections.abc import Sequence

MAGIC = 0x07230203
LITTLE_MAGIC = MAGIC.to_bytes(4, "little")
BIG_MAGIC = MAGIC.to_bytes(4, "big")
MAGICS = (LITTLE_MAGIC, BIG_MAGIC)
HEADER_WORDS = 5


def words_for_bits(width: int) -> int:
    return max(1, -(-width // 32))


def swapped(data: bytes) -> bytes:
    """Reverse the bytes of each whole word."""
    whole = len(data) & ~3
    words = array("I", data[:whole])
    words.byteswap()
    return words.tobytes() + data[whole:]


def pack(words: Sequence[int]) -> bytes:
    if isinstance(words, memoryview) and sys.byteorder == "little":
        return words.tobytes()
    return struct.pack(f"<{len(words)}I", *words)


def in_memory(words: Sequence[int]) -> bytes:
    """In the machine's byte order."""
    return (words if isinstance(words, memoryview) else array("I", words)).tobytes()


def in_order(words: "array[int]", is_big_endian: bool) -> bytes:
    """As a module of that byte order. It may swap the array itself."""
    if is_big_endian != (sys.byteorder == "big"):
        words.byteswap()
    return words.tobytes()


def unpack(data: bytes) -> tuple[int, ...]:
    return struct.unpack(f"<{len(data) // 4}I", data)


def number(words: Sequence[int]) -> int:
    """An unsigned literal of any width, low word first."""
    return int.from_bytes(pack(words), "little")


def decode_string(words: Sequence[int]) -> str:
    return pack(words).partition(b"\0")[0].decode("utf-8", "surrogateescape")


def encode_string(text: str) -> tuple[int, ...]:
    data = text.encode("utf-8", "surrogateescape")
    return unpack(data + bytes(4 - len(data) % 4))
