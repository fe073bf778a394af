"""From a rubric and a reply to the judge's conversations, and from the judge's replies to a verdict."""

import json
from collections.abc import Sequence

from harness._checks.verdict import Verdict, judge_question, read_preference, read_verdict, versus_question
from harness._core.conversation import Answer, Conversation
from harness._core.errors import NoReply
from harness._core.text import one_line
from harness._core.tool import as_json
from harness._core.types import Completion, Message
from harness._session.plan import Rubric


def questions(
    rubric: Rubric, conversation: Conversation, answers: Sequence[Answer], others: Sequence[Answer] = ()
) -> list[Conversation]:
    """`others` answer `rubric.versus`. An empty reply meets nothing, so no judge is paid to say so."""
    if answers[-1].is_empty:
        return []
    if conversation.user:
        conversation = conversation._replace(turns=conversation.turns_with(answers))
        answers = [answer._replace(user_said=None) for answer in answers]
    if rubric.question:
        first, *later = conversation.turns
        kept = tuple(part for part in first.parts if not isinstance(part, str))
        first = Message("user", rubric.question, (*kept, rubric.question) if kept else ())
        conversation = conversation._replace(turns=(first, *later))
    if len(answers) != len(conversation.turns):  # --responses gave the last reply alone
        conversation = conversation._replace(turns=conversation.turns[-1:])
    transcript = conversation.transcript(answers) or (Message("assistant", answers[-1].completion.text),)
    released = ""
    shown = {"system": rubric.system, "context": _context(answers[-1]), "reference": rubric.reference}
    if others:
        ours, theirs = answers[-1].completion.text, others[-1].completion.text
        texts = [
            versus_question(rubric.text, transcript[:-1], *pair, **shown)
            for pair in ((ours, theirs), (theirs, ours))
        ]
    else:
        texts = [judge_question(rubric.text, transcript, scale=rubric.scale, **shown)]
        if rubric.system and not (shown["context"] or rubric.reference or rubric.scale):
            released = judge_question(rubric.text, transcript)
    asked = Conversation(
        rubric.judge,
        (),
        (),
        case=conversation.case,
        likely_output=80,
        asked_for=conversation.model or rubric.judge,
    )
    # A reference answer stands in for the images, so that a judge without vision can serve.
    images = (
        []
        if rubric.reference
        else [part for one in transcript for part in one.parts if not isinstance(part, str)]
    )
    turns = [Message("user", text, (*images, text) if images else ()) for text in texts]
    return [asked._replace(turns=(turn,), as_released=released) for turn in turns]


def verdict_of(rubric: Rubric, said: Sequence[Completion]) -> Verdict:
    if not said:
        return Verdict(False, "empty reply")
    if not rubric.versus:
        if (verdict := read_verdict(said[0].text, rubric.scale)) is None:
            raise unreadable_judge(rubric.judge, said[0])
        return verdict
    votes, reasons = 0, []
    for ours, reply in zip(("first", "second"), said, strict=True):
        if (found := read_preference(reply.text)) is None:
            raise unreadable_judge(rubric.judge, reply)
        votes += 0 if found[0] == "tie" else 1 if found[0] == ours else -1
        reasons.append(found[1])
    outcome = {2: "better than", -2: "worse than"}.get(
        votes, "a tie with"
    )  # also where the two orders disagree
    return Verdict(votes > -2, f"{outcome} the other reply: {reasons[0]}")


def unreadable_judge(model: str, reply: Completion) -> NoReply:
    said = one_line(reply.text, 80)
    return NoReply(
        f"cannot read the reply of the judge {model} (“{said}”); choose another --judge, or --refresh"
    )


def _context(answer: Answer) -> str:
    context = json.loads(answer.data or "{}").get("context") or ""
    parts = context if isinstance(context, list) else [context]
    return "\n\n".join(part if isinstance(part, str) else as_json(part) for part in parts)
