// Tab 4: the conversations, with the models side by side.

const hasOutcome = (outcome) => (answer) => answer.marks.some((mark) => mark.outcome === outcome);
const hasFlag = (flag) => (answer) => answer.marks.some((mark) => mark.flags.includes(flag));
const hasRegressed = (answer) => answer.marks.some((mark) => isRegression(answer, mark));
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
const answerFilter = () => (own(ANSWER_FILTERS, chosen("only")) || chosenList() ? chosen("only") : "");

/** One of the lists that cases.py makes, as [words, test, each answer's place in it]. */
function chosenList() {
  const wanted = chosen("only");
  if (!wanted.startsWith("[")) return null;
  if (view.list?.wanted !== wanted) {
    const name = Object.keys(caseData().lists).find((each) => JSON.stringify(JSON.parse(each)) === wanted);
    const answers = allAnswers();
    const places = new Map(caseData().lists[name]?.map((number, place) => [answers[number], place]));
    view.list = {
      wanted,
      found: name && [listTitle(JSON.parse(name)), (answer) => places.has(answer), places],
    };
  }
  return view.list.found;
}

function listTitle([kind, place, , criterion, expected, given]) {
  if (kind === "cause") return latest.verdict.causes[place]?.problem ?? "A cause of the failure";
  if (kind === "cell") return `${criterion}: expected ${expected}, given ${given ?? "no label"}`;
  return `Missed answers that ${kind === "retrieval" ? "lacked a needed document" : "had all the needed documents"}`;
}

/** Leads to the answers of such a list. An earlier run's are not in the page. */
function listLink(name, words, changes = {}) {
  const all = { tab: "responses", only: JSON.stringify(name), q: "", ...NO_CASE, ...changes };
  return view.run === latest ? link(all, words) : h("span", words);
}

const CASES_ON_A_PAGE = 10;

function responsesTab() {
  if (view.run !== latest) return onlyInLatest("responses");
  if (chosen("case")) return oneCase();
  const found = findAnswers();
  const offered = Object.entries(ANSWER_FILTERS).filter(
    ([key, [, passes]]) => key === answerFilter() || shownCases().some((each) => each.answers.some(passes)),
  );
  const list = chosenList();
  if (list) offered.push([answerFilter(), [shorten(list[0], 44)]]);
  const status = `${plural(sum(found.map((each) => each.answers.length)), "answer")} to ${plural(found.length, "case")}`;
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
    list && h("h2", list[0]),
    answerFilter() === "random" && h("p.banner.accent.small", sampling),
    found.length
      ? paged(found, CASES_ON_A_PAGE, "cases", (page) => page.map(responseCard), "responses")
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
    h(
      "div.row.apart",
      linkThat(() => backToList(isIt), NO_CASE, "‹ All cases"),
      drawSaveButton(),
    ),
    found.length ? found.map(responseCard) : lacking,
  ];
}

/** Opens the page of the list that has the case, and puts the reader on it. */
function backToList(isIt) {
  const place = findAnswers().findIndex(isIt);
  const changes = { ...NO_CASE, tab: "responses", sample: address.getAll("sample") };
  if (place < 0) return leadTo(changes);
  const page = Math.floor(place / CASES_ON_A_PAGE) + 1;
  go({ ...changes, "page.responses": page > 1 && page });
  const name = panel.querySelectorAll("h2 a")[place % CASES_ON_A_PAGE];
  name.closest(".card").scrollIntoView();
  name.focus({ preventScroll: true });
}

function findAnswers() {
  const patterns = patternsOf(query());
  const [, passes, places] = chosenList() ?? ANSWER_FILTERS[answerFilter()];
  const found = shownCases().flatMap((each) => {
    const wanted = patterns.length ? notFound(patterns, caseTexts(each)) : [];
    const answers = each.answers.filter(
      (answer) => passes(answer) && (!wanted.length || !notFound(wanted, answerTexts(answer)).length),
    );
    return answers.length ? [{ ...each, answers }] : [];
  });
  if (answerFilter() === "random") return shuffled(found);
  if (places)
    return sortedBy(found, (each) => Math.min(...each.answers.map((answer) => places.get(answer))), true);
  const weight = (each) =>
    answerFilter() === "regressed" ? Math.max(...each.answers.map((answer) => answer.regression.weight)) : 0;
  // A search for case "7" also finds "17" and "70", so the case of that very name goes first.
  return sortedBy(found, (each) => (each.name === chosen("q") ? 9 : weight(each)), false);
}

/** The sample in the address, or else the one that did worst. Grading at random must not prefer any. */
function shownSample(each, samples) {
  const named = (one) => address.getAll("sample").includes(sampleName(each, one.entry, one.sample));
  const telling = [
    (one) => one.sample === one.regression?.sample,
    hasOutcome("missed"),
    hasOutcome("error"),
    (one) => one.marks.some(isShort),
  ];
  const tests = [named, ...(isRandomSample() ? [] : telling), () => true];
  return tests.map((test) => samples.find(test)).find(Boolean);
}

function responseCard(each) {
  const answers = rankedEntries().flatMap(
    (entry) =>
      shownSample(
        each,
        each.answers.filter((answer) => answer.entry === entry),
      ) ?? [],
  );
  const ordered = sortedBy(answers, (answer) => Number(Boolean(answer.regression)), false);
  const repeated = answers.filter(
    (one) => one.sample || each.answers.some((other) => other.entry === one.entry && other.sample),
  );
  return h(
    "section.card.stack.tight",
    caseHeader(
      each,
      repeated.map((one) => sampleName(each, one.entry, one.sample)),
    ),
    answers.length > 4 &&
      hint(`${answers.length} side by side. Scroll sideways, or narrow them with the model filter.`),
    paged(ordered, 20, "models", (some) => conversations(each, some, each.answers)),
  );
}
