"""Answers that name options without choosing them, and some that choose indirectly. Model-written."""

import json
from pathlib import Path

import pytest

from harness import read_choice

CITIES = ["Berlin", "Paris", "Madrid", "Rome"]
DISTANCES = ["12 km", "18 km", "24 km", "30 km"]
CHINESE = ["北京", "上海", "广州", "成都"]
FAULTS = (Path(__file__).parents[1] / "data/faults/misread_replies.jsonl").read_bytes().splitlines()


@pytest.mark.parametrize("row", [row for row in map(json.loads, FAULTS) if row["api"] == "choice"])
def test_replies_that_were_misread(row):
    assert read_choice(row["text"], row["choices"]) == row["want"]


@pytest.mark.parametrize("text", [
    "Second, we need the time taken.",
    "First: find the speed.\nSecond: find the time.",
    "Last, check the units.",
    "a) Find the speed of the boat.\nb) Find the time.",
    "(b) The second leg follows from the same law.",
    "In (a), the boat moves with the current.",
    "Here C is the speed of the current.",
    "Let the distance be D.",
    "The boat goes from A to B, and then to C.",
    "The distance is a function of B.",
    "The first leg is 12 km. The second leg is found by multiplying the",
    "The boat moves at 6 km/h. So the first leg is 12 km. Next we find the second leg, which",
    "So the first leg is 12 km. Now the second leg takes 5 hours. Its speed is 7 km/h. That makes 35 km.",
    "We need both legs.\n\nThe first:\n12 km\n\nThe second is",
    "The first leg takes 2 hours.\nd = 6 × 2 = 12\nd2 = 6 ×",
    "The first leg takes 2 hours. The second takes 3. We add 6 + 12",
    "If the current helps, the answer is B. If it does not, we must look at the",
    "The answer is B. Wait, that ignores the current. Let me redo the sum with the",
    "The answer is B. No, that is wrong.",
    "It might be 12 km, but I would need the speed to be sure.",
    "I am torn between B and C.",
    "B seems plausible, but so does C.",
    "Option A is wrong. Option B is wrong. Option C is wrong. Option D is",
    "Option A gives too short a trip. Let us look at",
    "The first leg is 12 km.\nd = (6 + 1) × (2 + 3)",
    "A) 12 km: too short.\nB) 18 km: possible.\nC) 24 km: this would",
    "The answer is 2.",
    "ANSWER: (1, 2)",
])  # fmt: skip
def test_working_that_is_cut_off_or_undecided_chooses_nothing(text):
    assert read_choice(text, DISTANCES) == []


@pytest.mark.parametrize("text", [
    "ANSWER: C\nThe first leg is 12 km and the",
    "C. 24 km\n\nThe first leg is 12 km and the",
    "The best fit would be option C. This is because both legs of the",
    "(c) 24 km",
    "(c) because both legs count",
    "The first leg is 12 km. The second is as long. So the trip is 24 km",
    "The answer is C. Wait, let me check: 12 + 12 = 24. Yes.",
    "The third.",
    "The trip is 24 km.\nConfidence: high",
    "It is 24 km",
])  # fmt: skip
def test_a_choice_that_was_made_stands(text):
    assert read_choice(text, DISTANCES) == ["C"]


@pytest.mark.parametrize("text", [
    "It cannot be Berlin, Madrid or Rome. That leaves Paris.",
    "It can't be A, C or D.",
    "A, C and D are wrong, so B.",
    "A, C, and D are all incorrect, leaving only B.",
    "Berlin is in Germany, Madrid in Spain and Rome in Italy, so by elimination it is Paris.",
    "A is in Germany. C is in Spain. D is in Italy. By elimination, B.",
    "Option A is German. Option C is Spanish. Option D is Italian. The only remaining option is B.",
    "Eliminate A. Eliminate C. Eliminate D.",
    "A can be ruled out. C can be ruled out. D can be ruled out. B remains.",
    "A. Berlin is German, so no.\nC. Madrid is Spanish, so no.\nD. Rome is Italian, so no.\nThat leaves B.",
    "A. Berlin can be eliminated.\nC. Madrid can be eliminated.\nD. Rome can be eliminated.",
    "A) Berlin - no\nC) Madrid - no\nD) Rome - no\nB) Paris - yes",
    "Berlin: no. Madrid: no. Rome: no. So Paris.",
    "Berlin? No. Madrid? No. Rome? No. Paris it is.",
    "Rome is not it. Madrid is not it. Berlin is not it. Paris is left.",
    "(A) is wrong because it is German. (C) is wrong. (D) is wrong too. We are left with (B).",
    "The answer is not A, C or D.",
    "The answer can't be A. The answer can't be C. The answer can't be D. So it must be B.",
    "Since A, C and D are not in France, B must be it.",
    "After ruling out A, C and D, only B is left.",
    "Ruling out Berlin, Madrid and Rome leaves Paris.",
    "Not A. Not C. Not D. B.",
    "A: wrong. C: wrong. D: wrong. B: right.",
    "A is out, C is out and D is out, so B it is.",
    "Wrong answers: A, C, D.",
    "The incorrect options are:\nA. Berlin\nC. Madrid\nD. Rome",
    "We can eliminate:\nA. Berlin\nC. Madrid\nD. Rome\nThis leaves Paris.",
    "Let's eliminate the wrong ones:\n- A. Berlin (Germany)\n- C. Madrid (Spain)\n- D. Rome (Italy)\n\nSo B.",
])  # fmt: skip
def test_an_answer_reached_by_ruling_out_the_others(text):
    assert read_choice(text, CITIES) == ["B"]


@pytest.mark.parametrize("text", [
    "We can eliminate:\nA. Berlin",
    "A can be ruled out.",
    "A. Berlin can be eliminated.",
    "Berlin is out. Madrid is out.",
    "A is wrong, so the answer is one of the others.",
])  # fmt: skip
def test_ruling_out_some_options_chooses_none(text):
    assert read_choice(text, CITIES) == []


@pytest.mark.parametrize(("text", "letters"), [
    ("答案：B", "B"), ("答案是（B）。", "B"), ("【答案】B", "B"), ("所以答案应该是B选项。", "B"),
    ("正确选项是 **B. 上海**", "B"), ("答案是上海。", "B"), ("B是正确答案。", "B"), ("选项B正确。", "B"),
    ("A项错误，B项正确，C项错误。", "B"), ("答案不是A，而是B。", "B"), ("排除A、C、D。", "B"), ("B。", "B"),
    ("不选A，应选B。", "B"), ("综上，最大的城市是上海。", "B"), ("正確答案為B", "B"), ("答案是A和C。", "AC"),
    ("故选：A、C", "AC"), ("答案不是A。", ""), ("无法确定答案。", ""), ("选项A是北京，它位于", ""),
    ("不能选A。", ""), ("我选择B", "B"),
    ("选项A不正确，C也不对，只有选项B是对的。", "B"), ("A不对，B是对的，C错。", "B"),
])  # fmt: skip
def test_chinese(text, letters):
    assert read_choice(text, CHINESE) == list(letters)


def test_a_chinese_question_may_ask_for_the_false_option():
    assert read_choice("选项C错误。", CHINESE, "下列说法不正确的是") == ["C"]
    assert read_choice("选项C错误。", CHINESE, "下列说法正确的是") == []


def test_a_rewording_does_not_drop_or_add_a_negation():
    choices = ["Salt does not change the boiling point", "Nobody knows"]
    assert read_choice("Salt does change the boiling point.", choices) == []
    assert read_choice("Salt doesn't change the boiling point.", choices) == ["A"]
