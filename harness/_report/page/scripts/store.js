// The page's data, and what the reader has chosen to see of it.

const readJson = (id) => JSON.parse(document.getElementById(id).textContent);
const { runs, runs_left_out: runsLeftOut } = readJson("bench-overview");
const { about, rows: caseRows, texts } = readJson("bench-cases");
const latest = runs[0];

const view = { run: latest, suite: "", hidden: new Set(), tab: "performance", search: "", only: "" };

for (const run of runs) {
  // "anthropic/claude-haiku-4.5" loses its vendor wherever space is short, unless two names would then be the same.
  const short = run.scores.map((entry) => entry.label.slice(entry.model.lastIndexOf("/") + 1) || entry.label);
  const distinct = unique(short).length === short.length;
  run.scores.forEach((entry, index) =>
    Object.assign(entry, { index, name: distinct ? short[index] : entry.label }),
  );
}

const entryOf = ({ model, prompt }) =>
  view.run.scores.find((entry) => entry.model === model && entry.prompt === prompt);
const isShown = (entry) => Boolean(entry) && !view.hidden.has(entry.label);
const inSuite = (suite) => !view.suite || view.suite === suite;
const shownSuites = () => view.run.suites.filter((suite) => inSuite(suite) && shownEntries(suite).length);
const wholeRun = () => `runs/${view.run.run}/run.jsonl`;

/** The entries that pass the model filter, best first. With a suite, their figures are that suite's. */
function shownEntries(suite = view.suite) {
  const entries = view.run.scores.filter(isShown);
  if (!suite || view.run.suites.length === 1) return entries;
  return entries
    .filter((entry) => own(entry.suites, suite))
    .map((entry) => ({ ...entry, ...entry.suites[suite], standing: null }))
    .sort((a, b) => (b.score ?? -1) - (a.score ?? -1));
}

const scoredEntries = (suite) => shownEntries(suite).filter((entry) => entry.score != null);

/** An entry's measures on one suite. */
const suiteEntries = (suite) =>
  shownEntries(suite).map((entry) => ({ ...entry, ...own(entry.suites, suite) }));

/** Whether these entries are known to have scored the same criteria, in one suite or in all. */
function onSameCases(entries, suite) {
  if (view.run.same_cases || entries.length < 2) return true;
  if (view.run !== latest) return false;
  const covered = ({ index }) =>
    suite ? own(about.coverage[index], suite) : JSON.stringify(about.coverage[index]);
  return unique(entries.map(covered)).length === 1;
}

function text(number) {
  const value = texts[number];
  if (typeof value === "string") return value;
  const [start, missing, end] = value;
  return `${start} […${plural(missing, "character")} left out…] ${end}`;
}

// The three functions below undo the packing of cases.py.

function unpackCase([suite, lang, name, description, subject, messages, criteria, answers]) {
  const named = criteria.map(([key, aim]) => ({ name: text(key), description: text(aim) }));
  return {
    suite: text(suite),
    name: caseName(text(name), text(lang)),
    description: text(description),
    subject: text(subject),
    messages: messages.map(([role, content]) => ({ role, text: text(content) })),
    criteria: named,
    answers: answers.map(([entry, sample, replies, marks]) => ({
      entry: latest.scores[entry],
      sample,
      replies: replies.map(unpackReply),
      marks: marks.map((mark) => unpackMark(mark, named)),
    })),
  };
}

function unpackReply([answer, reasoning, input, output, reasoningTokens, cost, latency]) {
  const clipped = [answer, reasoning].some((number) => typeof texts[number] !== "string");
  return {
    text: text(answer),
    reasoning: text(reasoning),
    clipped,
    input,
    output,
    reasoningTokens,
    cost,
    latency,
  };
}

function unpackMark([criterion, outcome, credit, detail, flags = 0, facts = 0, judgeReason = 0], criteria) {
  return {
    criterion: criteria[criterion],
    outcome: about.outcomes[outcome],
    credit,
    detail: text(detail),
    flags: about.flags.filter((_, bit) => flags & (1 << bit)),
    facts: text(facts),
    judgeReason: text(judgeReason),
  };
}

let unpacked;

/** Unpacked at first use, since the opening tab needs none of it. */
const allCases = () => (unpacked ??= caseRows.map(unpackCase));

/** The cases of the chosen suite, each with the answers of the chosen models. */
function shownCases() {
  return allCases()
    .filter((each) => inSuite(each.suite))
    .map((each) => ({ ...each, answers: each.answers.filter((answer) => isShown(answer.entry)) }))
    .filter((each) => each.answers.length);
}

const marksOf = (answers, criterion) =>
  answers.flatMap((answer) => answer.marks.filter((mark) => mark.criterion === criterion));

function meanCredit(marks) {
  const scored = marks.filter((mark) => mark.credit != null);
  return scored.length ? sum(scored.map((mark) => mark.credit)) / scored.length : null;
}
