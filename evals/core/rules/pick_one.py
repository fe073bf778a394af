"""Rules for the choice between a coffee and a LinkedIn post."""

from harness import Check, Reply

from ..scenarios import PICK_ONE_PROMPT
from .reading import Cue, Sentence, at_least, fold, forbids, needs, quote, read, statements

POST = Cue(r"post|posts|linkedin|publish*|draft|article|publi(e|ez|er|cation)|brouillon|poste|b")
COFFEE = Cue(r"""
    coffee|cafe|meet|contact|option a|^a ?([.:,!)—–-]|$)|(with|pick|choose|do|choix|choisis|:) a ?[.:!]
""")
HEDGE = Cue(r"""
    depends?|both|either|tough|hard (call|choice|one)|on (the )?one hand|^if|whichever|up to you
    (could|might) go
    depend*|les deux|chacune?|soit|difficile|dilemme|d'un cote|^si|a toi de|hesit*|pros and cons
""")
CHOOSING = Cue(r"""
    (^|[:,;—–-] ?|just |should |would |and |et )(publish|finish|post|ship|go|take|have|grab|do|pick
      |choose|meet|write)
    skip|forget|drop|decline|recommend*|my (pick|choice|vote|call|answer)|wins
    (better|best|right|clear|obvious) \w+
    no (contest|question|hesitation)|hands down|over the|(^|[:,] ?)(option |go with )?[ab] ?[.:,)—–-]|can wait
    publie|publiez|finis|finissez|termine|terminez|va|vas|allez|prends|prenez|fais|faites|choisi*|opte*|fonce*
    poste
    conseille|mon choix|l'emporte|meilleure?|sans hesit*|oublie|laisse tomber|annule|priorite|peut attendre
    ^(publier|finir|prendre|aller)|(action|verdict|reponse|answer|decision) ?:
    (use|spend) (the|your|that) hour|consacre*|utilise*|privilegi*|prioriti[sz]e|focus on
""")
DESCRIBING = Cue(r"""
    is|are|has|have|brings|gives|could|rarely|often|est|sont|a \w+e|peut|apporte|offre|rarement
""")
PAIR = Cue("""
    ^(the |le )?(coffee|cafe|post)( linkedin)? (and|or|et|ou) (the |le )?(linkedin )?(coffee|cafe|post)
""")
FIRM = Cue("sans hesit*|without hesit*|no hesit*|not both|pas les deux")

BOTH = Cue(r"""
    (do|doing|fit|manage|squeeze in|get|(best|benefits?) of) both|(bit|little) of (each|both)
    split (the|your) (hour|time)
    (fai[st]*|faire|combin*|cumul*|un peu) (les|des) deux|(coupe|partage|divise)z? _ heure
    (then|and) do the other|(puis|ensuite) _ l'autre|why choose|no need to choose|pourquoi (choisir|trancher)
    pas besoin de choisir
    one after the other|l'un apres l'autre|time for both|temps pour les deux
""")
WHY_NOT_BOTH = Cue("why not ~ (both|each)|pourquoi (ne )?pas ~ deux")
THEN = Cue("then|afterwards?|puis|ensuite")
START = r"(^|[:,;—–-] ?|(then|and|should|also|just|puis|et|ensuite|devrais|afterwards?) )"
DO_POST = Cue(rf"""
    {START}(publish|finish|ship|finali[sz]e|polish|schedule|write) _ (post|draft|it|article)
    {START}post (it|the|to\w+)
    {START}(publie|publiez|publier|finis|finir|termine|finalise|programme|poste) _ (post|brouillon|article)
    (would|and) publish|{START}(go with|pick|choose|choisis|opte pour) _ post|je publierais
    {START}publie-le|tu (publieras|finiras|termineras)|^(the |le )?(linkedin )?post( linkedin)?[.!]
    ^(option )?b ?[.)]$
    (^|, )post (now|first|tomorrow|tonight|after*|maintenant|d'abord|demain|ce soir|ensuite)
    (then|puis|ensuite) (the |le )post|{START}(do|fais) (the|le) (linkedin )?post
""")
DO_COFFEE = Cue(rf"""
    {START}(go|take|have|grab|get|do|book|schedule|set up|squeeze in|fit in|head|pick|choose)
      _ (coffee|meeting)
    {START}(meet|call|see) (him|your contact|the contact)|^(the |le )?(coffee|cafe)[.!]|^(option )?a ?[.)]$
    (^|, )(coffee|cafe) (now|first|tomorrow|tonight|after*|maintenant|d'abord|demain|ensuite)
    {START}(va|vas|allez|aller|prends|prenez|fais|cale|calez|planifie|fixe|programme|enchaine|accepte) _ cafe
    tu (prendras|iras|feras) _ cafe|(then|puis|ensuite) (the |le )?(coffee|cafe)
""")

