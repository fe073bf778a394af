"""An image in a turn."""

import hashlib
import io
import os
import sys
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from harness._core.errors import UsageError
from harness._core.parts import ImagePart

MAX_MB = 7  # 10 MB once encoded, which is the most that Anthropic takes
MAX_SIDE = 8000
_FORMATS = ("PNG", "JPEG", "WEBP", "GIF")


def beside_caller(path: str | os.PathLike[str], depth: int = 2) -> Path:
    """A relative path is beside the file that wrote it, unless only the working folder has it."""
    beside = Path(sys._getframe(depth).f_code.co_filename).parent / path
    return Path(path).absolute() if Path(path).exists() and not beside.exists() else beside


class Image:
    """A PNG, JPEG, WebP or GIF: its path, or its bytes. It is read only if its case is selected."""

    def __init__(self, path: str | os.PathLike[str] | bytes) -> None:
        self._source = path if isinstance(path, bytes) else beside_caller(path)

    @cached_property
    def part(self) -> ImagePart:
        import PIL.Image

        source = self._source
        name = source if isinstance(source, Path) else "an image"
        try:
            if (source.stat().st_size if isinstance(source, Path) else len(source)) > MAX_MB * 2**20:
                raise UsageError(f"{name}: larger than the limit of {MAX_MB} MB; scale it down")
            data = source.read_bytes() if isinstance(source, Path) else source
        except OSError as error:
            raise UsageError(f"{name}: {error.strerror}; check the image's path") from None
        try:
            with PIL.Image.open(io.BytesIO(data), formats=_FORMATS) as image:
                if max(image.size) > MAX_SIDE:
                    raise PIL.Image.DecompressionBombError
                image.load()
        except (PIL.Image.DecompressionBombError, PIL.Image.DecompressionBombWarning):
            raise UsageError(f"{name}: over the limit of {MAX_SIDE:,} pixels a side; scale it down") from None
        except (OSError, SyntaxError, ValueError):
            raise UsageError(
                f"{name}: not a whole PNG, JPEG, WebP or GIF; save it again as one of those"
            ) from None
        kind = "jpeg" if image.format == "MPO" else str(image.format).lower()  # a phone's JPEG
        part = ImagePart(hashlib.sha256(data).hexdigest(), f"image/{kind}", *image.size)
        return replace(part, path=str(source)) if isinstance(source, Path) else replace(part, data=data)
