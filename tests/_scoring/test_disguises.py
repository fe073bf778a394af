"""Seeded property tests of the verdict, under every command that the manual gives for CI."""

import random
from dataclasses import replace

import pytest
from made_runs import result, run

from harness._core.types import Absent, Case, Limits
from harness._scoring.account import Assessor, criterion_key, is_short
from harness._scoring.baseline import Baselines
from harness._scoring.baseline_update import update_baselines
from harness._scoring.joining import add_to, join
from harness._scoring.verdict import decide

CASES = 60
COMMANDS = {
    "pytest": {},
    "--record": {},
    "--replay": {"replay": True},
    "--gate": {"limits": Limits()},
    "--replay --gate": {"replay": True, "limits": Limits()},
    "--replay --min-score": {"replay": True, "limits": Limits(min_score=0, gate=False)},
    "--refresh --min-score": {"fresh": True, "limits": Limits(min_score=0, gate=False)},
}
FRESH_GATE = {"fresh": True, "limits": Limits()}


def drawn(rng, samples, skill=0.8):
    """A plain criterion, one with part credit and a judged one, in two suites."""

    def one(case, criterion, sample):
        mark = "01"[rng.random() < skill]
        credit = (
            {"credit": rng.choice([0.25, 0.5, 1] if mark == "1" else [0, 0.25])}
            if criterion == "part"
            else {}
        )
        return result(f"c{case}", mark, suite="ab"[case % 2], criterion=criterion, sample=sample, **credit)

    names = ("plain", "part", "judged")
    return [one(case, name, sample) for case in range(CASES) for name in names for sample in range(samples)]


def as_run(results, *, fresh=False, edited=(), **more):
    cases = [Case(*unit, "", (), {}, digest=str(unit in edited)) for unit in {one.unit for one in results}]
    made = run(results, cases=tuple(cases), **more)
    return replace(made, replies={key: replace(one, text=str(fresh)) for key, one in made.replies.items()})


def delivered(rng, results, **how):
    """Whole, as merged shards, or added to a named run by two commands."""
    first = {unit for unit in sorted({one.unit for one in results}) if rng.random() < 0.5}
    parts = [as_run([one for one in results if (one.unit in first) == side], **how) for side in (True, False)]
    way = rng.randrange(3) if all(part.results for part in parts) else 0
    return as_run(results, **how) if way == 0 else join(parts) if way == 1 else add_to(*parts)


def worsened(rng, one):
    ways = [replace(one, outcome="missed")] if one.outcome == "met" else []
    return rng.choice([*ways, replace(one, credit=one.credit / 2), replace(one, outcome="missed", credit=0)])


def disguised(rng, before, after, baselines):
    """What a careless change does to the results that fell. Gives the results and what else the run has."""
    fell = {criterion_key(new) for old, new in zip(before, after, strict=True) if old != new}
    missed = {criterion_key(one) for one in after if one.outcome == "missed"}
    hidden, way = {key for key in sorted(fell) if rng.random() < 0.9}, rng.randrange(8)
    own = [one for one in after if criterion_key(one) in hidden]
    rest, more = [one for one in after if criterion_key(one) not in hidden], {}
    gone = tuple(Absent(*key) for key in hidden)
    if way == 1:
        skip = {"outcome": "skipped", "credit": None, "cause": rng.choice(["no_judge", "test_skipped"])}
        own = [replace(one, **skip) if is_short(one) else one for one in own]
    elif way == 2:  # a deleted row or a blanked cell
        own, more = [], {"absent": gone}
    elif way == 3:
        name = rng.choice(["case", "criterion", "suite"])
        own, more = [replace(one, **{name: getattr(one, name) + "x"}) for one in own], {"absent": gone}
    elif way == 4:  # the rows that now miss are edited
        more = {"edited": {key[2] for key in hidden & missed}}
    elif way == 5:
        own = [replace(one, xfail=True) for one in own]
    elif way == 6:  # an update of the cases that did not fall
        update_baselines(
            baselines, as_run([one for one in after if one.unit not in {key[2] for key in fell}])
        )
    elif way == 7:  # an update of all, which forgets the judge
        skip = {"outcome": "skipped", "credit": None, "cause": "no_judge"}
        update_baselines(
            baselines, as_run([replace(one, **skip) if one.criterion == "judged" else one for one in after])
        )
    return rest + own, more


