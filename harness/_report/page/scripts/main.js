// The frame around the tabs, and the start.

const TABS = {
  performance: ["Performance and cost", performanceTab],
  quality: ["Quality", qualityTab],
  tests: ["Tests and criteria", testsTab],
  responses: ["Responses", responsesTab],
};

const root = document.getElementById("bench");
const runLine = h("p.muted");
const filters = h("div.filter-group");
const noticeBox = h("div.stack.tight.notices");
const panel = h("div.stack", { id: "bench-panel", role: "tabpanel", tabindex: -1 });
const currentTab = () =>
  own(TABS, chosen("tab")) ? chosen("tab") : chosen("case") ? "responses" : "performance";
const openTab = (tab) => go({ tab, ...NO_CASE });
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

function moveBetweenTabs(event) {
  const keys = Object.keys(TABS);
  const at = keys.indexOf(currentTab());
  const to = own({ ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: -1 }, event.key);
  if (to === undefined || event.altKey || event.metaKey) return;
  event.preventDefault();
  openTab(keys.at(to % keys.length));
  tabButtons.get(currentTab()).focus();
}

function runFacts() {
  const { run } = view;
  const counted = (name) => {
    const [all, shown] = [run.scores, rankedEntries()].map(
      (some) => unique(some.map((one) => one[name])).length,
    );
    return (name === "model" || all > 1) && `${shown < all ? `${shown} of ` : ""}${plural(all, name)}`;
  };
  const facts = [`Run ${run.run}`, when(run.started), counted("model"), counted("prompt")];
  return [...facts, run.judge && `judge ${run.judge}`].filter(Boolean).join(" · ");
}

/** Drawing replaces the controls, so the one that had the focus is found again by its name and place. */
function keepingFocus(redraw) {
  const nameOf = (element) =>
    `${element.tagName} ${element.getAttribute("aria-label") ?? element.textContent}`;
  const focused = document.activeElement;
  const alike = () =>
    [...root.querySelectorAll(focused.tagName)].filter((each) => nameOf(each) === nameOf(focused));
  const place = focused ? alike().indexOf(focused) : -1;
  redraw();
  if (place >= 0 && !focused.isConnected) alike()[place]?.focus({ preventScroll: true });
}

function draw() {
  selectView();
  const tab = currentTab();
  for (const [key, button] of tabButtons) {
    button.setAttribute("aria-selected", key === tab);
    button.tabIndex = key === tab ? 0 : -1;
  }
  panel.setAttribute("aria-labelledby", tabButtons.get(tab).id);
  keepingFocus(() => {
    fill(runLine, runFacts());
    fill(filters, runSelector(), suiteSelector());
    drawModelMenu();
    fill(noticeBox, notices());
    fill(besideSearch);
    const nothing = view.run.scores.length ? "No model fits the filters." : "This run holds no results.";
    fill(panel, view.boards.length ? TABS[tab][1]() : emptyCard(nothing));
  });
  searchRow.hidden = !besideSearch.hasChildNodes();
  if (document.activeElement !== searchBox) searchBox.value = chosen("q");
  if (tab === "responses" || tab === "tests") markWords(panel);
  drawCharts();
}

fill(
  root,
  h("div.row.apart.top", runLine, h("div.row.toolbar", filters, modelMenu, themeButton())),
  h("div.tabs", { role: "tablist", "aria-label": "Report", onkeydown: moveBetweenTabs }, [
    ...tabButtons.values(),
  ]),
  noticeBox,
  searchRow,
  panel,
);
readAddress();
draw();
document.addEventListener("click", closeMenuUnless);
document.addEventListener("focusin", closeMenuUnless);
addEventListener("popstate", () => {
  readAddress();
  searchBox.value = chosen("q");
  draw();
});
