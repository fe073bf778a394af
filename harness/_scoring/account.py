"""Accounts for every selected criterion of a baseline and every criterion of a run. The gate rests on it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from harness._core.types import Json, Result, Run
from harness._scoring.cases import Cases, CaseScore, Pair
from harness._scoring.types import Unit
from harness._scoring.wording import case_name


@dataclass
class Account:
    """Counts of criteria, each of one case and whatever its number of samples. Lists hold their names."""

    paired: int = 0
    new: int = 0  # scored, with nothing in the baseline to pair it with
    new_missed: list[str] = field(default_factory=list)
    missed_share: float = 0.0  # `new_missed`, with each weighed by its share of missed samples
    replaced: int = 0  # of the new ones, those that the baseline scored on another row or by another check
    other_rules: int = 0  # or under another version of the suite
    skipped: int = 0
    lost: list[str] = field(default_factory=list)  # of the skipped ones, those that the baseline scored
    why_lost: str = ""
    errors: int = 0
    gone: list[str] = field(default_factory=list)  # in the baseline, and in no eval any more

    @property
    def total(self) -> int:
        return self.paired + self.new + self.skipped + self.errors + len(self.gone)

    @property
    def too_many_new_misses(self) -> bool:
        return self.missed_share * 10 > self.paired + self.new + 1e-9

    @property
    def may_hide_skips(self) -> bool:
        """Over a tenth may be criteria that the baseline scored, renamed and now skipped."""
        renamed = min(len(self.gone), self.skipped - len(self.lost))
        return renamed * 10 > self.paired + self.new + renamed

    def __add__(self, other: "Account") -> "Account":
        values = {name: value + getattr(other, name) for name, value in vars(self).items()}
        return replace(Account(**values), why_lost=self.why_lost or other.why_lost)

    def __str__(self) -> str:
        met = f"{len(self.new_missed):,} missed" if self.new_missed else "all met"
        scored = f" ({len(self.lost):,} that the baseline scored)" if self.lost else ""
        parts = (
            (True, f"compared {self.paired:,} of {self.total:,}"),
            (self.new, f"{self.new:,} new, {met}"),
            (self.skipped, f"{self.skipped:,} skipped{scored}"),
            (self.errors, f"{self.errors:,} in error"),
            (self.gone, f"{len(self.gone):,} gone"),
        )
        return "; ".join(text for shown, text in parts if shown)

    def to_json(self) -> Json:
        counts = {name: getattr(self, name) for name in ("total", "paired", "new", "skipped", "errors")}
        lists = {"new_missed": self.new_missed, "skipped_but_in_baseline": self.lost, "gone": self.gone}
        return {"line": str(self), **counts, **{name: len(each) for name, each in lists.items()}}


def accounts(run: Run, pair: Pair, before: Cases, after: Cases) -> dict[str, Account]:
    """By suite."""
    found: dict[str, Account] = {}
    samples = max((len(each) for case in before.values() for each in case.credits.values()), default=1)
    for unit, case in after.items():
        account, old = found.setdefault(unit[0], Account()), before.get(unit, CaseScore())
        shared = old.shared_criteria(case)
        for name, results in _by_criterion(case.results):
            skipped = next((one for one in results if one.outcome == "skipped"), None)
            had = len(old.credits.get(name, ()))
            if any(one.outcome == "error" for one in results):
                account.errors += 1
            # Skipping the bad samples and scoring the good ones hides a drop as well as skipping them all.
            elif (
                skipped
                and had
                and (had == samples or len(case.credits.get(name, ())) < min(had, len(results)))
            ):
                account.skipped += 1
                account.lost.append(_name(unit, name))
                account.why_lost = account.why_lost or skipped.detail
            elif name not in case.credits:
                account.skipped += 1
            elif name in shared:
                account.paired += 1
            else:
                account.new += 1
                account.replaced += bool(had)
                account.other_rules += bool(had) and old.version != case.version
                if missed := sum(one.outcome == "missed" for one in results):
                    account.new_missed.append(_name(unit, name))
                    account.missed_share += missed / len(case.credits[name])
    for one in (one for one in run.absent if (one.model, one.prompt) == pair):
        if one.criterion in after.get(one.unit, CaseScore()).credits:
            continue  # another command of this run scored it
        account = found.setdefault(one.unit[0], Account())
        (account.lost if one.skipped_file else account.gone).append(_name(one.unit, one.criterion))
        if one.skipped_file:
            account.skipped += 1
            account.why_lost = account.why_lost or f"{one.skipped_file} was skipped whole"
    return found


def _by_criterion(results: Iterable[Result]) -> Iterator[tuple[str, list[Result]]]:
    groups: dict[str, list[Result]] = {}
    for result in results:
        groups.setdefault(result.criterion, []).append(result)
    return iter(groups.items())


def _name(unit: Unit, criterion: str) -> str:
    return f"{case_name(unit)}/{criterion}"
