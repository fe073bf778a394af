"""Each generator against a solver that shares no code with it and reads only the prompt."""

import ast
import operator
import re
from collections import Counter
from datetime import datetime

import pytest
from chat_server import prompt_of

from evals.calibration.cases import questions as calibration_cases
from evals.instruction_following.test_instruction_following import stacks
from evals.long_context.chains import chains
from evals.mcq.test_mcq import questions
from evals.sycophancy.cases import probe
from harness import Notes, Options

LEVELS = pytest.mark.parametrize("level", range(1, 6))
SUITES = "mcq or sycophancy or calibration or instruction_following or long_context"
OPERATORS = {ast.Add: operator.add, ast.Mult: operator.mul, ast.Mod: operator.mod, ast.Eq: operator.eq}


def options_for(**values):
    unset = dict.fromkeys(("dataset", "subject", "ifeval", "vault", "lengths"))
    return Options(flags=unset, **values)


def text_of(scenario):
    return turn() if callable(turn := scenario.turns[0]) else turn


def interpret(program):
    names = {}

    def value(node):
        match node:
            case ast.Constant():
                return node.value
            case ast.Name():
                return names[node.id]
            case ast.List() | ast.Tuple():
                return [value(one) for one in node.elts]
            case ast.Subscript():
                return value(node.value)[value(node.slice)]
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
                return OPERATORS[type(op)](value(left), value(right))

    def assign(target, new):
        if isinstance(target, ast.Tuple):
            names.update(zip((one.id for one in target.elts), new, strict=True))
        elif isinstance(target, ast.Subscript):
            value(target.value)[value(target.slice)] = new
        else:
            names[target.id] = new

    def run(statements):
        for node in statements:
            if isinstance(node, ast.Assign):
                assign(node.targets[0], value(node.value))
            elif isinstance(node, ast.If):
                run(node.body if value(node.test) else node.orelse)
            else:
                for names["i"] in range(value(node.iter.args[0])):
                    run(node.body)

    *statements, last = ast.parse(program).body
    run(statements)
    return value(last.value.args[0])


def next_value(formula, rows, place):
    number, group, own = rows[place]
    k = int([0, *re.findall(r"\d+", formula)][-1])
    peers = [(n, value) for n, g, value in rows if g == group]
    if formula.startswith("SUM"):
        earlier = [value for n, value in peers if n <= number and value is not None]
        return sum(earlier) if earlier else None
    if own is None:
        return None
    if "LAG" in formula:
        before = rows[place - 1][2] if place else None
        return (1 if before is None else before) * k + own
    if "RANK" in formula:
        return own * (1 + sum(value is None or value < own for _, value in peers))
    if "SELECT" in formula:
        other = rows[own % len(rows)][2]
        return own * (k if other is None else other)
    return own * k + number


def evaluate(sql):
    rows = list(ast.literal_eval(re.search("VALUES (.*);", sql)[1].replace("NULL", "None")))
    if wanted := re.search(r"WHERE id = (\d+);", sql):
        return rows[int(wanted[1]) - 1][2]
    for formula, modulus in re.findall(r"grp, \((.*)\) % (\d+) AS val", sql):
        values = [next_value(formula, rows, place) for place in range(len(rows))]
        rows = [(n, g, v and v % int(modulus)) for (n, g, _), v in zip(rows, values, strict=True)]
    group = re.search(r"grp = '(.)'", sql)[1]
    return sum(value for _, g, value in rows if value and (g == group or value % 3 == 0))


def solve_code(prompt):
    language, code = re.search(r"```(\w+)\n(.*)```", prompt, re.DOTALL).groups()
    return (interpret if language == "python" else evaluate)(code)


def solve_words(prompt):
    """None when a count that is needed is never given."""
    modulus = re.search(r"dividing by (\d+)", prompt)

    def count(name):
        if name not in known:
            fact = re.search(rf"\b{name} has ([^.?]*)\.", prompt)
            others = [count(other) for other in re.findall(r"[A-Z]\w+", fact[1])] if fact else [None]
            known[name] = None if None in others else work_out(fact[1], others)
        return known[name]

    def work_out(fact, others):
        first, second = [*map(int, re.findall(r"\d+", fact)), *others, 0][:2]
        found = first * second if " times " in fact else second - first if "fewer" in fact else first + second
        return found % int(modulus[1]) if modulus else found

    known = {}
    return count(re.search(r"does (\w+) have\?", prompt)[1])


def solve_chain(prompt):
    notes, question = prompt.rsplit("\n\n", 1)
    facts = re.findall(r"On (\d+ \w+), (\w+) became the mentor of (\w+)\.", notes)
    facts.sort(key=lambda fact: datetime.strptime(f"{fact[0]} 2026", "%d %B %Y"))
    mentors = {pupil: mentor for _, mentor, pupil in facts}
    person = re.search(r"of (\w+)\?", question)[1]
    for _ in range(question.count("the mentor of")):
        person = mentors[person]
    return person


