"""The images of a run's messages, as addresses that hold their bytes."""

import base64
import io
from collections.abc import Callable, Iterable
from pathlib import Path

FindImage = Callable[[str], Path | None]  # by digest

_ROOM = 2_500_000  # bytes for all of them
_KEPT_WHOLE = 40_000  # a larger image is scaled down
_SIDE = 640


def image_addresses(digests: Iterable[str], find: FindImage) -> dict[str, str]:
    """As many as fit, in the order given."""
    found, room = {}, _ROOM
    for digest in digests:
        if address := (path := find(digest)) and _address(path):
            if (room := room - len(address)) < 0:
                break
            found[digest] = address
    return found


def _address(path: Path) -> str | None:
    import PIL.Image

    try:
        data = path.read_bytes()
        with PIL.Image.open(io.BytesIO(data), formats=("PNG", "JPEG", "WEBP", "GIF")) as image:
            kind = str(image.format).lower()
            if len(data) > _KEPT_WHOLE:
                image.thumbnail((_SIDE, _SIDE))
                image.convert("RGBA").save(smaller := io.BytesIO(), kind := "webp", quality=70)
                data = smaller.getvalue()
    except (OSError, SyntaxError, ValueError, PIL.Image.DecompressionBombError):
        return None
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"
