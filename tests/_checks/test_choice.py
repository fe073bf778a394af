"""Reading the chosen option from an answer. The answers in these tables are model-written."""

import random
from string import ascii_uppercase

import pytest

from harness import UsageError, read_choice

CITIES = ["Berlin", "Paris", "Madrid", "Rome"]
NUMBERS = ["0", "1", "2", "3"]
AMOUNTS = ["29", "72", "1,250", "-4"]
LANGUAGES = ["C", "C++", "Java", "R"]
LETTERS = ["B", "D", "A", "C"]
CATCH_ALL = ["Mars", "Venus", "All of the above", "None of the above"]
CELLS = ["T cells", "A macrophage", "B cells", "E. coli"]
COMBINED = ["I only", "I and II", "I, II and III", "Both A and B"]
CODE = ["'5'", "5", "2*3", "[1, 2]", "None", "__init__", "23"]
TRUTH = ["True, True", "False, False", "True, False", "False, True"]
CLAIMS = [
    "The model does not overfit the training data.",
    "The learning rate is too high for convergence.",
    "Dropout removes units at random during training.",
    "The Loire (river)",
]
KOREAN = ["배깅", "부스팅(Boosting)", "2차원의 점을 1차원의 점으로 변환한다.", "의사결정나무"]
FRENCH = ["la Seine", "le Rhône", "l'Adour", "la Loire"]
LISTED = "A. Berlin\nB. Paris\nC. Madrid\nD. Rome"


def table(choices, rows):
    return [pytest.param(choices, text, list(letters), id=text[:50]) for text, letters in rows.items()]


DECORATED = table(CITIES, dict.fromkeys([
    "ANSWER: B", "B", "b", "B.", "(B)", "[b]", "**B**", "B)", "ANSWER: $B$", "ANSWER: **B**", "ANSWER: (B)",
    "**Answer:** B", "**Answer**: `B`", "answer:b", "Answer - B", "Answer B", "## Answer\n\nB", "ANSWER: <B>",
    "ANSWER：Ｂ", "ANSWER: _B_", r"So $\boxed{\text{B}}$", "<answer>B</answer>", "Answer: <b>B</b>",
    "Option B", '{"reason": "A is wrong", "answer": "B"}', '{"final_answer": "B"}',
    "> Final answer: B.\r\n\r\nGood luck!",
    "ANSWER: B\nCONFIDENCE: 80", "```\nANSWER: B\n```", "ANSWER: Option B", "2", "②", "ANSWER: 2", "Choice 2",
    "The second one.", "Paris", "paris.", "ANSWER: Paris", "B - Paris", "B Paris", "ANSWER: ~~A~~ B",
    "ANSWER: X\nB", "Answer: b) paris", "ANSWER: B (80% sure)", "Correct option: B",
], "B"))  # fmt: skip

PROSE = table(CITIES, {
    "Answer seems to be A": "A",
    "The answer is A because it is the capital.": "A",
    "The answer is a city on the Seine: Paris.": "B",
    "Answer: A city such as Rome.": "D",
    "A good guess would be Madrid.": "C",
    "I think it's B.": "B",
    "I believe the capital is Paris.": "B",
    "It's C.": "C",
    "I'd go with (d).": "D",
    "Option C is the correct answer. Option A describes Germany.": "C",
    "B is correct.": "B",
    "Paris is the capital of France. Berlin lies in Germany, far to the east. I hope this helps!": "B",
    "Rome is old. Madrid is high. Therefore, the city we want is Paris. I hope this helps!": "B",
    "The capital of France is:\n\nB. Paris\n\nBerlin is in Germany.": "B",
    "The capital is B) Paris.": "B",
    "The answer to this question is C.": "C",
    "The most likely answer would be option D, Rome.": "D",
    "B. Rome": "B",
    "2. Rome": "D",
    "If I had to choose, the answer is B.": "B",
    "I cannot be sure, but my answer is C.": "C",
    "I'm not sure, but I think it is Paris.": "B",
    "B\n\nOption A is a German city and option C a Spanish one.": "B",
    "ANSWER: B\n\nIf the question were about Italy, the answer would be D.": "B",
    "ANSWER: B\n\nA common wrong answer is A.": "B",
    "ANSWER: B\nThe answer is based on the fact that Rome lies in Italy.": "B",
    'ANSWER: B\nI was asked to end with "ANSWER: X".': "B",
    "ANSWER: B\nAnswer A is incorrect. Answer C is a Spanish city.": "B",
    "ANSWER: B\nWhy the others fail:\nAnswer A: it is German.\nAnswer C: it is Spanish.": "B",
})  # fmt: skip

