"""Leaderboards: one for each set of suites that some entry ran, with its order and its advice.

Two entries are only ever compared on the criteria that both scored. The report does the same for whatever
its reader selects, in ranking.js. A test holds the two equal.
"""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from harness._core.text import plural
from harness._scoring.cases import Cases, Pair, compare, mean, side_by_side
from harness._scoring.scores import tally_of
from harness._scoring.statistics import ALPHA, TIE, holm
from harness._scoring.types import Entry, Standing

_MOST_NAMED = 3  # suites in the scope of a piece of advice


@dataclass(frozen=True)
class Ranking:
    standings: dict[Pair, Standing]  # best first
    overlap: float = 1.0  # the criteria that all ranked entries scored, over the most that one did
    cheapest: Pair | None = None


@dataclass(slots=True)
class _Sum:
    criteria: int = 0
    credit: float = 0.0
    cost: float | None = 0.0

    def add(self, criteria: int, credit: float, cost: float | None) -> None:
        self.criteria += criteria
        self.credit += credit
        self.cost = None if cost is None or self.cost is None else self.cost + cost


_Shared = dict[tuple[Pair, Pair], _Sum]  # what the first entry earned and paid where the second scored too


def rank(entries: Mapping[Pair, Cases], passed_over: Collection[Pair] = ()) -> Ranking:
    """Those in `passed_over` are not named as the cheapest."""
    scored = [pair for pair, cases in entries.items() if any(case.credits for case in cases.values())]
    unranked = [pair for pair in scored if tally_of(entries[pair]).too_many_errors]
    unscored = {pair: Standing("unranked") for pair in unranked}
    unscored |= {pair: Standing("unknown") for pair in entries if pair not in scored}
    scored = [pair for pair in scored if pair not in unranked]
    if len(scored) == 1:
        priced = all(case.cost_usd is not None for case in entries[scored[0]].values() if case.credits)
        return Ranking({scored[0]: Standing("leader", on_frontier=priced)} | unscored)
    if not scored:
        return Ranking(unscored)
    shared, of_all = _shared({pair: entries[pair] for pair in scored})
    order = sorted(scored, key=lambda pair: _strength(pair, scored, shared))
    standings, priced = _against_leader(order, entries)
    overlap = of_all / max(shared[pair, pair].criteria for pair in scored)
    if not any(shared[pair, pair].credit for pair in scored):  # with no credit at all, nothing leads
        return Ranking(standings | {order[0]: Standing("tied")} | unscored, overlap)
    standings = {
        pair: replace(standing, on_frontier=_on_frontier(pair, order, shared))
        for pair, standing in standings.items()
    }
    offered = {pair: one for pair, one in standings.items() if pair == order[0] or pair not in passed_over}
    return Ranking(standings | unscored, overlap, _cheapest(offered, shared) if priced else None)


def alone(entry: Entry) -> Ranking:
    """What `rank` makes of a single entry, without its cases."""
    standing = Standing("unranked" if entry.total else "unknown")
    if entry.total and not entry.too_many_errors:
        standing = Standing("leader", on_frontier=entry.cost_usd is not None)
    return Ranking({(entry.model, entry.prompt): standing})


def _rows(entries: Mapping[Pair, Cases]) -> Iterator[dict[Pair, tuple[float, float | None]]]:
    """For each criterion of a case, the credit and the cost of every entry that scored it."""
    for _, cases in side_by_side(entries):
        rows: dict[str, dict[Pair, tuple[float, float | None]]] = {}
        for pair, case in cases.items():
            for name, credits in case.credits.items():
                cost = case.cost_usd and case.cost_usd / len(case.credits)
                rows.setdefault(name, {})[pair] = (mean(credits), cost)
        yield from rows.values()


