"""Images in a case, through real pytest runs."""

import base64
import hashlib
import io
import json
import re

import pytest
from chat_server import Raw
from PIL import Image
from tool_models import PROTOCOLS, catalogue, speaking

RECEIPT = "{id: receipt, prompt: 'What is it?', images: [receipt.png], criteria: {tells: {mentions: red}}}"
PLAIN = "{id: plain, prompt: Name a colour, criteria: {names: {mentions: red}}}"
TABLE = """
    id: photos
    cases: photos.csv
    prompt: What is it?
    images: ["{{ file }}"]
    criteria: {tells: {mentions: red}}
"""


def picture(colour="red", size=(40, 30), kind="PNG"):
    file = io.BytesIO()
    Image.new("RGB", size, colour).save(file, kind)
    return file.getvalue()


def stored(project):
    return sorted(path.name for path in project.path.glob("fixtures/recordings/images/*"))


def name_of(data, kind="png"):
    return f"{hashlib.sha256(data).hexdigest()}.{kind}"


def photos(project, count):
    for number in range(count):
        project.write(f"evals/{number}.png", picture((number, 0, 0)))
    project.write("evals/photos.csv", "id,file\n" + "".join(f"p{n},{n}.png\n" for n in range(count)))
    project.write("evals/photos.yaml", TABLE)


@pytest.fixture
def run(project, server):
    project.write("evals/receipt.png", picture())

    def run(*flags, decide=lambda body: "red", protocol="chat", **settings):
        project.write("fixtures/models.yaml", catalogue(server, protocol, **settings))
        server.reply = speaking(decide, protocol)
        return project.run("--model=m", *flags)

    return run


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_an_image_is_sent_whole_and_stored_once_by_digest(project, server, run, protocol):
    project.write("evals/receipt.yaml", RECEIPT.replace("prompt: 'What is it?'", "turns: [What, Sure]"))
    run("--repeat=2", protocol=protocol).assert_outcomes(passed=2)
    encoded = base64.b64encode(picture()).decode()
    assert [json.dumps(body).count(encoded) for body in server.requests] == [1] * 4
    assert stored(project) == [name_of(picture())]
    for path in (*project.path.glob("fixtures/recordings/*/*.jsonl"), project.path / "reports/results.jsonl"):
        assert encoded not in path.read_text()
        assert "receipt.png" not in path.read_text()


def test_a_recording_follows_the_bytes_and_not_the_name(project, server, run):
    project.write("evals/receipt.yaml", RECEIPT)
    run()
    project.write("evals/moved.png", picture())
    project.write("evals/receipt.yaml", RECEIPT.replace("receipt.png", "moved.png"))
    run("--replay").assert_outcomes(passed=1)
    project.write("evals/moved.png", picture("blue"))
    result = run("--replay")
    result.assert_outcomes(errors=1)
    result.stdout.fnmatch_lines(["*no recording of receipt*differs in*image*"])


@pytest.mark.parametrize("workers", [(), ("-n", "2")], ids=["alone", "workers"])
def test_an_image_may_be_a_part_of_any_turn(project, server, run, workers):
    project.write("evals/photo.png", picture(kind="JPEG"))  # its name misleads
    project.write(
        "evals/test_parts.py",
        f"""
        from harness import Image, Scenario, ask

        @ask(Scenario("two", Image("photo.png"), ["Before", Image({picture()!r}), "after"]))
        def test_sees(reply):
            assert reply.mentions("red")
        """,
    )
    run(*workers).assert_outcomes(passed=1)
    first, _, second = (one["content"] for one in server.requests[1]["messages"])
    assert [part["image_url"]["url"][:16] for part in first] == ["data:image/jpeg;"]
    assert [part.get("text") for part in second] == ["Before", None, "after"]
    assert stored(project) == sorted([name_of(picture(kind="JPEG"), "jpeg"), name_of(picture())])


def test_images_count_in_the_estimate_and_the_cap(project, server, run):
    project.write("evals/receipt.yaml", RECEIPT)
    project.write("evals/plain.yaml", PLAIN)
    project.write("evals/receipt.png", picture(size=(1120, 840)))  # 40 by 30 patches
    assert re.search(r"\b1,2\d\d\b", run("--estimate", "-k", "receipt").stdout.str())
    run("--max-cost=0.1").assert_outcomes(passed=1, errors=1)
    assert len(server.requests) == 1
    assert "budget reached" in next(one["detail"] for one in project.results() if one["case"] == "receipt")


