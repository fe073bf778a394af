// Tab 4: the conversations, with the models side by side.

const hasOutcome = (outcome) => (answer) => answer.marks.some((mark) => mark.outcome === outcome);
const hasFlag = (flag) => (answer) => answer.marks.some((mark) => mark.flags.includes(flag));
const hasRegressed = ({ regression, marks }) =>
  regression && marks.some((mark) => mark.credit < 1 && regression.lost.includes(mark.criterion));
const ANSWER_FILTERS = {
  "": ["All answers", () => true],
  regressed: ["Regressed", hasRegressed],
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
  random: ["In random order, for grading", holdsEveryResult],
};
const answerFilter = () => (own(ANSWER_FILTERS, chosen("only")) ? chosen("only") : "");

function responsesTab() {
  if (view.run !== latest) return onlyInLatest("responses");
  if (chosen("case")) return oneCase();
  const found = findAnswers();
  const offered = Object.entries(ANSWER_FILTERS).filter(
    ([key, [, passes]]) => key === answerFilter() || shownCases().some((each) => each.answers.some(passes)),
  );
  const { models } = query();
  const status = [
    `${plural(sum(found.map((each) => each.answers.length)), "answer")} to ${plural(found.length, "case")}`,
    models.length > 0 && `, by ${models.map((entry) => entry.name).join(" and ")} alone`,
  ];
  fill(
    besideSearch,
    select(
      "Show",
      offered.map(([key, [words]]) => [key, words]),
      answerFilter(),
      (only) => go({ only, sample: "" }),
    ),
    h("span.muted.small", { role: "status" }, status),
    drawSaveButton(),
  );
  const sampling = isRandomSample()
    ? "Mark every verdict Right or Wrong from the top, skipping none, and stop when you like. These grades are a random sample, so they can correct the score."
    : "With a search or one suite, grades are no random sample of the run, and will not correct the score.";
  return [
    clippingNote(),
    answerFilter() === "random" && h("p.banner.accent.small", sampling),
    found.length
      ? paged(found, 10, "cases", (page) => page.map(responseCard), "responses")
      : nothingFound("No answer fits the search and the filters."),
  ];
}

function oneCase() {
  const isIt = (each) =>
    each.case === chosen("case") &&
    [each.suite, ""].includes(chosen("in")) &&
    [each.lang, ""].includes(chosen("lang"));
  const found = shownCases().filter(isIt);
  const lacking = allCases().some(isIt)
    ? emptyCard(`The filters hide the case ${chosen("case")}. `, link({ suite: "", hide: [] }, "Show it"))
    : [emptyCard(`This page holds no case ${chosen("case")}.`), clippingNote()];
  return [
    h("div.row.apart", link(NO_CASE, "‹ All cases"), drawSaveButton()),
    found.length ? found.map(responseCard) : lacking,
  ];
}

function findAnswers() {
  const { words, models } = query();
  const patterns = patternsOf(words);
  const [, passes] = ANSWER_FILTERS[answerFilter()];
  const found = shownCases().flatMap((each) => {
    const wanted = patterns.length ? notFound(patterns, caseTexts(each)) : [];
    const answers = each.answers.filter(
      (answer) =>
        passes(answer) &&
        (!models.length || models.includes(answer.entry)) &&
        (!wanted.length || !notFound(wanted, answerTexts(answer)).length),
    );
    return answers.length ? [{ ...each, answers }] : [];
  });
  if (answerFilter() === "random") return shuffled(found);
  const weight = (each) =>
    answerFilter() === "regressed" ? Math.max(...each.answers.map((answer) => answer.regression.weight)) : 0;
  // A search for case "7" also finds "17" and "70", so the case of that very name goes first.
  return sortedBy(found, (each) => (each.name === chosen("q") ? 9 : weight(each)), false);
}

function responseCard(each) {
  const sample = Number(chosen("sample")) - 1;
  const answers = rankedEntries().flatMap((entry) => {
    const samples = each.answers.filter((answer) => answer.entry === entry);
    const telling = !isRandomSample() && samples.find(hasRegressed);
    return samples.find((answer) => answer.sample === sample) ?? (telling || samples[0]) ?? [];
  });
  const ordered = sortedBy(answers, (answer) => Number(Boolean(answer.regression)), false);
  return h(
    "section.card.stack.tight",
    caseHeader(each),
    answers.length > 4 &&
      hint(`${answers.length} side by side. Scroll sideways, or narrow them with the model filter.`),
    paged(ordered, 20, "models", (some) => conversations(each, some, each.answers)),
  );
}
