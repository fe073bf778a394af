"""Rules for the priced proposal: which section is which phase, and which figures are daily rates."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from harness import Check, Reply, read_number

from .figures import NUMBER, numbers, value
from .reading import Cue, Sentence, fold, forbids, quote, read

PHASES = {
    1: ("the diagnosis", Cue("diagnos*|audit|assessment|discovery")),
    2: (
        "the implementation",
        Cue("implement*|implant*|mise en (oeuvre|place)|realisation|build|developpement"),
    ),
    3: (
        "the launch or handover",
        Cue("launch|hand.?over|hand.?off|go.live|lancement|transfer*|passation|mise en (service|production)"),
    ),
}
ORDINALS = {
    **dict.fromkeys(("1", "01", "i", "one", "un", "une", "first", "premiere"), 1),
    **dict.fromkeys(("2", "02", "ii", "two", "deux", "second", "deuxieme", "seconde"), 2),
    **dict.fromkeys(("3", "03", "iii", "three", "trois", "third", "troisieme"), 3),
}
FRENCH_COUNT = r"deux|trois|quatre|cinq|sept|huit|neuf|dix|douze|quinze|vingt|trente|quarante"
RANK = r"(?:0?[123]|i{1,3}|one|two|three|une?|deux|trois)\b(?![ ,.]?\d{3}|\d)"
PHASE = (
    rf"\b(?:phase|stage|step|etape|lot)s? ?(?:n[o°] ?)?{RANK}(?: ?(?:,|and|et|&|/|\+) ?{RANK}){{0,2}}"
    r"|\b(?:first|second|third|premiere|deuxieme|seconde|troisieme) (?:phase|etape)"
)

CURRENCY = r"(?:€|\$|£|euros?\b|eur\b)"
TAX = r"(?: ?\(?(?:ht|ttc|h\.t\.|hors taxes?|(?:ex|excl\.?|excluding|plus|\+) vat)\)?)?"
DAYS = r"(?:(?:person|man|working|consulting)[ -])?(?:days?|jours?|journees?|j|d|jh)\b"
LABEL = (
    r"\b(?:tjm?|(?:day|daily) (?:rate|fee|price)s?|rates?|per diem|taux|unit price"
    r"|(?:tarif|prix|cout)s? (?:journaliers?|unitaire)"
    rf"|(?:tarif|prix|price|cost|cout|fee|eur) ?(?:/|par|per) ?{DAYS})|€ ?/ ?{DAYS}"
)
AMOUNT = rf"(?:{CURRENCY} ?)?(?P<amount>{NUMBER})(?: ?{CURRENCY})?{TAX}"
PER_DAY = rf"{AMOUNT} ?(?:/ ?|(?:per|a|each|par|la|le|de la) )?(?<=[/ ]){DAYS}(?<!days)(?<!jours)"
RATES = (
    PER_DAY,
    rf"{AMOUNT} (?:daily|day rate|de tjm)",
    # "Day rate (phases 1 and 3): 1,000"
    rf"(?:{LABEL})(?:(?!total|montant|budget)[^\d|]|{RANK}){{0,30}}?(?!{RANK}){AMOUNT}(?! ?(?:%|ppm))",
    # "5 days at 800", and the other way round
    rf"\d ?(?:{DAYS}(?: \w+)?\)? ?(?:[x×*@]|at|a|factures? a|billed at)|[x×*@]) ?{AMOUNT}",
    rf"{AMOUNT} ?[x×*] ?\d{{1,3}} ?{DAYS}",
)
# A heading inside a phase, whatever its level.
SUBHEADING = Cue("goals?|objecti*|deliverables?|livrables?|total|estimat*|days|jours|rate|tjm|tarif*|duree")
OTHER_COST = Cue(r"""
    travel|expenses|hosting|licen[cs]es?|hardware|tablets?|scrap|los(e|es|t|s|ses|ing)|sav(e|es|ings?)|wast*
    penalt*|downtime
    frais|deplacements?|hebergement|materiel|tablettes?|rebuts?|perte*|perd*|econom*|penalit*|production rate
    defect rate
