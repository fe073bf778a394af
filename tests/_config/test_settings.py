import pytest
from evals_for_tests import number_in, numbered, output

from conftest import SETTINGS

SOURCE = """
from harness import Scenario, ask

def cases(options):
    return [Scenario(f"n{n}", f"Is {n} a number?", subject="rare" if n < 3 else "usual") for n in range(30)]

@ask(cases)
def test_agrees(reply):
    assert reply.mentions("yes")
"""


def test_a_flag_beats_the_environment_which_beats_dotenv_which_beats_pyproject(project, server, monkeypatch):
    project.write("evals/test_cases.py", SOURCE)
    server.reply = "yes"
    project.write("pyproject.toml", SETTINGS + "limit = 1\n")
    project.live(server).assert_outcomes(passed=1)
    project.write(".env", b"\xef\xbb\xbfexport num_questions = '2'\r\n\r\nMODELS_OVERRIDE=a b\r\n")
    project.run(f"--base-url={server.url}").assert_outcomes(passed=4)
    monkeypatch.setenv("NUM_QUESTIONS", "3")
    project.live(server).assert_outcomes(passed=3)
    project.live(server, "--limit=4").assert_outcomes(passed=4)


def test_a_sample_is_spread_over_subjects_and_grows_without_paying_again(project, server):
    project.write("evals/test_cases.py", SOURCE)
    project.live(server, "--limit=6")
    first = set(map(number_in, server.requests))
    assert {0, 1, 2} < first
    project.live(server, "--limit=10")
    assert len(server.requests) == 10
    project.live(server, "--limit=6", "--seed=5")
    assert {int(one["case"][1:]) for one in project.results()} != first


def test_without_a_named_model_nothing_is_spent(project, server, monkeypatch):
    numbered(project, 2)
    monkeypatch.setenv("LLAMA_SERVER_URL", server.url)
    project.write("pyproject.toml", SETTINGS + '[[tool.harness.default_run]]\nmodels = ["smollm2-135m"]\n')
    result = project.run()
    result.assert_outcomes(errors=4)
    assert "record it with: pytest --record" in output(result)
    assert server.requests == []


def test_all_takes_the_models_that_can_be_asked(project, server, monkeypatch):
    numbered(project, 1)
    monkeypatch.setenv("LLAMA_SERVER_URL", server.url)
    result = project.run("--model=all")
    assert {body["model"] for body in server.requests} == {
        "smollm2-135m",
        "smollm2-360m",
        "smollm2-1.7b",
        "smolvlm-256m",
    }
    assert "OPENROUTER_API_KEY" in output(result)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--model=haikoo", "did you mean haiku"),
        ("--model=haiku", "set OPENROUTER_API_KEY"),
        ("--model=haiku -n2", "set OPENROUTER_API_KEY"),
        ("--model=haikoo -n2", "did you mean haiku"),
        ("--model=haiku --prompt=cott", "did you mean cot"),
        ("--model=haiku --max-cost=1,5", "--max-cost is '1,5'"),
        ("--model=haiku --max-cost=nan", "--max-cost is 'nan'"),
        ("--model=haiku --limit=0", "--limit is '0'"),
        ("--model=haiku --min-score=120", "from 0 to 100"),
        ("--model=haiku --shard=0/2", "I from 1 to N"),
        ("--model=haiku --lang=de", "en, fr, ko"),
        ("--model=haiku --replay --refresh", "exclude each other"),
        ("--refresh", "add --model"),
        ("--model=haiku --base-url=", "give the server's address"),
        ("--model=haiku --lf --gate", "--lf keeps only the misses"),
        ("--responses=absent.jsonl", "absent.jsonl: No such file"),
    ],
)
def test_a_mistake_is_one_line_with_its_remedy(project, arguments, message):
    numbered(project, 1)
    result = project.run(*arguments.split())
    (line,) = filter(None, result.errlines)
    assert result.ret == 4
    assert message in line
    assert "Traceback" not in output(result)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("pyproject.toml", SETTINGS + "max_cots = 1", "pyproject.toml: unknown key 'max_cots'"),
        ("pyproject.toml", SETTINGS + "limit = 'few'", "pyproject.toml: limit is 'few'"),
        (".env", "# keys\n\nOPENROUTER_API_KEY sk-secret", ".env, line 3: not a setting"),
        ("pyproject.toml", SETTINGS + "recordings = []", "give one value"),
        ("pyproject.toml", SETTINGS + "on_request = 'no'", "must be true or false"),
        (".env", "SEED=“abc”", "SEED (in the environment or .env) is 'abc'"),
        (".env", "SEED=abc", "SEED (in the environment or .env) is 'abc'"),
    ],
)
def test_bad_configuration_names_its_place(project, name, text, message):
    numbered(project, 1)
    project.write(name, text)
    result = project.run("--model=haiku")
    assert result.ret == 4
    assert message in output(result)
    assert "sk-secret" not in output(result)


def test_slips_that_are_valid_input_get_a_hint(project, server):
    numbered(project, 1)
    assert "did you mean business?" in output(project.live(server, "-m", "busyness"))
    assert "for 90%, write 90" in output(project.live(server, "--min-score=0.9"))


def test_a_standing_limit_does_not_cut_a_file_of_answers(project):
    numbered(project, 3)
    project.write(".env", "NUM_QUESTIONS=1")
    project.write("a.jsonl", "".join(f'{{"model": "m", "case": "n{n}", "text": "yes"}}\n' for n in range(3)))
    project.run("--responses=a.jsonl").assert_outcomes(passed=6)
    project.run("--responses=a.jsonl", "--limit=2").assert_outcomes(passed=4)
