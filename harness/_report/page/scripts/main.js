// The frame around the tabs, and the start.

const TABS = {
  performance: ["Performance and cost", performanceTab],
  quality: ["Quality", qualityTab],
  tests: ["Tests and criteria", testsTab],
  responses: ["Responses", responsesTab],
};

const runLine = h("p.muted");
const filters = h("div.filter-group");
const notices = h("div.stack.tight.notices");
const panel = h("div.stack", { id: "bench-panel", role: "tabpanel" });
const tabButtons = new Map(
  Object.entries(TABS).map(([key, [title]]) => [
    key,
    h(
      "button",
      {
        type: "button",
        role: "tab",
        id: `bench-tab-${key}`,
        "aria-controls": "bench-panel",
        onclick: () => openTab(key),
      },
      title,
    ),
  ]),
);

function drawPanel() {
  const nothing = view.run.scores.length ? "No model fits the filters." : "This run holds no results.";
  fill(panel, shownEntries().length ? TABS[view.tab][1]() : emptyCard(nothing));
  drawCharts();
}

function selectTab(key) {
  view.tab = key;
  for (const [each, button] of tabButtons) {
    button.setAttribute("aria-selected", each === key);
    button.tabIndex = each === key ? 0 : -1;
  }
  panel.setAttribute("aria-labelledby", tabButtons.get(key).id);
}

function openTab(key, { focus = false } = {}) {
  selectTab(key);
  drawPanel();
  if (focus) tabButtons.get(key).focus();
  try {
    history.replaceState(null, "", `#${key}`);
  } catch {
    // A sandboxed frame has no address to keep the tab in.
  }
}

function moveBetweenTabs(event) {
  const keys = Object.keys(TABS);
  const at = keys.indexOf(view.tab);
  const to = own({ ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: -1 }, event.key);
  if (to === undefined) return;
  event.preventDefault();
  openTab(keys.at(to % keys.length), { focus: true });
}

function gateBanner({ gate }) {
  if (!gate?.gated) return null;
  const link = h(
    "button.plain.link",
    { type: "button", onclick: () => openTab("quality", { focus: true }) },
    "See the changes",
  );
  const reasons = gate.failures.length > 1;
  const headline = reasons ? `${gate.verdict.split(":")[0]}:` : gate.verdict;
  return h(
    `div.banner.gate.${gate.passed ? "good" : "bad"}`,
    h("div.row.apart", h("strong", gate.passed ? "✓ " : "✗ ", headline), link),
    reasons && bullets(gate.failures.slice(0, 5)),
    gate.failures.length > 5 &&
      h("details", h("summary", "The other reasons"), bullets(gate.failures.slice(5))),
  );
}

function drawRun() {
  const { run } = view;
  const models = unique(run.scores.map((entry) => entry.model)).length;
  const prompts = unique(run.scores.map((entry) => entry.prompt)).length;
  const facts = [
    `Run ${run.run}`,
    when(run.started),
    plural(models, "model"),
    prompts > 1 && plural(prompts, "prompt"),
    run.judge && `judge ${run.judge}`,
  ];
  fill(runLine, facts.filter(Boolean).join(" · "));
  fill(filters, suiteSelector(), modelFilter());
  const notes =
    run.notes.length > 0 &&
    h(
      "details.banner.small",
      { open: run.notes.length < 3 },
      h("summary", plural(run.notes.length, "note")),
      bullets(run.notes),
    );
  fill(
    notices,
    run !== latest &&
      h("p.banner.accent", `You are looking at an earlier run. This report was written for ${latest.run}.`),
    gateBanner(run),
    run.warnings.length > 0 &&
      h(
        "div.banner.warn.small",
        run.warnings.map((warning) => h("p", h("strong", "Caution: "), warning)),
      ),
    notes,
  );
  drawPanel();
}

const tabInAddress = () => (own(TABS, location.hash.slice(1)) ? location.hash.slice(1) : null);

fill(
  document.getElementById("bench"),
  h("div.row.apart.top", runLine, h("div.row.toolbar", runSelector(), filters, themeButton())),
  h("div.tabs", { role: "tablist", "aria-label": "Report", onkeydown: moveBetweenTabs }, [
    ...tabButtons.values(),
  ]),
  notices,
  panel,
);
selectTab(tabInAddress() ?? view.tab);
drawRun();
document.addEventListener("click", closeMenuUnless);
document.addEventListener("focusin", closeMenuUnless);
addEventListener("hashchange", () => tabInAddress() && openTab(tabInAddress()));
