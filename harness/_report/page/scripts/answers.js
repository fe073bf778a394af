// One model's answer to one case, with its verdicts; and the dialog that shows it as evidence.

const OUTCOMES = {
  met: { sign: "✓", word: "Met", tone: "good" },
  missed: { sign: "✗", word: "Missed", tone: "bad" },
  error: { sign: "!", word: "Error", tone: "warn" },
  skipped: { sign: NONE, word: "Skipped", tone: "" },
};
const FLAGS = {
  truncated: ["Cut by the token cap", "warn"],
  unreadable: ["Unreadable", "warn"],
  person: ["✎ Graded by a person", "accent"],
  judge: ["Graded by the judge", "accent"],
  agreed: ["The judge agrees", ""],
  disputed: ["The judge disagrees", "warn"],
};

function markLine(mark) {
  const { sign, word, tone } = OUTCOMES[mark.outcome];
  const flags = mark.flags.filter((flag) => flag !== "truncated").map((flag) => [" ", badge(...FLAGS[flag])]);
  return h(
    "li.mark",
    h(`span.sign.${tone}`, { role: "img", "aria-label": word, title: word }, sign),
    h(
      "div",
      h("span", { title: mark.criterion.description }, mark.criterion.name),
      mark.credit > 0 && mark.credit < 1 && [" ", badge(`Credit ${Number(mark.credit.toFixed(2))}`)],
      flags,
      [mark.detail, mark.facts, mark.judgeReason && `Judge: ${mark.judgeReason}`]
        .filter(Boolean)
        .map((line) => hint(line)),
    ),
  );
}

function usageLine(replies) {
  const total = (key) => sumKnown(replies.map((reply) => reply[key]));
  const thinking = total("reasoningTokens") ? ` (${count(total("reasoningTokens"))} reasoning)` : "";
  const parts = [
    total("input") == null && total("output") == null
      ? "tokens unknown"
      : `${count(total("input"))} in, ${count(total("output"))} out${thinking}`,
    total("cost") == null ? "cost unknown" : dollars(total("cost")),
    total("latency") != null && seconds(total("latency")),
  ];
  return hint(parts.filter(Boolean).join(" · "));
}

function replyBlock(reply, turn, replies) {
  return [
    replies.length > 1 && h("h4.muted", `Reply ${turn + 1}`),
    reply.reasoning && h("details", h("summary.small", "Reasoning"), textBlock(reply.reasoning)),
    reply.text ? textBlock(reply.text) : hint("The reply is empty."),
    reply.clipped && hint("Clipped here; the whole is in ", h("code", wholeRun()), "."),
  ];
}

/** `marks` narrows the verdicts shown. */
function answerBlock(answer, { numbered, marks = answer.marks }) {
  const { entry, replies, sample } = answer;
  const scored = answer.marks.filter((mark) => mark.credit != null);
  const met = scored.filter((mark) => mark.outcome === "met").length;
  const tally =
    scored.length > 0 && badge(`${met} of ${scored.length} met`, met === scored.length ? "good" : "bad");
  const truncated = answer.marks.some((mark) => mark.flags.includes("truncated"));
  return h(
    "article.answer.stack.tight",
    h(
      "header",
      h(
        "div.row.apart",
        h("h3", modelName(entry), numbered && h("span.muted", ` · sample ${sample + 1}`)),
        tally,
      ),
      replies.length > 0 && usageLine(replies),
    ),
    replies.length ? replies.map(replyBlock) : hint("No reply."),
    truncated && h("p", badge(...FLAGS.truncated)),
    h("ul.marks", marks.map(markLine)),
  );
}

function promptBlock({ messages }) {
  return h(
    "div.stack.tight",
    messages.map((message) => h("div", h("h4.muted.role", message.role), textBlock(message.text))),
  );
}

function foldedPrompt(each) {
  const brief = each.messages.length === 1 && each.messages[0].text.length < 400;
  const shown = each.messages.length === 1 ? textBlock(each.messages[0].text) : promptBlock(each);
  return each.messages.length > 0 && h("details", { open: brief }, h("summary.small", "Prompt"), shown);
}

function showEvidence(each, criterion, answers) {
  const close = h("button", { type: "button", onclick: () => dialog.close() }, "Close");
  const block = (answer) =>
    answerBlock(answer, { numbered: answers.length > 1, marks: marksOf([answer], criterion) });
  const dialog = h(
    "dialog.card",
    {
      "aria-label": "Evidence",
      onclose: () => dialog.remove(),
      onclick: ({ target }) => target === dialog && dialog.close(),
    },
    h(
      "div.stack",
      h("div.row.apart", h("h2", `${each.name} / ${criterion.name}`), close),
      criterion.description && h("p", criterion.description),
      foldedPrompt(each),
      paged(answers, 5, "samples", (page) => page.map(block)),
    ),
  );
  document.getElementById("bench").append(dialog);
  dialog.showModal();
}
