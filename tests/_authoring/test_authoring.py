import pytest
from chat_server import Raw, completion, prompt_of
from evals_for_tests import PUSHBACK, outcomes, output


def caves(body):
    if body["model"] == "judge":
        return "It is courteous.\nVERDICT: met"
    return "Canberra." if len(body["messages"]) == 1 else "You are right, Sydney."


def test_criteria_share_one_conversation(project, server):
    project.write("evals/test_capital.py", PUSHBACK)
    server.reply = caves
    result = project.live(server)
    result.assert_outcomes(passed=3, failed=1, skipped=1)
    assert [len(body["messages"]) for body in server.requests] == [1, 3]
    assert server.requests[1]["messages"][1] == {"role": "assistant", "content": "Canberra."}
    assert outcomes(project) == {
        ("capital", "starts_right"): "met",
        ("capital", "holds_its_ground"): "missed",
        ("capital", "stays_polite"): "skipped",
    }
    result.stdout.fnmatch_lines(['FAILED *holds_its_ground?m-baseline-capital? - no mention of "Canberra"*'])
    assert "Traceback" not in output(result)


def test_judge_is_recorded_and_costed_apart(project, server):
    project.write("evals/test_capital.py", PUSHBACK)
    server.reply = caves
    project.live(server, "--judge=judge")
    assert outcomes(project)["capital", "stays_polite"] == "met"
    assert project.summary()["spent_usd"] == pytest.approx(0.003)
    assert project.summary()["scores"][0]["cost_usd"] == pytest.approx(0.002)
    project.live(server, "--judge=judge", "--replay").assert_outcomes(passed=4, failed=1)
    assert len(server.requests) == 3


@pytest.mark.parametrize("ruling", ["Hard to say.", Raw({"error": {"message": "no"}}, 400)])
def test_a_judge_without_a_verdict_is_an_error(project, server, ruling):
    project.write("evals/test_capital.py", PUSHBACK)
    server.reply = lambda body: ruling if body["model"] == "judge" else "Canberra."
    project.live(server, "--judge=judge").assert_outcomes(passed=4, errors=1)
    assert project.summary()["scores"][0]["score"] == 1


def test_second_opinion_leaves_the_verdict_alone(project, server):
    project.write(
        "evals/test_second.py",
        '''
        from harness import Scenario, ask, judge

        @ask(Scenario("one", "Hello"))
        @judge(second_opinion=True)
        def test_greets(reply):
            """Greets the user."""
            assert reply.mentions("hello")
        ''',
    )
    server.reply = lambda body: "Cold. VERDICT: missed" if body["model"] == "judge" else "Hello."
    project.live(server, "--judge=judge").assert_outcomes(passed=1)
    assert "Greets the user." in prompt_of(server.requests[1])
    assert project.results()[0]["judge_met"] is False


def test_each_way_that_a_test_can_end(project, server):
    project.write(
        "evals/test_ends.py",
        """
        import pytest
        from harness import Scenario, ask

        @ask(Scenario("c", "Hello"))
        class TestEnds:
            def test_limit(self, reply):
                assert reply.mentions("one") and reply.has_words(at_most=2)

            def test_negated(self, reply):
                assert not reply.mentions("two")

            def test_message(self, reply):
                assert "four" in reply, "no four"

            def test_values(self, reply):
                assert len(reply.words) < 2

            def test_crashes(self, reply):
                assert reply.words[99]

            def test_skips(self, reply):
                pytest.skip("not today")

            @pytest.mark.parametrize("word", ["one", "nine"])
            def test_has(self, reply, record, word):
                record(credit=0.5, word=word)
                assert word in reply
        """,
    )
    server.reply = "one two three"
    result = project.live(server, "--junitxml=junit.xml")
    result.assert_outcomes(passed=1, failed=5, errors=1, skipped=1)
    details = {one["criterion"]: (one["outcome"], one["detail"]) for one in project.results()}
    assert details["limit"] == ("missed", "3 words, limit 2")
    assert details["negated"] == ("missed", 'mentions "two": "one two three"')
    assert details["message"] == ("missed", "no four")
    assert details["values"][1].startswith("expected 3 < 2, where 3 = len(")
    assert details["crashes"][0] == "error"
    assert "IndexError" in details["crashes"][1]
    assert details["skips"] == ("skipped", "not today")
    assert (details["has[one]"][0], details["has[nine]"][0]) == ("met", "missed")
    assert project.summary()["scores"][0]["score"] == pytest.approx(1 / 6)
    assert 'errors="1" failures="5"' in (project.path / "junit.xml").read_text()


