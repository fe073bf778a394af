// Draws the charts of optimizer.html from the JSON in the page.
"use strict";

const { points, best, winner } = JSON.parse(document.getElementById("search").textContent);
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const percent = (value) => `${+(value * 100).toFixed(1)}%`;
const titled = (text, more) => ({ title: { display: true, text }, grace: "5%", ...more });

function axis(key) {
  if (key === "accuracy") return titled("Accuracy", { ticks: { callback: percent }, grace: 0 });
  if (key === "tokens") return titled("Tokens a case");
  return titled(key === "cost" ? "Cost, USD" : "Accuracy × 10,000 / tokens");
}

/** A series for each status. `x` places a candidate, and `key` names its height. */
function dots(x, key) {
  const kinds = [
    ["Scored", ["scored"], "accent", true],
    ["Below the minimum", ["below minimum"], "bad", true],
    ["Left early", ["left early", "too long", "unfinished"], "neutral", false],
  ];
  return kinds.map(([label, statuses, name, filled]) => ({
    label,
    data: placed(points.filter((point) => statuses.includes(point.status)), x, key),
    borderColor: colour(name),
    backgroundColor: filled ? colour(name) : "transparent",
    pointRadius: 4,
  }));
}

const placed = (some, x, key) =>
  some.map((point, index) => ({ x: x(point, index), y: point[key], point })).filter(({ x, y }) => x != null && y != null);
const named = (id) => points.find((point) => point.id === id);
const ring = (label, data, name, more) => ({ label, data, borderColor: colour(name), backgroundColor: "transparent", pointRadius: 8, borderWidth: 2, ...more });

function draw(key, datasets, x, y) {
  const canvas = document.getElementById(key);
  if (!canvas) return;
  Chart.getChart(canvas)?.destroy();
  const describe = ({ raw: { point } }) => `${point.id}: ${percent(point.accuracy)} on ${point.cases} cases`;
  new Chart(canvas, {
    type: "scatter",
    data: { datasets: datasets.filter((each) => each.data.length).map((each) => ({ ...each, clip: false })) },
    options: {
      layout: { padding: { top: 10, right: 10 } },
      scales: { x, y },
      plugins: {
        legend: { position: "bottom", labels: { usePointStyle: true, boxHeight: 7 } },
        tooltip: { callbacks: { label: describe } },
      },
    },
  });
}

function drawAll() {
  Object.assign(Chart.defaults, { animation: false, maintainAspectRatio: false, color: colour("muted"), borderColor: colour("line"), locale: "en-US" });
  Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
  // The start has a column of its own, so that the line shows what wave 0 gained.
  const column = (point) => (point.id === "start" ? -1 : point.wave);
  const leaders = ["start", ...best.filter(Boolean)].map(named);
  for (const key of ["efficiency", "cost", "accuracy"]) {
    const line = ring("Best so far", placed(leaders, (_, index) => index - 1, key).filter(({ point }) => point.status === "scored"), "good", { showLine: true });
    const ticks = { stepSize: 1, callback: (wave) => (wave < 0 ? "start" : wave) };
    draw(key, [...dots(column, key), line], titled("Wave", { min: -1, max: best.length - 1, grace: 0, ticks }), axis(key));
  }
  const tokens = (point) => point.tokens;
  const rings = [
    ring("Start", placed([named("start")], tokens, "accuracy"), "ink", { pointStyle: "rectRot", pointRadius: 10 }),
    ring("Winner", placed(named(winner)?.status === "scored" ? [named(winner)] : [], tokens, "accuracy"), "good"),
  ];
  draw("tokens", [...dots(tokens, "accuracy"), ...rings], axis("tokens"), axis("accuracy"));
}

drawAll();
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawAll);
