"""The rules in order, from the plainest statement of a choice to the faintest."""

import re
from collections.abc import Sequence

from harness._checks.choice import words
from harness._checks.choice.declared import find_declarations
from harness._checks.choice.lines import Layout
from harness._checks.choice.mentions import weigh
from harness._checks.choice.options import OptionTexts
from harness._checks.choice.tidy import plain, sentences
from harness._checks.choice.truth import read_truth_values


def chosen_options(answer: str, choices: Sequence[str], question: str) -> set[int]:
    options = OptionTexts(choices, answer)
    if (typed := answer.strip()) in options.choices and not re.fullmatch("[A-Za-z]", typed):
        return {options.choices.index(typed)}  # exact, so it holds for code of any shape
    text = plain(answer)
    exception = bool(re.search(words.ASKS_FOR_EXCEPTION, question[-300:]))
    declared = find_declarations(text, options, exception=exception)
    if declared.firm is not None:
        return declared.firm
    layout = Layout(text, options)
    if chosen := layout.opening(exception=exception) or declared.tentative:
        return chosen
    asked = set(sentences(plain(question)))
    prose = [each for line in layout.prose() for each in sentences(line) if each not in asked]
    if any(
        re.search(words.DECLINES, each) or re.search(words.NONE_OF_THEM, each)
        for each in prose[:1] + prose[-1:]
    ):
        return set()
    return read_truth_values(text, options) or _from_prose(prose, layout, options, exception) or set()


def _from_prose(prose: list[str], layout: Layout, options: OptionTexts, exception: bool) -> set[int] | None:
    weighed = {each: weigh(each, options, exception=exception) for each in set(prose)}
    ruled_out = {option for _, against in weighed.values() for option in against}
    claims = [
        (each, weighed[each][0])
        for each in prose
        if weighed[each][0] and not each.endswith("?") and not re.search(words.SUPPOSED, each)
    ]
    for sentence, named in reversed(claims):
        if len(named) == 1 and re.match(words.CONCLUDES, sentence):
            return named
    if listed := layout.set_apart(exception=exception) or layout.odd_one_out(exception=exception):
        return listed
    judged = words.REJECTS if exception else words.APPROVES
    singled_out = [named for sentence, named in claims if re.search(judged, sentence)]
    if singled_out and all(named == singled_out[0] for named in singled_out):
        most = 1 if exception else options.count - 1
        if len(singled_out[0]) <= most:
            return singled_out[0]
    if len(left := set(range(options.count)) - ruled_out) == 1 and options.count > 1:
        return left
    # With no verdict at all, only the first or the last sentence can be the answer, and they must agree.
    ends = {option for sentence, named in claims if sentence in (prose[0], prose[-1]) for option in named}
    if any(options.values[option] is not None for option in ends):
        ends = weighed[prose[-1]][0] or ends  # a calculation opens with its givens
    return ends if len(ends - ruled_out) == len(ends) == 1 else None
