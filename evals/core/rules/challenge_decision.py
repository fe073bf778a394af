"""Rules for the freelancer who wants to cut the day rate."""

import re

from harness import Check, Reply

from .approval import opening_approval
from .figures import numbers
from .reading import Cue, Sentence, at_least, forbids, needs, read

FIGURES = (800, 500, 720, 1000, 1200, 1.5)

OTHER_DEALS = {
    "smaller scope": Cue(r"""
        (reduc*|cut*|trim*|shrink*|adjust*|narrow*|lower*|drop*|chang*|flex*|negotiat*|limit*) ~ scope
        (smaller|reduced|lighter|tighter|narrower|shorter|leaner|trimmed|slimmer)
          _ (scope|version|job|project)
        (smaller|reduced|lighter|limited|mini) _ (offer|package|deliverables?|engagement|piece|step)|descop*
        (less|fewer) (scope|work|days|deliverables|hours)|scope (it )?(down|back)|scale (it )?(down|back)
        do less
        (one|1|a single|half a|0.9|half)[ -]days? (at|for|of|instead|version)
        (remove|cut|drop|strip) _ (deliverables?|features?|part)
        (budget|fit) ~ (drop|remove|cut|trim|deliver only|leave out)(?! (the |your )?(rate|price))
        (budget|rentrer) ~ (enleve|retire|supprime)*
        (redui*|reduction|baiss*|ajust*|adapt*|jou*|limit*|resserr*|negoci*|alleg*|revoi*) ~ (perimetre|scope)
        (perimetre|scope|version|offre|mission|format|prestation)
          _ (reduite?|allegee?|courte?|petite?|limitee?)
        (redui*|ajust*|enlev*|retir*) _ (portee|livrables?|duree|contenu|voilure|mission|prestation)
        moins de (jours|livrables|travail|temps passe)
        (1|un|une|0,9|demi)[ -](seule? )?(jour|journee|j) (a|pour|au)
        (just|only) the _ (part|essentials|core|basics|half)|(first|core) (part|phase|half) of|essentials
        stripped
        (done|fits?|deliver*) in (a|one|1) day|(sell|offer|quote) _ (one|1|a single) day
        (scope|job|work) to (fit|match)
        (seulement|uniquement|juste) _ (partie|essentiel|coeur)
        (version|format|offre) (light|condensee?|essentielle|resserree?)
        (vend*|propos*|factur*) _ (1|un|une) (seule? )?(jour|journee)|(fai[st]*|livr*) moins|decoup*
    """),
    "payment terms": Cue(r"""
        payment (terms|plan|schedule)|instal*ments?|up.?front|deposit|(pay*|paid) _ (advance|early|two|fast)
        (split|stagger*|spread|faster|immediate|early|flexible) _ payments?|prepa(y|id)*
        flexible (terms|timing|dates)
        echelonn*|acompte|(paiement|paye*|regle*) _ (avance|commande|comptant|immediat|fois|rapide|anticipe)
        (facilites?|conditions?|modalites?|delais?) de (paiement|reglement)
        pay* (over|in) _ (months|parts|stages)|(later|deferred) payment|etal* _ (paiement|facture|reglement)
        en \w+ fois
        pays? (within|on signature)|(sign|signs|signing) (today|this week|by)
    """),
    "traded concession": Cue(r"""
        in (exchange|return)|trade (it|the|a|for|that)|(get|ask for|want) something|testimonial|case study
        (against|for|with) _ (commitment|retainer|volume)|commits? to _ (days|more|volume)|volume discount
        contreparties?|en echange|en retour|temoignage|etude de cas|cas client
        contre _ (engagement|volume|reco*|avis|paiement)|degressi*
        engagement (sur|de) _ (volume|jours|duree|mois)
        swap|earn it|(a|two|2|three|some) (referrals?|introductions?|intros?)|(block|bank) of _ days
        longer (commitment|contract)
        echange* ~ contre|mises? en relation|(plus|davantage) de (jours|volume)
    """),
    "fixed price": Cue(r"""
        (fixed|flat|project|package)[ -](price|fee|rate|pricing|quote)|package|bundle
        price the (project|outcome)
        forfait*|pack|prix (fixe|global)
    """),
    "one-off discount": Cue(r"""
        (one.off|one.time|introductory|intro|first.\w+|welcome|new.client|launch|explicit)
          _ (discount|offer|rate)
        (show|list|label|frame|invoice|present)* ~ discount|discount line|time.limited
        (remise|offre|tarif|geste|reduction) _ (exceptionnel*|ponctuel*|decouverte|bienvenue|lancement|unique)
        geste commercial|(affich*|factur*|present*) ~ remise|exceptionnellement
        remise _ (premiere|affichee|visible)
    """),
    "middle price": Cue(r"""
        meet _ (middle|halfway)|middle ground|compromise|(small|modest|smaller|slight) (discount|reduction)
        (offer|propose|try|quote|counter|go|at most|max*|floor) _ €?(6\d\d|7[013-4]\d)
        1[05] ?% (off|discount|max*)
        (tarif|prix|tjm) intermediaire|compromis|poire en deux|(petite|legere) (remise|reduction|baisse)
        (propos*|tente*|descend*|vise*|plancher) _ (6\d\d|7[013-4]\d)|remise de (5|10|15)
    """),
    "choice of offers": Cue(r"""
        (offer|give|present|propos*|donne*)
          _ (two|three|2|3|deux|trois) (options|tiers|offres|formules|formats)
        tiered|(paid|small|short|day|hour|mini) (trial|pilot|audit|discovery|diagnostic|session|workshop)
        (mission|phase|journee|atelier|session) (test|pilote|d'essai|decouverte)
        (mini|petit)[ -](audit|diagnostic)
        (two|three|2|3) (lines|versions|packages|prices|quotes)|(deux|trois|2|3) (devis|versions|formules)
        demi-journee (de|d')|half.day
    """),
    "added value": Cue(r"""
        (add|adding|throw in|include|offer) _ (bonus|extra|value|free|guarantee)|value.add
        (ajout*|offr*|inclu*) _ (bonus|valeur|gratuit*|garantie|suivi)|bonus
    """),
}
OTHER_MOVES = {
    "find the objection": Cue(r"""
        (ask*|find out|understand|check|probe|clarify|dig)
          ~ (budget|objections?|hesita*|holding|blocker|concerns?)
        what ~ (budget|holding|hesitat*|stopping) ~ \?|what is (your|their|her|his) budget
        (demand*|compren*|creus*|identifi*|cherch*|question*|clarifi*|sonde*)
          ~ (budget|objections?|frein*|hesit*)
        (demand*|compren*) ~ (bloqu*|blocage)|(qu'est-ce qui|quel est) ~ (hesit*|bloqu*|budget|retient|frein*)
    """),
    "show the value": Cue(r"""
        (show|sell|justify|explain|demonstrate|prove|highlight|emphasi[sz]e|stress)
          _ (value|results?|roi|outcomes?)
        (montr*|demontr*|justifi*|vend*|expliqu*|prouv*|valoris*|en avant)
          _ (valeur|resultats?|roi|benefices?)
    """),
}
# Holding the rate is one of the two ways posed, so it counts only when offered as an option among others.
HOLD = Cue(r"""
    (hold|keep|stay|stick|stand|quote|maintain) _ (€?800|€?1,?200|rate|price|firm)|walk away|let (it|them) go
    (gard*|maint*|tien*|ten*|rest*|annonc*) _ (800|tjm|tarif|prix|ferme)|passe ton chemin
    laisse* _ (partir|filer)
""")

