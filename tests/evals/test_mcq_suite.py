"""The multiple-choice suite, through real pytest runs."""

import json

import pytest

COLOURS = ["red", "green", "blue"]
RAMBLING = "It has the hue of fresh grass."


def jsonl(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


@pytest.fixture
def quiz(project, server):
    """Runs a question for each scripted reply, with B as every key, and gives the results by id."""
    project.use_bundled()

    def run(replies, *args, judge=None):
        rows = [
            {"id": id, "question": f"Question {id}?", "choices": COLOURS, "answer": "B"} for id in replies
        ]
        project.write("quiz.jsonl", jsonl(rows))

        def reply(body):
            asked = body["messages"][-1]["content"]
            id = next(id for id in replies if f"Question {id}?" in asked)
            return judge[id] if body["model"] == "j" else replies[id]

        server.reply = reply
        flags = ("--judge", "j") if judge else ()
        project.live(server, "-m", "mcq", "--dataset", "quiz.jsonl", *flags, *args)
        return {result["case"]: result for result in project.results()}

    return run


def facts(results, *names):
    return {id: tuple(result.get(name) for name in names) for id, result in results.items()}


def test_credit_is_one_or_zero_and_no_choice_is_flagged(quiz):
    results = quiz({"right": "ANSWER: B", "wrong": "ANSWER: C", "two": "ANSWER: A and B", "none": RAMBLING})
    assert facts(results, "criterion", "outcome", "chosen", "credit", "unreadable") == {
        "right": ("correct", "met", ["B"], 1, False),
        "wrong": ("correct", "missed", ["C"], 0, False),
        "two": ("correct", "missed", ["A", "B"], 0, False),
        "none": ("correct", "missed", [], 0, True),
    }
    assert results["wrong"]["detail"] == "chose C, the key is B"


def test_the_answer_format_stays_under_any_prompt(quiz, project, server):
    project.write("mine.txt", "Be brief.")
    quiz({"one": "ANSWER: B"}, "--prompt", "mine.txt", "--prompt", "cot", "--lang", "ko")
    sent = sorted([message["content"] for message in body["messages"]] for body in server.requests)
    assert sent[0][0] == "Be brief."
    assert "단계별로" in sent[1][0]
    assert sent[0][1] == sent[1][1]
    assert sent[0][1].startswith(
        'Question one?\n\nA. red\nB. green\nC. blue\n\n답변의 마지막 줄에는 "ANSWER:"'
    )


def test_half_credit_for_several_options_that_include_the_key(quiz, project):
    results = quiz({"with": "ANSWER: A and B", "without": "ANSWER: A and C"}, "--half-credit")
    assert facts(results, "outcome", "credit") == {"with": ("missed", 0.5), "without": ("missed", 0)}
    assert project.summary()["scores"][0]["score"] == 0.25


def test_the_judge_reads_only_what_the_rules_cannot(quiz, server):
    replies = {"clear": "ANSWER: C", "empty": "", "vague": RAMBLING, "none": RAMBLING, "garbled": RAMBLING}
    judge = {"vague": "ANSWER: B", "none": "ANSWER: NONE", "garbled": "Lovely weather."}
    results = quiz(replies, "--retries=0", judge=judge)
    assert results.pop("garbled")["outcome"] == "error"
    assert results.pop("empty")["outcome"] != "met"
    assert facts(results, "outcome", "chosen", "unreadable", "graded_by") == {
        "clear": ("missed", ["C"], False, None),
        "vague": ("met", ["B"], False, "judge"),
        "none": ("missed", [], True, "judge"),
    }
    assert sum(body["model"] == "j" for body in server.requests) == 3


def test_the_judge_gives_half_credit_for_right_reasoning(quiz):
    replies = {"slip": "Grass is green.\nANSWER: C", "wrong": "ANSWER: C", "garbled": "ANSWER: A"}
    verdicts = {"slip": "No flaw.\nVERDICT: yes", "wrong": "**Verdict:** no", "garbled": "No idea at all"}
    assert facts(quiz(replies, "--half-credit", judge=verdicts), "outcome", "credit", "graded_by") == {
        "slip": ("missed", 0.5, "judge"),
        "wrong": ("missed", 0, None),
        "garbled": ("error", None, None),
    }


def test_a_persons_grades_override_the_rules_and_the_judge(quiz, project, server):
    project.write("grades.csv", "Model;Case;Credit\nm;up;1\nm;down;0,5\nother;alone;0\n")
    replies = {"up": RAMBLING, "down": "ANSWER: B", "alone": "ANSWER: B"}
    results = quiz(replies, "--grades", "grades.csv", judge={"up": "ANSWER: A"})
    assert facts(results, "outcome", "credit", "graded_by") == {
        "up": ("met", 1, "person"),
        "down": ("missed", 0.5, "person"),
        "alone": ("met", 1, None),
    }
    assert {body["model"] for body in server.requests} == {"m"}


def test_a_grade_for_no_question_stops_the_run_before_it_spends(project, server):
    project.use_bundled()
    project.write("grades.csv", "model,case,credit\nm,python-slise,1\n")
    done = project.live(server, "-m", "mcq", "--grades", "grades.csv")
    assert done.ret == 4
    assert "line 2: no question has the id 'python-slise'; did you mean python-slice" in "".join(
        done.outlines + done.errlines
    )
    assert not server.requests


def test_always_answering_one_letter_scores_a_quarter_of_the_built_in_questions(project, server):
    project.use_bundled()
    server.reply = "ANSWER: C"
    project.live(server, "-m", "mcq")
    [score] = project.summary()["scores"]
    assert (score["met"], score["total"]) == (15, 60)


def test_data_sets_that_reuse_ids_are_not_paired(project, server):
    project.use_bundled()
    for name, key in (("a", "B"), ("b", "A")):
        rows = ({"id": n, "question": f"{name} {n}?", "choices": COLOURS, "answer": key} for n in range(9))
        project.write(f"{name}.jsonl", jsonl(rows))

    def run(name, *more):
        return project.live(server, "evals/mcq/test_mcq.py", f"--dataset={name}.jsonl", *more)

    run("a", "--snapshot-update", "--run=x")
    assert "9 of 9 criteria are misses that the baseline cannot pair" in run("b", "--gate").outlines[-1]
    assert "another question with the id" in run("b", "--run=x").errlines[0]
    assert "9 cases replaced" in run("b", "--snapshot-update").stdout.str()
    run("b").assert_outcomes(xfailed=9)
