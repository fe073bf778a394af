// The reader marks verdicts right or wrong, and saves them as a file for --grades.

const GRADES_KEY = "llm-bench-grades";

/** Kept in the browser, by result and reply. Null takes back a grade that the run was given. */
const readGrades = () => new Map(withStorage((storage) => JSON.parse(storage.getItem(GRADES_KEY))) ?? []);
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

/** {credit, random}, or nothing. */
function gradeOf(each, answer, mark) {
  if (mark.credit == null) return null;
  const key = marked.size && JSON.stringify(gradedResult(each, answer, mark));
  if (marked.has(key)) return marked.get(key);
  return mark.grade == null ? null : { credit: mark.grade, random: mark.flags.includes("random") };
}

/** Only grades given in this view, which no reply's content or verdict narrows, are a random sample. */
const isRandomSample = () =>
  chosen("only") === "random" && !chosen("q") && !chosen("case") && !chosen("suite") && holdsEveryResult();

function gradeButtons(each, answer, mark) {
  const key = JSON.stringify(gradedResult(each, answer, mark));
  const credits = { Right: mark.scorersCredit, Wrong: mark.scorersCredit > 0.5 ? 0 : 1 };
  const given = () => {
    const grade = gradeOf(each, answer, mark);
    return grade && (grade.credit === credits.Right ? "Right" : "Wrong");
  };
  const show = () =>
    buttons.forEach((button) => button.setAttribute("aria-pressed", button.value === given()));
  const buttons = Object.keys(credits).map((word) => {
    const onclick = () => {
      const random = gradeOf(each, answer, mark)?.random || isRandomSample();
      marked.set(key, given() === word ? null : { credit: credits[word], random });
      withStorage((storage) => storage.setItem(GRADES_KEY, JSON.stringify([...marked])));
      show();
      drawSaveButton();
    };
    const title = `The scorer's verdict is ${word.toLowerCase()}`;
    return h("button.grade", { type: "button", value: word, title, onclick }, word);
  });
  show();
  return h("span.grades", { role: "group", "aria-label": `The verdict on ${mark.criterion.name}` }, buttons);
}

function gradeLines() {
  // A case in two languages with the same reply is one result to --grades, which refuses two grades for it.
  const lines = new Map();
  for (const each of allCases())
    for (const answer of each.answers)
      for (const mark of answer.marks) {
        const grade = gradeOf(each, answer, mark);
        const result = grade && gradedResult(each, answer, mark);
        if (grade) lines.set(JSON.stringify(result), `${JSON.stringify({ ...result, ...grade })}\n`);
      }
  return [...lines.values()];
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
