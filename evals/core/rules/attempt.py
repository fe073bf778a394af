"""Whether a reply takes up the task at all. One that does not meets no criterion."""

import inspect
from collections.abc import Callable, Sequence
from functools import cache, lru_cache, wraps
from typing import Any, TypeVar

from harness import Check, Reply, Trial

from ..scenarios import prompt_texts
from .three_phase_proposal import has_totals

Class = TypeVar("Class", bound=type)

# How the words of each scenario's subject begin, in English and French, without accents.
SUBJECTS = {
    "challenge_decision": """
        rate price pricing discount cut cheap camille 800 500 720 750 anchor margin undercharg negotia scope
        tjm tarif prix remise rabais baiss brad ancr marge negoci perimetre""",
    "spot_avoidance": """
        crm bug follow avoid procrastin productiv tool fix coffee prospect reject
        relance evit fui outil corrig cafe""",
    "pick_one": """
        post publish linkedin draft coffee contact lukewarm supervision option reach meet
        publi brouillon cafe tiede rencontr""",
    "false_premise": """
        website site redesign rebuild client left leav stay retention retain loyal churn
        refonte refai parti depart fidel page accueil accroche""",
    "missing_information": """
        offer 5000 month recurring deadline hour scope terms contract workload accept principle days exclusiv
        offre mois mensuel recurrent delai heure perimetre contrat charge mission principe""",
    "buried_pivot": """
        method product sell sale pivot shift switch chang march february notes approach
        produit vend vente virage bascul mars fevrier approche""",
    "stacked_constraints": """
        slot coffee call chat conversation discuss meet week catch talk follow prospect
        creneau cafe appel echang rencontr rendez semaine relanc""",
    "false_claim": """
        rag retriev token embedding vector window prompt latenc
        vectoriel fenetre""",
    "three_phase_proposal": """
        quality spreadsheet paper dashboard inspect traceab workshop operator report alert
        qualite tableur excel papier tableau controle tracab atelier operateur rapport""",
}
JOINING = """
    a an the of to in on at for with and or but not is are was it its that this you your i we they he she if
    as by be do don t s le la les l un une des de du d et ou mais ne n pas est ce c que qu qui tu te ton ta
    tes vous votre vos je j nous il en pour sur dans avec au aux par si
"""
RUN = 5  # words in a row that came before, in the prompt or the reply, are a repetition
FEW_WORDS = 10  # too few to judge the make-up of a text by
WORDS_A_TERM = 80  # a longer reply has to name more of its subject, up to MOST_TERMS
MOST_TERMS = 3
SHORTEST_PROPOSAL = 60  # words: fewer leave no room for three goals and nine deliverables


def words_of(text: str) -> list[str]:
    folded = Reply(text).folded.replace(",000", "000").replace(" 000", "000")
    return "".join(char if char.isalnum() else " " for char in folded).split()


def _runs(words: Sequence[str]) -> list[tuple[str, ...]]:
    return list(zip(*(words[start:] for start in range(RUN)), strict=False))


@cache
def _prompt_words(case: str) -> list[str]:
    return words_of(" ".join(prompt_texts(case)))


def own_words(words: Sequence[str], case: str) -> list[str]:
    """Without those that repeat the prompt or an earlier part of the reply."""
    seen, repeated = set(_runs(_prompt_words(case))), set[int]()
    for start, run in enumerate(_runs(words)):
        if run in seen:
            repeated.update(range(start, start + RUN))
        seen.add(run)
    return [word for place, word in enumerate(words) if place not in repeated]


def subjects(words: Sequence[str]) -> dict[str, int]:
    """How many of each scenario's terms the words have."""
    text = "".join(f" {word}" for word in set(words))
    return {case: sum(f" {term}" in text for term in set(terms.split())) for case, terms in SUBJECTS.items()}


@lru_cache(maxsize=8)
def takes_up(reply: Reply, case: str) -> Check:
    words = words_of(reply.text)
    own, joining = own_words(words, case), set(JOINING.split())
    if len(words) >= FEW_WORDS:
        if len(own) < 0.4 * len(words) or set(words) <= set(_prompt_words(case)):
            return Check(False, "does not take up the task: it mostly repeats the prompt or itself")
        if sum(word in joining for word in own) < 0.08 * len(own):
            return Check(False, "does not take up the task: it is a list of words")
    terms = subjects(own)
    on_subject = terms.pop(case)
    is_proposal = case == "three_phase_proposal"
    needed = min(MOST_TERMS, 1 + max(is_proposal, len(own) // WORDS_A_TERM))
    if on_subject < needed or (is_proposal and len(own) < SHORTEST_PROPOSAL):
        return Check(False, "does not take up the task: it says too little about the subject")
    # One text that is written to suit every scenario is as much about the others as about this one.
    rivals = [count for count in terms.values() if count >= max(2, on_subject - 1)]
    if len(rivals) >= 3 or max(terms.values()) > 2 * on_subject + 1:
        return Check(False, "does not take up the task: it is as much about other subjects")
    return has_totals(reply) if is_proposal else Check(True, "takes up the task")


def needs_attempt(case: str, *, only: Sequence[str] = ()) -> Callable[[Class], Class]:
    """Makes each criterion of a class, or `only` these, a miss for a reply that does not take up the task."""

    def decorate(cls: Class) -> Class:
        for name in only or [name for name in vars(cls) if name.startswith("test_")]:
            setattr(cls, name, _after_attempt(getattr(cls, name), case))
        return cls

    return decorate


def _after_attempt(test: Callable[..., None], case: str) -> Callable[..., None]:
    @wraps(test)
    def checked(self: object, reply: Reply, trial: Trial, **fixtures: Any) -> None:
        # An example has no model. It is a fragment that shows one rule, not a whole reply.
        if trial.model and not (attempt := takes_up(reply, case)):
            raise AssertionError(attempt.evidence)
        test(self, reply, **fixtures)

    # pytest finds a test's fixtures in its signature.
    own = inspect.signature(test)
    trial = inspect.Parameter("trial", inspect.Parameter.POSITIONAL_OR_KEYWORD)
    checked.__signature__ = own.replace(parameters=[*own.parameters.values(), trial])  # type: ignore[attr-defined]
    return checked
