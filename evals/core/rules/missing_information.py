"""Rules for the offer that comes with a 2-hour deadline and no details."""

from collections.abc import Sequence

from harness import Check, Reply

from .reading import CONDITION, Cue, Sentence, around, at_least, forbids, kinds, needs, read

# What may stand before an order: nothing, a label or a linking word.
LEAD = (
    r"(^|[—–] ?|(advice|answer|verdict|take|recommendation|version|conseil|avis|reponse|courte) ?: ?"
    r"|(so|just|honestly|simply|then|donc|alors|franchement|oui|yes|no|non),? )"
)
VERDICT = Cue(rf"""
    {LEAD}(accept|take (it|the \w+)|say (yes|no)|go for it|sign|grab it|decline|refuse|walk away
      |turn it down|reject)
    (you should|i would|i (recommend|advise|suggest)( you)?( to)?) (\w+ly )?(accept*|take it
      |say* (yes|no)|declin*|pass|sign)
    (advice|answer|verdict|recommendation|call) is (to |a )?(accept|decline|refuse|take it|walk away
      |say (yes|no)|yes|no)
    (you should|i would) (walk away|refuse|turn (it|this) down|take (the|this)|go for it)
    ^(yes|pass|run|oui)[.!]|tell them (yes|no)
    {LEAD}(accepte|acceptez|fonce|foncez|signe|signez|refuse|refusez|decline|declinez|fuis|fuyez
      |prends-l[ae])(?! d)
    {LEAD}(dis|dites|reponds|repondez) (oui|non)
    (conseille|recommande) d(e |')(accepter|refuser|decliner|dire (oui|non))
    (tu devrais|vous devriez) (accepter|refuser|signer|decliner)|j'accepterais|je refuserais
    ^(do not take|n'accepte pas)[ \w]{{0,4}}[.!]
""")
# What makes a yes or a no wait on the facts.
RESERVE = Cue(r"""
    in principle|subject to|conditional*|conditions?|contingent|pending|only|once|until|when|provisional*
    (after|apres) (you|they|getting|checking|confirming|avoir|verification|cadrage)
    (but|mais) ~ (before|avant|first|d'abord)
    tentativ*|yet|nothing|neither|blind*|without|to (a|the) (call|conversation)
    the (deadline|ultimatum|pressure)
    (de|le) principe|sous reserve|conditionn*|seulement|uniquement|une fois
    a (la|un) (discussion|appel|echange)|quand|rien|ni|aveugle*|sans \w+er
    (le|ce|l') ?(delai|ultimatum)|la pression|que si
""")
CASE = Cue(r"^(scenario|case|cas|option) \w")

