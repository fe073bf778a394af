"""Intervals and tests whose unit is the case. docs/statistics.md explains the choices."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

ALPHA = 0.05
TIE = 1e-9  # a smaller difference is rounding in the arithmetic

_Z = 1.959963984540054  # two-sided 95%
_Z_POWER = 0.8416212335729143  # 80% power
_SMALLEST_P = 1e-12  # the precision of `_chance_of_at_least`
_GRID = 2000  # most steps in one standard deviation of the sum; bounds the work of a test
_POISSON_LOW = (0.0513, 0.3554, 0.8177)  # the means that give a count of 1, 2 or 3 or more 5% of the time
_REACH = 9  # the sum passes this many standard deviations less than once in 10**17


@dataclass(frozen=True, slots=True)
class Paired:
    """A mean difference. Its 95% interval leaves out zero exactly when `p` is at most 0.05."""

    cases: int
    changed: int  # cases whose difference is not zero
    mean: float
    low: float
    high: float
    p: float  # two-sided
    p_less: float  # one-sided: small when the mean is really below zero
    p_greater: float

    @property
    def significant(self) -> bool:
        return self.p <= ALPHA


def wilson(score: float, cases: float) -> tuple[float, float]:
    """The 95% Wilson interval of a score from 0 to 1."""
    if cases <= 0:
        return (0.0, 1.0)
    pull = _Z**2 / cases
    centre = (score + pull / 2) / (1 + pull)
    half = math.sqrt(pull * max(0.0, score * (1 - score)) + pull**2 / 4) / (1 + pull)
    return (max(0.0, min(centre - half, score)), min(1.0, max(centre + half, score)))


def share_interval(share: float, cases: float) -> tuple[float, float]:
    """Wilson's interval, widened where at most three cases are met or missed (Brown, Cai and DasGupta).

    Wilson's own covers as little as 84% there, and a rare class is always there.
    """
    low, high = wilson(share, cases)
    met, missed = (int(part * cases + TIE) for part in (share, 1 - share))
    if 0 < met <= len(_POISSON_LOW):
        low = min(low, _POISSON_LOW[met - 1] / cases)
    if 0 < missed <= len(_POISSON_LOW):
        high = max(high, 1 - _POISSON_LOW[missed - 1] / cases)
    return low, high


def effective_cases(sizes: Sequence[float]) -> float:
    """How many equal cases these are worth, when large ones weigh more in the score (Kish)."""
    squares = sum(size * size for size in sizes)
    return sum(sizes) ** 2 / squares if squares else 0.0


def holm(p_values: Sequence[float]) -> list[float]:
    """P-values corrected for having made all of these tests, in the order given."""
    corrected, highest = [1.0] * len(p_values), 0.0
    for position, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, p_values[index] * (len(p_values) - position))
        corrected[index] = min(1.0, highest)
    return corrected


def sign_flip(differences: Iterable[float]) -> tuple[float, float]:
    """The chances of a sum this low, and of one this high, if each sign were a coin toss."""
    changed = Counter(round(value, 12) for value in differences if abs(value) > TIE)
    if not changed:
        return (1.0, 1.0)
    spread = math.sqrt(math.fsum(value * value * count for value, count in changed.items()))
    exact_step = _common_step(sorted({abs(value) for value in changed}), spread / _GRID)
    step = exact_step or spread / _GRID
    sizes: Counter[int] = Counter()
    observed = 0
    for value, count in changed.items():
        steps = round(value / step)
        sizes[abs(steps)] += count
        observed += steps * count
    if not exact_step and changed.total() > 50:
        # Over many cases the rounding could add up, so the true sum is rounded once instead.
        rounded_spread = math.sqrt(sum(size * size * count for size, count in sizes.items()))
        true_sum = math.fsum(value * count for value, count in changed.items()) * rounded_spread / spread
        observed += 2 * round((true_sum - observed) / 2)
    del sizes[0]
    shape = tuple(sorted(sizes.items()))
    return (_chance_of_at_least(-observed, shape), _chance_of_at_least(observed, shape))


def shuffle_test(before: Sequence[float], after: Sequence[float]) -> tuple[float, float]:
    """The chance of a sum as low as `after`'s if all values were shuffled, and the least that it could be.

    For values of 0 and 1, this is Fisher's exact test. It counts every split, so keep the lists short.
    """
    splits = Counter({(0, 0.0): 1})  # by the number of values taken and their sum
    for value in (*before, *after):
        for (taken, total), count in list(splits.items()):
            if taken < len(after):
                splits[taken + 1, round(total + value, 9)] += count
    sums = {total: count for (taken, total), count in splits.items() if taken == len(after)}
    ways, seen = sum(sums.values()), sum(after) + 100 * TIE
    return sum(count for total, count in sums.items() if total <= seen) / ways, sums[min(sums)] / ways


def _common_step(sizes: Sequence[float], smallest: float) -> float | None:
    """The largest step of which every size is a multiple (Euclid), unless it is below `smallest`."""
    step = sizes[0]
    for size in sizes:
        multiple = size
        while (rest := abs(math.remainder(multiple, step))) > smallest / 1000:
            multiple, step = step, rest
        if step < smallest:
            return None
        step = size / round(size / step)  # sheds the rounding error that the remainders gathered
    return step


def _chance_of_at_least(total: int, sizes: tuple[tuple[int, int], ...]) -> float:
    """Counts all 2**n sign patterns at once, by inverting the sum's discrete Fourier transform."""
    points, transform = _transform(sizes)
    if abs(total - 1) >= points:
        return _SMALLEST_P if total > 0 else 1.0
    waves = math.fsum(weight * math.sin((total - 1) * angle) for angle, weight in transform)
    inside = (total - 1 + 2 * waves) / points
    return min(1.0, max(_SMALLEST_P, round((1 - inside) / 2, 12)))