def test_a_model_without_vision_skips_only_those_cases(project, server, run):
    project.write("evals/receipt.yaml", RECEIPT)
    project.write("evals/plain.yaml", PLAIN)
    run(vision=False).assert_outcomes(passed=1, skipped=1)
    assert [one["detail"] for one in project.results() if one["case"] == "receipt"] == [
        "m cannot read images"
    ]
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("status", "message"),
    [
        (404, "No endpoints found that support image input"),
        (400, "Invalid content type. image_url is only supported by certain models."),
        (
            500,
            "image input is not supported - hint: if this is unexpected, you may need to provide the mmproj",
        ),
        (500, "Internal error"),
        (404, "Not found"),
        (413, "Request Entity Too Large"),
    ],
)
def test_refused_images_never_stop_the_text_cases(project, server, run, status, message):
    photos(project, 14)  # over ten failures in a row
    project.write("evals/text.yaml", PLAIN)
    refusal = Raw({"error": {"message": message}}, status)
    result = run(
        "--concurrency=1",
        "--retries=1",
        decide=lambda body: refusal if "base64" in json.dumps(body) else "red",
    )
    result.assert_outcomes(passed=1, errors=14)


@pytest.mark.parametrize(
    ("data", "says"),
    [
        (None, "No such file or directory; check the image's path"),
        (b"", "not a whole PNG, JPEG, WebP or GIF*"),
        (picture(size=(400, 300))[:200], "not a whole PNG*"),
        (picture(kind="BMP"), "not a whole PNG*"),
        (picture(size=(8001, 1)), "over the limit of 8,000 pixels a side; scale it down"),
        (picture().ljust(8 << 20), "larger than the limit of 7 MB; scale it down"),
    ],
    ids=["missing", "empty", "cut", "bitmap", "wide", "heavy"],
)
def test_a_bad_image_is_one_line_before_anything_is_spent(project, server, run, data, says):
    project.write("evals/plain.yaml", PLAIN)
    project.write("evals/receipt.yaml", RECEIPT.replace("receipt.png", "bad.png"))
    if data is not None:
        project.write("evals/bad.png", data)
    result = run()
    assert (result.ret, server.requests) == (4, [])
    assert len([line for line in result.errlines if line]) == 1
    result.stderr.fnmatch_lines([f"ERROR: *bad.png: {says}"])


def test_an_image_in_the_system_prompt_is_refused_and_not_dropped(project, server, run):
    project.write(
        "evals/test_system.py",
        """
        from harness import Image, Scenario, ask

        @ask(Scenario("logo", "Whose?", system=["Our logo:", Image("receipt.png")]))
        def test_sees(reply):
            assert reply.text
        """,
    )
    result = run()
    assert (result.ret, server.requests) == (4, [])
    result.stderr.fnmatch_lines(["ERROR: *'logo'*system prompt cannot hold an image*"])


@pytest.mark.parametrize("reference", ["", ", reference: A red box"])
def test_a_judge_sees_the_image_unless_it_has_a_reference(project, server, run, reference):
    project.write("evals/receipt.yaml", RECEIPT.replace("mentions: red", f"judge: Is right{reference}"))
    server.reply = speaking(lambda body: "VERDICT: MET")
    project.live(server, "--judge=j").assert_outcomes(passed=1)
    (asked,) = (json.dumps(body) for body in server.requests if body["model"] == "j")
    assert (base64.b64encode(picture()).decode() in asked) == (not reference)


def test_prune_deletes_an_image_with_its_last_recording(project, run):
    photos(project, 2)
    run("--snapshot-update")
    project.write("evals/1.png", picture("blue"))
    run("--snapshot-update")
    project.write("fixtures/recordings/images/notes.txt", "mine")
    project.harness("prune").stdout.fnmatch_lines(["m: 1 unused recording*"])
    assert len(stored(project)) == 4
    assert project.harness("prune", "--yes").ret == 0
    assert stored(project) == sorted([name_of(picture((0, 0, 0))), name_of(picture("blue")), "notes.txt"])
    project.run("--replay").assert_outcomes(passed=2)


def test_cases_that_differ_only_in_their_image_are_sharded_and_merged(project, server, run):
    photos(project, 4)
    for part in (1, 2):
        run(f"--shard={part}/2", f"--report-dir=shards/{part}").assert_outcomes(passed=2)
    assert project.harness("merge", "shards").ret == 0
    assert sorted(one["case"] for one in project.results()) == [f"photos/p{n}" for n in range(4)]
    assert len(stored(project)) == len(server.requests) == 4
