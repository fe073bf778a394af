// All that the reader has chosen is in the address, after the #. Every view is drawn from it.

let address = new URLSearchParams();

const chosen = (name) => address.get(name) ?? "";

function readAddress() {
  address = new URLSearchParams(location.hash.slice(1));
}

/** The address after some changes. A value may be a list, and an empty one removes its name. */
function addressWith(changes) {
  const next = new URLSearchParams(address);
  // A page of one list means nothing in another.
  if (["run", "suite", "hide", "q", "only", "order"].some((name) => name in changes))
    for (const name of [...next.keys()]) if (name.startsWith("page.")) next.delete(name);
  for (const [name, values] of Object.entries(changes)) {
    next.delete(name);
    for (const value of [values].flat()) if (value) next.append(name, value);
  }
  return next;
}

/** With `replace`, Back passes over the change. */
function go(changes, { replace = false } = {}) {
  address = addressWith(changes);
  try {
    History.prototype[replace ? "replaceState" : "pushState"].call(history, null, "", `#${address}`);
  } catch {
    // A sandboxed frame has no address to keep the place in.
  }
  draw();
}

/** Goes to another part of the report, and puts the reader at its start. */
function leadTo(changes) {
  go(changes);
  showPanel();
}

function showPanel() {
  const panel = document.getElementById("bench-panel");
  panel.focus({ preventScroll: true });
  const { top } = panel.getBoundingClientRect();
  if (top < 0 || top > innerHeight / 2) (searchRow.hidden ? panel : searchRow).scrollIntoView();
}

/** A real link, so that it can be copied or opened in a new tab. */
const link = (changes, ...words) => linkThat(leadTo, changes, words);

function linkThat(follow, changes, words) {
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    follow(changes);
  };
  return h("a", { href: `#${addressWith(changes)}`, onclick }, words);
}

// pytest-html keeps its sorting in the address. On the way it garbles ours, throws for a file in a folder with
// an accent in its name, and adds a step to the history just by loading.
history.pushState = (state, _, wanted) =>
  history.replaceState(state, "", new URL(wanted).search + location.hash);