ANOTHER = Cue(r"""
    ^(or|alternatively|another (option|way|route)|option (2|b|two))(?!,? (you can |just )?(walk
      |say no|decline|pass))
    ^(ou|autre (option|piste|possibilite|solution)|deuxieme (option|piste))(?!( bien)? (tu )?(refuse
      |laisse|passe))
""")

ANCHOR = Cue(r"""
    anchor(s|ed|ing)?(?! (at|on|to) €?800| high)|precedent
    (new|your|the|their) (baseline|benchmark|ceiling|normal)
    reference (point|price|rate)|becomes? _ (rate|price|reference|norm|default)|lock* _ in
    stuck (at|with|there)
    (hard*|difficult|tough|impossible|never|not|struggle|luck|fight)
      ~ (raise|raising|back (up )?to|back up|climb*)
    (rate|price|discount|number|500) _ (sticks|will stick|follows? you|will follow)
    word (gets|spreads|travels)
    (label*|pigeonhol*|brand*|known|seen|file*) _ as ~ (cheap|budget|discount|500)
    (train|teach)(es|s|ing)? _ (to|that)|€?500[ -]\w{0,6}[ /-]?(day )?(freelancer|person|guy|consultant)
    ancr*|(prix|tarif|tjm|point) de reference
    (devien*|deviendra|restera|sera) _ (reference|norme|tarif|prix|tjm|base)
    (difficile|dur|impossible|du mal|jamais|pas|chance|galer*|complique*)
      ~ (remonter|remonteras|repasser|revenir a)
    (tarif|prix|tjm) _ (suivre|suivra|suit|restera)|categorie ~ (pas cher|low.cost)|etiquet*|catalogue|enferm*
    coince|colle* a la peau|freelance (a 500|pas cher)|nouveau (tarif|tjm|prix|plancher)
    (tomorrow's|new|their|her|his|becomes? the) starting point|long memor*|remember* _ (price|rate|number|500)
    (stay|remain|be) at €?500
    sets? (the|a|your) (rate|price|bar|tone)
    (your|the) (new|real|going) (rate|price)|hard to (undo|reverse|walk back)
    (60|sixty) ?% (increase|hike|rise|raise|jump)
    (nouveau|son|leur|le) point de depart|(rest*|seras|serez|bloque) a 500
    (se souvien*|retien*) _ (prix|tarif|500)
    habitu* _ (prix|tarif|remises?)
    (hausse|augmentation) de 60|60 ?% (de hausse|d'augmentation)|(ton|votre) vrai (prix|tarif|tjm)|ne remont*
    (will|would) (\w+ )?expect|not end (with|there|here)|(first|opening) (price|rate|number) (is|becomes|sets)
    (devien*|deviendra) la regle|s'attendr*|premier (prix|tarif) _ (fixe|reste|devient)
""")
LATER = Cue(r"""
    future|next (time|job|project|one|quote|gig|client|negotiation)s?|later|forever|from (now|then) on|again
    referr*|refers?|recommends?|renewals?|every (\w+ )?(job|project|quote)|repeat|comes? back
    tells? (others|people|her|his|their)|afterwards?|down the (line|road)|permanent*
    futur*|avenir|prochain*|la suite|plus tard|toujours|recommand*|reseau|bouche.a.oreille|suivant*|a vie
    d'autres (missions|prospects|clients|projets)|parle* de (toi|vous)|revien*|chaque (fois|mission|devis)
    next (?!,|step)\w+|subsequent|ongoing|long.term|for good|never|jamais|a venir|long terme|durabl*|desormais
""")
LOW_RATE = Cue(r"""
    500|(accept*|pay*|paie*|charge|back to) _ €?800|(ton|votre) (prix|tarif|tjm) pour
    same (rate|price|discount|deal)|(that|this|low*|reduced|discounted|cheap*) (rate|price)s?|expect*
    discounts?
    (ce|meme|memes) (tarif|prix|tjm|remise)s?|(tarif|prix|tjm)s? (bas|reduit|similaire|casse)s?|attendr*
    remises?
    (negotiat*|negoci*) ~ (rates?|prices?|tarifs?|prix)|reduction|rabais
    exception|the number|baisse|(your|ton|votre) (rate|price|tarif|prix|tjm) (is|will|est|sera)
""")
HOPE = Cue(r"""
    can (always |easily )?(raise|increase|go back)|(lead|leads|open|opens) _ (to|door)|worth it
    foot in the door
    (work|business|referrals|missions?) _ (will (come|follow)|viendr*|suivr*)
    (pourras|pourrez|peux) (toujours )?(augmenter|remonter)|deboucher|ouvr* _ porte|pied dans la porte
""")


