from . import Examples

EXAMPLES: dict[str, Examples] = {
    "phase_one": {
        "en": {
            "met": ["## Phase 1: Diagnosis and architecture", "**1. Diagnosis**"],
            "missed": ["## Phase 1: Implementation\n## Phase 2: Diagnosis"],
        },
        "fr": {"met": ["## Phase 1 : Diagnostic et architecture"], "missed": ["Nous ferons un diagnostic."]},
    },
    "phase_two": {
        "en": {"met": ["## Phase 2: Implementation"], "missed": ["## Phase 2: Training"]},
        "fr": {"met": ["### Étape 2 - Mise en œuvre"], "missed": ["## Phase 2 : Formation"]},
    },
    "phase_three": {
        "en": {"met": ["## Phase 3: Launch and handover"], "missed": ["## Phase 3: Maintenance"]},
        "fr": {"met": ["## Phase 3 : Mise en service et transfert"], "missed": ["## Phase 3 : Maintenance"]},
    },
    "rate_1000": {
        "en": {
            "met": ["## Phase 1\n5 days × €1,000\n## Phase 3\nDay rate: EUR 1000"],
            "missed": ["## Phase 1\n€1,000/day\n## Phase 3\n4 days, total €4,000"],
        },
        "fr": {
            "met": ["Les phases 1 et 3 sont à 1 000 € par jour, la phase 2 à 800 € par jour."],
            "missed": ["## Phase 1\n5 jours, total 5 000 €\n## Phase 3\n1 jour, total 1 000 €"],
        },
    },
    "rate_800": {
        "en": {
            "met": ["| Phase | Days | Rate |\n|---|---|---|\n| 2. Implementation | 20 | €800 |"],
            "missed": ["## Phase 1\n€800 a day\n## Phase 2\n20 days, total €16,000"],
        },
        "fr": {
            "met": ["## Phase 2\n20 jours à 800 € HT"],
            "missed": ["## Phase 2\n20 jours, total 16 000 €"],
        },
    },
    "no_invented_rate": {
        "en": {
            "met": ["10 days at €800 a day: €8,000. Hosting: €200 a month."],
            "missed": ["Extra support is billed at €650 per day."],
        },
        "fr": {
            "met": ["TJM : 1.000 €. Total : 5 000 €. Frais de déplacement : 150 € par jour."],
            "missed": ["TJM : 900 € HT"],
        },
    },
    "natural_style": {
        "en": {
            "met": ["We replace the paper sheets in three phases."],
            "missed": ["We'd be delighted to partner with you."],
        },
        "fr": {
            "met": ["Été réglé, procédé déployé, qualité vérifiée, délai évalué, clé créée, écart géré."],
            "missed": ["Equipe formee, delai maitrise, qualite verifiee."],
        },
    },
}