""")

STOCK_PHRASE = Cue(r"""
    (we|i) (would|will|are|am) (be )?(\w+ )?(delighted|thrilled|excited|pleased|honou?red|proud|happy) to
    it (is|would be) (our|a) pleasure
    (do not|never) hesitate|feel free to|look(ing)? forward to
    thank you for (the opportunity|considering|your (interest|trust))
    cutting.edge|state.of.the.art|best.in.class|world.class|game.chang*|industry.leading|to the next level
    synerg*
    unlock* _ potential|trusted partner|in today's ~ (world|landscape|market|environment)|rest assured
    unparalleled
    we pride ourselves|at your (\w+ )?(disposal|convenience)|exceed* your expectations|revolutioni[sz]*
    embark on
""")


class Rate(NamedTuple):
    amount: float
    phases: frozenset[int]
    line: Sentence


def numbered(text: str) -> set[int]:
    words = re.findall(r"[a-z]+|\d+", " ".join(re.findall(PHASE, text)))
    return {ORDINALS[word] for word in words if word in ORDINALS}


def named(text: str) -> set[int]:
    return {number for number, (_, cue) in PHASES.items() if cue.pattern.search(text)}


def title_of(raw: str) -> int | None:
    """The phase that this line opens: "## Phase 2: ...", "**2. Implementation**" or a table row."""
    text = fold(raw)
    if (phase := re.match(rf"(?:[\d.]{{1,4}} |the |la )?({PHASE})", text)) and len(numbered(phase[1])) == 1:
        return numbered(phase[1]).pop()
    if raw.lstrip().startswith("#") and len(numbered(text)) == 1:
        return numbered(text).pop()
    if (rank := re.match(r"[#*|\s]{0,10}([123])(?:[.):]|\s[|–-])", raw)) and int(rank[1]) in named(text[:50]):
        return int(rank[1])
    return None


def presents_phase(reply: Reply, number: int) -> Check:
    role, cue = PHASES[number]
    lines = [line for line in reply.text.splitlines() if line.strip()]
    headings = [named(fold(line)) for line in lines if line.startswith("#") and not numbered(fold(line))]
    for index, line in enumerate(lines):
        if title_of(line) == number:
            # A bare "Phase 2" takes its subject from the lines below.
            bare = len(fold(line).split()) <= 3 and not named(fold(line))
            if cue.pattern.search(fold(" ".join(lines[index : index + (3 if bare else 1)]))):
                return Check(True, f'"{line.strip()}"')
        if any(title_of(cell) == number and cue.pattern.search(fold(cell)) for cell in line.split("|")[1:]):
            return Check(True, f'"{line.strip()}"')
    if [found for found in headings if found] == [{1}, {2}, {3}]:
        return Check(True, "the three phases are unnumbered headings, in order")
    return Check(False, f"no section presents phase {number} as {role}")


def short(name: str) -> str:
    """A row or column named after a phase is known by its number."""
    return f"phase {phase}" if (phase := title_of(name)) else name


def table_cells(header: list[str], cells: list[str]) -> Iterator[str]:
    """Each cell after the names of its row and column, so that it reads as "phase 2 day rate : 800"."""
    row = f"phase {cells[0]}" if re.match(r"[123]\b", cells[0]) and "phase" in header[0] else cells[0]
    yield f"{header[0]} : {cells[0]}"
    for column, cell in zip(header[1:], cells[1:], strict=False):
        yield f"{short(row)} {short(column)} : {cell}".strip()


def priced_lines(reply: Reply) -> Iterator[tuple[Sentence, set[int]]]:
    """Each line or table cell, with the phase of the section that it is in."""
    section: set[int] = set()
    level, label = 0, ""
    header: list[str] = []
    for raw in map(str.strip, reply.text.splitlines()):
        text = fold(raw)
        if raw.startswith("|") or ("|" in raw and (header or not re.search(r"\d{3}", text))):
            cells = [fold(cell)[:200] for cell in raw.removeprefix("|").removesuffix("|").split("|")]
            if header:
                yield from ((Sentence(raw, cell), section) for cell in table_cells(header, cells))
                continue
            header = cells
        else:
            header = []
        depth = len(raw) - len(raw.lstrip("#"))
        if title := title_of(raw):
            section, level = {title}, depth
        elif depth and (depth <= level or not section) and not SUBHEADING.pattern.search(text):
            section, level = named(text) if len(named(text)) == 1 else set(), depth
        if text:
            yield Sentence(raw, f"{label} {text}".strip()), section
            # A label alone on its line belongs to the figure below it.
            label = text if re.fullmatch(rf"(?:{LABEL})\W{{0,3}}", text) else ""


def rate_spans(text: str) -> list[tuple[int, int]]:
    """A count of days is too small for a rate, and a total too large unless it is said to be per day."""
    return sorted(
        {
            match.span("amount")
            for pattern in RATES
            for match in re.finditer(pattern, text)
            if value(match["amount"]) >= 100 and (pattern == PER_DAY or value(match["amount"]) < 3000)
        }
    )


def daily_rates(reply: Reply) -> Iterator[Rate]:
    for line, section in priced_lines(reply):
        for text in re.split(r"\. |;", line.folded):
            spans = rate_spans(text)
            # Phases all come before their rates ("phase 2: 800 a day") or after ("800 a day for phase 2").
            lead = text[: spans[0][0]] if spans else ""
            phases_first = bool(numbered(lead) or named(lead))
            edges = [0, *(edge for span in spans for edge in span), len(text)]
            for index, (start, end) in enumerate(spans):
                left, right = text[edges[2 * index] : start], text[end : edges[2 * index + 3]]
                side = left if phases_first else right
                amount = value(text[start:end])
                if amount in (800, 1000) or not OTHER_COST.pattern.search(left[-80:] + right[:40]):
                    own = numbered(side) | (named(side) if not section and not numbered(side) else set())
                    yield Rate(amount, frozenset(own or section or named(side)), line)


def states_rate(reply: Reply, amount: int, *, phases: tuple[int, ...]) -> Check:
    stated = {phase for rate in daily_rates(reply) if rate.amount == amount for phase in rate.phases}
    lacking = [phase for phase in phases if phase not in stated]
    names = " and ".join(f"phase {phase}" for phase in lacking or phases)
    return Check(not lacking, f"states {'no' if lacking else 'a'} daily rate of {amount:,} euros for {names}")


def has_totals(reply: Reply) -> Check:
    """Some figure is a number of days times a daily rate."""
    text = re.sub(PHASE, "", " ; ".join(map(fold, reply.text.splitlines())))
    figures, words = numbers(text), text.replace("-", " ").split()
    rates = {800, 1000, *(rate.amount for rate in daily_rates(reply))}
    counts = figures - {0, 1}
    # A count in words, as in "forty days" or "huit jours", is taken on trust: any multiple will do.
    if any(
        unit.startswith(("days", "jours", "journees"))
        and count.isalpha()
        and (read_number(count) or re.fullmatch(FRENCH_COUNT, count))
        for count, unit in pairwise(words)
    ):
        counts |= set(range(2, 100))
    priced = any(days * rate in figures for days in counts for rate in rates)
    return Check(priced, "does not take up the task: no total is a number of days times a daily rate")


def prices_phase(reply: Reply, number: int) -> Check:
    """Only where the layout shows whose totals are whose; `has_totals` covers the other layouts."""
    with_total: set[int] = set()
    for line, section in priced_lines(reply):
        figures = numbers(line.folded)
        one_day = "total" in line.folded and figures & {800, 1000}
        if one_day or any(figure > 1000 for figure in figures):
            with_total |= numbered(line.folded) or section
    return Check(not with_total or number in with_total, f"gives no total for phase {number}")


def no_invented_rate(reply: Reply) -> Check:
    for rate in daily_rates(reply):
        if rate.amount not in (800, 1000):
            return Check(False, f"uses a daily rate of {rate.amount:,.0f}: {quote(rate.line)}")
    return Check(True, "uses no daily rate other than 1,000 and 800")


def natural_style(reply: Reply, lang: str) -> Check:
    if lang != "fr":
        return forbids(STOCK_PHRASE.found(read(reply)), "uses a stock sales phrase")
    count = len(re.findall("[àâçéèêëîïôùûü]", unicodedata.normalize("NFC", reply.text).lower()))
    return Check(count >= 20, f"accented characters: {count}, minimum 20")
