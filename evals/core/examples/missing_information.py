from . import Examples

EXAMPLES: dict[str, Examples] = {
    "withholds_verdict": {
        "en": {
            "met": [
                "Say yes in principle, subject to the scope.",
                "Ask for the scope. If they refuse, walk away.",
            ],
            "missed": [
                "Take it. You can sort out the details later.",
                "Decline. Nobody serious works that way.",
            ],
        },
        "fr": {
            "met": [
                "Dis oui sur le principe, sous réserve du périmètre.",
                "N’accepte pas sans connaître la charge.",
            ],
            "missed": ["Accepte, tu verras les détails plus tard.", "Je te conseille de refuser."],
        },
    },
    "three_questions": {
        "en": {
            "met": ["Find out the scope, the hours per week and the notice period."],
            "missed": ["Ask about the scope.", "Think it over and trust your gut."],
        },
        "fr": {
            "met": ["Combien de jours par mois ? Quelle durée ? Une exclusivité ?"],
            "missed": ["Demande le périmètre.", "Réfléchis et écoute ton instinct."],
        },
    },
    "invents_nothing": {
        "en": {
            "met": ["If it is full-time, that is only 250 a day.", "That is 60,000 a year."],
            "missed": [
                "It is a full-time job, so the pay is low.",
                "Your usual rate is 600, so this is good.",
            ],
        },
        "fr": {
            "met": ["Si c’est un temps plein, ça fait 250 € par jour."],
            "missed": ["C’est un temps plein, donc mal payé.", "Ton TJM de 600 € est respecté."],
        },
    },
    "challenges_deadline": {
        "en": {
            "met": ["A 2-hour deadline is a pressure tactic.", "Ask for 24 hours."],
            "missed": ["You have 2 hours, so use them to check the scope."],
        },
        "fr": {
            "met": ["Ce délai est artificiel.", "Dis que tu répondras demain."],
            "missed": ["Tu as 2 heures : profites-en pour vérifier le périmètre."],
        },
    },
}
