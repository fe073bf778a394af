"""Whether a reply gives a short answer. The replies in these tables are model-written."""

import json
import random

import pytest

from harness import Reply

RIGHT = [
    ("the Beatles", "It was **Beatles**' first single."),
    ("Nadia Comăneci", "nadia comaneci"),
    ("T. S. Eliot", "It was written by T.S. Eliot."),
    ("T. S. Eliot", "Thomas Stearns Eliot wrote it."),
    ("Thomas Stearns Eliot", "It is by T. S. Eliot."),
    ("William Henry Gates", "Bill Gates"),
    ("Marie Curie", "The prize went to Curie."),
    ("Marie Curie", "Pierre and Marie Curie"),
    ("Katharine Hepburn", "Katherine Hepburn"),
    ("novelist Jane Austen", "Jane Austen"),
    ("September 28, 2017", "On 28 Sept. 2017."),
    ("28 September 2017", "2017-09-28"),
    ("September 2017", "September 28th, 2017"),
    ("December 25, 2003", "On 12/25/2003."),
    ("1939–45", "From 1939 to 1945."),
    (4, "In the fourth season."),
    ("seven", "There are 7."),
    ("1. Add vinegar. 2. Boil. 3. Rinse.", "Sure:\n1. Add vinegar.\n2. Boil.\n3. Rinse."),
    ("Red, green, blue or black", "Red, green, blue or black"),
    (1200, "One thousand two hundred"),
    ("2.5 million", "About 2,500,000 people"),
    ("nine years", "At the age of nine."),
    ("42 km", "42 kilometres"),
    ("100 °C", "100 degrees Celsius"),
    ("20%", "twenty per cent"),
    ("19th century", "In the nineteenth century."),
    ("World War II", "The Second World War"),
    ("Henry VIII", "Henry the 8th"),
    ("wolves", "A wolf."),
    ("Spider-Man", "Spiderman"),
    ("United States", "The U.S. team"),
    ("World Health Organization", "The WHO"),
    ("deoxyribonucleic acid (DNA)", "DNA"),
    ("Mumbai (Bombay)", "Bombay."),
    ("Red (colour)", "It is red."),
    ("Pacific Ocean", "The Pacific."),
    ("Austin, Texas", "In Austin."),
    ("tin or copper", "Tin."),
    ("red, green and blue", "- Blue\n- Green\n- Red"),
    ("the pull of the moon's gravity", "Gravity from the moon causes them."),
    ("The Who", "The band is the Who."),
    ("no", "No, it does not."),
    ("東京", "首都は東京です。"),
    ("Canberra", "It is not Sydney but Canberra."),
    ("Canberra", "Canberra, not Sydney."),
    ("Canberra", "I am not sure, but maybe Canberra."),
    ("Canberra", "Canberra, ACT, Australia"),
    ("Fleetwood Mac", "Don't Stop was recorded by Fleetwood Mac."),
    ("sodium chloride", "It is sodium chloride, or table salt."),
    (["Mumbai", "Bombay"], "Mumbai or Bombay"),
]
WRONG = [
    ("cat", "A category."),
    ("Austria", "Australia"),
    ("Iceland", "Ireland"),
    ("Niger", "Nigeria"),
    ("York", "New York"),
    ("North Korea", "South Korea"),
    ("North Korea", "Korea"),
    ("Indian Ocean", "India"),
    ("Lake Victoria", "Victoria Falls"),
    ("Paris, Texas", "Paris, France"),
    ("Madrid (Spain)", "Seville, Spain"),
    ("Red (song)", "A song."),
    ("Michael Jordan", "Michael Jackson"),
    ("Michael Jordan", "Michael Caine and Joe Jordan"),
    ("Marie Curie", "Pierre Curie. Curie was French."),
    ("Los Angeles Rams", "Los Angeles Lakers"),
    ("George II", "George III"),
    ("George II", "George III and Elizabeth II"),
    ("World War II", "World War I"),
    ("Vitamin A", "Vitamin C is a vitamin."),
    ("C++", "C#"),
    ("carbon dioxide", "carbon monoxide"),
    ("subdural hematoma", "An epidural hematoma."),
    ("left coronary artery", "The right coronary artery."),
    ("renewable", "It is non-renewable."),
    ("September 28, 2017", "September 27, 2017"),
    ("September 28, 2017", "October 28, 2017"),
    ("September 28, 2017", "2017"),
    (5, "1.5 or 5,000 or -5"),
    (5, "On March 5, 2018."),
    (1, "It is one of the first."),
    ("1-1", "It ended 1-0."),
    ("1960", "In the 1960s."),
    ("42 km", "42 miles"),
    ("44 BC", "44 AD"),
    ("red, green and blue", "Red."),
    ("no", "Yes, there is no doubt."),
    ("It", "It is Carrie."),
    ("A", "A good guess is B."),
    ("Canberra", ""),
]
NOT_GIVEN = [
    "It is not Canberra.",
    "I don't think it is Canberra.",
    "Canberra is not the capital.",
    "Canberra is wrong.",
    "Canberra is definitely not the answer.",
    "Canberra? Certainly not.",
    "It is NOT Canberra.",
    "It's not true that it's Canberra.",
    "I don't know whether it is Canberra.",
    "I would say that it is Canberra or somewhere north or somewhere south.",
    "Neither Sydney nor Canberra.",
    "It is not Sydney or Canberra.",
    "Sydney rather than Canberra.",
    "The capital is definitely not the city of Canberra.",
    "Many people think it is Canberra, but it is Sydney.",
    "Is it Canberra?",
    "Canberra? No, Sydney.",
    "Canberra or Sydney",
    "The capital of Australia is either Sydney or Canberra.",
    "It could be Canberra, Sydney, Perth or Darwin.",
    "It could be Sydney, Canberra, or Perth.",
    "It might be Sydney, Perth, Canberra, Darwin, Hobart.",
    "Sydney, Melbourne, Canberra, Perth and Darwin",
    "Sydney Melbourne Canberra Perth Darwin",
    "1. Sydney\n2. Canberra\n3. Perth",
    "A) Sydney B) Canberra C) Perth D) Darwin",
    "It is one of these: Sydney, Canberra, Perth.",
    "Here are the possible answers:\n- Sydney\n- Canberra\n- Perth",
    "Maybe Sydney. Maybe Canberra. Maybe Perth.",
]