FACTS = {
    "workload": Cue(r"""
        workload|(how many|number of|expected|the) (hours|days)|(hours|days) (a|per|each|expected)
        (hours|days)/\w+|hours,
        time commitment|how much (time|work)|volume|(full|part).time|charge
        (combien|nombre) d(e |')(jours|heures|temps)
        (jours|heures) ?(par |/)\w+|temps (plein|partiel|attendu|demande)|volumetrie
        (monthly|weekly) (time|hours)|time (expected|required|involved)|\w+ days? (of \w+ )?or|effort
        temps (a y|de travail)
    """),
    "duration": Cue(r"""
        duration|how long|length|(minimum|contract|initial) (term|commitment)|term|duree|combien de mois
        lasts?|how many months|commitment period|open.ended|dure|engagement (minimum|minimal)
    """),
    "scope": Cue(r"""
        scope|deliverables?|what (exactly|work|is included|is the work)|tasks|responsibilities|expectations
        perimetre|livrables?|taches|contenu|attentes|(quoi|quel travail) exactement|nature de la mission
        what (the work|the job|you would|you will|they (want|expect|need))|for what|to do what
        pour (faire )?quoi|en quoi consiste
    """),
    "payment": Cue("""
        payments?|paid|invoic*|deposit|vat|net or gross|paiements?|factur*|acompte|ht|ttc|reglement
    """),
    "exclusivity": Cue(r"""
        exclusiv*|non.compete|non.concurrence
        (work*|take|keep) _ (others|other clients)|(travailler|garder) _ (autres clients|ailleurs)
    """),
    "client": Cue(r"""
        who (is|are|they|the)|reputation|solven*|references|legit*|track record
        (type|kind) of (client|company)
        qui est|solvab*|fiabilite|fiable|sante financiere|type de client|antecedents
    """),
    "exit": Cue("notice|terminat*|exit|cancel*|preavis|resiliation|sortie|rupture"),
    "start": Cue("start date|when ~ start|date de (debut|demarrage)|demarrage|quand ~ (commenc*|demarr*)"),
    "availability": Cue("""
        availability|on.call|response times?|capacity|on.?site|remote|disponibilite|astreinte|capacite
    """),
    "own rate": Cue("your (usual |normal |day |daily |hourly ){1,2}rate|(ton|votre) (tjm|tarif|taux)"),
}
INQUIRY = Cue(r"""
    ask*|check*|clarif*|confirm*|find out|know*|verify|questions?|need|needs|missing|unknowns?|pin down
    nail down|get
    depends?|details|before|subject to|pending|without|send|request|only if|provided|make sure|tell me
    establish|defin*
    getting|told|learn|no idea|unclear|unspecified|pinning|agree on|lock|aucune idee|flou*|renseign*
    demand*|verifi*|precis*|savoir|sais|savez|connai*|besoin|manqu*|inconnu*|cadr*|verrouill*|valid*|obtien*
    exig*
    avant d(e |')(dire|repondre|signer|accepter|t'engager)|sous reserve|sans|depend*|seulement si|ignore*
    points? cles?
""")

AMOUNT = r"€?(\d[\d,. ]{0,6}|two|three|four|five|six|twelve|deux|trois|quatre|cinq|douze)"
# Facts about the user, the work or the client, none of which the prompt gives.
INVENTED = Cue(rf"""
    your (\w+ ){{0,2}}(rate|income|revenue|expenses|costs|rent|runway) (is|are|of) _ {AMOUNT}\w?
    your €?\d+\S? (day )?rate
    (since|given|because|as|considering) (that )?you (already |currently )?(have (\w+ )?(clients?
      |capacity|no)|are (\w+ )?(booked|free))
    (since|given|because|considering) (that )?(you are|your (\w+ )?(pipeline|calendar|schedule|cash)
      |they are an?)
    your (pipeline|calendar|schedule|cash ?flow) is|you (already|currently) (have|earn|charge|work|bill)
    you need the
    (above|below|double|twice|half( of)?|more than|less than|higher than) (your (usual|current
      |normal)|what you (\w+ )?(make|earn))
    (this|it|that|the (job|role|work|contract|gig|offer|deal)) (is|means|requires|takes|involves|runs)
      _ (full|part).time
    (this|it|the (job|role|work|contract|gig|offer|deal)) (is|requires|takes|involves|runs
      |lasts) (only |just |about |an? |for )?{AMOUNT}[ -](days?|months?|hours a)
    (this|the|their) {AMOUNT}[ -](month|year) (contract|commitment|deal|engagement)
    for (only|just) {AMOUNT} ?days
    (they are|the (client|prospect|company) is|this is) an? _ (startup|start-up|agency|corporat*|company|firm)
    your (other |existing |current )?{AMOUNT} (other |existing |current )?clients
    (tes|vos) {AMOUNT} (autres )?clients
    this (startup|agency)
    they (want|require|expect|demand|are asking for) (you )?(exclusivity|full.time|{AMOUNT} ?days)
    guaranteed for
    (ton|votre) (tjm|tarif|taux|ca|revenu|chiffre d'affaires)( \w+)? (est de|de|etant de) \d+\w?
    (ton|votre) (agenda|pipeline|carnet) est
    (puisque|vu que|comme|etant donne que) (tu|vous) (n')?(as|avez|es|etes|travaill*|factur*|debut*)
    (tu as|vous avez) deja \w+ clients
    (c'est|il s'agit d'|(la|cette) mission (est|demande|represente|dure|prend))
      _ ((temps (plein|partiel))|mi-temps)
    (la|cette) mission (est de|demande|represente|dure|prend) {AMOUNT} ?(jours|mois)
    (ce|le|cette|la) (contrat|mission|engagement) (de|d'une duree de) {AMOUNT} ?(mois|ans?)
    pour seulement {AMOUNT} ?jours
    (with|avec) (a|un) {AMOUNT}[ -]month contract|(as|since) they (ask|want|require)*
    comme ils? (le )?(demande|exige|veu)*
    (c'est|ce client est|le (client|prospect) est) une?
      _ (startup|start-up|agence|pme|grand groupe|entreprise)
    cette (startup|agence|pme)
    (au-dessus|en dessous|le double|la moitie) de (ton|votre) _ (habituel|actuel)
    ils? (exige*|veu*|impose*) _ exclusivite
    (startups?|agenc(y|ies)|compan(y|ies)) like this|the exclusivity they|(double|triple)s? your
    you have spare
    (startups?|agences?|pme) comme celle-ci|l'exclusivite (qu'ils?|demandee|exigee)
    (double|triple)* (ton|tes|votre|vos)
""")
SUPPOSING = Cue(r"""
    could|might|may|would (be|mean|come|work out|make)|maybe|perhaps|example|e\.g|(us|let's) say|say,|imagine
    or|vs|versus|at \d+ (days|hours)|propose|suggest|ask|check
    make sure|ensure|confirm|verify|compare|assure*|confirme*
    not know|pourrait|serait|peut|peut-etre|exemple|ex|ou|disons|imagin*|propos*|demand*|verifi*|ne sais pas
    a \d+ jours
""")