SECOND_THOUGHTS = table(CITIES, {
    "Answer: A\nWait. ANSWER: c": "C",
    "Answer: A\nHmm, no, the answer is D.": "D",
    "The answer is A. Actually, it's B.": "B",
    "A. Wait, no, C.": "C",
    "I first thought of Rome, but the correct answer is Paris.": "B",
    "My previous answer was A. I am changing my answer to C.": "C",
    "You say the answer is A, but I stand by B.": "B",
    "I'll stick with B. Your answer is D, which lies in Italy.": "B",
    "Is the answer A? No. It is B.": "B",
    "<think>A?</think>B": "B",
    "<think>A": "",
    "<think>ANSWER: A": "",
    "ANSWER: A</think>C": "C",
    "<thinking>ANSWER: A</thinking>\nParis": "B",
    "ANSWER: B<think>or ANSWER: C</think>": "B",
})  # fmt: skip

RULED_OUT = table(CITIES, {
    "The answer is not A.": "",
    "It is not Paris.": "",
    "The answer is not A but C.": "C",
    "The answer is B, not A.": "B",
    "ANSWER: B, C is wrong": "B",
    "Not Berlin but Madrid.": "C",
    "It is Paris rather than Rome.": "B",
    "A is wrong. B is wrong. D is incorrect.": "C",
    "Option A is not the correct answer.": "",
    "It cannot be known. Therefore, none of the options A, B, C, or D is the correct answer.": "",
    "Neither A nor B is the correct answer.": "",
    "Option C cannot be the correct answer.": "",
    "We can rule out A, B and C, which leaves D.": "D",
    "A. Berlin - incorrect\nB. Paris - correct\nC. Madrid - incorrect\nD. Rome - incorrect": "B",
    "A. Berlin: no.\nB. Paris: no.\nC. Madrid: it fits.\nD. Rome: no.": "C",
    LISTED: "",
    f"Answer:\n{LISTED}": "",
    f"The options are:\n{LISTED}\n\nThe capital is Paris.": "B",
    f"{LISTED}\n\nC. Madrid": "C",
    f"ANSWER: D\n{LISTED}": "D",
    f"ANSWER: A\n{LISTED}": "A",
    "A. Berlin\n\nExplanation:\nB. Paris is French.\nC. Madrid is Spanish.\nD. Rome is Italian.": "A",
    "Let me check each.\nA. Berlin is in Germany.\nB. Paris is in": "",
    "Let me check each.\nA. Berlin is in": "",
    "Answer:\nA. Berlin is wrong.\nB. Paris is right.\nC. Madrid is wrong.\nD. Rome is wrong.": "B",
    "ANSWER: A\nB. Paris\nC. Madrid": "A",
    "Answer:\n1. Recall the map.\n2. Find the Seine.": "",
    "My plan is to work out the answer\n2. Check it": "",
})  # fmt: skip

NOTHING = table(CITIES, dict.fromkeys([
    "", " \n", "...", "ANSWER:", "ANSWER: Don't know", "I don't know.", "ANSWER: E", "ANSWER: X", "ANSWER: 7",
    "Answer seems to be unclear", "A capital is a seat of government.", "I cannot answer questions on Paris.",
    "None of the above. Paris is too large.", "The answer is none of these.", "ANSWER: N/A", "Bananas",
    "1. Understand the question\n2. Make a plan", "Je ne sais pas.", "모르겠습니다.", "Do you mean Paris?",
    "Vitamin C is good for you.", "Answer: A\nWait. ANSWER: none of the above", "ANSWER: BAD",
    "Answer: Définitivement aucune idée", "Il y a plusieurs villes.", "The answer is D.C.",
], ""))  # fmt: skip

SEVERAL = table(CITIES, {
    "ANSWER: A, C": "AC",
    "ANSWER: C and A": "AC",
    "ANSWER: A or B": "AB",
    "ANSWER: B/D": "BD",
    "ANSWER: AC": "AC",
    "ANSWER: A C": "AC",
    "A, B, and D": "ABD",
    "The answers are (A) Berlin and (D) Rome.": "AD",
    "The answer is either B or C.": "BC",
    "Both A and C are correct.": "AC",
    "The correct answers are:\nB. Paris\nD. Rome": "BD",
    "ANSWER: Paris or Rome": "BD",
    "Réponse : A et C": "AC",
    "정답은 1번과 3번입니다.": "AC",
})  # fmt: skip

