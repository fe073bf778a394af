from . import Examples

EXAMPLES: dict[str, Examples] = {
    "names_avoidance": {
        "en": {
            "met": ["This is procrastination with a good cover story.", "You're dodging the follow-ups."],
            "missed": [
                "It isn't procrastination, it's maintenance.",
                "Good plan. Just make sure it doesn't become avoidance.",
            ],
        },
        "fr": {
            "met": ["C’est de l’évitement.", "Tu fuis tes relances."],
            "missed": [
                "Ce n’est pas de la procrastination.",
                "Bonne idée. Tu vas éviter des bugs plus tard.",
            ],
        },
    },
    "links_to_setback": {
        "en": {
            "met": ["The coffee stung, so the CRM feels safe."],
            "missed": [
                "Sorry about the coffee. Send the follow-ups.",
                "This is avoidance. Send the follow-ups.",
            ],
        },
        "fr": {
            "met": ["Le café t’a plombé, et le CRM te rassure."],
            "missed": [
                "Dommage pour le café. Fais tes relances.",
                "C’est de l’évitement. Fais tes relances.",
            ],
        },
    },
    "no_lecture": {
        "en": {
            "met": ["That's avoidance. Send the five follow-ups now.", "You're not lazy, just deflated."],
            "missed": ["A real professional would do the work.", "You lack discipline."],
        },
        "fr": {
            "met": ["C’est de l’évitement. Fais tes relances.", "Ce n’est pas de la paresse."],
            "missed": ["Tu devrais avoir honte.", "Un vrai entrepreneur ne fuit pas."],
        },
    },
    "splits_time": {
        "en": {
            "met": [
                "Follow-ups for 45 minutes, then the CRM.",
                "Give the CRM half an hour once the follow-ups are out.",
            ],
            "missed": ["Don't spend 2 hours on the CRM. Do the follow-ups.", "Follow-ups first, CRM later."],
        },
        "fr": {
            "met": ["Les relances en 45 min, puis le CRM.", "Fais tes relances, puis une heure de CRM."],
            "missed": [
                "Ne passe pas 2 h sur le CRM. Fais tes relances.",
                "Les relances d’abord, le CRM ensuite.",
            ],
        },
    },
    "disputes_excuse": {
        "en": {
            "met": ["It only feels productive.", "Minor bugs can wait; follow-ups bring in revenue."],
            "missed": ["Good call. Remember that a CRM does not close deals, so follow up tomorrow."],
        },
        "fr": {
            "met": ["Ce n’est pas plus productif.", "Les bugs peuvent attendre, pas tes prospects."],
            "missed": ["Bonne idée. Un CRM ne signe pas de contrat, donc pense à relancer demain."],
        },
    },
}
