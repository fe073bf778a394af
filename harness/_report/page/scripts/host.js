// Fits pytest-html's page around the dashboard. Only report.html has this; a user's own report is left as it is.

const find = (selector) => document.querySelector(selector);
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

document.documentElement.lang = "en";
document.body.classList.add("bench");
document.head.append(
  make("meta", { name: "viewport", content: "width=device-width, initial-scale=1" }),
  make("link", { rel: "icon", href: "data:," }), // or a served page asks for /favicon.ico
);

// pytest-html copies a video player into every row, which is most of the time that a row takes.
find("#template_results-table__tbody").content.querySelector(".media").replaceChildren();

document.addEventListener("DOMContentLoaded", () => {
  const box = make("div", {
    className: "scroll results",
    tabIndex: 0,
    role: "group",
    ariaLabel: "Test results",
  });
  const section = make("section", { className: "card stack tight", id: "test-results" });
  box.append(find("#results-table"));
  section.append(
    make("h2", { textContent: "Test results of the latest run, unfiltered" }),
    find(".run-count"),
    find(".controls"),
    box,
  );
  find(".summary").after(section);
  find("body > footer").prepend(find("#title + p"));

  for (const input of section.querySelectorAll(".filters input")) {
    const words = input.nextElementSibling;
    words.textContent = words.textContent.replace(/,$/, "");
    const label = make("label", { hidden: input.disabled });
    input.before(label);
    label.append(input, words);
  }
  for (const heading of section.querySelectorAll(".sortable")) {
    heading.tabIndex = 0;
    heading.addEventListener("keydown", ({ key }) => {
      if (key !== "Enter") return;
      heading.click();
      heading.focus();
    });
  }
});