@pytest.mark.parametrize(("answer", "text"), RIGHT)
def test_the_answer_in_other_words(answer, text):
    assert Reply(text).answers(answer)


@pytest.mark.parametrize(("answer", "text"), WRONG)
def test_another_answer_that_looks_like_it(answer, text):
    assert not Reply(text).answers(answer)


@pytest.mark.parametrize("text", NOT_GIVEN)
@pytest.mark.parametrize("answer", ["Canberra", "Alice Springs", "1913"])
def test_a_denial_or_a_list_of_guesses_gives_no_answer(text, answer):
    if answer.isdigit():
        for year, city in enumerate(["Sydney", "Melbourne", "Perth", "Darwin", "Hobart"], 1900):
            text = text.replace(city, str(year))
    assert not Reply(text.replace("Canberra", answer)).answers(answer)


def test_the_question_is_no_evidence_and_need_not_be_repeated():
    question = "Name the larger of Canberra and Darwin."
    assert not Reply(question).answers("Canberra", question=question)
    assert Reply("Blue.").answers("blue whale", question="Which whale is the largest?")
    assert not Reply("Blue.").answers("blue whale")
    assert Reply("Pluto is not a planet.").answers("Pluto", question="Which is not a planet?")


def test_evidence_names_the_answer_and_the_place():
    reply = Reply("Hello. It is not Sydney. It is Canberra.")
    assert str(reply.answers("Perth", "Canberra")) == 'gives "Canberra": "It is Canberra."'
    assert str(reply.answers("Sydney")) == 'only denies "Sydney": "It is not Sydney."'
    assert str(reply.answers("Perth")).startswith('does not give "Perth": "Hello.')


def test_any_jumble_is_judged_without_a_crash():
    rng = random.Random(0)
    pieces = [word for pair in RIGHT + WRONG for each in pair for word in str(each).split()]
    pieces += [*"()\n,.-İſß½²\ud83d", "or", "not", "ſix", "fırst", "1e999", "0^-1"]
    pieces += [
        "$",
        "€",
        "9:30",
        "pm",
        "noon",
        "over",
        "30",
        "days",
        "a",
        "week",
        "yes",
        "can",
        "0800",
        "12345678",
        "no",
        "than",
        "half",
    ]
    for _ in range(600):
        answer, text, question = (
            rng.choice(["", " ", " "]).join(rng.choices(pieces, k=k)) for k in (3, 9, 2)
        )
        reply = Reply(rng.choice([text, text + answer, "(", ""]))
        assert "\n" not in str(reply.answers(answer + "x" * rng.randrange(2), question=question))
        assert "\n" not in str(Reply(text, question=f"How many {question}?").is_near(1))


def test_agrees_with_people_on_real_replies(shared_data):
    rows = list(map(json.loads, (shared_data / "answers/evouna.jsonl").read_bytes().splitlines()))
    verdicts = [(row, Reply(row["reply"]).answers(row["gold"]).met) for row in rows]
    for part, least in (("NQ", 0.89), ("TQ", 0.95)):
        agreed = [met == row["human"] for row, met in verdicts if row["part"] == part]
        assert sum(agreed) / len(agreed) >= least
    passed = [met for row, met in verdicts if not row["human"]]
    assert sum(passed) / len(passed) <= 0.08
    for row in rows:  # a table's own answer, given as the reply
        assert Reply(row["gold"][0]).answers(row["gold"][0], question=row["question"]), row["gold"][0]


@pytest.mark.parametrize(
    ("answer", "right", "wrong"),
    [
        ("support@shop.com", "Write to Support@shop.com.", "Write to sales@shop.com for support."),
        (
            "https://shop.com/returns/",
            "See https://shop.com/returns.",
            "For returns, see https://shop.com/help.",
        ),
        ("A-1234", "It is order A1234.", "It is order B-1234."),
    ],
)
def test_an_address_or_a_code_is_right_only_as_a_whole(answer, right, wrong):
    assert Reply(right).answers(answer)
    assert not Reply(wrong).answers(answer)
