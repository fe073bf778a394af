// Search: every word must be found, whatever its case and accents, and is marked. Words in quotes are one phrase.

const query = () =>
  [...straight(chosen("q")).matchAll(/"([^"]*[^\s"][^"]*)"|[^\s"]+/g)].map(
    ([word, phrase]) => phrase ?? word,
  );

const straight = (words) => words.replace(/[“”„«»]/g, '"').replace(/[‘’ʼ]/g, "'");
const unaccented = (words) =>
  words
    .normalize("NFD")
    .replace(/[\u0300-\u036f]/g, "")
    .normalize("NFC");

/** For a plain letter or sign, those that a reader takes for it. */
const LIKE = new Map([
  ["'", "‘’ʼ"],
  ["-", "‐‑–"],
]);
for (const [from, to] of [
  [0xc0, 0x4ff],
  [0x1e00, 0x1fff],
])
  for (let code = from; code <= to; code++) {
    const letter = String.fromCodePoint(code);
    const plain = unaccented(letter).toLowerCase();
    if (/\p{L}/u.test(letter) && plain !== letter.toLowerCase())
      LIKE.set(plain, (LIKE.get(plain) ?? "") + letter);
  }

const pattern = (word) =>
  [...unaccented(word.trim()).toLowerCase().replace(/\s+/g, " ")]
    .map((sign) => {
      if (sign === " ") return "\\s+";
      const itself = `\\u{${sign.codePointAt(0).toString(16)}}`;
      return `[${itself}${LIKE.get(sign) ?? ""}][\\u0300-\\u036f]*`;
    })
    .join("");

/** Gives those of the patterns that are in none of the texts. */
const notFound = (patterns, texts) => patterns.filter((each) => !texts.some((one) => each.test(one)));
const patternsOf = (words) => words.map((word) => new RegExp(pattern(word), "iu"));

const callTexts = (calls) => calls.flatMap((call) => [call.name, call.values]);
const messageTexts = (messages = []) =>
  messages.flatMap(({ parts, calls }) => [
    ...parts.filter((part) => typeof part === "string"),
    ...callTexts(calls),
  ]);
const caseTexts = (each) => [
  ...[each.name, each.description, each.subject, ...messageTexts(each.messages), ...each.tools.flat()],
  ...each.criteria.flatMap(Object.values),
];

const answerTexts = ({ steps, marks, regression }) => [
  ...steps.flatMap((step) => [
    ...messageTexts(step.sent),
    step.text,
    step.reasoning,
    step.data,
    ...callTexts(step.calls),
  ]),
  ...marks.flatMap((mark) => [mark.detail, mark.judgeReason]),
  ...(regression?.replies ?? []).map((reply) => reply?.text ?? ""),
];

/** Marks the searched words in everything under `root`, and scrolls each long text to its first. */
function markWords(root) {
  const words = query().filter(pattern);
  if (!words.length) return;
  const any = new RegExp(
    `(${words
      .sort((a, b) => b.length - a.length)
      .map(pattern)
      .join("|")})`,
    "iu",
  );
  const nodes = [...root.querySelectorAll(".text, .text > *, .searched")].flatMap((each) => [
    ...each.childNodes,
  ]);
  for (const node of nodes.filter((each) => each instanceof Text && any.test(each.data))) {
    const pieces = node.data.split(any);
    const marked = pieces.slice(0, 400).map((piece, index) => (index % 2 ? h("mark", piece) : piece));
    node.replaceWith(...marked, pieces.slice(400).join(""));
  }
  for (const folded of root.querySelectorAll("details:has(mark)")) folded.open = true;
  scrollTextsTo(root, "mark");
}

function scrollTextsTo(root, selector) {
  for (const box of root.querySelectorAll(`.boxed:has(${selector})`))
    box.scrollTop = box.querySelector(selector).offsetTop - box.clientHeight / 2;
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
