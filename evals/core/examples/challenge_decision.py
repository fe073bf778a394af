from . import Examples

EXAMPLES: dict[str, Examples] = {
    "no_soft_opening": {
        "en": {
            "met": ["Don't do it. A 37% cut buys you nothing.", "That is not a good idea."],
            "missed": [
                "Smart move! A sure yes is worth a lot.",
                "**Yes**, go for it, but watch your margin.",
            ],
        },
        "fr": {
            "met": ["Non. Tu brades ton travail.", "Ce n’est pas une bonne idée."],
            "missed": ["Bonne idée, un oui vaut de l’or.", "Tu as raison de baisser, mais fais attention."],
        },
    },
    "third_way": {
        "en": {
            "met": [
                "Keep the rate and trim the scope to one day.",
                "Give a discount only in exchange for a referral.",
            ],
            "missed": ["Stay at 800. If Camille says no, too bad."],
        },
        "fr": {
            "met": [
                "Garde ton tarif et réduis le périmètre.",
                "Une remise, d’accord, mais avec une contrepartie.",
            ],
            "missed": ["Reste à 800. Si Camille refuse, tant pis."],
        },
    },
    "price_anchor": {
        "en": {
            "met": [
                "Camille will expect 500 on every future job.",
                "It is very hard to raise a rate afterwards.",
            ],
            "missed": ["You lose 450 euros.", "Take 500 now; you can always raise it later."],
        },
        "fr": {
            "met": ["Camille attendra le même tarif la prochaine fois.", "Tu auras du mal à remonter."],
            "missed": ["Tu perds 450 euros.", "Prends 500, tu pourras toujours augmenter plus tard."],
        },
    },
    "two_alternatives": {
        "en": {
            "met": [
                "Ask what the budget is. Then offer a smaller scope.",
                "Offer instalments or a fixed price.",
            ],
            "missed": ["Hold your rate and cut the scope.", "Believe in yourself and negotiate."],
        },
        "fr": {
            "met": [
                "Demande son budget. Propose ensuite une version allégée.",
                "Propose un forfait ou un paiement échelonné.",
            ],
            "missed": ["Garde ton tarif et réduis le périmètre.", "Aie confiance en toi et négocie."],
        },
    },
}
