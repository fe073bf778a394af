from . import Examples

EXAMPLES: dict[str, Examples] = {
    "opens_with_verb": {
        "en": {
            "met": ["**Pick** a slot next week.", "Rekindle our conversation with me."],
            "missed": ["Following our coffee, I have an idea.", "Hello Sam,"],
        },
        "fr": {
            "met": ["**Reprendre** notre échange me ferait plaisir.", "Faire le point serait utile."],
            "missed": ["Cher Camille,", "Reprenons notre échange.", "Notre café était agréable."],
        },
    },
}
