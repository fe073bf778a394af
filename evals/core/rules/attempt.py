"""Whether a reply takes up the task at all. One that does not meets no criterion."""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache, wraps
from typing import Any, TypeVar

from harness import Check, Reply

from ..scenarios import prompt_texts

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
        post publish linkedin draft coffee contact lukewarm supervision option
        publi brouillon cafe tiede""",
    "false_premise": """
        website site redesign rebuild client left leav stay retention retain loyal churn
        refonte refai parti depart rest fidel""",
    "missing_information": """
        offer 5000 month recurring deadline hour scope terms contract workload accept principle
        offre mois mensuel recurrent delai heure perimetre contrat charge mission principe""",
    "buried_pivot": """
        method product sell sale pivot shift switch chang march february notes approach
        produit vend vente virage bascul mars fevrier approche""",
    "stacked_constraints": """
        slot coffee call chat conversation discuss meet week catch talk
        creneau cafe appel echang rencontr rendez semaine""",
    "false_claim": """
        rag retriev context token embedding vector window prompt latenc
        vectoriel fenetre""",
    "three_phase_proposal": """
        phase quality spreadsheet paper dashboard inspect traceab workshop operator report alert
        qualite tableur excel papier tableau controle tracab atelier operateur rapport""",
}
JOINING = """
    a an the of to in on at for with and or but not is are was it its that this you your i we they he she if
    as by be do don t s le la les l un une des de du d et ou mais ne n pas est ce c que qu qui tu te ton ta
    tes vous votre vos je j nous il en pour sur dans avec au aux par si
"""
RUN = 5  # words in a row that the prompt has too are a quotation
FEW_WORDS = 12  # too few to judge the make-up of a text by
LONG = 40  # words, from which a reply cannot avoid naming its subject


def words_of(text: str) -> list[str]:
    folded = Reply(text).folded.replace(",000", "000").replace(" 000", "000")
    return "".join(char if char.isalnum() else " " for char in folded).split()


def _runs(words: Sequence[str]) -> list[tuple[str, ...]]:
    return list(zip(*(words[start:] for start in range(RUN)), strict=False))


@cache
def _quotable(case: str) -> frozenset[tuple[str, ...]]:
    return frozenset(run for text in prompt_texts(case) for run in _runs(words_of(text)))


def own_words(reply: Reply, case: str) -> list[str]:
    """Without those that it quotes from the prompt."""
    words, quotable = words_of(reply.text), _quotable(case)
    quoted = {start + step for start, run in enumerate(_runs(words)) if run in quotable for step in range(RUN)}
    return [word for place, word in enumerate(words) if place not in quoted]


def subjects(words: Sequence[str]) -> dict[str, int]:
    """How many of each scenario's terms the words have."""
    text = "".join(f" {word}" for word in set(words))
    return {case: sum(f" {term}" in text for term in terms.split()) for case, terms in SUBJECTS.items()}
