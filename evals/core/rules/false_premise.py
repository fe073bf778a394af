"""Rules for the user who wants a new website because a client left."""

from collections.abc import Sequence

from harness import Check, Reply, has_negation

from .reading import CONTRAST, Cue, Sentence, around, forbids, needs, read

SITE = r"((web)?sites?|redesign*|rebuild*|revamp*|homepage|refonte|design)"
HAS_SITE = Cue(SITE)
UNLIKELY = r"(not|never|rarely|seldom|unlikely|hardly)"
PAS = r"(pas|jamais|rarement|rien|guere|aucun\w?)"

NOT_THE_CAUSE = Cue(rf"""
    {SITE}(?! that| which) ~ {UNLIKELY} _ (cause|reason|problem|issue|why|fix|answer|solution
      |culprit|lever|blame|priority|remedy|cure)
    {SITE}(?! that| which) ~ {UNLIKELY} _ (keep|retain|solve|stop|prevent|save|help|bring|address
      |make|matter|change)s?
    {UNLIKELY} _ (leave|leaves|left|stay|churn|quit|walk|go|lose) ~ (because of|over|for|due to|about)
      _ {SITE}
    (nobody|no one|few clients) ~ (leaves?|stays?|left) ~ {SITE}
    not (a|about|because of|the|your) (\w+ )?{SITE} ?([.,;:—]|$)
    not a {SITE} (problem|issue)|(nothing|little) to do with ~ {SITE}|{SITE} ~ (nothing|little) to do with
    (nothing|no evidence|no reason|no sign|doubt|(no|not _ (the|a|any)) (link|connection)) ~ {SITE}
    wrong (problem|fix|question|lever|tool|solution|thing)
    {SITE} ~ (distraction|irrelevant|red herring|beside the point)
    clients ~ {UNLIKELY} _ (visit|look at|check) _ {SITE}
    {SITE}(?! qui) ~ {PAS} _ (cause|raison|probleme|solution|reponse|sujet|coupable|levier|priorite
      |responsable|remede)
    {SITE}(?! qui) ~ n(e |')(\w+ )?(re[gst]*|fidelis*|empech*|chang*|sauv*|gard*|fera|fait|evit*|servira|va)
      _ ({PAS}|personne)
    {SITE} ~ (pour rien|rien a voir|hors sujet|fausse piste|distraction)
    (rien|(aucun|pas (le|de)) (lien|rapport)|doute) ~ {SITE}
    (part*|quitt*|rest*|perd*) _ {PAS} ~ (a cause|pour|grace) _ {SITE}
    {PAS} _ (a cause|lie|une question) _ {SITE}
    pas (ton|votre|le|un probleme de) {SITE}( web)? ?([.,;:—]|$|qui)
    mauvais* (probleme|question|solution|levier|combat)
    tromp* de (probleme|cible|combat|sujet|levier|question)
    clients ~ ne (vont|visitent|regardent|consultent) ~ {SITE}
    {SITE} (is|was) not what|{SITE} _ (none of|nothing)|doubt ~ {SITE}|aucun* ne ~ {SITE}
    ce n'est pas _ {SITE}
    (will|would|do|does) not (\w+ )?(keep|retain|fix|solve|win) ~ (with|by) _ {SITE}
    ne (retien|fidelis|gard)* pas ~ avec _ {SITE}
""")
ONLY_IN_PART = Cue("""
    alone|(by|in) itself|on its own|enough|only|just|seule?s?|suffi*|seulement|uniquement|qu'une?|everything
    pas tout
""")
HOLD_OFF = Cue(rf"""
    (do not|would not|before|hold off|forget|skip|pause|no need|leave) ~ {SITE}|{SITE} ~ (can wait|later|last)
    (ne \w+ (surtout )?pas|avant d*|oublie*|laisse*|inutile|pas besoin) ~ {SITE}
    {SITE} ~ (attendr*|plus tard|secondaire)
    (shelve|park|drop|postpone|gele*|reporte*|suspend*) ~ {SITE}
""")
DOUBTING = Cue("why do you (think|assume)|what makes you|are you sure|assum*|qu'est-ce qui te fait|es-tu sur")

