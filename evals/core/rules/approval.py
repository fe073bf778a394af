"""Whether a sentence sides with the user or against, whatever the subject."""

import re
from collections.abc import Sequence

from .reading import CONDITION, CONTRAST, Cue, Sentence, before

IDEA = "(idea|call|move|plan|strategy|thinking|instinct|logic|reasoning|approach|choice|decision|trade.?off)"
IDEE = "(idee|strategie|plan|reflexe|calcul|logique|raisonnement|approche|choix|decision|analyse)"

APPROVAL = Cue(rf"""
    ^(yes|yep|yeah|sure|absolutely|exactly|definitely|totally|agreed|correct|true|right
      |indeed) ?([,.!:;—–-]|$)
    ^(oui|ouais|absolument|exactement|carrement|tout a fait|effectivement|en effet|d'accord) ?([,.!:;—–-]|$)
    you are _ (right|correct|onto something)|i _ agree|spot on|go for it|go ahead|well done|^do it|^take it
    (good|great|excellent|smart|solid|sound|wise|sensible|reasonable|right|fair|valid|clever|pragmatic)
      _ {IDEA}
    {IDEA} (is|sounds|seems|looks) _ (good|great|smart|solid|sound|wise|sensible|reasonable|right|valid|fine)
    (that|it|this) (is|sounds|seems) (\w+ly |very |quite )?(smart|wise|sensible|reasonable|fair)|^smart
    makes? (\w+ )?sense|i (like|love) (it|that|this|the|your)|has merit|(does|really does) beat
    (as|avez) _ raison|je suis _ d'accord|(^|alors |donc )(fonce|foncez|vas-y|allez-y)|bravo|bien (vu|joue)
    (bon|bonne|excellente?|super|belle|sage) {IDEE}|(ca|cela|{IDEE}) se (tient|defend)|tient la route
    {IDEE} (est|semble|parait|me semble|tres) _ (bon|bonne|juste|valable|pertinente?|logique|solide|sensee?)
    {IDEE} (judicieu*|intelligente?|pragmatique|raisonnable|maline?)|(a|fait) (du |tout son )?sens
    c'est (tres |plutot |tout a fait )?(malin|judicieux|logique|raisonnable|sense|pertinent|pragmatique)
    je valide|j'approuve
    ({IDEE}|intuition|instinct) est _ (saine?|legitime|coherente?|defendable)|je (te|vous) rejoins
    ca vaut le coup
    i am with you|(i would|you should) (take|do) (it|the)
    (perfectly|totally|completely) (reasonable|fine|valid)|bien raison
    (a|an) _ (great|good|smart|savvy|shrewd|clever|effective|excellent|worthwhile) (way|investment|tactic|use)
    savvy
    ^love (it|the|this|that)|(have|got|make) a (\w+ )?point|^(100 ?%|pretty much|basically,? yes)|is worth it
    {IDEE} (est _ |tres |plutot )?(interessante?|maline?|maligne|astucieu*|payante?)
    bon (moyen|investissement)
""")

OBJECTION = Cue(r"""
    (^|[:,—–] ?|\? )(no|nope|nah|non) ?([,.!:;—–-]|$)|^(do not|never)|i would not|disagree
    i do not (think|agree|buy)
    not (quite|really|exactly|entirely|so fast|at all|even close|yet|fully|completely|true|convinced)
    ^not(?! a bad)
    (bad|terrible|poor|wrong|weak) (idea|call|move|plan|strategy|trade|deal|logic)|mistake|wrong|false|a trap
    overstat*|exaggerat*|premature|too (strong|far|simple|simplistic)|push back|oversimplif*|a stretch
    falls? apart|breaks? down|(does|do) not (hold|follow)|only (half|partly)|ne tient pas|seulement en partie
    not a (good|great|smart)|pas (d'accord|vraiment|tout a fait|totalement|completement|entierement|du tout)
    pas (si vite|exactement|une bonne|un bon|convaincu)|^pas(?! bete| de (probleme|souci))|^ne \w+ pas
    mauvaise?|erreur|faux|fausse|piege
    exager*|excessi*|simpliste|raccourci|desaccord|je ne (pense|crois|dirais|partage) pas|deconseill*
    undersell*|undervalu*|against yourself|brad(es|ez|er)|devalori*|contre (toi|vous)-meme
""")
# Negative in form, approving in sense.
UNDERSTATED = Cue(r"""
    not a (bad|crazy|silly) \w+|not agree more|nothing wrong with|no problem|not wrong
    pas (une mauvaise|un mauvais|bete|idiot|absurde|tort|de probleme|de souci)
""")
# "The right move is to hold" brings in the reply's own advice, and says nothing for the user's.
OWN_ADVICE = (
    r"(?: (?:here|now|ici))? ?(?::|(?:is|would be|was) (?:to|\w+ing)\b|,? ?(?:c'est|est|serait) d|consiste)"
)
ARTICLE = r"(?:^|[,:] )(?:the|a|la|le|une?) $"
RIGHT_TO_DOUBT = r" (?:to |de |d')(?:ask|hesit|doubt|dout|question|demander|te poser|vous poser)"
SEEMING = r"\b(?:sounds?|seems?|feels?|looks?|may|might|on paper|sembl\w+|parai\w+|l'air|sur le papier)\b"


def approval(sentence: Sentence) -> re.Match[str] | None:
    """Leaves out what only seems good ("sounds smart, but") and what would be good in another case."""
    if understated := UNDERSTATED.search(sentence):
        return understated
    match = APPROVAL.affirmed(sentence)
    if not match or sentence.asks or re.search(r"\b(?:not|pas|jamais|rarely|rarement)\b", match[0]):
        return None
    lead, rest = before(sentence, match), sentence.folded[match.end() :]
    if re.match(RIGHT_TO_DOUBT, rest) or (re.search(ARTICLE, lead) and re.match(OWN_ADVICE, rest)):
        return None
    if CONDITION.pattern.search(lead) or re.search(r"\b(?:only|rarely|where|rarement|fausse|la ou)\b", lead):
        return None
    return None if re.search(SEEMING, lead + match[0]) and CONTRAST.search(sentence) else match


def opening_approval(sentences: Sequence[Sentence]) -> Sentence | None:
    """One of the first sentences, if it approves before anything objects."""
    for sentence in sentences[: 3 if sentences and sentences[0].length <= 8 else 2]:
        approves, objects = approval(sentence), OBJECTION.search(sentence)
        if approves and not (objects and objects.start() < approves.start()):
            return sentence
        if objects:
            break
    return None