def _shared(entries: Mapping[Pair, Cases]) -> tuple[_Shared, int]:
    """Also the number of criteria that all entries scored."""
    # Criteria that the same entries scored are summed first, or the work would be entries squared x cases.
    blocks: dict[tuple[Pair, ...], list[_Sum]] = {}
    for row in _rows(entries):
        if (members := tuple(row)) not in blocks:
            blocks[members] = [_Sum() for _ in members]
        for total, (credit, cost) in zip(blocks[members], row.values(), strict=True):
            total.add(1, credit, cost)
    shared = {(one, other): _Sum() for one in entries for other in entries}
    for members, totals in blocks.items():
        for one, total in zip(members, totals, strict=True):
            for other in members:
                shared[one, other].add(total.criteria, total.credit, total.cost)
    return shared, blocks.get(tuple(entries), [_Sum()])[0].criteria


def _strength(pair: Pair, pairs: list[Pair], shared: _Shared) -> tuple[float, ...]:
    """Head-to-head wins less losses, then their margins. On the same cases, this is the order of scores."""
    margins = [
        round((shared[pair, other].credit - shared[other, pair].credit) / shared[pair, other].criteria, 9)
        for other in pairs
        if shared[pair, other].criteria
    ]
    own = shared[pair, pair]
    wins = sum((margin > 0) - (margin < 0) for margin in margins)
    cost = float("inf") if own.cost is None else round(own.cost / own.criteria, 12)
    return (-wins, -round(sum(margins), 6), -round(own.credit / own.criteria, 9), -own.criteria, cost)


def _against_leader(order: list[Pair], entries: Mapping[Pair, Cases]) -> tuple[dict[Pair, Standing], bool]:
    """Also whether the cost is known of every entry that is not behind."""
    leader, *others = order
    compared = {pair: found for pair in others if (found := compare(entries[leader], entries[pair]))}
    # The scores picked the leader, so any pair could have been tested: all pairs count in the correction.
    untested = [1.0] * math.comb(len(others), 2)
    p_values = holm([each.test.p for each in compared.values()] + untested)
    corrected = dict(zip(compared, p_values, strict=False))
    standings = {leader: Standing("leader")} | {pair: Standing("unknown") for pair in others}
    for pair, comparison in compared.items():
        standing = Standing("tied", comparison.test, corrected[pair], comparison.cost_ratio)
        if corrected[pair] <= ALPHA:
            standing = replace(standing, verdict="behind" if comparison.test.mean < 0 else "ahead")
        standings[pair] = standing
    close = [each for pair, each in compared.items() if standings[pair].verdict != "behind"]
    return standings, all(each.cost_after is not None for each in close)


def _covers(one: Pair, other: Pair, shared: _Shared) -> bool:
    """Whether `one` answered enough of the other's cases to be offered in its place."""
    return 2 * shared[one, other].criteria >= shared[other, other].criteria


def _on_frontier(pair: Pair, pairs: list[Pair], shared: _Shared) -> bool:
    for other in pairs:
        own, theirs = shared[pair, other], shared[other, pair]
        if own.cost is None or theirs.cost is None or not _covers(other, pair, shared):
            continue
        better, cheaper = theirs.credit - own.credit, (own.cost - theirs.cost) * 1000
        if min(better, cheaper) > -TIE and max(better, cheaper) > TIE:
            return False
    return shared[pair, pair].cost is not None


def _cheapest(standings: Mapping[Pair, Standing], shared: _Shared) -> Pair | None:
    leader = next(iter(standings))
    if shared[leader, leader].cost is None:
        return None
    ratios = {leader: 1.0} | {
        pair: round(standing.cost_ratio, 9)
        for pair, standing in standings.items()
        if standing.verdict in ("tied", "ahead")
        and standing.cost_ratio is not None
        and _covers(pair, leader, shared)
    }
    return min(ratios, key=ratios.__getitem__)


class Board(NamedTuple):
    suites: tuple[str, ...]
    pairs: list[Pair]