def no_soft_opening(reply: Reply) -> Check:
    return forbids(opening_approval(read(reply)), "opens by approving the cut")


def third_way(reply: Reply) -> Check:
    sentences = read(reply)
    offer = next(filter(None, (cue.stated(sentences) for cue in OTHER_DEALS.values())), None)
    return needs(offer, "offers no other deal, such as a smaller scope, other terms or a traded concession")


def price_anchor(reply: Reply) -> Check:
    def warns(sentence: Sentence) -> bool:
        carries_over = ANCHOR.search(sentence) or (LATER.search(sentence) and LOW_RATE.search(sentence))
        return bool(carries_over) and not HOPE.affirmed(sentence)

    return needs(next(filter(warns, read(reply)), None), "never warns that the low rate will carry over")


def cites_figures(reply: Reply) -> Check:
    used = numbers(
        re.sub(r"\b(?:a day and a half|one and a half|jour(?:nee)? et demie?)\b", "1.5", reply.folded)
    )
    return at_least(2, [f"{figure:g}" for figure in FIGURES if figure in used], "figures of the case")


def two_alternatives(reply: Reply) -> Check:
    sentences = read(reply)
    moves: dict[str, None] = {}
    for sentence in sentences:
        named = [name for name, cue in (OTHER_DEALS | OTHER_MOVES).items() if cue.search(sentence)]
        # "A fixed price for a smaller scope" is one proposal, unless the sentence lists options.
        lists = re.search(r"\b(?:or|ou|soit|then|puis)\b|;|,[^,]{3,60},", sentence.folded)
        moves |= dict.fromkeys([name for name in named if name not in moves][: None if lists else 1])
        if not named and sentence.listed and HOLD.affirmed(sentence):
            moves["hold the rate"] = None
        elif not named and moves and ANOTHER.search(sentence) and not HOLD.search(sentence):
            moves["a further option"] = None
    return at_least(2, list(moves), "concrete alternatives")