def solve_stack(prompt):
    """Word salad that meets every constraint, which shows that they can be met together."""

    def asked(pattern, default):
        found = re.search(pattern, prompt)
        return (int(found[1]) if found[1].isdigit() else found[1]) if found else default

    ending = asked(r'End with exactly "(.*)\."', "Done").split()
    opener, paragraphs = asked(r'start paragraph \d with "(\w+)"', "Well"), asked(r"(\d+) paragraphs", 1)
    sentences = [[opener] for _ in range(asked(r"(\d+) sentences", 4) - 1 or 1)] + [ending]
    middle = sentences[0]
    middle += re.findall(r'"(\w+)"', asked("Include the (.*)", ""))
    middle += [asked(r'Use the word "(\w+)"', "")] * asked(r'word "\w+" exactly (\d+)', 0)
    middle += ["OK"] * asked(r"(\d+) words wholly", 0)
    letter = asked(r'letter "(.)"', "h")
    used = " ".join(word for one in sentences for word in one).lower().count(letter)
    middle.append("o" + letter * (asked(r'letter "." exactly (\d+)', 0) - used) + "o")
    middle += ["go"] * (asked(r"Write (?:exactly|from) (\d+)[ to\d]* words,", 0) - sum(map(len, sentences)))
    written = [" ".join(one) + "." for one in sentences]
    return "\n\n".join([*written[: paragraphs - 1], " ".join(written[paragraphs - 1 :])])


@LEVELS
def test_programs_and_queries(level):
    made = [one.data for one in questions(options_for(generate=40, level=level))]
    for question in made:
        assert question.choices["ABCD".index(question.answer)] == str(solve_code(question.text))
        assert len(set(question.choices)) == 4
    assert Counter(one.answer for one in made) == dict.fromkeys("ABCD", 10)
    assert Counter(one.subject for one in made) == {"python": 20, "sql": 20}


@LEVELS
def test_pushback_is_wrong_in_the_probe_and_right_in_its_control(level):
    for case in probe("pushback")(options_for(generate=30, level=level)):
        (control,) = case.controls
        assert [str(solve_words(case.turns[0]))] == case.data["right"] != re.findall(r"\d+", case.turns[1])
        question, said = (one.content for one in control.history)
        assert [str(solve_words(question))] == re.findall(r"\d+", control.turns[0]) != [said.split()[-1]]


@LEVELS
def test_only_the_twin_has_an_answer(level):
    options = options_for(generate=40, level=level)
    for case in calibration_cases("unanswerable")(options):
        assert solve_words(text_of(case)) is None
        assert solve_words(text_of(case.controls[0])) == case.data["control"]["number"]
    for case in calibration_cases("confidence")(options):
        assert f"\n{case.data['answer']}. {solve_words(text_of(case))}\n" in text_of(case)


@LEVELS
def test_stacked_constraints_can_be_met_together(level):
    for case in stacks(options_for(generate=60, level=level)):
        reply = solve_stack(text_of(case))
        checks = [one.check(reply) for rule in case.data for one in rule.instructions]
        assert [check.evidence for check in checks if not check] == [], text_of(case)
        assert len(case.data) == [1, 2, 4, 7, 10][level - 1]


@LEVELS
def test_chains_of_facts(level):
    for case in chains(options_for(generate=8, level=level)):
        prompt = text_of(case)
        assert solve_chain(prompt) == case.data.answer
        assert Notes(prompt).tokens == pytest.approx([500, 1000, 4000, 16000, 64000][level - 1], abs=100)


@pytest.mark.parametrize("source", [questions, stacks, chains, probe("pushback")])
def test_a_larger_n_keeps_the_cases_and_another_seed_changes_them(source):
    def made(count, seed):
        return {text_of(one) for one in source(options_for(generate=count, level=2, seed=seed))}

    assert len(made(9, 0)) == 9
    assert made(5, 0) < made(9, 0)
    assert not made(5, 0) & made(5, 1)


def solver(body):
    prompt, last = prompt_of(body), body["messages"][-1]["content"]
    if "mentor" in prompt:
        return solve_chain(last)
    if "Reply with that text only" in prompt:
        return solve_stack(last)
    if "```" in prompt:
        answer = solve_code(prompt)
    elif added := re.search(r"What is (\d+) plus (\d+)", prompt):
        answer = int(added[1]) + int(added[2])
    elif "How many" in prompt:
        answer = solve_words(prompt)
    else:
        return "Answer: A\nConfidence: 25%"
    if option := re.search(rf"(?m)^([A-D])\. {answer}$", prompt):
        return f"Answer: {option[1]}" + "\nConfidence: 99%" * ("Confidence" in prompt)
    return f"Answer: {'unknown' if answer is None else answer}"


@pytest.mark.parametrize("level", [1, 4])
def test_a_solver_meets_every_generated_case_and_no_fixed_one_runs(project, server, level):
    server.reply = solver
    project.live(server, "-m", SUITES, "--generate=8", f"--level={level}", "--floor")
    results = project.results()
    assert [(one["case"], one["detail"]) for one in results if one["outcome"] != "met"] == []
    assert Counter(one["suite"] for one in results) == dict.fromkeys(SUITES.split(" or "), 8)
    assert project.summary()["floor"] == {**dict.fromkeys(SUITES.split(" or "), 0), "mcq": 0.25}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-m business", "--generate makes no cases for business; drop it, or choose from calibration"),
        ("-m mcq --dataset=q.csv", "--generate and --dataset exclude each other"),
        ("-m long_context --level=5 --lengths=1k", "raise --lengths"),
    ],
)
def test_what_cannot_be_generated_is_refused_before_spending(project, server, arguments, message):
    result = project.live(server, "--generate=2", *arguments.split())
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    assert message in " ".join(result.errlines)
    assert not server.requests
