// The choices that apply to every tab: run, suite, models, theme and search.

const THEME_KEY = "llm-bench-theme";
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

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
    draw();
  });
  systemIsDark.addEventListener("change", () => (label(), draw()));
  return label();
}

function runSelector() {
  const choices = runs.map(({ run }, index) => [run, `${shorten(run, 40)}${index ? "" : " (this run)"}`]);
  // The latest run goes unnamed, so that running again and reloading shows the new one.
  const chooser = select("Run", choices, view.run.run, (run) => go({ run: run !== latest.run && run }));
  if (runsLeftOut)
    chooser.lastChild.append(
      h("option", { disabled: true }, `${count(runsLeftOut)} more in the runs folder`),
    );
  return (runs.length > 1 || runsLeftOut > 0) && chooser;
}

function suiteSelector() {
  const choices = [["", "All suites"], ...view.run.suites.map((suite) => [suite, suiteName(suite)])];
  return view.run.suites.length > 1 && select("Suite", choices, view.suite, (suite) => go({ suite }));
}

// The menu and the search box outlast each drawing, so that one stays open and the other keeps its caret.
const modelSummary = h("summary.button");
const modelChoices = h("div.card", { role: "group", "aria-label": "Models" });
const modelMenu = h("details.menu", modelSummary, modelChoices);

modelMenu.addEventListener("keydown", ({ key }) => {
  if (key !== "Escape") return;
  modelMenu.open = false;
  modelSummary.focus();
});

function drawModelMenu() {
  const all = view.run.scores;
  const show = (wanted) => go({ hide: all.filter((entry) => !wanted(entry)).map((entry) => entry.label) });
  const button = (words, wanted) => h("button", { type: "button", onclick: () => show(wanted) }, words);
  const choice = (entry) => {
    const onchange = () => show((each) => isShown(each) !== (each === entry));
    const box = h("input", {
      type: "checkbox",
      "aria-label": entry.label,
      checked: isShown(entry),
      onchange,
    });
    const alone = {
      type: "button",
      "aria-label": `Only ${entry.label}`,
      onclick: () => show((each) => each === entry),
    };
    return h(
      "div.choice",
      h("label", box, shorten(entry.label, 80)),
      h("button.plain.link.small", alone, "only"),
    );
  };
  modelMenu.hidden = all.length < 2 && view.entries.length === all.length;
  fill(
    modelSummary,
    `Models: ${view.entries.length < all.length ? `${view.entries.length} of` : "all"} ${all.length}`,
  );
  fill(
    modelChoices,
    h(
      "div.row",
      button("All", () => true),
      button("None", () => false),
    ),
    all.map(choice),
  );
}

function closeMenuUnless(event) {
  if (!event.composedPath().includes(modelMenu)) modelMenu.open = false;
}

const searchBox = h("input.search", { type: "search", placeholder: "Search", "aria-label": "Search" });
const besideSearch = h("div.filter-group");
const searchRow = h("div.row", searchBox, besideSearch);
let typing;

searchBox.addEventListener("input", () => {
  const q = searchBox.value;
  clearTimeout(typing);
  typing = setTimeout(() => go({ q }, { replace: Boolean(q && chosen("q")) }), 150);
});
