import json
from decimal import Decimal
from pathlib import Path

import pytest

from harness import Reply, UsageError

FAULTS = (Path(__file__).parents[1] / "data/faults/misread_replies.jsonl").read_bytes().splitlines()


@pytest.mark.parametrize("row", [row for row in map(json.loads, FAULTS) if row["api"] == "number"])
def test_replies_that_were_misread(row):
    reply = Reply(row["text"])
    assert reply.is_near(row["want"])
    assert (reply.number == Decimal(row["want"])) == (row["kind"] != "number_after_the_marked_answer")


@pytest.mark.parametrize("text", [
    "3 and 4, then 12.",
    r"First \boxed{3}. Corrected: \boxed{12} in 4 boxes. Put it in \boxed{}.",
    r"\boxed{x = \frac{24}{2}} for 3",
    r"\boxed{12 \text{ cm}^2}",
    "The answer is 12, from 3 rows of 4.",
    "The answer is 3 × 4 = 12. That took 3 steps.",
    "**Final Answer:**\nShe has 12 apples after 3 days.\n\nChecked in 4 ways.",
    "### Answer\n\n$12 (3 at $4)",
    "Answer: She has 3 bags. Each holds 4. So she has 12.",
    "Answer:\n1. Take 3 bags.\n2. That makes 12.",
    "ANSWER: 12\nCONFIDENCE: 80",
    '{"answer": 12, "steps": 3}',
    "<answer>12</answer> in 3 steps",
    "3 × 4\n#### 12\nSee step 3.",
    "#### 3. Multiply\nThat gives 12.",
    "The answer is 3. Wait, it is really 12.",
    "The answer is 12. If there were 4 more, the answer is 16.",
    "**12**\n\nThere are 3 bags of 4.",
    "She has **3** bags of 4. So she has 12.",
    "**Step 3:** she has 12.",
    "She pays **$12** for **3** tickets.",
    "**She pays $12 for 3 tickets.**",
    "She pays __12__ for 3 tickets.",
    "It is 12, not 4.",
    "There are twelve.",
    "ANSWER: twelve\nI tried 3 ways.",
    "La réponse est 12 pour 3 sacs.",
    "It costs $12 [1][2, 3].\n\nSources: [4] https://shop.example/faq/80",
    "It costs $12【4:0†source】 on order #80 (ORD-16). We are here 24/7.",
    "It takes twelve days [1].",
    "[12]",
    "EUR12.00",
    "It is 12 since v1.4",
    "It is 16-4 = 12",
])  # fmt: skip
def test_the_final_answer_is_the_boxed_the_marked_or_the_last(text):
    assert Reply(text).is_near(12)
    assert not any(Reply(text).is_near(other) for other in (1, 2, 3, 4, 16, 80))


@pytest.mark.parametrize(
    "text",
    [
        "",
        "No one knows.",
        "The answer is 1 or 2.",
        "1 or 2",
        "It is not 2.",
        r"1 + 1 \boxed{2\sqrt{2}}",
        "1–2 days",
        "Between $1 and $2.",
    ],
)
def test_no_single_number_is_a_miss(text):
    assert not Reply(text).is_near(1, within=1)
    assert "no single number" in str(Reply(text).is_near(1))


@pytest.mark.parametrize(
    "number", [1234.5, Decimal("1234.50"), "1234,5", "$1,234.50", " 1 234,5 €", "2469/2", "$1.2345k"]
)
def test_the_expected_number_may_be_typed_in_any_form(number):
    assert Reply("1,234.5").is_near(number)


def test_indian_grouping():
    assert Reply("It costs ₹12,34,567.50.").number == Decimal("1234567.5")


def test_the_margin_is_inclusive_and_exact():
    assert Reply("0.31").is_near(0.3, within=0.01)
    assert Reply("0.3").is_near(0.1 + 0.2)
    assert Reply("1/3").is_near(1 / 3)
    assert not Reply("10000000000000000001").is_near(10**19)
    assert str(Reply("So 0.32.").is_near("0.3", "0.01")) == 'gives 0.32, expected 0.3 within 0.01: "So 0.32."'


@pytest.mark.parametrize(
    "given", [("many",), ("1 to 2",), (True,), (float("nan"),), (None,), (1, -1), (1, "5%")]
)
def test_what_is_no_number_is_refused(given):
    with pytest.raises(UsageError):
        Reply("1").is_near(*given)
