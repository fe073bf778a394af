"""--floor and --grades on a user's own eval."""

import pytest
from chat_server import prompt_of


@pytest.fixture
def sums(project, server):
    project.write(
        "evals/sums.yaml",
        """
        id: sums
        cases: sums.csv
        prompt: "Double {{ n }}"
        criteria:
          right: {number: "{{ double }}"}
          polite: {avoids: stupid}
        """,
    )
    project.write("evals/sums.csv", "id,n,double\n" + "".join(f"{n},{n},{2 * n}\n" for n in range(51, 55)))
    server.reply = lambda body: str(2 * int(prompt_of(body).split()[1]))
    return project


def test_the_floor_names_a_criterion_that_cannot_fail_and_changes_nothing_else(sums, server):
    result = sums.live(server, "--floor", "--snapshot-update")
    assert (result.ret, len(server.requests), len(sums.results())) == (0, 4, 8)
    assert sums.summary()["floor"] == {"sums": 0.5}
    assert [one["model"] for one in sums.summary()["scores"]] == ["m"]
    assert len(list((sums.path / "fixtures/baselines").iterdir())) == 1
    (line,) = (line for line in result.outlines if "polite" in line)
    assert "right" not in line


def test_grades_give_the_scorers_agreement(sums, server):
    rows = [f"m;sums/{n};right;{grade}" for n, grade in zip(range(51, 55), "1110", strict=True)]
    sums.write("grades.csv", "\n".join(["Model;Case;Criterion;Grade", *rows]))
    result = sums.live(server, "--grades=grades.csv")
    (found,) = sums.summary()["agreement"]
    assert (found["criterion"], found["graded"], found["agree"]) == ("right", 4, 0.75)
    result.stdout.fnmatch_lines(["*75.0% of your 4 grades on right, kappa*"])
    assert sums.live(server, "--grades=nosuch.csv").ret == 4


def test_the_floor_leaves_out_a_test_that_its_set_up_skips(project, server):
    project.write(
        "evals/test_own.py",
        """
        import pytest
        from harness import Scenario, ask

        @ask(Scenario("hi", "Hello?"))
        class TestHi:
            def test_says_something(self, reply):
                assert reply.text

            @pytest.mark.skip("not yet")
            def test_later(self, reply):
                assert not reply.text
        """,
    )
    assert project.live(server, "--floor").ret == 0
    assert project.summary()["floor"] == {"own": 1}