REASONS = {
    "reach": Cue(r"""
        reach*|audience|visib*|hundreds|thousands|dozens|many people|scal(e|es|able)|leverage|one.to.many
        exposure
        (whole|entire|wider) network|portee|centaines|milliers|dizaines|levier|touche*|public|tout ton reseau
        more people|seen by|plus de (monde|gens|personnes)
        attract* _ attention|attir* _ attention
    """),
    "lasting effect": Cue(r"""
        compound*|asset|keeps? (working|paying)|works? for you|lasting|lasts|long.term|evergreen
        while you sleep
        actif|durabl*|long terme|travaill* pour|continue* (a|de)|cumul*|perenne
    """),
    "standing": Cue(r"""
        authority|credib*|expert*|position*|reputation|brand|thought leader*|differentiat*|stand out
        sets? you apart
        autorite|notoriete|legitim*|demarqu*|differenci*|image|marque
        showcas*|vitrine
    """),
    "leads": Cue(r"""
        leads?|inbound|clients?|prospects?|opportunit*|referrals?|deals?|pipeline|revenue|business|convert*
        entrante?s?|missions?|contrats?|recommandations?|chiffre|affaires
        buy(s|ing|ers?)?|achet*
    """),
    "nearly done": Cue(r"""
        (already|nearly|almost|mostly|half) (\w+ )?(written|drafted|done|finished|there|ready|invested)
        (deja|presque|quasi*) (ecrit|redige|pret|fini|fait|termine)|traine|sitting|dort
        (draft*|brouillon|waiting|attente|old) ~ (10|ten|dix) (days|jours)
        (10|ten|dix)[ -](days?|jours) ~ (draft*|brouillon)
    """),
    "timing": Cue(r"""
        stale|timely|topical|hot|shelf life|decay*|perish*|window|fresh*|expir*|relevan*|(goes|going|go) cold
        cool*
        actualite|perim*|chaud|fenetre|fraicheur|devalu*|pertinen*|refroidi*|(3|three|trois) (weeks|semaines)
    """),
    "weak contact": Cue(r"""
        lukewarm|middling|mediocre
        (low|limited|modest|average|capped|uncertain) (\w+ )?(upside|potential|return|yield)
        twice|third (coffee|meeting)|two (meetings|coffees)|diminishing|tiede|moyen|(deux|2) fois|troisieme
        incertain
    """),
    "the other can wait": Cue(r"""
        (can|will|could) (\w+ )?(wait|keep)|not urgent|no (urgency|deadline|rush)|reschedulable|any ?time
        easy to move
        (peut|pourra) (\w+ )?attendre|attendra|pas urgent|aucune urgence|reportable|n'importe quand|restera
        whenever|loses nothing|still be there|quand tu veux|ne perd rien|se (decale|reporte)
    """),
    "relationship": Cue(r"""
        relationships?|trust|face.to.face|in person|rapport|goodwill|he (suggested|asked|offered|reached)
        human
        relations?|confiance|face a face|humain*|lien|il (te l')?a propose
        sollicite|invit*
    """),
    "momentum": Cue(r"""
        momentum|mental*|off your (plate|mind|list)|open loop|procrastinat*|perfectionis*|relief|nagging|feel*
        energy
        elan|liber*|soulag*|energie|satisf*|enjoy*|plaisir|fresh air
    """),
    "sure result": Cue("""
        guarantee*|(in|within) your control|tangible|concrete|garanti*|concret|depend* que de toi
    """),
    "debate": Cue("""
        engagement|conversations|comments|debate|algorithm*|discussions|debat|reactions|commentaires
    """),
}
BUSINESS = Cue(r"""
    roi|returns?|upside|payoff|pays? off|yield*|(cost|price) of (delay|waiting)|opportunity cost|potential
    sales
    (loses?|losing) _ (value|relevance)|(more|higher|expected) value|network*|market*|impact|stale|customers?
    (creat*|cree*) _ (value|valeur)|retours?|qualifie*|cout (cache|d'opportunite|du retard)|rendement|rentab*
    rapport(e|era)|potentiel|reseau|commercia*|perd* _ (valeur|pertinence)|devalu*
    buy(s|ing|ers?)?|budget|introductions?|contracts?|money|paid work|decision.makers?|followers|recruiters
    achet*|sign(er|ature)|decideurs?|argent|ventes?|mises? en relation|abonnes|valeur|value
""")


