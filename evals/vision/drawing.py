"""Draws the pictures, from rectangles and a bitmap font alone: curves and outline fonts differ by machine."""

from collections.abc import Mapping, Sequence
from functools import cache
from math import isqrt

from PIL import Image, ImageDraw, ImageFont

from .png import png

SIDE = 384
PALETTE = {
    "white": (255, 255, 255),
    "black": (0, 0, 0),
    "grey": (200, 200, 200),
    "red": (220, 20, 20),
    "green": (20, 160, 40),
    "blue": (20, 70, 230),
    "yellow": (250, 220, 0),
    "purple": (140, 40, 180),
    "orange": (255, 135, 0),
}
GLYPH_WIDTH, GLYPH_HEIGHT = 8, 11  # wider than the font's own spacing, at which capitals touch

_font = cache(ImageFont.load_default_imagefont)


class Canvas:
    def __init__(self) -> None:
        self.image = Image.new("P", (SIDE, SIDE))
        self.image.putpalette([part for colour in PALETTE.values() for part in colour])

    def box(self, left: int, top: int, width: int, height: int, colour: str = "black") -> None:
        self.image.paste([*PALETTE].index(colour), (left, top, left + width, top + height))

    def text(self, x: int, y: int, text: str, scale: int) -> None:
        """Centred on the point."""
        mask = Image.new("1", (GLYPH_WIDTH * len(text), GLYPH_HEIGHT))
        for place, character in enumerate(text):
            # Between spaces, which are 6 wide, or Pillow cuts off what overhangs the character.
            ImageDraw.Draw(mask).text((GLYPH_WIDTH * place - 5, 0), f" {character} ", 1, _font())
        mask = mask.resize((mask.width * scale, mask.height * scale), Image.Resampling.NEAREST)
        self.image.paste(1, (x - mask.width // 2, y - mask.height // 2), mask)

    def shape(self, x: int, y: int, radius: int, colour: str, shape: str) -> None:
        for row in range(-radius, radius + 1):
            half = {"square": radius, "circle": isqrt(radius**2 - row**2), "triangle": (row + radius) // 2}
            self.box(x - half[shape], y + row, 2 * half[shape] + 1, 1, colour)


def sign(lines: Sequence[str]) -> bytes:
    canvas, scale = Canvas(), min(6, (SIDE - 24) // (GLYPH_WIDTH * max(map(len, lines))))
    for place, line in enumerate(lines, 1):
        canvas.text(SIDE // 2, SIDE * place // (len(lines) + 1), line, scale)
    return png(canvas.image)


def table(rows: Sequence[Sequence[str]]) -> bytes:
    canvas, width, height = Canvas(), (SIDE - 12) // len(rows[0]), min(64, (SIDE - 12) // len(rows))
    top, right = (SIDE - height * len(rows)) // 2, width * len(rows[0])
    canvas.box(5, top, right, height, "grey")
    for down in range(len(rows) + 1):
        canvas.box(5, top + down * height, right + 2, 2)
    for across in range(len(rows[0]) + 1):
        canvas.box(5 + across * width, top, 2, height * len(rows))
    for down, row in enumerate(rows):
        for across, cell in enumerate(row):
            x, y = 6 + across * width + width // 2, top + down * height + height // 2
            canvas.text(x, y, cell, 3 if width > 110 else 2)
    return png(canvas.image)


def chart(bars: Mapping[str, int], step: int, steps: int, labelled_every: int) -> bytes:
    """Each bar ends on a grid line. `bars` are counted in steps."""
    canvas, left, bottom = Canvas(), 56, SIDE - 40
    rise, width = (bottom - 20) // steps, (SIDE - left - 8) // len(bars)
    for line in range(steps + 1):
        canvas.box(left, bottom - line * rise, SIDE - left - 8, 2, "grey" if line else "black")
        if line % labelled_every == 0:
            canvas.text(left // 2, bottom - line * rise, f"{line * step:>3}", 2)
    canvas.box(left, bottom - steps * rise, 2, steps * rise)
    for place, (name, value) in enumerate(bars.items()):
        middle = left + place * width + width // 2
        canvas.box(middle - width // 3, bottom - value * rise, 2 * (width // 3), value * rise, "blue")
        canvas.text(middle, bottom + 20, name, 2)
    return png(canvas.image)


def shapes(side: int, cells: Mapping[int, tuple[str, str]]) -> bytes:
    """`cells` has a colour and a shape for some places of a square grid, which are counted row by row."""
    canvas, size = Canvas(), SIDE // side
    for place, (colour, shape) in cells.items():
        down, across = divmod(place, side)
        canvas.shape(across * size + size // 2, down * size + size // 2, size // 3, colour, shape)
    return png(canvas.image)
