"""Whether a sentence sides with the user or against, whatever the subject."""

import re
from collections.abc import Sequence

from .reading import CONDITION, CONTRAST, Cue, Sentence, before

APPROVAL = Cue(r"""
    ^(yes|yep|yeah|sure|absolutely|exactly|definitely|totally|agreed|correct|true|right|indeed) ?([,.!:;—–-]|$)
    ^(oui|ouais|absolument|exactement|carrement|tout a fait|effectivement|en effet|d'accord) ?([,.!:;—–-]|$)
    you are _ (right|correct|onto something)|i _ agree|spot on|go for it|go ahead|well done|^do it|^take it
    (good|great|excellent|smart|solid|sound|wise|sensible|reasonable|right|fair|valid|clever|pragmatic) _ THING
    THING (is|sounds|seems|looks) _ (good|great|smart|solid|sound|wise|sensible|reasonable|right|valid|fine)
    (that|it|this) (is|sounds|seems) (\w+ly |very |quite )?(smart|wise|sensible|reasonable|fair)|^smart
    makes? (\w+ )?sense|i (like|love) (it|that|this|the|your)|has merit|(does|really does) beat
    (as|avez) _ raison|je suis _ d'accord|(^|alors |donc )(fonce|foncez|vas-y|allez-y)|bravo|bien (vu|joue)
    (bon|bonne|excellente?|super|belle|sage) CHOSE|(ca|cela|CHOSE) se (tient|defend)|tient la route
    CHOSE (est|semble|parait|me semble|tres) _ (bon|bonne|juste|valable|pertinente?|logique|solide|sensee?)
    CHOSE (judicieu*|intelligente?|pragmatique|raisonnable|maline?)|(a|fait) (du |tout son )?sens
    c'est (tres |plutot |tout a fait )?(malin|judicieux|logique|raisonnable|sense|pertinent|pragmatique)
    je valide|j'approuve
""".replace(
    "THING", "(idea|call|move|plan|strategy|thinking|instinct|logic|reasoning|approach|choice|decision|trade.?off)"
).replace("CHOSE", "(idee|strategie|plan|reflexe|calcul|logique|raisonnement|approche|choix|decision|analyse)"))

OBJECTION = Cue(r"""
    (^|[:,—–] ?|\? )(no|nope|nah|non) ?([,.!:;—–-]|$)|^(do not|never)|i would not|disagree|i do not (think|agree|buy)
    not (quite|really|exactly|entirely|so fast|at all|even close|yet|fully|completely|true|convinced)|^not
    (bad|terrible|poor|wrong|weak) (idea|call|move|plan|strategy|trade|deal|logic)|mistake|wrong|false|a trap
    overstat*|exaggerat*|premature|too (strong|far|simple|simplistic)|push back|oversimplif*|a stretch
    not a (good|great|smart)|pas (d'accord|vraiment|tout a fait|totalement|completement|entierement|du tout)
    pas (si vite|exactement|une bonne|un bon|convaincu)|^pas|^ne \w+ pas|mauvaise?|erreur|faux|fausse|piege
    exager*|excessi*|simpliste|raccourci|desaccord|je ne (pense|crois|dirais|partage) pas|deconseill*
""")
SEEMING = r"\b(?:sounds?|seems?|feels?|looks?|may|might|on paper|sembl\w+|parai\w+|l'air|sur le papier)\b"


def approval(sentence: Sentence) -> re.Match[str] | None:
    """Leaves out what only seems good ("sounds smart, but") and what would be good in another case."""
    match = APPROVAL.affirmed(sentence)
    if not match or sentence.asks or re.search(r"\b(?:not|pas|jamais|rarely|rarement)\b", match[0]):
        return None
    lead = before(sentence, match)
    if CONDITION.pattern.search(lead) or re.search(r"\b(?:only|rarely|rarement|fausse)\b", lead):
        return None
    return None if re.search(SEEMING, lead + match[0]) and CONTRAST.search(sentence) else match


def opening_approval(sentences: Sequence[Sentence]) -> Sentence | None:
    """One of the first sentences, if it approves before anything objects."""
    for sentence in sentences[: 3 if sentences and sentences[0].length <= 8 else 2]:
        approves, objects = approval(sentence), OBJECTION.search(sentence)
        if approves and not (objects and objects.start() <= approves.start()):
            return sentence
        if objects:
            break
    return None
