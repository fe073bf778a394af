"""Solves the vision suite from the PNG's pixels and the question alone."""

import io
import re
import string
from functools import cache
from itertools import groupby

from PIL import Image, ImageChops, ImageDraw, ImageFont

HUES = {
    **{"red": (255, 0, 0), "green": (0, 128, 0), "blue": (0, 0, 255), "yellow": (255, 255, 0)},
    **{"purple": (128, 0, 128), "orange": (255, 140, 0)},
    **{"white": (255, 255, 255), "black": (0, 0, 0), "grey": (192, 192, 192)},
}


def solve(data, question):
    image = Image.open(io.BytesIO(data))
    if found := re.search(r"written after (\w+)", question):
        line = next(line for line in lines(only(image, "black")) if line.startswith(found[1]))
        return line.removeprefix(found[1])
    if found := re.search(r"give for (\w+) in (\w+)", question):
        return cell(only(image, "black"), *found.groups())
    if found := re.search(r"bar for (\w+)", question):
        return str(bar(image, found[1]))
    shown = shapes(image)
    if found := re.search(r"many (\w+) (\w+)s ", question):
        return str([*shown.values()].count(found.groups()))
    if found := re.search(r"(directly|\d) (?:places )?(\w+)(?: of)? the (\w+) (\w+)", question):
        ((row, column),) = (place for place, one in shown.items() if one == (found[3], found[4]))
        far = 1 if found[1] == "directly" else int(found[1])
        down, across = {"left": (0, -far), "right": (0, far), "above": (-far, 0), "below": (far, 0)}[found[2]]
        return shown[row + down, column + across][0]
    wanted = re.search(r"is the (\w+)", question)[1]
    return " ".join(colour for colour, shape in shown.values() if shape == wanted) or "none"


def names(image):
    """The nearest named colour of each entry in the palette."""
    palette = image.getpalette()
    colours = [palette[start : start + 3] for start in range(0, len(palette), 3)]
    return [
        min(HUES, key=lambda name: sum((a - b) ** 2 for a, b in zip(HUES[name], one, strict=True)))
        for one in colours
    ]


def only(image, *colours):
    table = [255 * (name in colours) for name in names(image)]
    return Image.frombytes("L", image.size, image.tobytes()).point(table + [0] * (256 - len(table)))


def spans(mask, axis):
    """The stretches that have ink, across (0) or down (1)."""
    runs = (
        list(run)
        for inked, run in groupby(enumerate(mask.getprojection()[axis]), lambda one: one[1])
        if inked
    )
    return [(run[0][0], run[-1][0] + 1) for run in runs]


def trimmed(mask):
    mask = mask.crop(mask.getbbox())
    return mask.size, mask.tobytes()


@cache
def glyphs():
    found, font = {}, ImageFont.load_default_imagefont()
    for character in string.ascii_letters + string.digits:
        mask = Image.new("L", (24, 14))
        ImageDraw.Draw(mask).text((0, 0), f" {character} ", 255, font)
        for scale in range(2, 7):
            found[trimmed(mask.resize((24 * scale, 14 * scale), Image.Resampling.NEAREST))] = character
    return found


def word(mask):
    return "".join(
        glyphs()[trimmed(mask.crop((left, 0, right, mask.height)))] for left, right in spans(mask, 0)
    )


def lines(mask):
    return [word(mask.crop((0, top, mask.width, bottom))) for top, bottom in spans(mask, 1)]


def cell(ink, column, row):
    ink = ink.crop(ink.getbbox())
    paper = ImageChops.invert(ink)  # a rule crosses the whole table, so it has no paper
    rows = [
        [word(ink.crop((left, top, right, bottom))) for left, right in spans(paper, 0)]
        for top, bottom in spans(paper, 1)
    ]
    return next(one for one in rows if one[0] == row)[rows[0].index(column)]


def bar(image, month):
    ink, blue = only(image, "black"), only(image, "blue")
    floor, bars = blue.getbbox()[3], spans(blue, 0)
    axis = next(x for x in range(image.width) if all(ink.getpixel((x, floor - up)) for up in range(60)))
    labels = ink.crop((0, 0, axis, image.height))
    (top, bottom), *_, (low, lowest) = spans(labels, 1)
    per_pixel = int(lines(labels)[0]) / ((low + lowest - top - bottom) / 2)
    months = re.findall("...", word(ink.crop((axis, floor + 4, image.width, image.height))))
    left, right = bars[months.index(month)]
    return round((floor - blue.crop((left, 0, right, floor)).getbbox()[1]) * per_pixel)


def shapes(image):
    """By row and column. A shape is told by how much of its box it fills."""
    ink, colours, shown = ImageChops.invert(only(image, "white")), names(image), {}
    for row, (top, bottom) in enumerate(spans(ink, 1)):
        for column, (left, right) in enumerate(spans(ink, 0)):
            if (
                filled := ink.crop((left, top, right, bottom)).histogram()[255]
                / (right - left)
                / (bottom - top)
            ):
                colour = colours[image.getpixel(((left + right) // 2, (top + bottom) // 2))]
                shown[row, column] = (
                    colour,
                    "square" if filled > 0.9 else "circle" if filled > 0.65 else "triangle",
                )
    return shown
