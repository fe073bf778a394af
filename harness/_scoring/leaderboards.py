"""Ranks like with like: a leaderboard for each set of suites that some entry ran, and what it shows.

The report does the same for whatever its reader selects, in ranking.js. A test holds the two equal.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from harness._core.text import plural
from harness._scoring.cases import Pair
from harness._scoring.ranking import Ranking
from harness._scoring.statistics import ALPHA, TIE
from harness._scoring.types import Entry


class Group(NamedTuple):
    suites: tuple[str, ...]
    pairs: list[Pair]


def groups(ran: Mapping[Pair, tuple[str, ...]]) -> list[Group]:
    """`ran` has each entry's suites, without those that it skipped whole. The most models come first."""
    found = []
    for suites in sorted(set(ran.values()) - {()}):
        own = [pair for pair in ran if ran[pair] == suites]
        # An entry that ran more joins on these suites, if it differs from one here in model or prompt alone.
        pairs = [
            pair
            for pair in ran
            if set(suites) <= set(ran[pair]) and any(pair[0] == one[0] or pair[1] == one[1] for one in own)
        ]
        found.append(Group(suites, pairs))
    found.sort(key=lambda one: (-len({model for model, _ in one.pairs}), -len(one.pairs), -len(one.suites)))
    if idle := [pair for pair in ran if not ran[pair]]:
        found = found or [Group((), [])]
        found[0].pairs.extend(idle)
    return found


def title(group: Group, every_suite: Sequence[str], *, first: bool) -> str:
    others = [suite for suite in every_suite if suite not in group.suites]
    if not others and len(group.suites) > 1:
        scope = "all suites"
    elif 0 < len(others) < len(group.suites) - 1:
        scope = f"all suites but {', '.join(others)}"
    else:
        scope = ", ".join(group.suites)
    if first:
        return "Leaderboard" if scope in ("", "all suites") else f"Leaderboard: {scope}"
    models = {model for model, _ in group.pairs}
    return f"Prompts of {models.pop()} on {scope}" if len(models) == 1 < len(group.pairs) else f"On {scope}"


def advice(entries: Mapping[Pair, Entry], ranking: Ranking) -> str:
    ranked = [entry for entry in entries.values() if entry.total and entry.standing.verdict != "unranked"]
    compared = [entry for entry in ranked if entry.standing.difference]
    if len(ranked) > 1 and not any(entry.score for entry in ranked):
        return f"All {len(ranked)} scored 0%, so none leads."
    if not compared:
        return ""
    leader = ranked[0]
    cheapest = entries[ranking.cheapest] if ranking.cheapest else leader
    if (test := cheapest.standing.difference) and (ratio := cheapest.standing.cost_ratio) is not None:
        price = "at no cost" if ratio == 0 else f"at {max(ratio * 100, 0.001):.3g}% of its cost"
        return (
            f"{cheapest.label} is the cheapest that cannot be told apart from the leader, {leader.label}, "
            f"{price}. On {plural(test.cases, 'shared case')} it could still be up to "
            f"{max(0.0, -test.low) * 100:.0f} points worse."
        )
    close = [entry for entry in compared if entry.standing.verdict != "behind"]
    if not close:
        rest = "all the others" if len(compared) == len(entries) - 1 else "all that it was compared with"
        return f"{leader.label} leads, and is clearly better than {rest}."
    level = any(entry.standing.difference and abs(entry.standing.difference.mean) < TIE for entry in close)
    others = close[0].label if len(close) == 1 else f"{len(close)} others"
    lead = "shares the top score, and" if level else "leads, but"
    opening = f"{leader.label} {lead} {others} cannot be told apart from it"
    if ranking.cheapest is None:
        return f"{opening}. Some costs are unknown, so the cheapest cannot be named."
    if any(entry.standing.cost_ratio is not None and entry.standing.cost_ratio < 1 - TIE for entry in close):
        return f"{opening}. The cheaper ones answered too few of its cases to be recommended."
    return f"{opening}. None costs less." if leader.cost_usd else f"{opening}."


def warnings(ranking: Ranking) -> Iterator[str]:
    tests = [each.difference for each in ranking.standings.values() if each.difference]
    most = max((test.cases for test in tests), default=0)
    if tests and 2 * 0.5**most * math.comb(len(tests) + 1, 2) > ALPHA:
        yield (
            f"With {plural(most, 'case')}, no gap among {len(tests) + 1} entries can be shown to be real, "
            "however large; add cases."
        )
    if ranking.overlap < 0.9:
        yield (
            "The models answered different cases, so their overall scores and costs are not comparable. "
            "The order and the differences rest on shared cases only."
        )