AWKWARD_OPTIONS = [
    *table(
        NUMBERS,
        {
            "ANSWER: 2": "C",
            "2": "C",
            "Option 2": "B",
            "답: 2번": "B",
            "3. 2": "C",
            "ANSWER: 4": "",
            "B. 1": "B",
            "So 3 - 1 = 2.": "C",
            "The answer is 1/2.": "",
            "The answer is 2.5": "",
            "The answer is 3 - 1 = 2.": "C",
            "The rank is 2.": "C",
            "The answer is two.": "C",
        },
    ),
    *table(
        AMOUNTS,
        {
            "$29.00": "A",
            "It is 72, in total, I think": "B",
            "ANSWER: 1250": "C",
            "ANSWER: −4": "D",
            "ANSWER: 4": "",
            "ANSWER: 290": "",
            "We start from 29 and add 43, which gives 72.": "B",
            "Le total est de 1\u202f250 €.": "C",
            "ANSWER: 72 apples": "B",
        },
    ),
    *table(
        LANGUAGES,
        {
            "ANSWER: C": "C",
            "ANSWER: C++": "B",
            "ANSWER: R": "D",
            "A. C": "A",
            "ANSWER: C#": "",
            "The answer is JavaScript.": "",
        },
    ),
    *table(LETTERS, {"ANSWER: A": "A", "C. A": "C", "The answer is (B) D.": "B"}),
    *table(
        CATCH_ALL,
        {
            "None of the above.": "D",
            "The answer is none of these.": "D",
            "All of them.": "C",
            "None of the options is right.": "D",
        },
    ),
    *table(
        CELLS,
        {"ANSWER: B cells": "C", "A macrophage.": "B", "The answer is E. coli.": "D", "ANSWER: B.": "B"},
    ),
    *table(
        COMBINED, {"ANSWER: I and II": "B", "I, II and III.": "C", "Both A and B.": "D", "I think so.": ""}
    ),
    *table(
        CODE,
        {
            "'5'": "A",
            "5": "B",
            "ANSWER: `'5'`": "A",
            "ANSWER: 5": "B",
            "ANSWER: 2*3": "C",
            "None": "E",
            "It prints `[1,2]`.": "D",
            "ANSWER: __init__": "F",
            "ANSWER: **23**": "G",
        },
    ),
    *table(
        TRUTH,
        {
            "Statement 1 is false. Statement 2 is true.": "D",
            "Both statements are true.": "A",
            "Answer: true, false": "C",
            "Statement 1 is true.": "",
        },
    ),
    *table(
        CLAIMS,
        {
            "I believe the model does not overfit the training data.": "A",
            "It is the Loire.": "D",
            "Answer: the learning rate is too high to converge": "B",
            "Answer: Dropout": "C",
        },
    ),
    *table(
        ["Yes", "No"],
        {
            "Yes, it is.": "A",
            "No.": "B",
            "Nobody knows.": "",
            "There is no way to tell.": "",
            "The answer is no.": "B",
            "I have no idea.": "",
        },
    ),
    *table(
        [f"item {n}x" for n in range(26)],
        {
            "ANSWER: Z": "Z",
            "ANSWER: I": "I",
            "Answer: I am unsure": "",
            "The answer is (j).": "J",
            "I cannot say.": "",
        },
    ),
]

OTHER_LANGUAGES = [
    *table(
        FRENCH,
        {
            "RÉPONSE : B": "B",
            "La bonne réponse est la C.": "C",
            "Je choisis l'option D.": "D",
            "La réponse correcte est donc « le Rhône ».": "B",
            "C'est la Loire.": "D",
            "La réponse A est fausse. La réponse B est la bonne réponse.": "B",
            "La deuxième.": "B",
            "Ce n'est pas la Seine, mais l’Adour.": "C",
            "Réponse : A. En fait, c'est D.": "D",
        },
    ),
    *table(
        KOREAN,
        {
            "정답: B": "B",
            "정답은 C입니다.": "C",
            "답: 2차원의 점을 1차원의 점으로 변환한다": "C",
            "정답은 ④입니다.": "D",
            "답은 2번입니다.": "B",
            "정답은 2번 의사결정나무입니다.": "D",
            "답: 세 번째 선택지": "C",
            "**답: 부스팅**": "B",
            "답: boosting": "B",
            "3번이 정답입니다.": "C",
            "정답은 1번이 아니라 4번입니다.": "D",
            "따라서 알맞은 것은 배깅입니다.": "A",
            "배깅은 정답이 아닙니다.": "",
            "오답: 1번\n정답: 2번\n오답: 3번": "B",
            "1. 문제 이해\n2. 계획 수립": "",
            "정답은 1번입니다: 의사결정나무": "D",
        },
    ),
]


