"""Writes a PNG with the same bytes on every machine.

A reply is recorded under its image's digest, and Pillow's own files differ with the build of zlib.
"""

import re
import struct
import zlib
from functools import cache

from PIL.Image import Image


def png(image: Image) -> bytes:
    """Of an image with a palette of up to 16 colours."""
    pixels, stride = image.tobytes("raw", "P;4"), (image.width + 1) // 2
    rows = [pixels[start : start + stride] for start in range(0, len(pixels), stride)]
    # Filter 2 stores the difference from the row above.
    filtered = b"".join(
        b"\2" + bytes(stride) if row == above else b"\0" + row
        for row, above in zip(rows, [b"", *rows], strict=False)
    )
    chunks = {
        b"IHDR": struct.pack(">IIBBBBB", *image.size, 4, 3, 0, 0, 0),
        b"PLTE": bytes(image.getpalette() or ()),
        b"IDAT": b"\x78\x01" + _deflated(filtered) + zlib.adler32(filtered).to_bytes(4),
        b"IEND": b"",
    }
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        len(data).to_bytes(4) + name + data + zlib.crc32(name + data).to_bytes(4)
        for name, data in chunks.items()
    )


def _deflated(data: bytes) -> bytes:
    """One block with the fixed codes of RFC 1951, in which only runs of one byte are shortened."""
    runs = (_run(found[1][0], len(found[0])) for found in re.finditer(rb"(?s)(.)\1{0,257}+", data))
    bits = "".join(["110", *runs, _code(256)])
    return int(bits[::-1], 2).to_bytes((len(bits) + 7) // 8, "little")


@cache
def _run(byte: int, length: int) -> str:
    if length < 4:
        return _code(byte) * length
    beyond = length - 4  # the byte itself, and then a copy of at least 3 from a distance of 1
    extra = max(beyond.bit_length() - 3, 0)
    return _code(byte) + _code(257 + 4 * extra + (beyond >> extra)) + f"{beyond:08b}"[::-1][:extra] + "00000"


def _code(symbol: int) -> str:
    if symbol < 256:
        return f"{symbol + 48:08b}" if symbol < 144 else f"{symbol + 256:09b}"
    return f"{symbol - 256:07b}" if symbol < 280 else f"{symbol - 88:08b}"
