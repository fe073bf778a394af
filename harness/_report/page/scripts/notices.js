// What stands above every tab: why the run stopped, its verdict, cautions and notes.

const caution = (words) => h("p.banner.warn", h("strong", "Caution: "), words);

/** As account.py words it. A run of release 0.1 kept no account. */
function accountLine(groups) {
  const accounts = groups.filter((group) => group.suite && group.account).map((group) => group.account);
  const total = (name) => sum(accounts.map((account) => account[name]));
  const lost = total("skipped_but_in_baseline");
  const parts = [
    accounts.length && `compared ${count(total("paired"))} of ${count(total("total"))}`,
    total("new") &&
      `${count(total("new"))} new, ${total("new_missed") ? `${count(total("new_missed"))} missed` : "all met"}`,
    total("skipped") &&
      `${count(total("skipped"))} skipped${lost ? ` (${count(lost)} that the baseline scored)` : ""}`,
    total("errors") && `${count(total("errors"))} in error`,
    total("gone") && `${count(total("gone"))} gone`,
  ];
  return parts.filter(Boolean).join("; ");
}

/** A group whose entry has no result left in the run is in no model filter. */
const gateGroups = () =>
  (view.run.gate?.groups ?? []).filter(
    (group) => inSuite(group.suite) && (!entryOf(group) || isShown(entryOf(group))),
  );

function regressionsLink() {
  const cases = sum(gateGroups().map((group) => group.counts.regressed));
  const changes = { tab: "responses", only: "regressed", q: "", ...NO_CASE };
  return cases > 0 && view.run === latest && link(changes, `See the ${plural(cases, "regression")}`);
}

/** A cause in the terminal's words, and the way to its cases. */
function causeLine({ problem, remedy, command, count: number, cases }, place) {
  const inPage = view.run === latest && cases.some((one) => one.sample != null);
  const names = cases.map(
    (one) => `${one.suite}/${caseName(one.case, one.lang)}: ${one.criterion} (${one.model})`,
  );
  const which = number === 1 ? "See the case" : "See the cases";
  return [
    problem,
    remedy && `; ${remedy}`,
    command && [": ", h("code", command)],
    " ",
    inPage
      ? listLink(["cause", place], which, { suite: "", hide: [] })
      : names.length > 0 &&
        folded(
          which,
          bullets(names),
          number > names.length && hint(`And ${count(number - names.length)} more.`),
        ),
  ];
}

function verdictBanner({ verdict, gate }) {
  if (!verdict) return null;
  const causes = verdict.causes.map(causeLine);
  const account = accountLine(gateGroups());
  const moved = gateGroups().some((group) => group.counts.regressed + group.counts.improved);
  const remarks = [
    !view.whole && "The verdict is of the whole run. ",
    account &&
      !verdict.headline.includes(account) &&
      `Criteria${view.whole ? "" : " in this selection"}: ${account}.`,
  ].filter(Boolean);
  const unlisted = verdict.count - causes.length;
  return h(
    `div.banner.gate.${verdict.passed ? "good" : "bad"}`,
    h("strong", verdict.passed ? `✓ ${verdict.headline}` : `✗ ${verdict.title}`),
    causes.length > 0 && bullets(causes.slice(0, 5)),
    causes.length > 5 &&
      folded(
        "The other causes",
        bullets(causes.slice(5)),
        unlisted > 0 && hint(`And ${count(unlisted)} more, in summary.json.`),
      ),
    h(
      "div.row.apart",
      remarks.length > 0 && h("p", remarks),
      gate &&
        moved &&
        h("span.row", regressionsLink(), link({ tab: "quality", ...NO_CASE }, "See the changes")),
    ),
  );
}

/** Without those that are only about models that are hidden. */
function shownNotes({ notes, scores }) {
  const isNamed = (note) => (entry) =>
    new RegExp(`(?<![\\w/.-])${pattern(entry.model)}(?![\\w/-]|\\.\\w)`, "iu").test(note);
  return notes.filter((note) => !scores.some(isNamed(note)) || view.entries.some(isNamed(note)));
}

function notices() {
  const { run } = view;
  const unknown = chosen("run") && chosen("run") !== run.run;
  const notes = shownNotes(run);
  return [
    run.warnings.map(caution),
    unknown && caution(`This page holds no run ${chosen("run")}, so it shows ${run.run}.`),
    run !== latest &&
      h(
        "p.banner.accent",
        "You are looking at an earlier run. This report was written for ",
        link({ run: "" }, latest.run),
        ".",
      ),
    verdictBanner(run),
    notes.length > 0 &&
      h(
        "details.banner.small",
        { open: notes.length < 3 },
        h("summary", `${plural(notes.length, "note")} on the run`),
        bullets(notes),
      ),
  ];
}
