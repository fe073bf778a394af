// The latest run's cases: undoes the packing of cases.py.

let packed, unpacked;

/** Read at first use, since the opening tab needs none of it. */
const caseData = () => (packed ??= readJson("bench-cases"));
const allCases = () => (unpacked ??= caseData().rows.map(unpackCase));
const allAnswers = () => allCases().flatMap((each) => each.answers);
const named = (number) => caseData().names[number];

function text(number = 0) {
  const value = caseData().texts[number];
  if (typeof value === "string") return value;
  const [start, missing, end] = value;
  return `${start}\n[… ${plural(missing, "character")} left out …]\n${end}`;
}

function unpackCase([suite, lang, key, id, section, subject, description, messages, ...rest]) {
  const [criteria, tools, answers] = rest;
  const each = {
    suite: named(suite),
    lang: named(lang),
    case: named(key),
    name: caseName(named(key), named(lang)),
    id: named(id),
    section: named(section),
    subject: named(subject),
    description: text(description),
    messages: messages.map(unpackMessage),
    criteria: criteria.map(([name, aim]) => ({ name: named(name), description: text(aim) })),
    tools: tools.map((tool) => tool.map((part) => text(part))),
  };
  each.answers = answers.map(([entry, sample, steps, marks, change]) => ({
    entry: latest.scores[entry],
    sample,
    steps: steps.map(unpackStep),
    marks: marks.map((mark) => unpackMark(mark, each.criteria)),
    regression: change && {
      weight: change[0],
      before: change[1],
      lost: change[2].map((place) => each.criteria[place]),
      simulated: change[5], // a model played the user, so the number of turns may differ
      sample: change[3], // the one that did worst
      replies: change[4].map((reply) => reply && { text: text(reply[0]), calls: unpackCalls(reply[1]) }),
    },
  }));
  return each;
}

const unpackCalls = (calls = []) =>
  calls.map(([name, values]) => ({ name: text(name), values: text(values) }));

function unpackMessage([role, content, calls, failed]) {
  const parts = (Array.isArray(content) ? content : [content]).map((part) =>
    Array.isArray(part) ? { digest: part[0], width: part[1], height: part[2] } : text(part),
  );
  return { role: named(role), parts, calls: unpackCalls(calls), failed };
}

function unpackStep([sent, reply, input, output, cost, latency, continues, reasoning, ...rest]) {
  const [reasoningTokens, calls, inner, data] = rest;
  return {
    sent: sent?.map(unpackMessage),
    text: text(reply),
    reasoning: text(reasoning),
    calls: unpackCalls(calls),
    data: text(data),
    ...{ input, output, cost, latency, continues, reasoningTokens, inner },
  };
}

function unpackMark(
  [criterion, outcome, credit, digest, detail, flags, facts, judge, traceback, grade],
  criteria,
) {
  const { about } = caseData();
  return {
    criterion: criteria[criterion],
    outcome: about.outcomes[outcome],
    credit,
    digest: named(digest),
    detail: text(detail),
    flags: about.flags.filter((_, bit) => flags & (1 << bit)),
    facts: text(facts),
    judgeReason: text(judge),
    traceback: text(traceback),
    grade: grade && { credit: grade[0], met: grade[1] },
  };
}

/** The cases of the chosen suite, each with the answers of the chosen models. */
function shownCases() {
  return (view.cases ??= allCases()
    .filter((each) => inSuite(each.suite))
    .map((each) => ({ ...each, answers: each.answers.filter((answer) => isShown(answer.entry)) }))
    .filter((each) => each.answers.length));
}

const marksOf = (answers, criterion) =>
  answers.flatMap((answer) => answer.marks.filter((mark) => mark.criterion === criterion));

function meanCredit(marks) {
  const scored = marks.filter((mark) => mark.credit != null);
  return scored.length ? average(scored.map((mark) => mark.credit)) : null;
}

/** Names one sample of one model's answers to a case, for the address. */
const sampleName = (item, entry, sample) => `${sample + 1}:${entry.label}:${item.case}`;

/** The changes to the address that open this very case, on these samples. */
const toCase = (item, sample = []) => ({
  tab: "responses",
  case: item.case,
  in: item.suite,
  lang: item.lang,
  sample,
});
const NO_CASE = { case: "", in: "", lang: "", sample: "" };
const holdsEveryResult = () => caseData().about.results.shown === caseData().about.results.all;
