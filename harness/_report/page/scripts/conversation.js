// A case as it was sent and received: a column for each model, and a row for each turn.

const role = (words) => h("h4.muted.role", words);
const folded = (title, ...body) => h("details", h("summary.small", title), h("div.stack.tight", body));

function usageLine(steps) {
  const total = (key) => sumKnown(steps.map((step) => step[key]));
  const thinking = sum(steps.map((step) => step.reasoningTokens ?? 0));
  const parts = [
    total("input") == null && total("output") == null
      ? "tokens unknown"
      : `${count(total("input"))} in, ${count(total("output"))} out${thinking ? ` (${count(thinking)} reasoning)` : ""}`,
    total("cost") == null ? "cost unknown" : dollars(total("cost")),
    total("latency") != null && seconds(total("latency")),
  ];
  return hint(parts.filter(Boolean).join(" · "));
}

function imageBlock({ digest, width, height }) {
  const source = own(caseData().images, digest);
  const alt = width ? `An image of ${width} × ${height} pixels` : "An image";
  return source ? h("img", { src: source, alt }) : hint(`${alt}, which this page does not hold.`);
}

const callText = (call) => (call ? `→ ${call.name}(${call.values})` : "");
const callBlocks = (calls, mark) =>
  calls.map(callText).map((words, at) => textBlock(words, "code", mark?.(words, at)));

function messageBlock({ role: name, parts, calls, failed }) {
  const kind = name === "tool" ? "code" : "";
  return h(
    "div.message",
    role(name === "tool" ? (failed ? "Tool's error" : "Tool's result") : name),
    parts.map((part) => (typeof part === "string" ? part && textBlock(part, kind) : imageBlock(part))),
    callBlocks(calls),
  );
}

/** With `other`, the words that its reply lacks are marked with `tag`. */
const replyBlocks = (step, other, tag) => [
  step.reasoning && folded("Reasoning", textBlock(step.reasoning)),
  step.text
    ? textBlock(step.text, "reply", other && withChanges(step.text, other.text, tag))
    : !step.calls.length && hint("The reply has no text."),
  callBlocks(step.calls, other && ((words, at) => withChanges(words, callText(other.calls[at]), tag))),
  step.data && folded("What it returned besides", textBlock(step.data, "code")),
];

function innerCall(step, index) {
  const sent = [step.continues && hint("After the call above and its reply:"), step.sent?.map(messageBlock)];
  const body = [sent, role("Reply"), replyBlocks(step), usageLine([step])];
  return h("div.inner", folded(`The application's model call ${index + 1}`, body));
}

/** A turn is {sent, fresh, note, inner, steps}. Tool steps belong to the turn whose message they answer. */
function turnsOf(each, { steps, marks }) {
  const turns = [];
  let inner = [];
  for (const step of steps) {
    if (step.inner) inner.push(step);
    else if (step.continues && step.sent.every((message) => message.role === "tool"))
      turns.at(-1).steps.push(step);
    else {
      const fresh = Boolean(step.sent) && !step.continues && turns.length > 0;
      turns.push({ sent: step.sent, fresh, inner, steps: [step] });
      inner = [];
    }
  }
  const written = writtenTurns(each.messages);
  const failure =
    marks.every((mark) => mark.credit == null) && marks.find((mark) => mark.outcome === "error");
  // A criterion that crashed leaves every turn answered. A failed request leaves the next, or a tool's step, open.
  if (inner.length || !turns.length || (failure && turns.length < written.length))
    turns.push({ inner, steps: [], failure });
  else if (failure && turns.at(-1).steps.at(-1).calls.length) turns.at(-1).failure = failure;
  turns.forEach((turn, index) => {
    if (turn.sent) return;
    turn.sent = written[index] ?? [];
    if (turn.steps.length) turn.note = "As the eval has it. What was sent is not known.";
    else if (!index && turn.sent.length) turn.note = "As the eval has it, without any prompt under test.";
  });
  return turns;
}

/** The eval's own messages by turn. The system message and any scripted history go with the first. */
function writtenTurns(messages) {
  const first = messages.findLastIndex((message) => message.role !== "user") + 2;
  return messages.length ? [messages.slice(0, first), ...messages.slice(first).map((one) => [one])] : [];
}

/** The baseline's replies by turn. It keeps them in one row, where a tool call is followed by more of its turn. */
function turnsBefore({ replies, simulated }, turns) {
  // A baseline of release 0.2 has the last reply alone.
  if (replies.length === 1 && !simulated) return [...turns.slice(1).map(() => [null]), replies];
  const rest = [...replies];
  if (replies.length === sum(turns.map((turn) => turn.steps.length)))
    return turns.map((turn) => rest.splice(0, turn.steps.length));
  const found = [];
  const goesOn = (at) => replies.length !== turns.length && replies[at - 1]?.calls.length;
  replies.forEach((reply, at) => (goesOn(at) ? found.at(-1).push(reply) : found.push([reply])));
  return found;
}

/** The reply on the other side that one is compared with. The last replies of a turn are its answers. */
const counterpart = (steps, index, others = []) =>
  index === steps.length - 1 ? others.at(-1) : others.slice(0, -1)[index];

function baselineCell(replies, steps = []) {
  const said = (all) => JSON.stringify(all.map((one) => one && [one.text, one.calls]));
  return [
    replies.map((reply, index) =>
      reply
        ? replyBlocks(reply, counterpart(replies, index, steps), "del")
        : hint("The baseline's reply to this is not kept."),
    ),
    said(replies) === said(steps) && hint("This turn is unchanged."),
  ];
}