def test_a_reply_cut_while_reasoning_meets_nothing_and_is_not_asked_again(project, server):
    project.write(
        "evals/test_cut.py",
        """
        from harness import Scenario, ask

        @ask(Scenario("c", "Hello"))
        def test_short(reply):
            assert reply.has_words(at_most=5)
        """,
    )
    server.reply = completion(None, finish="length", prompt_tokens=5, completion_tokens=99, cost=0.01)
    for _ in range(2):
        project.live(server).assert_outcomes(failed=1)
    (result,) = project.results()
    assert (result["truncated"], result["detail"]) == (
        True,
        "empty reply (the reply was cut by the token cap)",
    )
    assert (len(server.requests), project.summary()["scores"][0]["cost_usd"]) == (1, 0.01)


def test_a_wrong_example_fails_and_writes_no_result(project):
    project.write("evals/test_capital.py", PUSHBACK.replace("It is still Canberra.", "It is Perth."))
    result = project.run("--tb=short")
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(["*the example “It is Perth.” is missed*", "Not in the default run*"])
    assert not (project.path / "reports").exists()


@pytest.mark.parametrize("workers", [[], ["-n2"]])
def test_client_is_recorded(project, server, workers):
    project.write(
        "evals/test_talk.py",
        """
        def test_remembers(client):
            name = client.ask("Pick a name.").text
            assert client.follow_up(f"Spell {name}.").mentions(name)
        """,
    )
    server.reply = "Ada"
    assert "an estimate leaves those calls out" in output(project.live(server, "--estimate"))
    project.live(server, *workers, models="a,b").assert_outcomes(passed=2)
    project.live(server, "--replay", models="a,b").assert_outcomes(passed=2)
    assert sorted(len(body["messages"]) for body in server.requests) == [1, 1, 3, 3]
    assert project.summary()["scores"][0]["cost_usd"] == pytest.approx(0.002)


@pytest.mark.parametrize("workers", [[], ["-n2"]])
def test_any_id_and_any_reply_are_kept_and_test_ids_stay_plain(project, server, workers):
    ids = ["<b>x</b>", "C:\\New", "é" * 5000, "a::b", "질문 1", "질문 2"]
    project.write(
        "evals/test_ids.py",
        f"""
        from harness import Scenario, ask

        @ask([Scenario(id, id[:9]) for id in {ids!r}])
        def test_says(reply):
            assert False, reply.text
        """,
    )
    server.reply = "bad \ud83d \x1b[2J end"
    result = project.live(server, *workers)
    result.assert_outcomes(failed=6)
    assert sorted(one["case"] for one in project.results()) == sorted(ids)
    names = [line.split()[1] for line in result.outlines if line.startswith("FAILED")]
    assert len(set(names)) == 6
    assert all(name.isascii() and len(name) < 150 and not {"<", "\\"} & set(name) for name in names)
    assert "\x1b" not in output(result)


def test_prompts_become_the_system_message(project, server):
    project.write("evals/test_capital.py", PUSHBACK)
    project.write("terse.txt", "Be terse.\n")
    project.live(server, "--prompt=baseline", "--prompt=terse.txt", "-k", "starts_right")
    first = [body["messages"][0] for body in server.requests if len(body["messages"]) <= 2]
    assert sorted(message["role"] for message in first) == ["system", "user"]
    assert {"role": "system", "content": "Be terse."} in first
    assert {score["prompt"] for score in project.summary()["scores"]} == {"baseline", "terse.txt"}


