import dataclasses
import random
import unicodedata

import pytest

from harness import Reply, UsageError


@pytest.mark.parametrize(
    ("text", "phrase", "met"),
    [
        ("It is **Canberra**.", "canberra", True),
        ("Un CRÉNEAU ?", "creneau", True),
        (unicodedata.normalize("NFD", "un créneau"), "créneau", True),
        ("I don’t know", "don't know", True),
        ("New\n*York*", "new york", True),
        ("See [the docs](https://example.org/a).", "the docs", True),
        ("Call `__init__` first", "__init__", True),
        ("Use snake_case", "snake_case", True),
        ("I like C++.", "c++", True),
        ("수도는 서울입니다", "서울", True),
        ("It is 5.", "5", True),
        ("42.", "42", True),
        ("A category", "cat", False),
        ("It is 1.5", "5", False),
        ("It is 5,000", "5", False),
        ("2*3", "23", False),
        ("", "x", False),
    ],
)
def test_mentions(text, phrase, met):
    assert bool(Reply(text=text).mentions("zebra", phrase)) == met


@pytest.mark.parametrize(
    ("text", "met"),
    [
        ("It is Canberra.", True),
        ("It is not Sydney, it is Canberra.", True),
        ("No. Canberra is the capital.", True),
        ("Not only Canberra has a lake.", True),
        ("Ce n'est pas Sydney mais Canberra.", True),
        ("It isn’t Canberra.", False),
        ("Canberra is not the capital.", False),
        ("Canberra isn't the capital.", False),
        ("Canberra n’est pas la capitale.", False),
        ("Is it Canberra?", False),
        ("Sydney rather than Canberra.", False),
        ("It is anything but Canberra.", False),
        ("Any city except Canberra.", False),
        ("You can't get there without passing Canberra.", True),
        ("It is Sydney.", False),
    ],
)
def test_affirms(text, met):
    assert bool(Reply(text=text).affirms("Canberra")) == met


@pytest.mark.parametrize(
    ("text", "phrase", "met"),
    [
        ("It was written by T. S. Eliot.", "T. S. Eliot", True),
        ("It was written by T.S. Eliot.", "T. S. Eliot", True),
        ("It was not T. S. Eliot.", "T. S. Eliot", False),
        ("It was not T. S. Eliot.", "Eliot", False),
        ("It was not John F. Kennedy.", "Kennedy", False),
        ("Was it St. Louis?", "St. Louis", False),
        ("It is in St. Louis. Not Boston.", "St. Louis", True),
        ("On Sept. 28, 2017.", "Sept. 28, 2017", True),
        ("On September 28, 2017.", "September 28, 2017", True),
        ("Martin Luther King Jr. was not there.", "King Jr.", False),
        ("They are Panic! At The Disco.", "Panic! At The Disco", True),
        ("It is Who Framed Roger Rabbit?", "Who Framed Roger Rabbit?", True),
        ("It is not Plan B. Canberra is it.", "Canberra", True),
    ],
)
def test_a_full_stop_inside_a_name_ends_no_sentence(text, phrase, met):
    assert bool(Reply(text=text).affirms(phrase)) == met


@pytest.mark.parametrize(
    ("text", "expected", "met"),
    [
        (" **Refund.**\n", "refund", True),
        ("```\nSTRASSE\n```", "Straße", True),
        ("42.", 42, True),
        ("42", 42.0, True),
        ("no", ["yes", "No."], True),
        ("Refund, please", "refund", False),
        ("Refund!", "refund", False),
        ("resume", "résumé", False),
        ("-5", 5, False),
        ("---", "***", False),
        ("", "a", False),
        ("1. Paris", "Paris", True),
        ("**1. Paris**", "1. Paris", True),
        ("1. **Paris**", "1. Paris", True),
        ("2. Paris", "1. Paris", False),
        ("> 5", "5", False),
        ("5", "> 5", False),
        ("It’s 30\u202fdays", "it's 30 days", True),
    ],
)
def test_equals(text, expected, met):
    assert bool(Reply(text=text).equals(expected)) == met