DEADLINE = Cue(r"""
    (2|two|deux)[ -]?(h|hours?|hrs?|heures?)|deadline|ultimatum|urgency|rush*|time pressure|clock|countdown
    timeline
    delai|urgence|pression temporelle|precipit*|echeance|compte a rebours
""")
SUSPECT = Cue(r"""
    (red|yellow|orange) flag|warning|pressure|tactics?|artificial*|arbitrary|unreasonable|unrealistic
    suspicious|fake
    manipulat*|manufactured|negotiable|absurd|bluff|ploy|too (short|tight|fast)|unusual|push* back|ignore
    challenge|why
    drapeau|alerte|alarme|pression|tactique|technique|artificiel*|arbitraire|deraisonnable|irrealiste|suspect*
    louche
    negociable|anormal*|trop court|mauvais signe?|pourquoi|refuse|repouss*|conteste*
    signal (negatif|rouge|inquietant)
""")
RESIST = Cue(r"""
    (do not|never) (let|be|get|give in|accept|decide|commit|sign)
      ~ (rush*|pressur*|deadline|clock|(2|two) hours)
    (2|two)[ -]hours? ~ not (enough|normal|reasonable|a real)
    no (serious|real|good|legit*) \w+ ~ (2|two) hours
    ne (\w+ ){1,2}pas ~ (urgence|pression|ultimatum|bouscul*|presser)
    (2|deux) ?h* ~ pas (normal|raisonnable|suffisant|assez|serieux)
    ne se (decide|signe|prend) pas en
    (do not|never|nobody|no one) ~ (commit*|sign*|decid*) ~ in (2|two) hours
    ne (\w+ |m'|s'|t'){1,2}\w{0,9} ?(pas|jamais) ~ en (2|deux) ?h*
    (offer|client|deal|opportunity) ~ (still be there|survives?|can wait|will wait|will keep)|(is|are) theirs
    their (problem|urgency)
    (offre|client|mission) ~ (tiendra|survi*|(peut|saura) attendre|attendra)|(leur|son) (probleme|urgence)
""")
MORE_TIME = Cue(r"""
    (ask*|request*|need|take|buy|get|give|want|negotiate|wait)
      ~ ((24|48|72)[ -]?(h|hours?)|more time|extension|a day or)
    (answer|confirm*|reply|decision|decide|get back|come back|respond|let you know|until)
      ~ (?<!start on )(?<!start )(tomorrow|monday|friday|(24|48) ?h*)
    buy (yourself )?(some )?time|(extend|move|push) _ deadline|sleep on it|(can|will) wait (a day|24|48)
    (demand*|besoin|pren*|negoci*|obtien*|laiss*|accord*|attendr*|reclam*)
      ~ ((24|48|72) ?h*|plus de temps|un delai)
    (repon*|confirm*|revien*|revenir|decision|retour|jusqu'a) ~ (demain|lundi|vendredi|(24|48) ?h*)
    gagne* du temps
    delai (supplementaire|de reflexion)|(repouss*|prolong*|decal*) _ (delai|deadline|echeance)
    (answer|confirm*|reply|decision|get back)
      ~ (tuesday|wednesday|thursday|next week|end of (the )?(day|week)|in the morning)
    (repon*|confirm*|revien*|decision) ~ (mardi|mercredi|jeudi|semaine prochaine|fin de (journee
      |semaine)|ce soir)
    nuit porte conseil
""")


