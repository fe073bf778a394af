// The verdicts on one answer, with their evidence.

const OUTCOMES = {
  met: { sign: "✓", word: "Met", tone: "good" },
  missed: { sign: "✗", word: "Missed", tone: "bad" },
  error: { sign: "!", word: "Error", tone: "warn" },
  skipped: { sign: NONE, word: "Skipped", tone: "" },
};
const FLAGS = {
  truncated: ["Cut by the token cap", "warn"],
  unreadable: ["Unreadable", "warn"],
  person: ["✎ Graded by a person", "accent"],
  judge: ["Graded by the judge", "accent"],
  agreed: ["The judge agrees", ""],
  disputed: ["The judge disagrees", "warn"],
};

function sign(outcome) {
  const { sign: symbol, word, tone } = OUTCOMES[outcome];
  return h(`span.sign.${tone}`, { role: "img", "aria-label": word, title: word }, symbol);
}

const isShort = (mark) => mark.outcome === "missed" || (mark.outcome === "met" && mark.credit < 1);
const isRegression = (answer, mark) => isShort(mark) && answer.regression?.lost.includes(mark.criterion);

function markLine(each, answer, mark) {
  const badges = [
    mark.credit > 0 && mark.credit < 1 && badge(`Credit ${Number(mark.credit.toFixed(2))}`),
    isRegression(answer, mark) && badge("▼ Regressed", "bad"),
    ...mark.flags.filter((flag) => flag !== "truncated" && FLAGS[flag]).map((flag) => badge(...FLAGS[flag])),
  ];
  return h(
    "li.mark",
    sign(mark.outcome),
    h(
      "div",
      h("strong.searched", mark.criterion.name),
      badges.filter(Boolean).map((one) => [" ", one]),
      expectedLine(mark.criterion),
      [mark.detail, mark.facts, mark.judgeReason && `Judge: ${mark.judgeReason}`]
        .filter(Boolean)
        .map((line) => h("p.muted.small.searched", line)),
      mark.traceback && folded("Traceback", textBlock(mark.traceback, "code")),
    ),
    mark.credit != null && gradeButtons(each, answer, mark),
  );
}

function verdictsOf(each, answer) {
  const truncated = answer.marks.some((mark) => mark.flags.includes("truncated"));
  return [
    truncated && h("p", badge(...FLAGS.truncated)),
    answer.marks.some((mark) => mark.credit != null) && h("p.muted.asking", "Is the verdict right?"),
    h(
      "ul.marks",
      answer.marks.map((mark) => markLine(each, answer, mark)),
    ),
  ];
}

function tallyBadge({ marks }) {
  const [met, missed, errors] = ["met", "missed", "error"].map(
    (outcome) => marks.filter((mark) => mark.outcome === outcome).length,
  );
  if (!met && !missed) return errors ? badge("Error", "warn") : badge("Skipped");
  const words = `${met} of ${met + missed} met${errors ? `, ${plural(errors, "error")}` : ""}`;
  return badge(words, missed ? "bad" : errors ? "warn" : "good");
}
