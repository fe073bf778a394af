import dataclasses
import random
import unicodedata

import pytest

from harness import Reply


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
        ("It is Sydney.", False),
    ],
)
def test_affirms(text, met):
    assert bool(Reply(text=text).affirms("Canberra")) == met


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
