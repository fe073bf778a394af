"""Reading a proposer's reply, and refusing prompts that quote the cases."""

import random

import pytest

from harness._core.types import Case, Completion, Message, Result
from harness._optimizer.leaks import Leaks
from harness._optimizer.proposer import flaw, read_proposals

STEPS = "Follow these steps:\n1. Read.\n2. Answer."
BOTH = ["Be brief.", "Be kind."]


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("Be brief.", ["Be brief."]),
        ('"Be brief."\r\n', ["Be brief."]),
        ("**New system prompt:** Be brief.", ["Be brief."]),
        ("Sure! Here is a better one:\n\n“Be brief.”", ["Be brief."]),
        ("Here it is:\n```text\nBe brief.\n```\nIt is shorter.", ["Be brief."]),
        ("Hm. <prompt>Be brief.</prompt> or <prompt>Be kind.</prompt>", BOTH),
        ("1. Be brief.\n2) Be kind.\n\nHope that helps!", BOTH),
        ("Here are two:\n- Be brief.\n- Be kind.", BOTH),
        ('["Be brief.", "Be kind."]', BOTH),
        ('Sure! Here is one:\n\n"Be brief."\n\nThis should help.', ["Be brief."]),
        ('Here is the new system prompt: "Be brief."', ["Be brief."]),
        ("Variants:\n1. Be brief.\n2. Be kind.", BOTH),
        ("**Variant 1:** Be brief.\n\n**Variant 2:** Be kind.", BOTH),
        ("<variant>Be brief.</variant><variant>Be kind.</variant>", BOTH),
        ('```json\n{"variants": [{"why": "x", "prompt": "Be brief."}, {"text": "Be kind."}]}\n```', BOTH),
        ('My idea: {"system_prompt": "Be brief."}', ["Be brief."]),
        ('Reply like this: {"answer": "A"}', ['Reply like this: {"answer": "A"}']),
        (STEPS, [STEPS]),
        ("간결하게 답하세요.", ["간결하게 답하세요."]),
        ('{"prompt": "Be bri', []),
        ('{"error": "busy"}', []),
        ("  ", []),
    ],
)
def test_reads_the_usual_shapes(reply, expected):
    assert read_proposals(Completion(reply)) == expected


def test_text_cut_by_the_token_cap_is_no_prompt():
    assert read_proposals(Completion("Be brief and", finish_reason="length")) == []
    assert read_proposals(Completion("1. Be brief.\n2. Be k", finish_reason="length")) == ["Be brief."]


@pytest.mark.parametrize(
    "text", ["B", "ANSWER: C", "The correct answer is B.", "I'm sorry, no.", "...", "x " * 1001]
)
def test_answers_and_refusals_are_flawed(text):
    assert flaw(text)


@pytest.mark.parametrize("text", ["A short answer is best.", "Answer briefly.", "I want one letter.", "Be"])
def test_instructions_are_not(text):
    assert flaw(text) is None


def test_any_reply_gives_clean_prompts():
    pieces = [
        "<prompt>",
        "</prompt>",
        "```",
        "\n",
        "1. ",
        "- ",
        '"',
        "[",
        "]",
        "{",
        "}",
        ":",
        " ",
        "go",
        "\ud800",
    ]
    pieces += ["\x1b", '"prompt"', "\r", "Prompt:", "\x1c"]
    draw = random.Random(0)
    for _ in range(3000):
        text = "".join(draw.choices(pieces, k=draw.randrange(12)))
        for prompt in read_proposals(Completion(text, finish_reason=draw.choice(["stop", "length"]))):
            assert prompt == prompt.strip() != ""
            assert b"\x1b" not in prompt.encode()
            flaw(prompt)


FORMAT = 'End your reply with one line: "ANSWER:" followed by the letter of your choice.'
QUESTIONS = [
    "What is the capital city of Australia?\nA. Sydney\nB. Canberra",
    "Which measure is robust to outliers in a small sample of incomes?\nA. The median\nB. None",
    "Why shuffle?\nA. To break up ordered batches\nB. Speed",
    "Name a colour.",
]


@pytest.fixture
def leaks():
    cases = [
        Case("mcq", "en", f"q{n}", "", (Message("user", f"{text}\n\n{FORMAT}"),), {})
        for n, text in enumerate(QUESTIONS)
    ]
    found = Leaks(cases)
    found.learn([Result("m", "p", "mcq", "q3", "says", 0, "missed", "does not mention 'teal'")])
    return found


@pytest.mark.parametrize(
    "prompt",
    [
        "Know what is ROBUST to outliers, in a small sample.",
        "Shuffling helps to break up ordered batches.",
        "For Australia, think of Canberra.",
        "The answer is Canberra.",
        "Always say teal.",
        "Keys: q0: B, q1: A, q2: A.",
    ],
)
def test_quotations_are_found(leaks, prompt):
    assert leaks.find(prompt)


@pytest.mark.parametrize(
    "prompt",
    [
        FORMAT,
        "Speed matters, and none of your reasoning is needed.",
        "1. A short reply is best. 2. A letter is enough. 3. I want no more.",
        "Reply as in ANSWER: B",
    ],
)
def test_general_advice_is_kept(leaks, prompt):
    assert leaks.find(prompt) is None
