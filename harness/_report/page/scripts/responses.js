// Tab 4: the models' replies side by side.

const hasOutcome = (outcome) => (answer) => answer.marks.some((mark) => mark.outcome === outcome);
const hasFlag = (flag) => (answer) => answer.marks.some((mark) => mark.flags.includes(flag));
const ANSWER_FILTERS = {
  "": ["All answers", () => true],
  missed: ["With a miss", hasOutcome("missed")],
  met: ["Every criterion met", (answer) => answer.marks.every((mark) => mark.outcome === "met")],
  error: ["With an error", hasOutcome("error")],
  skipped: ["Skipped", hasOutcome("skipped")],
  ...Object.fromEntries(
    ["truncated", "unreadable", "person", "judge", "disputed"].map((flag) => [
      flag,
      [FLAGS[flag][0], hasFlag(flag)],
    ]),
  ),
};

function showResponses(search) {
  Object.assign(view, { search, only: "" });
  openTab("responses", { focus: true });
}

function answerHolds({ entry, replies, marks }, holds) {
  return (
    holds(entry.label) ||
    replies.some((reply) => holds(reply.text, reply.reasoning)) ||
    marks.some((mark) => holds(mark.criterion.name, mark.detail))
  );
}

function responsesTab() {
  if (view.run !== latest) return onlyInLatest("responses");
  const cases = shownCases();
  const [status, body] = [h("span.muted.small", { role: "status" }), h("div")];
  const draw = (change) => {
    Object.assign(view, change);
    const found = findAnswers(cases);
    fill(
      status,
      `${plural(sum(found.map((each) => each.answers.length)), "answer")} to ${plural(found.length, "case")}`,
    );
    fill(
      body,
      found.length
        ? paged(found, 10, "cases", (page) => page.map(responseCard))
        : emptyCard("No answer fits the search and the filters."),
    );
  };
  draw({});
  const offered = Object.entries(ANSWER_FILTERS).filter(
    ([key, [, passes]]) => key === view.only || cases.some((each) => each.answers.some(passes)),
  );
  const controls = h(
    "div.row",
    searchBox("Search cases, replies and evidence", view.search, (search) => draw({ search })),
    select(
      "Show",
      offered.map(([key, [words]]) => [key, words]),
      view.only,
      (only) => draw({ only }),
    ),
    status,
  );
  return [controls, clippingNote(), body];
}

function findAnswers(cases) {
  const holds = matcher(view.search);
  const [, passes] = ANSWER_FILTERS[view.only];
  const found = cases.flatMap((each) => {
    const whole = caseHolds(each, holds);
    const answers = each.answers.filter((answer) => passes(answer) && (whole || answerHolds(answer, holds)));
    return answers.length
      ? [{ ...each, answers, numbered: each.answers.some((answer) => answer.sample > 0) }]
      : [];
  });
  // A link to case "7" also finds "17" and "70", so the case of that very name goes first.
  return sortedBy(found, (each) => Number(each.name !== view.search), true);
}

function responseCard(each) {
  const strip = (answers) =>
    scroller(
      `Answers to ${each.name}`,
      h(
        "div.side-by-side",
        answers.map((answer) => answerBlock(answer, each)),
      ),
    );
  const more =
    each.answers.length > 3 &&
    hint(
      `${plural(each.answers.length, "answer")}, in the leaderboard's order. Scroll sideways, or narrow them with the model filter.`,
    );
  return h(
    "section.card.stack.tight",
    caseHeader(each),
    foldedPrompt(each),
    more,
    paged(each.answers, 20, "answers", strip),
  );
}
