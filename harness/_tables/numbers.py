"""Numbers as spreadsheets write them: 1234,5 and $1,234.50 and (12) and 25%."""

import re
import unicodedata
from decimal import Decimal

MAX_LENGTH = 60
_SIGN = "[$¢£¤¥֏฿\u20a0-\u20bf]"
_CODE = "USD|EUR|GBP|CHF|JPY|CNY|KRW|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|BRL|MXN|kr\\.?|zł|Kč|Fr\\.|원|円|元"
_CURRENCY = f"(?:(?:[A-Z]{{1,2}})?{_SIGN}|{_CODE})"
_NUMBER = re.compile(
    rf"(?P<minus>-)?\+? ?{_CURRENCY}? ?(?P<late_minus>-)?(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?)"
    rf"(?P<exponent>[eE][-+]?[0-9]{{1,3}})? ?(?:%|{_CURRENCY})?"
)
_GROUPED = "[1-9][0-9]{0,2}(?P<by>[%s' ])(?:[0-9]{3}(?P=by))*[0-9]{3}"
_INDIAN = "[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"  # 12,34,567
_DIGITS = {  # by decimal mark
    ".": re.compile(rf"(?P<whole>[0-9]*|{_GROUPED % ','}|{_INDIAN})(?:\.(?P<part>[0-9]+))?"),
    ",": re.compile(rf"(?P<whole>[0-9]*|{_GROUPED % '.'})(?:,(?P<part>[0-9]+))?"),
}


def readings(text: str) -> dict[str, Decimal]:
    """The number under each decimal mark that fits the text. "1,234" has two, and "soon" has none.

    A unit is dropped and not applied: 25% is 25, which is how a reply would give it.
    """
    if len(text) > MAX_LENGTH:
        return {}
    if not text.isascii():
        if any(unicodedata.category(char) == "No" for char in text):  # 10² is not 102
            return {}
        text = unicodedata.normalize("NFKC", text).translate(str.maketrans("−–’", "--'"))
    bracketed = text.startswith("(") and text.endswith(")")  # how accountants write a loss
    number = _NUMBER.fullmatch(text[1:-1] if bracketed else text)
    if not number:
        return {}
    sign = "-" if bracketed or number["minus"] or number["late_minus"] else ""
    found = {}
    for mark, pattern in _DIGITS.items():
        if digits := pattern.fullmatch(number["digits"]):
            whole = digits["whole"].replace(digits["by"] or ",", "")
            found[mark] = Decimal(f"{sign}{whole}.{digits['part'] or ''}{number['exponent'] or ''}")
    return found
