// The choices that apply to every tab: run, suite, models and theme.

const THEME_KEY = "llm-bench-theme";
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

/** Browsers can forbid storage to local files; the choice then lasts until the page is closed. */
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

function themeButton() {
  const root = document.documentElement;
  const button = h("button", { type: "button", id: "bench-theme" });
  const isDark = () => (root.dataset.theme ? root.dataset.theme === "dark" : systemIsDark.matches);
  const label = () => fill(button, isDark() ? "Light theme" : "Dark theme");
  const saved = withStorage((storage) => storage.getItem(THEME_KEY));
  if (saved) root.dataset.theme = saved;
  button.addEventListener("click", () => {
    root.dataset.theme = isDark() ? "light" : "dark";
    withStorage((storage) => storage.setItem(THEME_KEY, root.dataset.theme));
    label();
    drawPanel();
  });
  systemIsDark.addEventListener("change", () => (label(), drawPanel()));
  return label();
}

function runSelector() {
  const choices = runs.map((run, index) => [
    String(index),
    `${shorten(run.run, 40)}${index ? "" : " (this run)"}`,
  ]);
  const chooser = select("Run", choices, "0", (index) => {
    view.run = runs[index];
    if (!view.run.suites.includes(view.suite)) view.suite = "";
    view.hidden.clear();
    drawRun();
  });
  if (runsLeftOut)
    chooser.lastChild.append(
      h("option", { disabled: true }, `${count(runsLeftOut)} more in the runs folder`),
    );
  return (runs.length > 1 || runsLeftOut > 0) && chooser;
}

function suiteSelector() {
  const choices = [["", "All suites"], ...view.run.suites.map((suite) => [suite, suiteName(suite)])];
  return (
    view.run.suites.length > 1 &&
    select("Suite", choices, view.suite, (suite) => ((view.suite = suite), drawPanel()))
  );
}

function modelFilter() {
  const entries = view.run.scores;
  if (entries.length < 2) return null;
  const summary = h("summary.button");
  const label = () =>
    fill(
      summary,
      `Models: ${view.hidden.size ? `${entries.length - view.hidden.size} of` : "all"} ${entries.length}`,
    );
  const apply = () => {
    view.hidden = new Set(entries.filter((_, index) => !boxes[index].checked).map((entry) => entry.label));
    label();
    drawPanel();
  };
  const boxes = entries.map(() => h("input", { type: "checkbox", checked: true, onchange: apply }));
  const setAll = (words, checked) =>
    h(
      "button",
      { type: "button", onclick: () => (boxes.forEach((box) => (box.checked = checked)), apply()) },
      words,
    );
  const list = entries.map((entry, index) => h("label", boxes[index], shorten(entry.label, 80)));
  const onkeydown = ({ key }) => {
    if (key !== "Escape") return;
    menu.open = false;
    summary.focus();
  };
  const menu = h(
    "details.menu",
    { onkeydown },
    label(),
    h(
      "div.card",
      { role: "group", "aria-label": "Models" },
      h("div.row", setAll("All", true), setAll("None", false)),
      list,
    ),
  );
  return menu;
}

function closeMenuUnless({ target }) {
  const menu = document.querySelector("#bench .menu[open]");
  if (menu && !menu.contains(target)) menu.open = false;
}
