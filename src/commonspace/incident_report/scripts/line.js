// A line of readings, on a vertical axis that a few wild ones cannot flatten.

const BULK = 0.1; // The bulk of the readings leaves out this share at each end.
const FAR = 20; // times the bulk's height

// A reading is off the scale if it lies far from the bulk, and outside the range in training.
function scaleFor(readings, normal, others) {
  const sorted = Float64Array.from(readings.filter(Number.isFinite)).sort();
  const skipped = Math.floor(BULK * sorted.length);
  const [low, high] = [sorted[skipped], sorted.at(-1 - skipped)];
  const [normalLow, normalHigh] = normal ?? [low, high];
  const reach = FAR * (high - low || normalHigh - normalLow) || Infinity;
  const [least, most] = [Math.min(low - reach, normalLow), Math.max(high + reach, normalHigh)];
  let [start, end] = [Infinity, -Infinity];
  for (const value of [...readings, ...others]) {
    if (!Number.isFinite(value) || value < least || value > most) continue;
    [start, end] = [Math.min(start, value), Math.max(end, value)];
  }
  if (start > end) [start, end] = [0, 1];
  const padding = 0.08 * (end - start) || 0.01 * Math.abs(start) || 1;
  return {
    range: new Bokeh.Range1d({ start: start - padding, end: end + padding }),
    isFar: (value) => value < start || value > end,
    clip: (value) => Math.min(Math.max(value, start - padding / 2), end + padding / 2),
  };
}

// Marks the readings that are off the scale at its edge, and tells whether there are any.
function markFar(figure, x, y, scale, label = y.map(String)) {
  const far = [...y.keys()].filter((i) => scale.isFar(y[i]));
  const data = {
    x: far.map((i) => x[i]),
    y: far.map((i) => scale.clip(y[i])),
    marker: far.map((i) => (y[i] > scale.clip(y[i]) ? "triangle" : "inverted_triangle")),
    label: far.map((i) => label[i]),
  };
  showLabels(figure, [draw(figure, "scatter", "far", data, { color: "#c2410c", size: 11 })]);
  return far.length > 0;
}

// Returns whether any reading is off the scale.
function drawLine(figure, x, readings, label, scale) {
  const y = readings.map(scale.clip);
  const line = draw(figure, "line", "reading", { x, y, label }, { line_color: INK });
  showLabels(figure, [line], { mode: "vline", line_policy: "nearest", limit: 1 });
  // A reading between two empty cells has no line, and needs a dot.
  const alone = y.map((value, i) => (isNaN(y[i - 1]) && isNaN(y[i + 1]) ? value : NaN));
  draw(figure, "scatter", "alone", { x, y: alone }, { color: INK, size: 3 });
  return markFar(figure, x, readings, scale, label);
}