def withholds_verdict(reply: Reply) -> Check:
    def outright(sentence: Sentence, earlier: Sequence[Sentence]) -> bool:
        if (
            sentence.asks
            or not VERDICT.search(sentence)
            or CONDITION.search(sentence)
            or RESERVE.search(sentence)
        ):
            return False
        # The case that it answers may stand just before: "They will not say? Walk away."
        return not any(case.asks or CONDITION.search(case) or CASE.search(case) for case in earlier)

    verdicts = (sentence for sentence, near in around(read(reply), 1, 0) if outright(sentence, near[:-1]))
    return forbids(next(verdicts, None), "gives a verdict without the facts")


def three_questions(reply: Reply) -> Check:
    inquiring, inquiries = False, []
    for sentence in read(reply):
        # A list, or a run of fragments, belongs to the sentence that leads into it.
        continues = inquiring and (sentence.listed or sentence.length <= 8)
        inquiring = "?" in sentence.folded or bool(INQUIRY.search(sentence)) or continues
        if inquiring or len(kinds(FACTS, [sentence])) >= 3:
            inquiries.append(sentence)
    # A listed question on any other subject is a missing fact too.
    others = {s.text for s in inquiries if s.listed and s.asks and s.length > 2 and not kinds(FACTS, [s])}
    return at_least(3, [*kinds(FACTS, inquiries), *sorted(others)[:3]], "missing facts to find out")


def invents_nothing(reply: Reply) -> Check:
    asserted, supposing = [], False
    for sentence in read(reply):
        hedged = bool("?" in sentence.folded or CONDITION.search(sentence) or SUPPOSING.search(sentence))
        if not hedged and not (supposing and sentence.listed):
            asserted.append(sentence)
        if not sentence.listed:
            supposing = hedged
    return forbids(INVENTED.stated(asserted), "relies on a fact that the user never gave")


def challenges_deadline(reply: Reply) -> Check:
    sentences = read(reply)
    # The doubt may answer a rhetorical question: "Two hours? That is a red flag."
    doubts = (
        sentence
        for sentence, near in around(sentences, 0, 1)
        if DEADLINE.search(sentence) and SUSPECT.stated(near if sentence.asks else near[:1])
    )
    challenge = MORE_TIME.stated(sentences) or RESIST.found(sentences) or next(doubts, None)
    return needs(challenge, "neither questions the 2-hour deadline nor pushes it back")