def boards(ran: Mapping[Pair, tuple[str, ...]]) -> list[Board]:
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
        found.append(Board(suites, pairs))
    found.sort(key=lambda one: (-len({model for model, _ in one.pairs}), -len(one.pairs), -len(one.suites)))
    if idle := [pair for pair in ran if not ran[pair]]:
        found = found or [Board((), [])]
        found[0].pairs.extend(idle)
    return found


def title(board: Board, every_suite: Sequence[str], *, first: bool) -> str:
    others = [suite for suite in every_suite if suite not in board.suites]
    if not others and len(board.suites) > 1:
        scope = "all suites"
    elif 0 < len(others) < len(board.suites) - 1:
        scope = f"all suites but {', '.join(others)}"
    else:
        scope = ", ".join(board.suites)
    if first:
        return "Leaderboard" if scope in ("", "all suites") else f"Leaderboard: {scope}"
    models = {model for model, _ in board.pairs}
    return f"Prompts of {models.pop()} on {scope}" if len(models) == 1 < len(board.pairs) else f"On {scope}"


def advice(
    entries: Mapping[Pair, Entry], ranking: Ranking, passed_over: Collection[Pair], every_suite: Sequence[str]
) -> str:
    """`ranking` is on all the cases that two entries share, in whichever suite."""
    standings = {pair: one for pair, one in ranking.standings.items() if one.verdict != "unranked"}
    ranked = [pair for pair in standings if entries[pair].total]
    compared = [pair for pair in ranked if standings[pair].difference]
    if len(ranked) > 1 and not any(entries[pair].score for pair in ranked):
        return f"All {len(ranked)} scored 0%, so none leads."
    if not compared:
        return ""
    leader, cheapest = entries[ranked[0]], ranking.cheapest or ranked[0]

    def scope(pairs: Sequence[Pair]) -> str:
        suites = [name for name in leader.ran if all(name in entries[pair].ran for pair in pairs)]
        if not (others := [name for name in every_suite if name not in suites]):
            return ""
        if len(suites) <= _MOST_NAMED or len(suites) <= len(others):
            return f" This rests on {', '.join(suites)} alone."
        return f" This leaves out {', '.join(others)}."

    if (test := standings[cheapest].difference) and (ratio := standings[cheapest].cost_ratio) is not None:
        price = "at no cost" if ratio == 0 else f"at {max(ratio * 100, 0.001):.3g}% of its cost"
        return (
            f"{entries[cheapest].label} is the cheapest that cannot be told apart from the leader, "
            f"{leader.label}, {price}. On {plural(test.cases, 'shared case')} it could still be up to "
            f"{max(0.0, -test.low) * 100:.0f} points worse.{scope([cheapest])}"
        )
    close = [pair for pair in compared if standings[pair].verdict != "behind"]
    if not close:
        rest = "all the others" if len(compared) == len(entries) - 1 else "all that it was compared with"
        return f"{leader.label} leads, and is clearly better than {rest}.{scope(compared)}"
    level = any((test := standings[pair].difference) and abs(test.mean) < TIE for pair in close)
    others = entries[close[0]].label if len(close) == 1 else f"{len(close)} others"
    lead = "shares the top score, and" if level else "leads, but"
    cheaper = [
        pair for pair in close if (ratio := standings[pair].cost_ratio) is not None and ratio < 1 - TIE
    ]
    if ranking.cheapest is None:
        on_cost = " Some costs are unknown, so the cheapest cannot be named."
    elif behind := [pair for pair in cheaper if pair in passed_over]:
        on_cost = f" {entries[behind[0]].label} costs less, but is clearly behind where more suites were run."
    elif cheaper:
        on_cost = " The cheaper ones answered too few of its cases to be recommended."
    else:
        on_cost = " None costs less." if leader.cost_usd else ""
    return f"{leader.label} {lead} {others} cannot be told apart from it.{on_cost}{scope(close)}"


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