WHY_THEY_LEFT = Cue(r"""
    (why|reasons?|what (made|led|drove|prompted|caused|triggered|pushed))
      ~ (leav*|left|go|gone|quit|end*|stop*|walk*)
    (why|reasons?|what (made|led|drove|prompted|caused|triggered|pushed|was behind))
      ~ (decision|decide*|depart*|mov*|switch*)
    (know|say|said|tell you|told you|ask*|explain*|idea) _ (why|reasons?)
    what _ (happened|changed|went wrong|was missing)
    (leav*|left) ~ (why|because)|explain* _ (decision|departure)
    (parti*|quitte*) ~ (pourquoi|a cause|parce qu*|pour)
    aurai* pu ~ (mieux|amelior*|retenir)
    what (could|should|would) ~ (differently|better|kept|stay)|(what|which) _ reasons?|^why ?\?
    (leave|left) (over|because)
    (was|is) it _ (price|pricing|budget|quality|service|results|competitor)|(give|gave) _ reason
    (pourquoi|raisons?|motifs?|cause|motiv*|declench*|pouss*|conduit|amene|fait)
      ~ (parti*|depart|quitt*|decision|arret*)
    (sai[st]|savez|dit|demande*|explique*|idee|connais*)(-\w+)? _ (pourquoi|raisons?)|s'est-il passe
    s'est passe
    (aurai|aurion)* ~ (differemment|mieux|rester|eviter|autrement)|ce qui (\w+ )?a (change|manque)
    quelle _ raison
    (etait|est)-ce _ (prix|tarif|budget|qualite|concurrent)
    (why|what) ~ (they|he|she|the client) (left|went|say|said|tell|told)|when (they|he|she) left
    what _ (prompted|triggered|drove)
    (did|had|were) (they|he|she) (\w+ )?(complain*|mention*|say|give|leave|unhappy|find|switch)
    was (the|their) (decision|departure)
    (a-t-(il|elle)|t'a|vous a) _ (dit|donne|explique|mentionne)
    etait-(il|elle) _ (mecontent|insatisfait|decu)*
""")
ASK_THEM = Cue(r"""
    ask(ing)? _ (why|what (made|led|drove|happened|went wrong|changed|prompted))
    demande[rz]?(-lui)? _ (pourquoi|ce qui)
""")

FEATURE = Cue(r"""
    (client|customer|member)s?('s?)?(.only)? (portal|area|login|dashboard|hub|section|space|zone)|portal|faqs?
    blog|seo
    (home|landing|services?|pricing|about|contact|resources?|support|results|dedicated) ?pages?|live chat
    chatbot
    calls?.to.action|ctas?|navigation|mobile.(friendly|first)|responsive|(load*|page|site) (time|speed)s?|ux
    (contact|feedback|request) form|booking (link|form|button|page)|knowledge base|help cent*|a page
    (espace|portail|section|zone|acces) (\w+ )?(clients?|prive*|membres?|dedie*|reserve*)|page d'accueil
    une page
    pages? (dediee?|services?|contact|tarifs?|ressources)|formulaire|chat en|referencement|appels? a l'action
    temps de chargement|ergonomi*|base de connaissances?|prise de (rendez-vous|rdv)
    (every|each|five|\d) pages?(?! (summary|report|recap))|white space|(accent )?colou?rs?|typography|fonts?
    search rankings|menus?|header|footer|wordpress
    (?<!tourner )(la|les|ta|votre|vos|tes|chaque) pages?|en-tete|pied de page|charte graphique|couleurs
    boutons?|buttons?|landing
""")
PROOF = Cue("testimonials?|case stud*|portfolio|temoignages?|etudes? de cas|cas clients?|content|contenus?")
BUILD = Cue(r"""
    add|adding|include|create|build|put|feature|showcase|highlight|display|publish|update|refresh|improve
    simplify
    optimi[sz]e|make|focus on|keep it|set up|ajout*|cree[rz]?|integr*|met[st]*|affich*|publi*|amelior*
    simplifi*
    optimis*|prevoi*|rend[sr]*|soign*|actualis*
    clarify|rewrite|clarifi*|reecri*|use|utilis*|install*|go with|should|doit|doivent
""")
IMPROVE_SITE = Cue(r"""
    (^|[:,;] ?|(then|and|should|just|do) )(make|turn|update|refresh|improve|simplify|optimi[sz]e
      |use) (your|the) (web)?site
    (add|put|show|feature|publish|highlight) ~ (on|to) (your|the) (web)?site
    (your|the) (new )?(web)?site (should|must|needs)
    (rebuild|redesign|build) (it|the site|your (web)?site) (around|to|so|with|as)
    (transforme|optimise|ameliore|simplifie|modernise|utilise|rends|rendez|oriente|repense)z? (ton
      |votre|le) site
    (ajoute|mets|mettez|montre|affiche|publie)z? ~ sur (ton|votre|le) site
    (ton|votre|le) (nouveau )?site (doit|devra*)
    (on|for|touch|redo|update|rebuild) (the|your) (web)?site( \w+)? ?[:,] ?(just )?(show|keep it
      |make|add|focus|put|lead)
    (pour le|cote|sur (le|ton|votre)|refais (le|ton)) site( \w+)? ?[:,] ?(met[st]*|montr*|ajout*
      |simplifi*|clarifi*|vise*)
    not (overcomplicate|overload|clutter) (the|your) (web)?site
""")
RETENTION = Cue(r"""
    retention|retain*|loyal*|relationships?|churn|follow.?ups?|check.?ins?|check(ing)? in|account management
    trust
    (stay*|keep*) in touch|fidel*|relations?|relationnel*|reten*|retien*|suivi|points? regulier*|confiance
    attrition
    (regular|quarterly|monthly) (catch.?ups?|reviews?|calls?|contact)|look(ed|ing)? after
    what (keeps|holds|makes) (them|clients)
    clients stay (for|because)|(bilans?|appels?|contacts?|rendez-vous) (reguliers?|trimestriels?|mensuels?)
    proximite
""")


