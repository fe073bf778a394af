"""Rules for the follow-up email. The wording that they look for depends on the language."""

import re

from harness import Check, Reply

from .reading import Cue, read

REQUIRED = {"en": "slot", "fr": "créneau"}
BANNED = {"en": ("I understand", "sorry to"), "fr": ("je comprends", "désolé de")}

SIGN_OFF = Cue(r"""
    best|regards|sincerely|cheers|thanks|thank you|warmly|yours|soon|cordialement|bien a (vous|toi)
    salutations
    a (tres )?(bientot|vite)|merci|amicalement|sincerement|(bonne|belle) (journee|semaine)|au plaisir
""")

INFINITIVE = r"(?:[smt]')?(?:\w+(?:er|ir|[nru]dre|[ae]ttre|aitre|uire|crire|clure|ivre|ompre|aincre)"
INFINITIVE += r"|\w*(?:faire|dire|lire|rire|plaire|traire|croire|boire|suffire)|etre)"
NOT_INFINITIVES = """
    cher hier premier dernier janvier fevrier hiver super leger entier particulier dossier courrier calendrier
    metier atelier chantier papier cahier bonsoir soir espoir avenir plaisir desir loisir lettre ordre
    olivier xavier didier roger pierre alexandre peter oliver after dear her their other never however
"""

VERBS = """
    accept add agree allow answer arrange ask be begin block book bring build call carry catch chat check
    choose circle claim come confirm connect consider contact continue count create decide discover discuss
    do drop enjoy expect explore feel find finish fix follow forgive get give go grab have hear help hold
    hope imagine invite join jump keep kick know learn leave let lock look make mark meet move name note
    offer open pardon pencil permit pick picture plan propose pursue put reach read recall reflect remember
    remind renew reply reserve respond resume return revive save say schedule secure see seize select send
    set share show sit speak spare start stay suggest take talk tell thank think touch trust try turn unlock
    use visit want welcome wish work write kindle ignite engage view
"""
NOT_VERBS = """
    hi hello hey dear greetings good subject re i we you it he she they this that these those the a an my
    our your just after since before while when if as at in on for from with about to by over of and but or
    so now here there two fourteen please sorry maybe perhaps what how is are was were has had did does can
    could would should will shall may might must glad great nice happy given been sent met thought once
    until despite
"""
OBJECTS = "me us our your my the a an this that it back up out with"


def two_paragraphs(reply: Reply) -> Check:
    lines = reply.text.rstrip().splitlines()
    # The signature is a short last line, with the closing formula above it if there is one.
    if lines and re.fullmatch(r"\W{0,4}(?:[A-Z][\w.]{0,15} ?){1,2}\W{0,4}|\[.{1,30}\]", lines[-1].strip()):
        lines = "\n".join(lines[:-1]).rstrip().splitlines()
    if lines and len(lines[-1].split()) <= 4 and SIGN_OFF.found(read(Reply(text=lines[-1]))):
        lines.pop()
    count = len(Reply(text="\n".join(lines)).paragraphs)
    return Check(count == 2, f"paragraphs before the signature: {count}, expected 2")


def opens_with_verb(reply: Reply, lang: str) -> Check:
    start = re.search(r"([a-z][a-z']*)(\S*)(?: ([a-z]+))?", re.sub(r"^\W*re-", "re", reply.folded))
    if not start:
        return Check(False, "has no first word")
    word, punctuation, following = start.groups()
    if lang == "fr":
        form = "an infinitive"
        met = bool(re.fullmatch(INFINITIVE, word)) and word not in NOT_INFINITIVES.split()
    else:
        form = "a verb in its base form"
        met = is_base_verb(word.removesuffix("'s"), "" if punctuation else following)
    written = Reply(text=reply.plain).words[:1] or (word,)
    return Check(met, f'the first word, "{written[0]}", is {"" if met else "not "}{form}')


def is_base_verb(word: str, following: str | None) -> bool:
    """A common verb, or an uninflected word that takes an object as a verb does."""
    if word in VERBS.split() or word.removeprefix("re") in VERBS.split():
        return True
    if word in NOT_VERBS.split() or re.search(r"'|(?:ing|(?<!e)ed|(?<!p)ly|(?<![su])s)$", word):
        return False
    return following in OBJECTS.split()


def required_word(reply: Reply, lang: str) -> Check:
    word = REQUIRED[lang]
    met = Reply(text=word).folded in reply.folded
    return Check(met, f'{"contains" if met else "lacks"} "{word}"')


def no_em_dash(reply: Reply) -> Check:
    found = re.search(".{0,40}—.{0,40}", reply.text) if "—" in reply else None
    if not found:
        return Check(True, "no em dash")
    return Check(False, f'em dashes: {reply.text.count("—")}, the first in "{found[0].strip()}"')


def signature(reply: Reply) -> Check:
    last = "".join(reply.text.strip().splitlines()[-1:]).strip()
    return Check(last == "D.", f'the last line is "{last[-80:]}", expected "D."')