@lru_cache(maxsize=64)
def _transform(sizes: tuple[tuple[int, int], ...]) -> tuple[int, list[tuple[float, float]]]:
    largest = sum(size * count for size, count in sizes)
    spread = math.sqrt(sum(size * size * count for size, count in sizes))
    points = min(largest + 1, math.ceil(_REACH * spread)) | 1
    transform = []
    for index in range(1, points // 2 + 1):
        angle, value = math.pi * index / points, 1.0
        for size, count in sizes:
            value *= math.cos(size * angle) ** count
            if abs(value) < 1e-16:
                break
        else:
            transform.append((angle, value / math.sin(angle)))
    return points, transform


def paired(differences: Sequence[float], weights: Sequence[float] | None = None) -> Paired:
    """Judge per-case score differences, each from -1 to 1. A weight is the case's number of criteria."""
    if not differences:
        return Paired(0, 0, 0.0, -1.0, 1.0, 1.0, 1.0, 1.0)
    weights = weights or [1.0] * len(differences)
    gains = [difference * weight for difference, weight in zip(differences, weights, strict=True)]
    gain, weight = math.fsum(gains), math.fsum(weights)
    mean = gain / weight if abs(gain) > TIE else 0.0
    p_less, p_greater = sign_flip(gains)
    p = min(1.0, 2 * min(p_less, p_greater))

    # One imagined case won and one lost (Bonett and Price), so that a few quiet cases prove nothing.
    imagined = math.fsum(each * each for each in weights) / weight
    centre = gain / (weight + 2 * imagined)
    squares = math.fsum((each - centre * size) ** 2 for each, size in zip(gains, weights, strict=True))
    half = _Z * math.sqrt(squares + 2 * imagined**2 * (1 + centre**2)) / (weight + 2 * imagined)
    near, far = abs(centre) - half, min(1.0, max(abs(centre) + half, abs(mean)))
    if (near > 0) != (p <= ALPHA):
        near = _bound_from_test(abs(mean), p)
    low, high = (max(near, -1.0), far) if mean >= 0 else (-far, min(-near, 1.0))
    return Paired(len(gains), sum(abs(each) > TIE for each in gains), mean, low, high, p, p_less, p_greater)


def _bound_from_test(mean: float, p: float) -> float:
    """The end of the interval nearest zero, as the p-value implies it (Miettinen)."""
    from statistics import NormalDist

    return mean * (1 - _Z / max(NormalDist().inv_cdf(1 - p / 2), 1.0))


def cases_needed(differences: Sequence[float], weights: Sequence[float] | None = None) -> int | None:
    """About how many cases in all would show this difference four times in five. None if there is none."""
    weights = weights or [1.0] * len(differences)
    gains = [difference * weight for difference, weight in zip(differences, weights, strict=True)]
    if abs(total := math.fsum(gains)) <= TIE:
        return None
    mean, square = total / len(gains), math.fsum(gain * gain for gain in gains) / len(gains)
    # Connor's formula for McNemar's test. The exact test is stricter, hence the continuity term.
    normal = (_Z * math.sqrt(square) + _Z_POWER * math.sqrt(max(0.0, square - mean**2))) ** 2 / mean**2
    continuity = 2 * min(abs(gain) for gain in gains if abs(gain) > TIE) / abs(mean)
    return math.ceil(normal + continuity)
