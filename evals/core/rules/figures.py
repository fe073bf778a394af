"""Numbers as English and French write them, in folded text."""

import re

from harness import read_number

# Where a figure stands: 1,000  1 000  1.000  1'000  1000,00  1.5  1k
NUMBER = r"(?<![\d.,])(?:\d{1,3}(?:[ ,.']\d{3}(?!\d)){1,3}|\d{1,9})(?:[.,]\d{1,9})?(?!\d)(?: ?k\b|k(?=eur))?"


def value(number: str) -> float:
    """These are prices and counts, which have no three decimals, so 1.500 is the French for 1,500."""
    grouped = re.sub(r"^([1-9]\d{0,2})\.(?=\d{3}(?![\d.]))", r"\1 ", number)
    return float(read_number(re.sub(" ?k$", " thousand", grouped)) or 0)


def numbers(folded: str) -> set[float]:
    return {value(number) for number in re.findall(NUMBER, folded)}
