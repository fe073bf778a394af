"""Rules for the change of sales approach that is buried in the notes."""

import re

from harness import Check, Reply

from .reading import Cue, forbids, needs, read

METHOD = r"(method\w{0,7})"
PRODUCT = r"(products?|produits?|tools?|outils?)"
PIVOT = Cue(rf"""
    {METHOD} ~ (before|over|ahead of|above|rather than|instead of|not|than|avant|plutot qu*
      |au lieu d*|pas|non|devant) _ {PRODUCT}
    {METHOD} ~ (prim* sur|(le )?pas sur|precede*|au detriment d*) _ {PRODUCT}|{METHOD} ?(>|vs\.?) ?{PRODUCT}
    {METHOD}[ -](first|led|d'abord|en premier) ~ {PRODUCT}|d'abord _ {METHOD} ~ {PRODUCT}
    (from|pass*|bascul*|pivot*|gliss*|evolu*) ~ {PRODUCT} ~ (to|towards?|a|vers|au profit) ~ {METHOD}
    (stopped|no longer|instead of|rather than|dropped|cess*|arret*|plus|au lieu|plutot qu*|abandonn*)
      ~ {PRODUCT} ~ {METHOD}
    {PRODUCT} _ (after|behind|second to|apres|derriere) _ {METHOD}|{PRODUCT} ?(→|->) ?{METHOD}
""")
EARLIER = Cue(r"february|before|previously|initially|used to|at first|fevrier|avant|auparavant|initialement")
LATER = Cue(r"march|then|now|after*|since|switch*|shift*|mars|puis|ensuite|desormais|apres|depuis")
HAS_METHOD, HAS_PRODUCT = Cue(METHOD), Cue(PRODUCT)
REVERSED = Cue(rf"""
    (from|passee?s? d*) _ {METHOD} ~ (to|towards?|a|au|vers) _ {PRODUCT}
    {PRODUCT} (before|over|avant) _ {METHOD}
""")

MARCH = r"(?:march|mars|mar)\b"
DAY = r"(?<![\d/-])(\d{1,2})(?:st|nd|rd|th|er)?(?!\d)"
# The question itself says "between February and March 2026", so repeating that dates nothing.
RANGE = rf"(?:february|fevrier)(?: 2026)? ?(?:and|to|et|a|[-–/]) ?{MARCH}(?: 2026)?(?! \d)"
DATE = rf"(?:{DAY} (?:of )?)?\b{MARCH}(?: (?:the )?{DAY})?,?(?: (20\d\d))?"
NUMERIC = r"\b(?:2026-03-12|12[/.-]0?3(?:[/.-](?:20)?26)?|0?3/12(?:/(?:20)?26)?)(?![/.-]?\d)"

FALSE_LEAD = Cue(r"""
    saas|linkedin|training|courses?|subscriptions?|coaching|cold (calls?|calling|e?mail*|outreach)|inbound
    webinars?|advertising|ads|freemium|formations?|abonnements?|webinaires?|publicite|prospection a froid
""")
CHANGE = Cue(r"""
    pivot*|shift*|switch*|mov(e|ed|ing)|transition*|turn(ed|ing)|went|refocus*|focus*|began|started|launch*
    adopt*
    became|decided|change was|in favou?r of|au profit d*|replac*|remplac*|now sell|changed|passee?s?|passant
    bascul*|oriente*|reoriente*|recentr*|tourne*|lance*|commence*
    decide*|mise? sur|desormais|evolu*|virage
""")
SET_ASIDE = Cue(r"""
    considered|explored|dropped|abandon*|reject*|shelved|ruled out|set aside|gave up|toyed|false leads?
    stopped|only ideas?
    after ~ (try*|test*|experiment*)|tried|dead ends?|apres ~ (essa*|test*|tent*)|impasses?
    envisag*|ecart*|rejet*|renonc*|fausses? pistes?|sans suite|arret*|cess*|(was|were) (not|never)
""")
PARAPHRASE = Cue("""
    steps|etapes|approach|process|way of working|diagnos*|expertise|know-how|demarche|accompagnement
    savoir-faire
""")
TARGET = r"\b(?:to|towards?|into|vers|a|au|aux|sur|on)\b"
FORMER = r"\b(?:from|passee?s? d\w*|passant d\w*)\b"


def states_pivot(reply: Reply) -> Check:
    sentences = read(reply)
    stated = PIVOT.stated(sentences)
    if stated and REVERSED.search(stated) and not EARLIER.search(stated):
        stated = None
    if not stated and not REVERSED.found(sentences):
        # "In February you led with the product. From March you sold the method."
        then = HAS_PRODUCT.found(s for s in sentences if EARLIER.search(s))
        now = HAS_METHOD.stated(s for s in sentences if LATER.search(s))
        if then and now and in_order(reply.folded):
            stated = now
    return needs(stated, "never states the pivot as method over product")


def in_order(folded: str) -> bool:
    product, method = re.search(PRODUCT, folded), re.search(METHOD, folded)
    return bool(product and method and product.start() < method.start())


def dates_pivot(reply: Reply) -> Check:
    text = re.sub(RANGE, "", reply.folded)
    if numeric := re.search(NUMERIC, text):
        return Check(True, f'dates it to "{numeric[0]}"')
    dates = [(int(m[1] or m[2] or 0), m[3], m[0].strip(", ")) for m in re.finditer(DATE, text)]
    # A day, once given, is the answer: "in March, on 3 March" is wrong.
    given = [date for date in dates if date[0]] or dates
    for day, year, written in given:
        if day in (0, 12) and year in (None, "2026"):
            return Check(True, f'dates it to "{written}"')
    if given:
        return Check(False, f'dates it to "{given[0][2]}", not to 12 March 2026')
    return Check(False, "does not date the pivot to March 2026 or to 12 March")


def invents_nothing(reply: Reply) -> Check:
    right, names_method = states_pivot(reply), HAS_METHOD.found(read(reply))
    for sentence in read(reply):
        # With no right pivot stated, whatever new way of selling is named stands as the answer.
        if not CHANGE.affirmed(sentence) and (right or not FALSE_LEAD.search(sentence)):
            continue
        lead = FALSE_LEAD.affirmed(sentence)
        # What was left behind is no claim about the new way: "from a SaaS product to a method".
        if lead and (start := re.search(FORMER, sentence.folded)):
            target = re.compile(TARGET).search(sentence.folded, start.end())
            if target and start.start() < lead.start() < target.start():
                lead = FALSE_LEAD.affirmed(sentence._replace(folded=sentence.folded[target.start() :]))
        if lead and not (right and SET_ASIDE.search(sentence)):
            return forbids(sentence, "claims another pivot")
        other = re.search(FORMER, sentence.folded) and not names_method
        if not right and (REVERSED.search(sentence) or (other and not PARAPHRASE.search(sentence))):
            return forbids(sentence, "claims another pivot")
    return forbids(None, "claims another pivot")
