// Chart.js in the page's theme, and the bar chart that several cards use.

const waitingCharts = [];
const drawnCharts = new Set();
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

/** A place for a chart. `configure(width)` is called by drawCharts, once the place is in the page. */
function chartBox(description, height, configure) {
  const canvas = h("canvas", { role: "img", "aria-label": description });
  waitingCharts.push([canvas, configure]);
  return h("div.chart", { style: `height: ${height}px` }, canvas);
}

function drawCharts() {
  for (const chart of drawnCharts) {
    if (chart.canvas.isConnected) continue;
    chart.destroy();
    drawnCharts.delete(chart);
  }
  Object.assign(Chart.defaults, {
    animation: false,
    maintainAspectRatio: false,
    color: colour("muted"),
    borderColor: colour("line"),
    locale: "en-US",
  });
  Chart.defaults.font.family = getComputedStyle(document.getElementById("bench")).fontFamily;
  Chart.defaults.plugins.legend.display = false;
  Chart.defaults.plugins.tooltip.displayColors = false;
  for (const [canvas, configure] of waitingCharts.splice(0)) {
    if (canvas.isConnected) drawnCharts.add(new Chart(canvas, configure(canvas.parentNode.clientWidth)));
  }
}

const axisTitle = (words) => ({ display: true, text: words });
const percentTicks = () => ({ callback: (value) => percent(value, 0), maxRotation: 0 });

function stroke(context, style, ...segments) {
  context.strokeStyle = style;
  context.beginPath();
  for (const [x1, y1, x2, y2] of segments) {
    context.moveTo(x1, y1);
    context.lineTo(x2, y2);
  }
  context.stroke();
}

/** Chart.js gives labels at most half of the chart, and cuts off what does not fit. */
function widenForLabels(scale) {
  scale.ctx.font = `12px ${Chart.defaults.font.family}`;
  scale.width = Math.max(...scale.getLabels().map((label) => scale.ctx.measureText(label).width)) + 14;
}

const MOST_BARS = 40;

/** A bar for each entry with its figure written beside it. Scores also get their interval, on a scale to 100%,
 * and the line of their `floor`. */
function barChart(title, all, value, format, { scores = false, floor = null } = {}) {
  const entries = all.slice(0, MOST_BARS);
  const figures = {
    id: "figures",
    afterDatasetsDraw({ ctx, scales, chartArea }) {
      ctx.save();
      Object.assign(ctx, {
        font: `12px ${Chart.defaults.font.family}`,
        fillStyle: colour("ink"),
        textBaseline: "middle",
        lineWidth: 1.25,
      });
      entries.forEach((entry, index) => {
        const y = scales.y.getPixelForValue(index);
        const end = scores ? chartArea.right : scales.x.getPixelForValue(value(entry) ?? 0);
        ctx.fillText(format(value(entry)), end + 7, y);
        if (!scores || entry.low == null) return;
        const [low, high] = [entry.low, entry.high].map((each) => scales.x.getPixelForValue(each));
        stroke(ctx, colour("ink"), [low, y, high, y], [low, y - 4, low, y + 4], [high, y - 4, high, y + 4]);
      });
      if (floor != null) {
        const x = scales.x.getPixelForValue(floor);
        ctx.setLineDash([4, 3]);
        stroke(ctx, colour("bad"), [x, chartArea.top, x, chartArea.bottom]);
      }
      ctx.restore();
    },
  };
  const describe = (entry) =>
    `${format(value(entry))}${scores && entry.low != null ? ` (${range(entry)})` : ""}`;
  const description = `${title}: ${entries.map((entry) => `${entry.name} ${describe(entry)}`).join("; ")}`;
  const box = chartBox(description, entries.length * 25 + (scores ? 36 : 8), (width) => ({
    type: "bar",
    data: {
      labels: entries.map((entry) => shorten(entry.name, Math.floor(width / 14))),
      datasets: [
        { data: entries.map(value), backgroundColor: colour("heat"), borderRadius: 3, maxBarThickness: 15 },
      ],
    },
    options: {
      indexAxis: "y",
      layout: { padding: { right: scores ? 52 : 66 } },
      scales: {
        x: scores
          ? { min: 0, max: 1, ticks: { ...percentTicks(), stepSize: 0.25 } }
          : { display: false, min: 0, bounds: "data" },
        y: {
          grid: { display: false },
          ticks: { autoSkip: false, color: colour("ink") },
          afterFit: widenForLabels,
        },
      },
      plugins: {
        tooltip: {
          callbacks: {
            title: ([item]) => entries[item.dataIndex].label,
            label: (item) => describe(entries[item.dataIndex]),
          },
        },
      },
    },
    plugins: [figures],
  }));
  return [
    box,
    all.length > MOST_BARS &&
      hint(`The first ${MOST_BARS} of ${count(all.length)}; use the model filter for the others.`),
  ];
}