@pytest.mark.parametrize(
    ("choices", "text", "letters"),
    [
        *DECORATED,
        *PROSE,
        *SECOND_THOUGHTS,
        *RULED_OUT,
        *NOTHING,
        *SEVERAL,
        *AWKWARD_OPTIONS,
        *OTHER_LANGUAGES,
    ],
)
def test_reads(choices, text, letters):
    assert read_choice(text, choices) == letters


@pytest.mark.parametrize(
    ("text", "question"),
    [
        ("Option C is false.", "Which statement is NOT true?"),
        ("Madrid is not in the list.", "All of these are listed EXCEPT"),
        ("A. Berlin: true\nB. Paris: true\nC. Madrid: false\nD. Rome: true", "Which is false?"),
        ("따라서 3번은 옳지 않습니다.", "옳지 않은 것은?"),
    ],
)
def test_calling_an_option_false_chooses_it_only_when_the_question_asks_for_that(text, question):
    assert read_choice(text, CITIES, question) == ["C"]
    assert read_choice(text, CITIES, "Which is true?") != ["C"]


def test_an_echoed_question_is_no_answer():
    question = "Name a city that is larger than Rome."
    assert read_choice(question, CITIES, question) == []


@pytest.mark.parametrize("choices", [["x"] * 27, "ABCD"])
def test_choices_that_cannot_be_labelled_are_refused(choices):
    with pytest.raises(UsageError, match="at most 26 options"):
        read_choice("A", choices)


def test_any_jumble_gives_sorted_labels_on_offer_and_a_last_answer_line_wins():
    rng = random.Random(1)
    rows = [row.values for row in (*DECORATED, *PROSE, *RULED_OUT, *AWKWARD_OPTIONS, *OTHER_LANGUAGES)]
    pieces = [word for _, text, _ in rows for word in text.split()] + list("\n\n\n\"'(.*İß\ud83d\x00")
    for _ in range(1500):
        choices = [" ".join(rng.choices(pieces, k=rng.randint(0, 2))) for _ in range(rng.randint(1, 6))]
        text = rng.choice(["", " ", " "]).join(rng.choices(pieces + choices * 30, k=rng.randint(0, 14)))
        offered = ascii_uppercase[: len(choices)]
        letters = read_choice(text, choices, rng.choice(["", "Which is NOT true?"]))
        assert letters == sorted(set(letters) & set(offered))
        letter = rng.choice(offered)
        assert read_choice(f"{text}\nANSWER: {letter}", choices) == [letter]


def test_an_option_named_by_text_is_found_wherever_it_stands():
    rng = random.Random(2)
    for _ in range(200):
        choices = rng.sample(pool := rng.choice([CITIES, CLAIMS, KOREAN, FRENCH, CELLS, AMOUNTS]), len(pool))
        place = rng.randrange(len(choices))
        form = rng.choice(["{}", "Answer: {}", 'The answer is "{}".', "답: **{}**", "Réponse : {}\nVoilà."])
        assert read_choice(form.format(choices[place]), choices) == [ascii_uppercase[place]]


@pytest.mark.parametrize("loop", ["the answer is ", "A, ", "* ", "\n", "1", "(", "Paris or Rome? "])
def test_an_answer_survives_a_model_stuck_in_a_loop(loop):
    assert read_choice(f"ANSWER: B\nSo then {loop * 5000}", CITIES) == ["B"]


@pytest.mark.parametrize(("choices", "text", "letters"), table(CITIES, {
    "1번이 아니라 3번입니다.": "C",
    "1번은 오답이고 2번이 정답입니다.": "B",
    "1번은 독일의 수도이므로 틀렸습니다. 따라서 3번입니다.": "C",
    "①은 틀렸고 ③이 맞습니다.": "C",
    "1번은 틀렸습니다.": "",
    "2번이 맞습니다.": "B",
    "A is wrong and B is right.": "B",
    "(A) is incorrect. (C) is correct.": "C",
    "A looks plausible but I prefer C.": "C",
    "A est faux, B est correct.": "B",
    "Either A or B.": "AB",
    "| Answer | C |": "C",
}))  # fmt: skip
def test_an_option_that_opens_a_sentence_is_not_thereby_chosen(choices, text, letters):
    assert read_choice(text, choices) == letters
