import random
from decimal import Decimal

import pytest

from harness._text.numbers import last_number


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("$29.00", "29"),
        ("It is 72, in total, I think", "72"),
        ("First 3, then 14.", "14"),
        ("**1,234,567.5** dollars", "1234567.5"),
        ("1\u202f234,5 €", "1234.5"),
        ("environ 3,14", "3.14"),
        ("0,125", "0.125"),
        ("1,2,3", "3"),
        ("it fell to -4", "-4"),
        ("−$5", "-5"),
        ("pages 10-12", "12"),
        ("about .5", "0.5"),
        ("1.5e3", "1500"),
        ("45%", "45"),
        ("7 molecules of CO2", "7"),
        ("정답은42입니다", "42"),
        ("9.8 m/s²", "9.8"),
        ("3 kg m^-3", "3"),
        ("4 is x_{12}", "4"),
        ("6.02 × 10²³", "6.02e23"),
        ("2^10", "1024"),
        (r"$-\dfrac{1}{4}$", "-0.25"),
        (r"2\frac12", "2.5"),
        ("½", "0.5"),
        ("on 3/4/2020", "2020"),
        ("1/0", "0"),
        (r"1,\!000", "1000"),
        ("1.234,50 €", "1234.5"),
        ("1.234", "1.234"),
        ("in 2020 100 came", "100"),
        ("3 100-dollar bills", "100"),
        ("$1.2 million", "1200000"),
        ("- $30", "30"),
        ("Total - $30", "30"),
        ("10 - 3", "3"),
        ("1914–18", "18"),
        ("it is negative 3", "-3"),
    ],
)
def test_reads_the_last_number_as_a_value(text, value):
    assert last_number(text) == Decimal(value)


@pytest.mark.parametrize("text", ["", "no, none, I think", "-.", "H2O"])
def test_punctuation_and_names_are_not_numbers(text):
    assert last_number(text) is None


def test_a_formatted_number_reads_back():
    rng = random.Random(3)
    for _ in range(500):
        value = Decimal(rng.randint(-(10**12), 10**12)).scaleb(-rng.randint(0, 9))
        written = format(value, rng.choice([",f", "f"]))
        assert (
            last_number(f"Of 12 tries, the total is {written}{rng.choice(['', '.', ', I think'])}") == value
        )
