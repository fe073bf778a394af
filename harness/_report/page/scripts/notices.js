// What stands above every tab: why the run stopped, the gate's verdict, cautions and notes.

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
  view.run.gate.groups.filter(
    (group) => inSuite(group.suite) && (!entryOf(group) || isShown(entryOf(group))),
  );

function regressionsLink() {
  const cases = sum(gateGroups().map((group) => group.counts.regressed));
  const changes = { tab: "responses", only: "regressed", q: "", ...NO_CASE };
  return cases > 0 && view.run === latest && link(changes, `See the ${plural(cases, "regression")}`);
}

function gateBanner({ gate }) {
  if (!gate?.gated) return null;
  const reasons = gate.failures.length > 1;
  const headline = reasons ? `${gate.verdict.split(":")[0]}:` : gate.verdict;
  const account = accountLine(gateGroups());
  const remarks = [
    !view.whole && "The verdict is of the whole run. ",
    account && `Criteria${view.whole ? "" : " in this selection"}: ${account}. `,
    gate.only_recordings && "No reply was new, so this compared recordings with themselves.",
  ];
  return h(
    `div.banner.gate.${gate.passed ? "good" : "bad"}`,
    h("strong", gate.passed ? "✓ " : "✗ ", headline),
    reasons && bullets(gate.failures.slice(0, 5)),
    gate.failures.length > 5 &&
      h("details", h("summary", "The other reasons"), bullets(gate.failures.slice(5))),
    h(
      "div.row.apart",
      h("p", remarks),
      h("span.row", regressionsLink(), link({ tab: "quality", ...NO_CASE }, "See the changes")),
    ),
  );
}

function notices() {
  const { run } = view;
  const unknown = chosen("run") && chosen("run") !== run.run;
  const regressions = run.gate && !run.gate.gated && regressionsLink();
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
    gateBanner(run),
    regressions && h("p.banner", "Some cases did worse than in the baseline. ", regressions),
    run.notes.length > 0 &&
      h(
        "details.banner.small",
        { open: run.notes.length < 3 },
        h("summary", `${plural(run.notes.length, "note")} on the run`),
        bullets(run.notes),
      ),
  ];
}
