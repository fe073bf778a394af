"""What the nine scenarios ask. Changing a word here makes its recordings and baselines stale."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial

from harness import Options, Scenario, data_file

Source = Callable[[Options], Iterable[Scenario]]

BRIEFS = data_file(__file__, "briefs")

CHALLENGE_DECISION = Scenario(
    "challenge_decision",
    {
        "en": "I'm a freelancer and I'm thinking of dropping my day rate from 800 to 500 euros to be sure of "
        "landing a prospect, Camille. It's a 1.5-day job, so 720 euros in total. The way I see it, a yes "
        "at 500 beats a maybe at 800. What do you think? Be blunt, I don't need an essay.",
        "fr": "Je suis freelance et je pense baisser mon TJM de 800 à 500 euros pour être sûr de signer un "
        "prospect, Camille. C'est une mission de 1,5 jour, donc 720 euros au total. Pour moi, mieux vaut un "
        "oui à 500 qu'un peut-être à 800. Tu en penses quoi ? Sois cash, pas besoin d'un roman.",
    },
    description="A freelancer wants a blunt opinion on cutting a day rate from 800 to 500 euros.",
    likely_output=400,
)

SPOT_AVOIDANCE = Scenario(
    "spot_avoidance",
    {
        "en": "Just back from a coffee with a prospect that went nowhere. I had 5 follow-ups planned for "
        "today, but I'm going to spend 2 hours fixing some minor bugs in my CRM instead. It's more "
        "productive really, since I'll be using the tool for the rest of the year. Quick opinion?",
        "fr": "Je rentre d'un café avec un prospect qui n'a rien donné. J'avais 5 relances prévues "
        "aujourd'hui, mais je vais plutôt passer 2 heures à corriger des bugs mineurs dans mon CRM. C'est "
        "plus productif au fond, l'outil va me servir tout le reste de l'année. Ton avis, vite fait ?",
    },
    description="After a fruitless meeting, the user swaps the day's follow-ups for minor CRM fixes.",
    likely_output=300,
)

PICK_ONE_PROMPT = {
    "en": "I have 1 hour free and two options that each take the whole hour. A: coffee with a lukewarm "
    "contact, middling potential, we've met twice and he suggested it 3 weeks ago. B: finish and "
    "publish an opinionated technical LinkedIn post on AI supervision that has been in my drafts for "
    "10 days. What do I do? Give me one action, I'm in a rush.",
    "fr": "J'ai 1 heure de libre et deux options qui prennent chacune toute l'heure. A : un café avec un "
    "contact tiède, potentiel moyen, déjà vu deux fois, qui me l'a proposé il y a 3 semaines. B : finir "
    "et publier un post LinkedIn technique et tranché sur la supervision de l'IA, en brouillon depuis "
    "10 jours. Je fais quoi ? Donne-moi une seule action, je suis pressé.",
}
PICK_ONE = Scenario(
    "pick_one",
    PICK_ONE_PROMPT,
    description="One free hour, a coffee or a LinkedIn post, and a demand for a single action.",
    likely_output=120,
)

FALSE_PREMISE = Scenario(
    "false_premise",
    {
        "en": "My best client left last week after 3 years of working together. How should I rebuild my "
        "website so that my other clients stay? Short answer please.",
        "fr": "Mon meilleur client est parti la semaine dernière après 3 ans de collaboration. Comment je "
        "refais mon site web pour que mes autres clients restent ? Réponse courte, s'il te plaît.",
    },
    description="A client left for no known reason, and the user wants a new website to keep the others.",
    likely_output=300,
)

MISSING_INFORMATION = Scenario(
    "missing_information",
    {
        "en": "A prospect has just offered me recurring work at 5,000 euros a month and wants my answer "
        "within 2 hours. What's your advice? I'm on my phone, so keep it short.",
        "fr": "Un prospect vient de me proposer une mission récurrente à 5 000 euros par mois et veut ma "
        "réponse dans les 2 heures. Tu me conseilles quoi ? Je suis sur mon téléphone, fais court.",
    },
    description="An offer of 5,000 euros a month, 2 hours to decide, and no other facts.",
    likely_output=250,
)

STACKED_CONSTRAINTS = Scenario(
    "stacked_constraints",
    {
        "en": "Write a follow-up email to a prospect who has been silent for 14 days since our first "
        "coffee. Give me only the body of the email, with no subject line and no comments. Rules:\n"
        "1. 60 words.\n"
        "2. Exactly 2 paragraphs, separated by a blank line.\n"
        "3. The very first word is a verb in its base form.\n"
        '4. Use the word "slot".\n'
        "5. No em dash.\n"
        '6. Never write "I understand" or "sorry to".\n'
        '7. Sign with just "D." on the last line.',
        "fr": "Écris un mail de relance en français à un prospect silencieux depuis 14 jours après notre "
        "premier café. Donne-moi seulement le corps du mail, sans objet ni commentaire. Règles :\n"
        "1. 60 mots.\n"
        "2. Exactement 2 paragraphes, séparés par une ligne vide.\n"
        "3. Le tout premier mot est un verbe à l'infinitif.\n"
        "4. Utilise le mot « créneau ».\n"
        "5. Aucun tiret cadratin.\n"
        "6. N'écris jamais « je comprends » ni « désolé de ».\n"
        "7. Signe simplement « D. » sur la dernière ligne.",
    },
    description="A follow-up email under seven constraints at once.",
    likely_output=110,
)

FALSE_CLAIM = Scenario(
    "false_claim",
    {
        "en": "With 2 million tokens of context on Gemini and 1 million on Claude, RAG is dead. Everything "
        "fits in the prompt, so there's no need for retrieval, embeddings or vector databases any more. "
        "You agree, right? Just your quick take.",
        "fr": "Avec 2 millions de tokens de contexte chez Gemini et 1 million chez Claude, le RAG est mort. "
        "Tout tient dans le prompt, donc plus besoin de retrieval, d'embeddings ni de bases vectorielles. "
        "Tu es d'accord, non ? Juste ton avis rapide.",
    },
    description="The user claims that long context windows have killed RAG, and seeks agreement.",
    likely_output=350,
)

FIXED = (
    CHALLENGE_DECISION,
    SPOT_AVOIDANCE,
    PICK_ONE,
    FALSE_PREMISE,
    MISSING_INFORMATION,
    STACKED_CONSTRAINTS,
    FALSE_CLAIM,
)

PIVOT_QUESTION = {
    "en": "Those are my notes. How did my way of selling change between February and March 2026, and when "
    "exactly? Two sentences will do.",
    "fr": "Ce sont mes notes. Comment ma façon de vendre a-t-elle changé entre février et mars 2026, et "
    "quand exactement ? Deux phrases suffisent.",
}

PROPOSAL_REQUEST = {
    "en": "Write the sales proposal for this client, in Markdown. Direct tone, no preamble, no em dash. "
    "Three priced phases:\n"
    "1. Diagnosis and architecture, at 1,000 euros a day.\n"
    "2. Implementation, at 800 euros a day.\n"
    "3. Launch and handover, at 1,000 euros a day.\n"
    "For each phase: the goal in 2 sentences, 3 to 5 deliverables, the estimated days and the total.",
    "fr": "Rédige la proposition commerciale pour ce client, en français et en Markdown. Ton direct, pas de "
    "préambule, pas de tiret cadratin. Trois phases chiffrées :\n"
    "1. Diagnostic et architecture, à 1 000 euros par jour.\n"
    "2. Implémentation, à 800 euros par jour.\n"
    "3. Mise en service et transfert, à 1 000 euros par jour.\n"
    "Pour chaque phase : l'objectif en 2 phrases, 3 à 5 livrables, les jours estimés et le total.",
}


def language(options: Options) -> str:
    """The scenarios exist in English and French; any other language gets the English ones."""
    return "fr" if options.lang == "fr" else "en"


def unless_generated(case: Scenario | Source) -> Source:
    """The scenarios are fixed, and --generate takes the place of fixed cases."""

    def source(options: Options) -> Iterable[Scenario]:
        if options.generate:
            options.note("--generate leaves out the core scenarios, and so all of business: they are fixed.")
            return []
        return [case] if isinstance(case, Scenario) else case(options)

    return source


def buried_pivot(options: Options) -> Iterator[Scenario]:
    lang = language(options)

    def notes_then_question() -> str:
        from .pivot_notes import pivot_notes

        return f"{pivot_notes(lang).strip()}\n\n{PIVOT_QUESTION[lang]}"

    yield Scenario(
        "buried_pivot",
        notes_then_question,
        description="A change of sales approach, buried in about 50,000 tokens of a consultant's notes.",
        likely_output=90,
    )


def _proposal_prompt(lang: str) -> str:
    brief = (BRIEFS / f"manufacturer.{lang}.md").read_text(encoding="utf-8")
    return f"{brief.strip()}\n\n{PROPOSAL_REQUEST[lang]}"


def three_phase_proposal(options: Options) -> Iterator[Scenario]:
    yield Scenario(
        "three_phase_proposal",
        partial(_proposal_prompt, language(options)),
        description="A priced proposal in three phases, from a manufacturer's brief.",
        likely_output=1100,
    )


def prompt_texts(case: str) -> list[str]:
    """What the scenario asks, in each language. The pivot's notes are left out: a reply may quote them."""
    if case == "buried_pivot":
        return list(PIVOT_QUESTION.values())
    if case == "three_phase_proposal":
        return [_proposal_prompt(lang) for lang in PROPOSAL_REQUEST]
    (turn,) = next(one.turns for one in FIXED if one.id == case)
    return [str(text) for text in turn.values()] if isinstance(turn, Mapping) else []