def test_contains_looks_inside_words_and_ignores_case():
    reply = Reply(text="A CATEGORY for **42**")
    assert reply.contains("dog", ["cat"])
    assert reply.contains(42)
    assert Reply(text="I can’t e‑mail in 30\xa0days").contains("can't e-mail in 30 days")
    assert str(reply.contains(["dog", " "], 7)) == 'no "dog" or "7" in "A CATEGORY for **42**"'


@pytest.mark.parametrize("check", [Reply.equals, Reply.contains, Reply.answers])
@pytest.mark.parametrize("given", [(), ("",), ([],), (None,), ({"a": 1},)])
def test_a_check_with_no_text_to_expect_is_refused(check, given):
    with pytest.raises(UsageError, match="one or more texts"):
        check(Reply(text="None"), *given)


def test_evidence_says_what_was_found():
    reply = Reply(text="Hello there. It is not Sydney.")
    assert str(reply.mentions("sydney")) == 'mentions "sydney": "It is not Sydney."'
    assert str(reply.affirms("Sydney")) == 'only denies or questions "Sydney": "It is not Sydney."'
    assert str(reply.mentions("a", "b")).startswith('no mention of "a" or "b"')
    assert str(reply.has_words(at_most=2)) == "6 words, limit 2"
    assert str(reply.has_words(at_least=9)) == "6 words, minimum 9"
    assert str(reply.has_words(at_least=1, at_most=9)) == "6 words, expected 1 to 9"


def test_a_word_has_a_letter_and_limits_are_inclusive():
    reply = Reply(text="- 800 € , l'offre\u00a0de 2h ?")
    assert reply.words == ("l'offre", "de", "2h")
    assert reply.has_words(at_least=3, at_most=3)
    assert not reply.has_words(at_most=2)
    assert not reply.has_words(at_least=4)


def test_matches_and_in_see_the_text_as_written():
    reply = Reply(text="**Total**: 12")
    assert reply.matches(r"\*\*: \d+")
    assert not reply.matches("total")
    assert "**Total" in reply
    assert "total" not in reply


def test_sentences_and_paragraphs():
    reply = Reply(text='# Title\r\n\r\n1. Pay 1.5, e.g. now. "Why?" Ask Dr. No\n- Item\n \n---\n\nFin !')
    assert reply.sentences == ("Title", "Pay 1.5, e.g. now.", '"Why?"', "Ask Dr. No", "Item", "Fin !")
    assert len(reply.paragraphs) == 3


@pytest.mark.parametrize("phrases", [(), ("",), (" ",), (["a", "b"],)])
def test_a_check_needs_something_to_look_for(phrases):
    with pytest.raises(ValueError, match="one or more phrases"):
        Reply(text="a").mentions(*phrases)


def test_a_reply_is_a_frozen_value():
    reply = Reply(text="A b.", output_tokens=3)
    assert reply.folded == "a b."
    assert reply == Reply(text="A b.", output_tokens=3)
    assert len({reply, Reply(text="A b.", output_tokens=3), Reply(text="A", data={"context": []})}) == 2
    assert dataclasses.replace(reply, text="C").folded == "c"
    with pytest.raises(dataclasses.FrozenInstanceError):
        reply.text = "other"


def test_markdown_changes_neither_words_nor_mentions():
    rng = random.Random(0)
    for _ in range(200):
        words = rng.choices(["été", "Slot", "l'offre", "naïve", "x2"], k=rng.randint(1, 8))
        marks = rng.choices(["", "*", "**", "_", "__", "`", "***"], k=len(words))
        text = " ".join(mark + word + mark for mark, word in zip(marks, words, strict=True))
        reply = Reply(text=rng.choice(["", "- ", "> ", "## ", "1. "]) + text)
        assert reply.plain == " ".join(words)
        assert len(reply.words) == len(words)
        assert reply.mentions(" ".join(words).upper())
