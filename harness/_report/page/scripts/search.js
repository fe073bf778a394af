// Search: every word must be found, and is marked. Words in quotes are one phrase.

/** A word that is a model's whole name chooses that model, and no other whose name starts the same. */
function query() {
  const typed = [
    ...chosen("q")
      .toLowerCase()
      .matchAll(/"([^"]+)"|[^\s"]+/g),
  ].map(([word, phrase]) => phrase ?? word);
  const namesOf = (entry) => [entry.label, entry.name].map((name) => name.toLowerCase());
  const models = view.entries.filter((entry) => namesOf(entry).some((name) => typed.includes(name)));
  return { words: typed.filter((word) => !models.flatMap(namesOf).includes(word)), models };
}

const pattern = (word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

/** Gives those of the patterns that are in none of the texts. */
const notFound = (patterns, texts) => patterns.filter((each) => !texts.some((one) => each.test(one)));
const patternsOf = (words) => words.map((word) => new RegExp(pattern(word), "iu"));

const callTexts = (calls) => calls.flatMap((call) => [call.name, call.values]);
const messageTexts = (messages = []) =>
  messages.flatMap(({ parts, calls }) => [
    ...parts.filter((part) => typeof part === "string"),
    ...callTexts(calls),
  ]);
const caseTexts = (each) => [each.name, each.description, each.subject, ...messageTexts(each.messages)];

const answerTexts = ({ steps, marks, regression }) => [
  ...steps.flatMap((step) => [
    ...messageTexts(step.sent),
    step.text,
    step.reasoning,
    step.data,
    ...callTexts(step.calls),
  ]),
  ...marks.flatMap((mark) => [mark.criterion.name, mark.detail, mark.judgeReason]),
  regression?.reply ?? "",
];

/** Marks the searched words in everything under `root`, and scrolls each long text to its first. */
function markWords(root) {
  const { words } = query();
  if (!words.length) return;
  const any = new RegExp(
    `(${words
      .sort((a, b) => b.length - a.length)
      .map(pattern)
      .join("|")})`,
    "iu",
  );
  const nodes = [...root.querySelectorAll(".text, .searched")].flatMap((each) => [...each.childNodes]);
  for (const node of nodes.filter((each) => each instanceof Text && any.test(each.data))) {
    const pieces = node.data.split(any);
    const marked = pieces.slice(0, 400).map((piece, index) => (index % 2 ? h("mark", piece) : piece));
    node.replaceWith(...marked, pieces.slice(400).join(""));
  }
  for (const folded of root.querySelectorAll("details:has(mark)")) folded.open = true;
  for (const box of root.querySelectorAll(".text:has(mark)"))
    box.scrollTop = box.querySelector("mark").offsetTop - box.clientHeight / 2;
}

function nothingFound(words) {
  const cut = caseData().texts.some(
    (each) => typeof each !== "string" || each.includes("characters left out …]"),
  );
  return emptyCard(
    words,
    cut && chosen("q") && " Some long texts have their middle cut, and search cannot see it.",
  );
}