@pytest.mark.parametrize("seed", range(4))
def test_no_command_passes_a_fall_in_any_disguise(tmp_path, seed):
    rng = random.Random(seed)
    for trial in range(12):
        before, baselines = drawn(rng, 1 + seed % 2 * 2), Baselines(tmp_path / str(trial))
        update_baselines(baselines, as_run(before))
        target = rng.choice([one for one in before if one.credit])
        after = [worsened(rng, one) if one is target else one for one in before]
        results, more = disguised(rng, before, after, baselines)
        for command, how in COMMANDS.items():
            assert not decide(delivered(rng, results, **how, **more), baselines).passed, (trial, command)


@pytest.mark.parametrize("seed", range(2))
def test_no_disguise_gets_a_clearly_worse_model_past_the_gate(tmp_path, seed):
    rng = random.Random(seed)
    for trial in range(16):
        before, baselines = drawn(rng, 1 + seed), Baselines(tmp_path / str(trial))
        update_baselines(baselines, as_run(before))
        results, more = disguised(rng, before, drawn(rng, 1 + seed, skill=0.3), baselines)
        assert not decide(delivered(rng, results, **FRESH_GATE, **more), baselines).passed, trial


@pytest.mark.parametrize("seed", range(2))
def test_subsets_new_cases_and_improvements_pass_under_every_command(tmp_path, seed):
    rng, baselines, samples = random.Random(seed), Baselines(tmp_path), 1 + 2 * seed
    skip = {"outcome": "skipped", "credit": None}
    same = [replace(one, **skip) if one.case == "c7" else one for one in drawn(rng, samples)]
    update_baselines(baselines, as_run(same))
    for _ in range(10):
        cases, repeat = {"c0", *(f"c{n}" for n in rng.sample(range(CASES), 20))}, rng.randint(1, samples)
        names = rng.sample(["plain", "part", "judged"], rng.randint(1, 3))
        chosen = [one for one in same if one.case in cases and one.criterion in names and one.sample < repeat]
        chosen = [
            replace(one, outcome="met", credit=1) if rng.random() < 0.1 and one.replies else one
            for one in chosen
        ]
        chosen += [result(f"new{n}", suite=rng.choice("abc")) for n in range(rng.randint(0, 20))]
        for command, how in (COMMANDS | {"--refresh --gate": FRESH_GATE}).items():
            verdict = decide(delivered(rng, chosen, **how), baselines)
            assert verdict.passed, (command, verdict.lines())


def test_a_test_fails_as_it_is_reported_exactly_where_its_criterion_falls(tmp_path):
    rng, baselines = random.Random(0), Baselines(tmp_path)
    update_baselines(baselines, as_run(drawn(rng, 3)))
    assessor, after = Assessor(as_run([]), baselines), drawn(rng, 3)
    found = []
    for samples in (rng.sample(after[at : at + 3], 3) for at in range(0, len(after), 3)):
        early = {assessor.finding(samples[:count], 3) for count in (1, 2, 3)}
        found.append(assessor.finding(samples))
        assert max(early) == found[-1]
    assert set(found) == {"", "fell"}


def test_the_gate_seldom_fails_fresh_replies_of_the_same_model(tmp_path):
    """benchmarks/statistics_simulation.py measures the rate. This many draws only catch a gross fault."""
    rng, alarms = random.Random(0), 0
    for trial in range(100):
        baselines = Baselines(tmp_path / str(trial))
        update_baselines(baselines, as_run(drawn(rng, 1)))
        alarms += not decide(as_run(drawn(rng, 1 + trial % 2), **FRESH_GATE), baselines).passed
    assert alarms <= 5
