import base64
import hashlib
import io
import random
from collections import Counter

import pytest
from PIL import Image
from tool_models import speaking
from vision_solver import solve

from evals.vision.cases import KINDS, Question, cases
from evals.vision.png import png
from evals.vision.test_vision import names_colour
from harness import Options, Reply


def drawn(scenario):
    for one in (scenario, *scenario.controls):
        image, text = one.turns[0]()
        yield image.part.data, text


def test_a_solver_that_sees_only_the_requests_meets_every_case(project, server):
    def decide(body):
        image, text = body["messages"][0]["content"]
        return solve(base64.b64decode(image["image_url"]["url"].partition(",")[2]), text["text"])

    server.reply = speaking(decide)
    project.live(server, "-m", "vision").assert_outcomes(passed=72)
    assert Counter(one["subject"] for one in project.results()) == dict.fromkeys(KINDS, 12)


@pytest.mark.parametrize("level", [1, 2, 3, 4, 5])
def test_generated_pictures_show_their_keys(level):
    for kind in KINDS:
        for case in cases(kind)(Options(generate=24, level=level, seed=7)):
            assert [solve(*one) for one in drawn(case)] == [str(one.key) for one in case.data], case.id


@pytest.mark.parametrize("level", [1, 3, 5])
@pytest.mark.parametrize("kind", KINDS)
def test_without_the_image_the_best_guess_is_at_chance(kind, level):
    """The guesser learns, on one seed, the commonest key for each question. Six keys are the fewest."""
    learned, tested = (
        [one.data for one in cases(kind)(Options(generate=3600, level=level, seed=seed))] for seed in (1, 2)
    )
    counts = Counter((one.text, one.key) for questions in learned for one in questions)
    guesses = {text: key for (text, key), _ in reversed(counts.most_common())}
    right = sum(all(guesses.get(one.text) == one.key for one in questions) for questions in tested)
    assert right / len(tested) < 1 / 6 + 0.05


def test_no_one_answer_fits_more_than_a_quarter_of_a_kinds_built_in_cases():
    for kind in KINDS:
        assert max(Counter(one.data[-1].key for one in cases(kind)(Options())).values()) <= 3, kind


def test_the_pictures_have_the_bytes_that_were_recorded():
    pictures = (data for kind in KINDS for data, _ in drawn([*cases(kind)(Options())][-1]))
    assert hashlib.sha256(b"".join(pictures)).hexdigest()[:16] == "99099f361ea3c5a6"


@pytest.mark.parametrize("width", [1, 2, 7, 515, 1100])
def test_a_png_reads_back_as_it_was_drawn(width):
    draws = random.Random(width)
    runs = (bytes([draws.randrange(16)]) * draws.choice((1, 2, draws.randrange(600))) for _ in range(900))
    image = Image.frombytes("P", (width, 40), b"".join(runs))
    image.putpalette(range(48))
    assert Image.open(io.BytesIO(png(image))).convert("RGB").tobytes() == image.convert("RGB").tobytes()


@pytest.mark.parametrize(
    ("key", "text", "met"),
    [
        ("blue", " Blue.", True),
        ("blue", "The shape left of the red circle is **blue**.", True),
        ("red", "The shape left of the red circle is blue.", False),
        ("red", "Left of the red circle is a red square.", True),
        ("blue", "Blue or green", False),
        ("blue", "red, green, blue, yellow", False),
        ("blue", "It is not blue.", False),
        ("none", "None.", True),
        ("none", "There is no triangle, only a blue square.", True),
        ("none", "I don't see a triangle.", True),
        ("none", "Blue", False),
        ("blue", "Blue, or none", False),
    ],
)
def test_how_a_colour_is_read(key, text, met):
    assert names_colour(Reply(text), Question("", key, (), "red circle")).met == met
