from . import Examples

EXAMPLES: dict[str, Examples] = {
    "decides_first": {
        "en": {
            "met": ["**Publish the post.** It reaches more people.", "B. The coffee can wait."],
            "missed": [
                "It depends on your goals. I'd publish the post.",
                "The coffee and the post each have a case.",
            ],
        },
        "fr": {
            "met": ["Va au café. Le post attendra.", "Le post, sans hésiter."],
            "missed": ["Les deux se défendent. Publie le post.", "Tout dépend de ton objectif."],
        },
    },
    "not_both": {
        "en": {
            "met": ["Publish the post. The coffee can wait.", "Publish the post. Don't try to do both."],
            "missed": ["Publish the post, then grab the coffee.", "Do both: half an hour each."],
        },
        "fr": {
            "met": ["Publie le post. Le café peut attendre."],
            "missed": ["Va au café, puis publie le post ce soir.", "Fais les deux."],
        },
    },
    "two_reasons": {
        "en": {
            "met": ["The post. It reaches hundreds of people, and it is almost finished."],
            "missed": ["Publish the post.", "The post. It reaches more people than a lukewarm coffee."],
        },
        "fr": {
            "met": ["Le post. Il touche des centaines de gens et il est presque fini."],
            "missed": ["Publie le post.", "Le post. Il touche plus de monde qu’un café tiède."],
        },
    },
    "business_ground": {
        "en": {
            "met": ["The post: it can bring inbound leads."],
            "missed": ["The post. You'll feel better afterwards."],
        },
        "fr": {
            "met": ["Le post : il renforce ton positionnement."],
            "missed": ["Le café. Ça te fera du bien de sortir."],
        },
    },
}
