// Builds elements. A string only ever becomes a text node, so nothing from a run is read as HTML.

/** h("button.plain", {onclick}, "text", [more]): the attributes are optional, and empty children are dropped. */
function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

const sum = (values) => values.reduce((total, value) => total + value, 0);
const unique = (values) => [...new Set(values)];

/** A missing part would make a sum pass for the whole, so it is unknown. */
const sumKnown = (values) => (values.some((value) => value == null) ? null : sum(values));

/** For keys that users choose, where "constructor" must not find anything. */
const own = (object, key) => (object && Object.hasOwn(object, key) ? object[key] : undefined);

/** Browsers can forbid storage to local files; what it would keep then lasts until the page is closed. */
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}
