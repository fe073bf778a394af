"""Which column holds what."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from harness._datasets.question import LETTERS
from harness._datasets.sheet import fold

# Folded names, best first: MMLU-Pro has both `answer` and `answer_index`.
NAMES = {
    "id": "id questionid taskid qid uid case caseid",
    "question": "question questiontext questionstem prompt stem query problem questions text input "
    "enonce 질문 문제",
    "context": "problemdescription context passage",
    "choices": "choices options answerchoices answeroptions candidates endings answers choix 선택지 보기",
    "answer": "correctanswer answerkey answer correctoption correctchoice correct rightanswer answerletter "
    "answerindex answeridx correctindex gold target label key solution bonnereponse reponse 정답 답",
    "subject": "subject category topic domain sujet matiere categorie 과목",
}
_OPTION = r"(option|choice|answer|opt|op|choix|reponse|선택지|보기|)([a-z]|[0-9]{1,2})"


@dataclass(frozen=True, slots=True)
class Columns:
    """Each is a column's name as the file spells it, or None."""

    id: str | None
    question: str | None
    context: str | None
    choices: str | None
    answer: str | None
    subject: str | None
    options: tuple[str, ...]  # a column for each option, in the order of their labels


@lru_cache(maxsize=256)
def find_columns(names: tuple[str, ...]) -> Columns:
    typed = {fold(name): name for name in names}
    found = {role: first_of(known.split(), typed) for role, known in NAMES.items()}
    options = _option_columns(typed)
    if options and found["answer"] is None and found["choices"] == typed.get("answers"):
        found["answer"], found["choices"] = found["choices"], None
    return Columns(**found, options=options)


def first_of(known: Iterable[str], typed: dict[str, str]) -> str | None:
    return next((typed[name] for name in known if name in typed), None)


def is_header(cells: list[str]) -> bool:
    columns = find_columns(tuple(cells))
    # In a file with no header, options may well be words such as "id", "key" or "B".
    first = next(filter(str.strip, cells), "")
    if first.endswith("?") or len(first.split()) > 3:
        return False
    named = (columns.id, columns.question, columns.choices or columns.options, columns.answer)
    return sum(map(bool, named)) >= 2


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
