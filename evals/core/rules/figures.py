"""Numbers as English and French write them, in folded text."""

import re

# 1,000  1 000  1.000  1'000  1000,00  1.5  1k
NUMBER = r"(?<![\d.,])(?:\d{1,3}(?:[ ,.']\d{3}(?!\d)){1,3}|\d{1,9})(?:[.,]\d{1,2})?(?!\d)(?: ?k\b|k(?=eur))?"


def value(number: str) -> float:
    digits = re.sub(r"[ ,.'](?=\d{3})", "", number).replace(",", ".")
    return float(digits.rstrip(" k")) * (1000 if digits.endswith("k") else 1)


def numbers(folded: str) -> set[float]:
    return {value(number) for number in re.findall(NUMBER, folded)}
