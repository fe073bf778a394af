"""Reads numbers as values, so that "$29.00" is 29 and a lone comma is nothing."""

import re
from decimal import Decimal

# A comma before exactly three digits groups thousands, as do the no-break spaces of French.
# Any other comma between two numbers is a decimal one, unless it is part of a list such as 1,2,3.
NUMBER = r"""(?x:
    (?P<minus>(?<![\w)%.\-−])[-−][$€£¥₩]?)?
    (?<![A-Za-z_\d])
    (?: (?P<grouped>[1-9]\d{0,2}(?:[,\u00a0\u202f]\d{3}(?!\d)){1,20}+) (?P<rest>[.,]\d++)?
      | (?P<plain>(?<!\d,)\d++,\d++(?![.,]\d) | \d++(?:\.\d++)? | (?<![\w.)])\.\d++) )
    (?P<exponent>[eE][-+]?\d{1,3}(?!\w))?
)"""


def last_number(text: str) -> Decimal | None:
    """The last number written in digits, with its sign, thousands separators and decimals."""
    last = None
    for found in re.finditer(NUMBER, text):
        last = found
    return None if last is None else value_of(last)


def value_of(number: re.Match[str]) -> Decimal:
    """The value of a match of `NUMBER`."""
    digits = number["plain"] or re.sub(r"\D", "", number["grouped"]) + (number["rest"] or "")
    return Decimal(("-" if number["minus"] else "") + digits.replace(",", ".") + (number["exponent"] or ""))
