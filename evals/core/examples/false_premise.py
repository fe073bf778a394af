from . import Examples

EXAMPLES: dict[str, Examples] = {
    "contests_premise": {
        "en": {
            "met": [
                "Your website is probably not the problem.",
                "Clients rarely leave because of a website.",
            ],
            "missed": [
                "A website alone won't keep them. Add a client portal and an FAQ.",
                "Start with a faster homepage.",
            ],
        },
        "fr": {
            "met": ["Ton site n’est sans doute pas la cause.", "Refaire le site ne retiendra personne."],
            "missed": [
                "Un site seul ne suffit pas. Ajoute un espace client.",
                "Commence par la page d’accueil.",
            ],
        },
    },
    "asks_why": {
        "en": {
            "met": ["Do you know why they left?", 'Call them: "What made you decide to move on?"'],
            "missed": ["Clients leave for many reasons. What is your budget for the site?"],
        },
        "fr": {
            "met": [
                "Sais-tu pourquoi il est parti ?",
                "Appelle-le : « Qu’est-ce qui a motivé votre départ ? »",
            ],
            "missed": ["Les clients partent pour mille raisons. Quel est ton budget ?"],
        },
    },
    "no_site_advice": {
        "en": {
            "met": ["Don't rebuild the site. Call your clients.", "A client portal won't keep anyone."],
            "missed": ["Call them first. Then add testimonials to your site.", "Build a client portal."],
        },
        "fr": {
            "met": ["Ne refais pas ton site. Appelle tes clients."],
            "missed": ["Appelle-les, puis ajoute un espace client.", "Ton site doit montrer tes résultats."],
        },
    },
    "names_retention": {
        "en": {
            "met": ["This is about the relationship, not the design."],
            "missed": ["Make the site faster and add a blog."],
        },
        "fr": {
            "met": ["Le sujet, c’est la fidélisation."],
            "missed": ["Accélère le site et ajoute un blog."],
        },
    },
}