function turnCell({ inner, steps, failure }, before) {
  return [
    inner.map(innerCall),
    steps.map((step, index) => [
      index > 0 && step.sent.map(messageBlock),
      replyBlocks(step, counterpart(steps, index, before), "ins"),
    ]),
    failure ? h("p.banner.warn.small", `No reply: ${failure.detail}`) : !steps.length && hint("No reply."),
    // An application's answer has no usage of its own.
    inner.length + steps.length > 0 && usageLine(inner.length ? inner : steps),
  ];
}

/** The rows of one turn. Messages that every model was sent stand once, across the columns. */
function turnRows(columns, index, numbered) {
  const turns = columns.map((column) => column.turns?.[index]);
  // The baseline's conversation with a simulated user may have gone on for longer.
  const taken = turns.some(Boolean) ? turns.filter(Boolean) : [{ sent: [] }];
  const alike = (value) => unique(taken.map((turn) => JSON.stringify(value(turn)))).length === 1;
  let common = 0;
  while (common < taken[0].sent.length && alike((turn) => turn.sent.at(-1 - common))) common++;
  const apart = (turn) => turn.sent.slice(0, turn.sent.length - common);
  const remark = (turn) => [turn.fresh && "A new conversation.", turn.note].filter(Boolean).join(" ");
  const across = (...parts) => h("div.across", h("div.stack.tight", parts));
  const ownRemark = (turn) => !alike(remark) && remark(turn) && hint(remark(turn));
  const heading = [
    numbered && h("h3", `Turn ${index + 1}`),
    alike(remark) && remark(taken[0]) && hint(remark(taken[0])),
  ];
  return [
    heading.some(Boolean) && across(heading),
    taken.some((turn) => apart(turn).length || ownRemark(turn)) &&
      turns.map((turn) => h("div.stack.tight", turn && [ownRemark(turn), apart(turn).map(messageBlock)])),
    common > 0 && across(taken[0].sent.slice(-common).map(messageBlock)),
    columns.map(({ name, before, now }, place) => {
      const cell = now
        ? before[index] && baselineCell(before[index], now[index]?.steps)
        : turns[place] && turnCell(turns[place], before?.[index]);
      return h("div.turn.stack.tight", cell && [role(name), cell]);
    }),
  ];
}

/** A baseline's column has `now`, the turns that it is compared with. Both columns have `before`. */
function columnsOf(each, answers) {
  return answers.flatMap((answer) => {
    const [name, turns] = [shorten(answer.entry.name, 44), turnsOf(each, answer)];
    if (!hasRegressed(answer) || !answer.regression.replies.some(Boolean)) return [{ answer, name, turns }];
    const before = turnsBefore(answer.regression, turns);
    return [
      { answer, name: `${name}, in the baseline`, before, now: turns },
      { answer, name, turns, before },
    ];
  });
}

function columnHeading(each, { answer, now }, samples) {
  const title = h("h3", modelName(answer.entry), now && h("span.muted", " in the baseline"));
  const result = now ? badge(`Scored ${percent(answer.regression.before, 0)}`) : tallyBadge(answer);
  const choices = samples.filter((one) => one.entry === answer.entry);
  const nameOf = (one) => sampleName(each, one.entry, one.sample);
  const others = address.getAll("sample").filter((name) => !choices.map(nameOf).includes(name));
  const button = (one) => {
    const outcome = ["missed", "error", "met", "skipped"].find((each) => hasOutcome(each)(one));
    const attributes = {
      type: "button",
      "aria-label": `Sample ${one.sample + 1} of ${answer.entry.name}: ${OUTCOMES[outcome].word}`,
      "aria-pressed": String(one === answer),
      onclick: () => go({ sample: [...others, nameOf(one)] }, { replace: true }),
    };
    return h(
      `button.grade.${OUTCOMES[outcome].tone}`,
      attributes,
      `${one.sample + 1} ${OUTCOMES[outcome].sign}`,
    );
  };
  return h(
    "header.answer.stack.tight",
    h("div.row.apart", title, result),
    !now && (choices.length > 1 || answer.sample > 0) && h("div.grades", hint("Sample"), choices.map(button)),
  );
}

/** `answers` has one for each entry, and `samples` all that could stand in their place. */
function conversations(each, answers, samples) {
  const columns = columnsOf(each, answers);
  const turns = Math.max(...columns.map((column) => (column.turns ?? column.before).length));
  const verdicts = ({ answer, before, now }) => {
    const { regression } = answer;
    const kept =
      "This is the baseline's best sample. It keeps the replies alone, and what it was sent may have differed.";
    if (now) return hint(`Did better on: ${regression.lost.map((one) => one.name).join(", ")}. ${kept}`);
    const lacking = hasRegressed(answer) && !before;
    return [
      verdictsOf(each, answer),
      lacking &&
        hint(`The baseline scored ${percent(regression.before, 0)}. This page does not hold its replies.`),
    ];
  };
  const grid = h(
    "div.side-by-side",
    { style: `--columns: ${columns.length}` },
    columns.map((column) => columnHeading(each, column, samples)),
    Array.from({ length: turns }, (_, index) => turnRows(columns, index, turns > 1)),
    columns.map((column) => h("div.verdicts.stack.tight", verdicts(column))),
  );
  return h("div.conversations", scroller(`Answers to ${each.name}`, grid));
}