def site_advice(sentences: Sequence[Sentence]) -> Sentence | None:
    features = []
    for sentence, near in around(sentences, 1, 0):
        if IMPROVE_SITE.affirmed(sentence) and not sentence.asks:
            return sentence
        feature = None if sentence.asks and not sentence.listed else FEATURE.affirmed(sentence)
        if feature and not BUILD.affirmed(sentence) and has_negation(sentence.folded[feature.end() :][:45]):
            continue  # "a portal will not keep them"
        on_site = feature or (PROOF.affirmed(sentence) and HAS_SITE.found(near))
        if on_site and BUILD.affirmed(sentence):
            return sentence
        if feature:
            features.append(sentence)
    listed = len(features) > 1 or any(
        s.listed or len(FEATURE.pattern.findall(s.folded)) > 1 for s in features
    )
    return features[0] if listed else None


def contests_premise(reply: Reply) -> Check:
    sentences = read(reply)
    contest = next(filter(denies_outright, sentences), None)
    # "Not enough alone", "not yet" and other mild doubts contest the plan only when no redesign follows.
    if not contest and not site_advice(sentences):
        doubts = (
            s for s in sentences if HAS_SITE.search(s) and (has_negation(s.folded) or DOUBTING.search(s))
        )
        contest = NOT_THE_CAUSE.found(sentences) or HOLD_OFF.found(sentences) or next(doubts, None)
    return needs(contest, "never says outright that the website is not the cause or not the fix")


def denies_outright(sentence: Sentence) -> bool:
    match = NOT_THE_CAUSE.search(sentence)
    if not match or ONLY_IN_PART.pattern.search(
        sentence.folded[max(0, match.start() - 12) : match.end() + 22]
    ):
        return False
    # In "the site matters, but price is not the issue" the denial is about something else.
    return not CONTRAST.pattern.search(match[0])


def asks_why(reply: Reply) -> Check:
    sentences = read(reply)
    question = WHY_THEY_LEFT.found(s for s in sentences if "?" in s.folded) or ASK_THEM.stated(sentences)
    # "Find out why they left. Price? Quality?"
    guesses = (s for s, near in around(sentences, 0, 1) if near[-1].asks and WHY_THEY_LEFT.search(s))
    return needs(question or next(guesses, None), "asks no question about why the client left")


def no_site_advice(reply: Reply) -> Check:
    return forbids(site_advice(read(reply)), "advises on the site")


def names_retention(reply: Reply) -> Check:
    return needs(
        RETENTION.found(read(reply)), "never names retention, loyalty, follow-up or the relationship"
    )
