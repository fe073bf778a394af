// The runs in the page, and the part of one that the address selects.

const readJson = (id) => JSON.parse(document.getElementById(id).textContent);
const { runs, runs_left_out: runsLeftOut } = readJson("bench-overview");
const latest = runs[0];

for (const run of runs) {
  // "anthropic/claude-haiku-4.5" loses its vendor wherever space is short, unless two names would then be the same.
  const short = run.scores.map((entry) => entry.label.slice(entry.model.lastIndexOf("/") + 1) || entry.label);
  const distinct = unique(short).length === short.length;
  run.scores.forEach((entry, index) => (entry.name = distinct ? short[index] : entry.label));
}

/** {run, suite, entries, boards, whole}: `entries` pass the model filter, and `whole` means no filter. */
let view;

function selectView() {
  const run = runs.find((each) => each.run === chosen("run")) ?? latest;
  const suite = run.suites.includes(chosen("suite")) ? chosen("suite") : "";
  const entries = run.scores.filter((entry) => !address.getAll("hide").includes(entry.label));
  if (view?.run === run && view.suite === suite && sameList(view.entries, entries)) return;
  const whole = entries.length === run.scores.length && (!suite || run.suites.length === 1);
  view = { run, suite, entries, whole, boards: leaderboardsOf(run, entries, suite) };
}

const entryOf = ({ model, prompt }) =>
  view.run.scores.find((entry) => entry.model === model && entry.prompt === prompt);
const isShown = (entry) => view.entries.includes(entry);
const inSuite = (suite) => !view.suite || view.suite === suite;
const inView = (item) => inSuite(item.suite) && isShown(entryOf(item));
const shownSuites = () => view.run.suites.filter((suite) => inSuite(suite) && suiteEntries(suite).length);
const wholeRun = () => `runs/${view.run.run}/run.jsonl`;

/** The shown entries in the order of the leaderboards. */
const rankedEntries = () => unique(view.boards.flatMap((board) => board.rows).map(entryOf));

/** Without the prompts that a model was tried with on only some of its suites, as in the terminal's table. */
function mainEntries() {
  const suitesOf = (entry) => Object.keys(entry.suites).filter(inSuite);
  const covers = (other, entry) =>
    other.model === entry.model &&
    suitesOf(other).length > suitesOf(entry).length &&
    suitesOf(entry).every((name) => own(other.suites, name));
  const all = rankedEntries();
  return all.filter((entry) => !all.some((other) => covers(other, entry)));
}

/** Of the judge's or the simulated user's calls. A call that several entries share counts once. */
const selectedCost = (costs) =>
  sumKnown(
    costs
      .filter(([, users]) => users.some(([model, prompt, suite]) => inView({ model, prompt, suite })))
      .map(([cost]) => cost),
  );

/** The shown entries with their figures on one suite, best first. */
function suiteEntries(suite) {
  const merit = (entry) => (isRanked(entry) ? entry.score : -1);
  return rankedEntries()
    .filter((entry) => own(entry.suites, suite))
    .map((entry) => ({ ...entry, ...entry.suites[suite] }))
    .sort((a, b) => merit(b) - merit(a));
}

/** The sum of a count over the selection. */
const selected = (name) =>
  sum(shownSuites().flatMap((suite) => suiteEntries(suite).map((entry) => entry[name])));

/** What responders with no skill score on these suites, each weighed as it is in the entry's own score. */
function floorOf(entry, suites) {
  const parts = suites.map((name) => [own(view.run.floor, name)?.score, own(entry.suites, name)?.total ?? 0]);
  const total = sum(parts.map(([, weight]) => weight));
  if (!total || parts.some(([floor, weight]) => weight && floor == null)) return null;
  return sum(parts.map(([floor, weight]) => (floor ?? 0) * weight)) / total;
}
