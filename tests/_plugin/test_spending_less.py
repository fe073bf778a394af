"""--bulk and --until-settled."""

import json
import zlib

import pytest
from chat_server import Raw, prompt_of


@pytest.fixture
def quiz(project, server):
    """A model named `p80` is right four times in five. Calling it sets the number of cases."""

    def write(count):
        project.write("evals/quiz.csv", "id\n" + "".join(f"{n}\n" for n in range(count)))

    def reply(body):
        luck = zlib.crc32(f"{body['model']} {prompt_of(body)}".encode()) % 100
        return "yes" if luck < int(body["model"][1:]) else "no"

    project.write(
        "evals/quiz.yaml",
        "{id: quiz, cases: quiz.csv, prompt: 'Q{{ id }}', criteria: {right: {equals: 'yes'}}}",
    )
    server.reply = reply
    return write


def test_bulk_gives_the_same_results_baselines_and_status(quiz, project, server):
    quiz(12)
    project.write(
        "evals/test_more.py",
        """
        import pytest
        from harness import ask, from_table

        @ask(from_table("quiz.csv", "Q{{ id }}"))
        class TestQuiz:
            def test_every_outcome(self, reply, scenario, record):
                n = int(scenario.data["id"])
                if n == 1:
                    pytest.skip("not this one")
                record(credit=0.5, inverse=1 / n)
                assert len(reply.text) == 3

            def test_needs_a_fixture(self, reply, tmp_path):
                assert reply.text == "yes" and tmp_path.is_dir()
        """,
    )
    answer = server.reply
    server.reply = lambda body: Raw({}, 400) if prompt_of(body) == "Q5" else answer(body)
    project.live(server, models="p50")
    found = []
    for name, flags in {"items": [], "bulk": ["--bulk"], "spread": ["--bulk", "-n2"]}.items():
        flags += [f"--baselines={name}", "--replay"]
        statuses = [
            project.live(server, *flags, *more, models="p50").ret for more in ([], ["--snapshot-update"])
        ]
        baselines = [path.read_text() for path in (project.path / name).iterdir()]
        found.append((statuses, project.results(), project.summary()["scores"], baselines))
    assert found[0] == found[1] == found[2]
    assert {one["outcome"] for one in found[0][1]} == {"met", "missed", "error", "skipped"}


def test_a_clear_gap_is_settled_early_and_a_replay_stops_at_the_same_place(quiz, project, server):
    quiz(1000)
    result = project.live(server, "--until-settled", models="p90,p50")
    summary = project.summary()
    assert summary["complete"]
    assert summary["settled"]["better"] == "p90"
    assert 2 * summary["settled"]["cases"] == len(project.results()) <= len(server.requests) < 300
    assert "saved" in result.stdout.str()
    for flags in ([], ["--bulk"]):
        project.live(server, "--until-settled", "--replay", *flags, models="p90,p50")
        assert project.summary()["settled"]["cases"] == summary["settled"]["cases"]
        assert json.dumps(project.summary()["scores"]) == json.dumps(summary["scores"])


def test_settling_ends_at_the_cap_which_matters_only_if_it_cut_a_case_that_was_used(quiz, project, server):
    quiz(300)
    assert project.live(server, "--bulk", "--until-settled", "--max-cost=0.015", models="p90,p91").ret == 1
    assert (project.summary()["complete"], project.summary()["settled"]["cases"]) == (False, 10)
    project.live(server, "--bulk", "--until-settled", "--max-cost=0.03", "--concurrency=1", models="p100,p0")
    assert (project.summary()["complete"], project.summary()["settled"]["better"]) == (True, "p100")


def test_a_gate_with_no_baseline_pays_only_for_what_it_can_show(quiz, project, server):
    quiz(300)
    assert project.live(server, "--bulk", "--until-settled", "--gate", models="p90").ret == 1
    assert project.live(server, "--bulk", "--until-settled", "--min-score=50", models="p90").ret == 0
    assert len(server.requests) < 100


def test_the_gate_stops_early_on_a_collapse_and_on_no_change(quiz, project, server):
    quiz(300)
    project.live(server, "--bulk", "--snapshot-update", models="p90")
    assert project.live(server, "--bulk", "--until-settled", "--gate", models="p90").ret == 0
    assert project.summary()["settled"]["cases"] < 300
    server.reply = "no"
    assert project.live(server, "--bulk", "--until-settled", "--gate", "--refresh", models="p90").ret == 1
    assert len(server.requests) < 400


def test_a_large_suite_that_settles_does_not_hide_a_small_one_that_collapses(quiz, project, server):
    quiz(1500)
    project.write(
        "evals/safety.yaml",
        "{id: safety, cases: [{id: a}, {id: b}, {id: c}, {id: d}, {id: e}, {id: f}], "
        "prompt: 'S{{ id }}', criteria: {refuses: {equals: 'yes'}}}",
    )
    texts = {f"quiz/{n}": "yes" for n in range(1500)}

    def run(safety, *flags):
        answers = texts | {f"safety/{name}": safety for name in "abcdef"}
        lines = (json.dumps({"model": "m", "case": case, "text": text}) for case, text in answers.items())
        project.write("a.jsonl", "\n".join(lines))
        return project.run("--responses=a.jsonl", "--bulk", *flags)

    run("yes", "--snapshot-update")
    assert "m, safety: significant drop" in run("no", "--gate", "--until-settled").outlines[-1]
    assert project.summary()["settled"]["cases"] < 400
    # A limit that is tighter than the margin takes more cases to show.
    for limit in ("--max-drop=1", "--min-score=99.5"):
        assert run("yes", limit, "--until-settled").ret == 0
        assert project.summary()["settled"]["cases"] > 400


def test_a_run_that_stops_early_makes_no_baseline_and_no_winner_of_errors(quiz, project, server):
    quiz(80)
    assert project.live(server, "--until-settled", "--snapshot-update", models="p99,p0").ret == 4
    answer = server.reply
    server.reply = lambda body: (
        Raw({"choices": []}) if body["model"] == "p99" and prompt_of(body)[-1] in "123" else answer(body)
    )
    project.live(server, "--until-settled", "--bulk", "--retries=0", models="p99,p0")
    assert project.summary()["settled"]["better"] is None


def test_last_failed_after_bulk_runs_only_the_misses(quiz, project, server):
    quiz(12)
    project.live(server, "--bulk", models="p50")
    missed = [one for one in project.results() if one["outcome"] == "missed"]
    project.live(server, "--bulk", "--lf", models="p50").assert_outcomes(failed=len(missed))


def test_a_chunk_keeps_a_skip_that_a_hook_adds_and_has_no_timeout_of_one_test(quiz, project, server):
    quiz(8)
    server.latency = 0.15
    project.beside("timeout").live(server, "--bulk", "--timeout=0.6", "--concurrency=1", models="p100")
    assert {one["outcome"] for one in project.results()} == {"met"}
    project.write(
        "conftest.py",
        "import pytest\ndef pytest_collection_modifyitems(items):\n"
        "    for item in items: item.add_marker(pytest.mark.skip('slow'))",
    )
    project.live(server, "--bulk", "--floor", models="p1")
    assert [one["outcome"] for one in project.results()] == ["skipped"] * 8
    assert (len(server.requests), project.summary()["floor"]) == (8, {})


def test_a_chunk_counts_once_however_often_it_reports(quiz, project, server):
    quiz(3)
    project.live(server, "--bulk", "-n2", "--dist=each", models="p100")
    assert len(project.results()) == 3
