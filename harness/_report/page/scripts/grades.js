// The reader marks verdicts right or wrong, and saves them as a file for --grades.

const GRADES_KEY = "llm-bench-grades";

const OF_LAST_REPLY = 12; // the characters of a digest that release 0.2 wrote

/** Kept in the browser, by result and conversation: {credit, marked, random}, and the page it was made in. */
const readGrades = () =>
  new Map(
    (withStorage((storage) => JSON.parse(storage.getItem(GRADES_KEY))) ?? []).filter(([, grade]) => grade),
  );
let marked = readGrades();
addEventListener("storage", () => (marked = readGrades()));

const gradedResult = (each, { entry, sample }, mark) => ({
  model: entry.model,
  prompt: entry.prompt,
  suite: each.suite,
  section: each.section,
  case: each.id,
  criterion: mark.criterion.name,
  sample,
  reply: mark.digest,
});

const asInRelease2 = (result) => ({ ...result, reply: result.reply.slice(0, OF_LAST_REPLY) });

/** Only grades given in this view, which no reply's content or verdict narrows, are a random sample. */
const isRandomSample = () =>
  chosen("only") === "random" && !chosen("q") && !chosen("case") && !chosen("suite") && holdsEveryResult();

/** The buttons are about the verdict that is shown, which on a question may be the reader's own. */
function gradeButtons(each, answer, mark) {
  const result = gradedResult(each, answer, mark);
  const keys = [result, asInRelease2(result)].map((one) => JSON.stringify(one));
  const met = mark.outcome === "met";
  const stored = () => marked.get(keys[0]) ?? marked.get(keys[1]);
  const agrees = (grade) => (grade.marked ? (grade.marked === "met") === met : grade.credit === mark.credit);
  const given = () => {
    if (stored()) return agrees(stored()) ? "Right" : "Wrong";
    return mark.grade && (mark.grade.met === met ? "Right" : "Wrong");
  };
  const show = () =>
    buttons.forEach((button) => button.setAttribute("aria-pressed", button.value === given()));
  const buttons = ["Right", "Wrong"].map((word) => {
    const right = word === "Right";
    const verdict = right === met ? "met" : "missed";
    const onclick = () => {
      const random = Boolean(stored()?.random) || mark.flags.includes("random") || isRandomSample();
      const again = given() === word; // which takes back a mark, but never a grade that the run was given
      keys.forEach((key) => marked.delete(key));
      const credit = right ? mark.credit : Number(!met);
      if (!again) marked.set(keys[0], { credit, marked: verdict, random, page: location.pathname });
      withStorage((storage) => storage.setItem(GRADES_KEY, JSON.stringify([...marked])));
      show();
      drawSaveButton();
    };
    return h("button.grade", { type: "button", value: word, title: `I find it ${verdict}`, onclick }, word);
  });
  show();
  return h("span.grades", { role: "group", "aria-label": `The verdict on ${mark.criterion.name}` }, buttons);
}

/** All the grades that the run was given and all the marks, also those for cases that this run lacks. */
function gradeLines() {
  const nameOf = (grade) =>
    JSON.stringify(
      ["model", "prompt", "suite", "section", "case", "criterion", "sample", "reply"].map(
        (key) => grade[key] ?? "",
      ),
    );
  const lines = new Map(caseData().grades.map((grade) => [nameOf(grade), grade]));
  // A browser has one store for all local files, and so holds the marks of other projects too.
  const suites = new Set([
    ...runs.flatMap((run) => run.suites),
    ...caseData().grades.map((grade) => grade.suite),
  ]);
  for (const [key, { page, ...grade }] of marked) {
    const result = JSON.parse(key);
    if (page !== location.pathname && !suites.has(result.suite)) continue;
    lines.delete(nameOf(asInRelease2(result)));
    lines.set(nameOf(result), { ...result, ...grade });
  }
  return [...lines.values()].map((line) => `${JSON.stringify(line)}\n`);
}

const saveButton = h("span.row");

function drawSaveButton() {
  const lines = gradeLines();
  const onclick = () => {
    const href = URL.createObjectURL(new Blob(gradeLines(), { type: "application/jsonl" }));
    h("a", { href, download: "grades.jsonl" }).click();
  };
  return fill(
    saveButton,
    lines.length > 0 && [
      h("button", { type: "button", onclick }, `Save ${plural(lines.length, "grade")}`),
      hint("Then run again with ", h("code", "--grades grades.jsonl")),
    ],
  );
}

/** The same order on every visit, and unrelated to the verdicts. */
function shuffled(cases) {
  const hash = (each) => {
    let value = 0;
    for (const character of `${each.suite}/${each.name}/.`) {
      value = Math.imul(value ^ character.codePointAt(0), 0x9e3779b1);
      value ^= value >>> 15;
    }
    return value;
  };
  return sortedBy(cases, hash, true);
}
