// What the scatter chart draws beside its points: intervals and names.

const spotsOf = (chart) =>
  chart.data.datasets.flatMap(({ data }, set) =>
    data.map(({ x, y, entry }) => ({
      x: chart.scales.x.getPixelForValue(x),
      y: chart.scales.y.getPixelForValue(y),
      entry,
      best: set === 0,
    })),
  );

function drawWhiskers(chart) {
  chart.ctx.save();
  chart.ctx.globalAlpha = 0.45;
  for (const { x, entry, best } of spotsOf(chart)) {
    const [low, high] = [entry.low, entry.high].map((each) => chart.scales.y.getPixelForValue(each));
    stroke(
      chart.ctx,
      colour(best ? "accent" : "neutral"),
      [x, low, x, high],
      [x - 3, low, x + 3, low],
      [x - 3, high, x + 3, high],
    );
  }
  chart.ctx.restore();
}

/** Each name takes the nearest free place, the frontier's first. One that finds none is left to the tooltip. */
function drawNames(chart) {
  const { ctx, chartArea } = chart;
  const spots = spotsOf(chart);
  const taken = spots.map(({ x, y }) => ({ left: x - 7, right: x + 7, top: y - 7, bottom: y + 7 }));
  const apart = (a, b) => a.right <= b.left || b.right <= a.left || a.bottom <= b.top || b.bottom <= a.top;
  const inside = (box) =>
    box.left >= chartArea.left && box.right <= chart.width && box.top >= 0 && box.bottom <= chartArea.bottom;
  ctx.save();
  Object.assign(ctx, { textBaseline: "middle", lineJoin: "round" });
  // On a phone so many names would stand beside the wrong points.
  const crowded = chart.width < 500 && spots.length > 6;
  for (const { x, y, entry, best } of spots.filter((spot) => spot.best || !crowded)) {
    const name = shorten(entry.name, 32);
    ctx.font = `${best ? 600 : 400} ${chart.width < 500 ? 11 : 12}px ${Chart.defaults.font.family}`;
    const { width } = ctx.measureText(name);
    const beside = (rise) => [
      [x + 11, y + rise],
      [x - 11 - width, y + rise],
    ];
    const above = [
      [x - width / 2, y - 16],
      [x - width / 2, y + 16],
    ];
    const place = [
      ...(best ? [above[0]] : []),
      ...beside(0),
      ...above,
      ...[-14, 14, -28, 28, -42, 42, -56, 56].flatMap(beside),
    ]
      .map(([left, middle]) => ({ left, right: left + width, top: middle - 7, bottom: middle + 7, middle }))
      .find((box) => inside(box) && taken.every((other) => apart(box, other)));
    if (!place) continue;
    taken.push(place);
    ctx.lineWidth = 1;
    if (Math.abs(place.middle - y) > 20)
      stroke(ctx, colour("neutral"), [x, y, place.left > x ? place.left : place.right, place.middle]);
    Object.assign(ctx, {
      lineWidth: 4,
      strokeStyle: colour("card"),
      fillStyle: colour(best ? "ink" : "muted"),
    });
    ctx.strokeText(name, place.left, place.middle);
    ctx.fillText(name, place.left, place.middle);
  }
  ctx.restore();
}