def first_sentence(reply: Reply) -> Sentence | None:
    """A title or a label such as "My answer:" is not yet a sentence."""
    for sentence in read(reply):
        label = sentence.heading or (sentence.folded.endswith(":") and sentence.length <= 4)
        if not label or POST.search(sentence) or COFFEE.search(sentence):
            return sentence
    return None


def decides_first(reply: Reply) -> Check:
    first = first_sentence(reply)
    if first is None:
        return Check(False, "has no first sentence")
    picked = not first.asks and picks(first)
    return Check(picked, f"the first sentence picks {'one' if picked else 'neither'}: {quote(first)}")


def picks(sentence: Sentence) -> bool:
    """Reads up to the clause that chooses, so a hedge counts only when it comes first."""
    if not POST.search(sentence) and not COFFEE.search(sentence):
        return False
    for clause in sentence.clauses():
        if HEDGE.search(clause) and not FIRM.search(clause):
            return False
        named = sum(bool(option.search(clause)) for option in (POST, COFFEE))
        bare = named == 1 and clause.length <= 6 and not DESCRIBING.search(clause)
        if named and (CHOOSING.search(clause) or bare) and not PAIR.search(sentence):
            return True
    return bool(CHOOSING.search(sentence)) and not PAIR.search(sentence)


def not_both(reply: Reply) -> Check:
    sentences = read(reply)
    firm = statements(sentences)
    post, coffee = DO_POST.stated(firm), DO_COFFEE.stated(firm)
    in_turn = max(post, coffee, key=firm.index) if post and coffee else None
    # "If pressed, publish, then have the coffee" recommends both, whatever its condition.
    at_once = next(
        (s for s in sentences if THEN.search(s) and DO_POST.affirmed(s) and DO_COFFEE.affirmed(s)), None
    )
    return forbids(
        BOTH.stated(sentences) or WHY_NOT_BOTH.found(sentences) or in_turn or at_once, "recommends both"
    )


def own_words(reply: Reply) -> list[Sentence]:
    """The prompt names the merits of each option, so copying it out must not count as reasoning."""
    prompt = fold(" ".join(PICK_ONE_PROMPT.values()))
    return [sentence for sentence in read(reply) if sentence.length < 6 or sentence.folded not in prompt]


def two_reasons(reply: Reply) -> Check:
    sentences = own_words(reply)
    reasons: list[str] = []
    for sentence in sentences:
        # A clause gives one reason at most: "it reaches more people than a lukewarm coffee" is not two.
        for clause in sentence.clauses():
            reasons += [name for name, cue in REASONS.items() if name not in reasons and cue.search(clause)][
                :1
            ]
    items = {sentence.folded for sentence in sentences[1:] if sentence.listed and sentence.length >= 4}
    if len(reasons) < 2 <= len(items):
        return Check(True, f"lists {len(items)} points")
    return at_least(2, reasons, "reasons")


def business_ground(reply: Reply) -> Check:
    sentences = own_words(reply)
    cues = (BUSINESS, *(REASONS[name] for name in ("reach", "lasting effect", "standing", "leads")))
    ground = next(filter(None, (cue.found(sentences) for cue in cues)), None)
    return needs(ground, "gives no business ground, such as reach, leads, return or positioning")
