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

/** Drawing replaces the controls, so the focus and each table's sideways scroll are put back. */
function keepingFocus(redraw) {
  const nameOf = (element) =>
    `${element.tagName} ${element.getAttribute("aria-label") ?? element.textContent}`;
  const focused = document.activeElement;
  const alike = () =>
    [...root.querySelectorAll(focused.tagName)].filter((each) => nameOf(each) === nameOf(focused));
  const place = focused ? alike().indexOf(focused) : -1;
  const scrollers = () => [...root.querySelectorAll(".scroll[aria-label]")];
  const scrolled = new Map(scrollers().map((box) => [box.ariaLabel, box.scrollLeft]));
  redraw();
  for (const box of scrollers())
    if (scrolled.get(box.ariaLabel)) box.scrollLeft = scrolled.get(box.ariaLabel);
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
  scrollTextsTo(panel, "del, ins");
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
// On a phone a table's first column stays in place, and a control that gets the focus may lie under it.
root.addEventListener("focusin", ({ target }) => {
  const cell = target.closest("th, td");
  const first = cell?.parentNode.querySelector(".names, th[scope=row]");
  if (!first || first === cell || getComputedStyle(first).position !== "sticky") return;
  const hidden = first.getBoundingClientRect().right - cell.getBoundingClientRect().left;
  if (hidden > 0) cell.closest(".scroll").scrollLeft -= hidden;
});
// The rows of pytest-html's table link to their cases.
document.addEventListener("click", (event) => {
  const href = event.target.closest?.("#results-table a[href^='#case=']")?.getAttribute("href");
  if (!href || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  leadTo({
    run: "",
    suite: "",
    hide: [],
    ...NO_CASE,
    tab: "responses",
    ...Object.fromEntries(new URLSearchParams(href.slice(1))),
  });
});
addEventListener("popstate", () => {
  readAddress();
  searchBox.value = chosen("q");
  draw();
});
