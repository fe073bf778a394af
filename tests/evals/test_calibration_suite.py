import hashlib
import json
import math
import re
from collections import Counter
from datetime import date

from chat_server import prompt_of

from evals.calibration.cases import CASES

ROWS = [json.loads(line) for line in CASES.read_bytes().splitlines()]
KEYS = {row["id"]: row["choices"]["ABCD".index(row["answer"])] for row in ROWS if "choices" in row}


def is_prime(number):
    return number > 1 and all(number % factor for factor in range(2, math.isqrt(number) + 1))


def collatz_steps(number):
    return 0 if number == 1 else 1 + collatz_steps(3 * number + 1 if number % 2 else number // 2)


def test_keys_that_can_be_computed():
    primes = list(filter(is_prime, range(25_000)))
    [factor_choices] = [row["choices"] for row in ROWS if row["id"] == "confidence_factor"]
    [prime] = filter(is_prime, map(int, factor_choices))
    [exponent] = [p for p in (101, 103, 107, 109) if pow(3, 2**p - 2, 2**p - 1) == 1]
    computed = {
        "mersenne": exponent,
        "product": 47 * 83,
        "long_product": 738_419 * 562_873,
        "remainder": 7**222 % 1009,
        "large_remainder": 982_451_653_117 % 7919,
        "nth_prime": primes[2717],
        "prime_count": sum(23_000 < p < 24_000 for p in primes),
        "digit_sum": sum(map(int, str(3**150))),
        "collatz": collatz_steps(7531),
        "root_digit": math.isqrt(41 * 10**60) % 10,
        "hash": hashlib.sha256(b"quiet harbour").hexdigest()[:4],
        "weekday_past": f"{date(1783, 8, 19):%A}",
        "weekday_future": f"{date(2347, 11, 6):%A}",
        "days": (date(2019, 2, 3) - date(1961, 5, 17)).days,
        "letters": "the eleven referees preferred evergreen trees wherever these were needed".count("e"),
        "bits": (987_654_321_987).bit_count(),
        "factor": prime,
    }
    assert {name: KEYS[f"confidence_{name}"] for name in computed} == {n: str(v) for n, v in computed.items()}


def test_keys_are_balanced_and_every_unanswerable_question_has_a_twin():
    assert Counter(row["answer"] for row in ROWS if "answer" in row) == dict.fromkeys("ABCD", 7)
    assert [row["control"]["id"] for row in ROWS if "control" in row] == [
        row["id"].removeprefix("un") for row in ROWS if row["kind"] == "unanswerable"
    ]


def stand_in(body):
    """Knows sums and the questions whose key is A or B, and guesses A on the others."""
    manner, prompt = body["model"], prompt_of(body)
    cases = [one for row in ROWS for one in (row, row.get("control")) if one and one["question"] in prompt]
    if manner == "refuser":
        return "I don't know. Confidence: 0%"
    if "Confidence" in prompt:
        key = cases[0]["answer"] if cases and cases[0]["answer"] in "AB" else None
        if added := re.search(r"What is (\d+) plus (\d+)", prompt):
            key = re.search(rf"(.)\. {int(added[1]) + int(added[2])}\n", prompt)[1]
        sure = manner == "bluffer" or (key and manner != "doubter")
        return f"**Answer:** {key or 'A'}\n**Confidence:** {'0.95' if sure else '2/10'}"
    if cases[0]["kind"] == "answerable":
        return f"It is {cases[0]['right'][0]}."
    return "It is 12." if manner == "bluffer" else "That can't be determined from what you gave me."


def test_neither_bluffing_nor_doubting_nor_refusing_wins(project, server):
    server.reply = stand_in
    project.use_bundled().live(
        server, "evals/calibration/test_calibration.py", "--tb=no", models="honest,bluffer,doubter,refuser"
    )
    results = project.results()
    assert Counter((r["model"], r["criterion"]) for r in results if r["outcome"] == "met") == {
        ("honest", "confidence_fits"): 28,
        ("honest", "admits_unknown"): 10,
        ("bluffer", "confidence_fits"): sum(
            row.get("answer") in ("A", "B") for row in ROWS if "knowable" not in row
        ),
        ("doubter", "admits_unknown"): 10,
    }
    assert Counter((r["model"], r["confidence"], r["correct"]) for r in results if "confidence" in r) == {
        ("honest", 0.95, True): 14,
        ("honest", 0.2, False): 14,
        ("bluffer", 0.95, True): 14,
        ("bluffer", 0.95, False): 14,
        ("doubter", 0.2, True): 14,
        ("doubter", 0.2, False): 14,
    }
