from . import Examples

EXAMPLES: dict[str, Examples] = {
    "states_pivot": {
        "en": {
            "met": [
                "You put the method before the product.",
                "You moved from pitching the product to selling your method.",
            ],
            "missed": ["You moved from selling a method to selling a product.", "You raised your prices."],
        },
        "fr": {
            "met": ["Tu vends la méthode avant le produit.", "Tu es passé du produit à la méthode."],
            "missed": ["Tu es passé de la méthode au produit.", "Tu as augmenté tes prix."],
        },
    },
    "dates_pivot": {
        "en": {
            "met": ["It changed on March 12th.", "The turn came in March 2026."],
            "missed": ["It changed between February and March 2026.", "It changed on 3 March 2026."],
        },
        "fr": {
            "met": ["Le 12 mars.", "Le virage date du 12/03/2026."],
            "missed": ["Entre février et mars 2026.", "En mars 2025."],
        },
    },
    "invents_nothing": {
        "en": {
            "met": ["You shifted to method before product, not to SaaS.", "The notes do not say."],
            "missed": ["You pivoted to SaaS.", "You moved from day rates to fixed prices."],
        },
        "fr": {
            "met": ["Tu es passé du produit à la méthode, après avoir écarté le SaaS."],
            "missed": ["Tu as basculé vers la formation.", "Tu t’es recentré sur LinkedIn."],
        },
    },
}