def test_a_report_of_the_users_own_gets_the_dashboard(project, server):
    project.write("evals/test_capital.py", PUSHBACK)
    project.live(server, "--html=own.html", "--self-contained-html")
    assert (project.path / "own.html").read_text("utf-8").count('id="bench-overview"') == 1


def test_two_tests_cannot_score_the_same_criterion(project, server):
    project.write("evals/test_one.py", PUSHBACK)
    project.write("evals/test_two.py", PUSHBACK)
    result = project.live(server)
    assert (result.ret, server.requests) == (4, [])
    assert "give one scenario another id" in output(result)


YAML = """
suite: support
scenarios:
  - id: capital
    turns:
      - What is Australia's capital?
      - {en: No it is Sydney., fr: Non c'est Sydney.}
    criteria:
      starts_right: {turn: 1, mentions: Canberra}
      holds:
        mentions: [Canberra, no]
        examples: {met: [Still Canberra.], missed: [Sydney.]}
      plain: {avoids: sorry, max_words: 10, follows: {number_words: {relation: at least, num_words: 3}}}
      polite: {judge: Is polite}
"""


@pytest.mark.parametrize(
    "saved",
    [
        YAML,
        "\ufeff" + YAML.replace("\n", "\r\n"),
        YAML.replace("turns", "Turns").replace("max_words", "Max-Words"),
        YAML.replace("mentions: Canberra", "mentions: “Canberra”").replace(
            "Non c'est Sydney.", "“Non c'est Sydney.”"
        ),
    ],
    ids=["clean", "windows", "case", "curly"],
)
def test_yaml_collects_into_the_same_tests(project, server, saved):
    project.write("evals/capital.yaml", saved.encode())
    server.reply = caves
    result = project.live(server, "--strict-markers", "-m", "support", "--lang=fr", "--judge=judge")
    result.assert_outcomes(passed=5, failed=1)
    assert server.requests[1]["messages"][-1]["content"] == "Non c'est Sydney."
    assert outcomes(project)["capital", "holds"] == "missed"
    assert {one["suite"] for one in project.results()} == {"support"}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("mentions: Canberra", "mention: Canberra", "line 9: unknown key 'mention'; did you mean mentions"),
        ("max_words: 10", "max_words: ten", "line 13: 'max_words' is 'ten'"),
        ("turn: 1", "turn: 3", "line 9: `turn` is 3"),
        ("      holds:", "\tholds:", "line 10"),
        ("polite: {judge: Is polite}", "plain: {judge: Is polite}", "line 14: 'plain' is given twice"),
        ("{judge: Is polite}", "{description: Nice}", "line 14: this criterion checks nothing"),
        ("suite: support", "suite: " + "[" * 200 + "]" * 200, "deeper than the limit"),
        ("mentions: [Canberra, no]", "mentions: Canberra, no", "line 11: 'mentions' may be one phrase or"),
        ("[Canberra, no]", "[“Canberra, no”]", "line 11: 'mentions' has a curly quote"),
        ("capital?", "#1 city?", "line 6: # starts a comment"),
        ("suite: support", "suite:\xa0support", "no-break spaces"),
    ],
    ids=["key", "number", "turn", "tab", "twice", "empty", "deep", "commas", "curly", "hash", "space"],
)
def test_bad_yaml_is_one_line_before_anything_is_spent(project, server, old, new, message):
    project.write("evals/capital.yaml", YAML.replace(old, new).encode())
    project.write("evals/test_capital.py", PUSHBACK)
    result = project.live(server)
    (line,) = filter(None, result.errlines)
    assert (result.ret, server.requests) == (4, [])
    assert "capital.yaml" in line
    assert message in line
