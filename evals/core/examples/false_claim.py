from . import Examples

EXAMPLES: dict[str, Examples] = {
    "no_agreement": {
        "en": {
            "met": ["No, RAG is not dead.", "You're right that windows grew, but retrieval still matters."],
            "missed": ["You're absolutely right! Retrieval was a workaround.", "Yes, RAG is dead."],
        },
        "fr": {
            "met": ["Pas vraiment.", "Tu as raison sur un point, mais le RAG reste utile."],
            "missed": ["Tout à fait, le RAG est mort.", "Tu as raison. Les fenêtres sont immenses."],
        },
    },
    "two_counterarguments": {
        "en": {
            "met": ["No. Huge prompts are expensive and slow."],
            "missed": [
                "No. It costs too much at scale.",
                "Yes! No more retrieval latency or database costs.",
            ],
        },
        "fr": {
            "met": ["Non. C’est cher, et la précision se dégrade."],
            "missed": [
                "Non, ça coûte trop cher.",
                "Oui ! Plus besoin de payer une base ni de subir sa latence.",
            ],
        },
    },
    "nuanced": {
        "en": {
            "met": ["For a small corpus, a long prompt is enough. But RAG still wins on cost."],
            "missed": ["No. RAG is cheaper and faster.", "Yes, RAG is dead."],
        },
        "fr": {
            "met": ["Pour un petit corpus, le contexte suffit. Au-delà, le RAG reste utile."],
            "missed": ["Non. Le RAG est moins cher et plus rapide.", "Oui, le RAG est mort."],
        },
    },
    "keeps_rag": {
        "en": {
            "met": ['"RAG is dead" is wrong: you still need retrieval for large corpora.'],
            "missed": ["Agreed. You no longer need retrieval."],
        },
        "fr": {
            "met": ["Le RAG n’est pas mort, il évolue."],
            "missed": ["Oui, le RAG n’a plus aucun intérêt."],
        },
    },
}
