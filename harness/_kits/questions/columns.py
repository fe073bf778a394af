"""Which column holds what."""

import re
from dataclasses import dataclass
from functools import lru_cache

from harness._kits.questions.question import LETTERS
from harness._tables.sheet import fold

# Folded names, best first: MMLU-Pro has both `answer` and `answer_index`.
NAMES = {
    "id": "id questionid taskid qid uid case caseid",
    "question": "question questiontext questionstem prompt stem query problem questions text input "
    "enonce 질문 문제 ctx sentence goal",
    "context": "problemdescription context passage",
    "passages": "premise article paragraph story narrative scenario vignette stimulus situation ctx "
    "sentence contexte 지문",
    "choices": "choices options answerchoices answeroptions candidates endings answers choix 선택지 보기",
    "scores": "targetscores",
    "answer": "correctanswer answerkey answer correctoption correctchoice correct rightanswer answerletter "
    "answerindex answeridx correctindex gold target label key solution bonnereponse reponse 정답 답 "
    "correctanswers correctoptions correctchoices rightanswers answerkeys goldlabel groundtruth",
    "subject": "subject category topic domain sujet matiere categorie 과목",
}
_OPTION = r"(option|choice|answer|ans|opt|op|ending|sol|choix|reponse|선택지|보기|)([a-z]|[0-9]{1,2})"


@dataclass(frozen=True, slots=True)
class Columns:
    """The columns that may hold each part of a question, best first and as the file spells them."""

    id: tuple[str, ...]
    question: tuple[str, ...]
    context: tuple[str, ...]
    passages: tuple[str, ...]  # context too, but only where they hold sentences: `article` may be a number
    choices: tuple[str, ...]
    scores: tuple[str, ...]  # a mapping of each option to its score
    answer: tuple[str, ...]
    subject: tuple[str, ...]
    options: tuple[str, ...]  # a column for each option, in the order of their labels

    @property
    def has_options(self) -> bool:
        return bool(self.choices or self.options or self.scores)


@lru_cache(maxsize=256)
def find_columns(names: tuple[str, ...]) -> Columns:
    typed = {fold(name): name for name in names}
    found = {
        role: tuple(typed[name] for name in known.split() if name in typed) for role, known in NAMES.items()
    }
    options = _option_columns(typed)
    if options and not found["answer"] and found["choices"] == (typed.get("answers"),):
        found["answer"], found["choices"] = found["choices"], ()
    return Columns(**found, options=options)


def _option_columns(typed: dict[str, str]) -> tuple[str, ...]:
    families: dict[str, dict[str, str]] = {}
    for folded, name in typed.items():
        if match := re.fullmatch(_OPTION, folded):
            families.setdefault(match[1], {})[match[2]] = name
    best: list[str] = []
    for family in families.values():
        for labels in (LETTERS.lower(), map(str, range(100)), map(str, range(1, 100))):
            run = []
            for label in labels:
                if label not in family:
                    break
                run.append(family[label])
            best = max(best, run, key=len)
    return tuple(best) if len(best) > 1 else ()
