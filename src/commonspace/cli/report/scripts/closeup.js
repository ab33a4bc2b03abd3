// One sensor's readings around an incident, against its expected range.

const numbersOf = (values) => values.map((value) => value ?? NaN);

function drawRange(figure, x, { expected, margin }) {
  const y = numbersOf(expected);
  const band = { x, y1: y.map((value) => value - margin), y2: y.map((value) => value + margin) };
  draw(figure, "varea", "range", band, { fill_color: "#009e73", fill_alpha: 0.3 });
  draw(figure, "line", "expected", { x, y }, { line_color: "#00805e" });
}

function drawReadings(figure, x, { readings, expected }) {
  let y = numbersOf(readings);
  const categories = [...new Set(readings.filter((value) => typeof value === "string"))];
  if (categories.length) {
    y = readings.map((value) => (value === null ? NaN : categories.indexOf(value)));
    labelTicks(figure, new Map(categories.entries()));
  }
  const label = readings.map((value, i) => {
    const text = `${placeText(charts.axis, x[i])}: ${value ?? "no reading"}`;
    return expected?.[i] == null ? text : `${text}, expected ${+expected[i].toPrecision(6)}`;
  });
  const line = draw(figure, "line", "reading", { x, y, label }, { line_color: INK });
  showLabels(figure, [line], { mode: "vline", line_policy: "nearest", limit: 1 });
  // A reading between two empty cells has no line, and needs a dot.
  const alone = y.map((value, i) => ((readings[i - 1] ?? readings[i + 1]) == null ? value : NaN));
  draw(figure, "scatter", "alone", { x, y: alone }, { color: INK, size: 3 });
}

function drawCurve(closeup, index) {
  const { places: x, span } = closeup;
  const curve = closeup.curves[index];
  const x_range = new Bokeh.Range1d({ start: x[0], end: x.at(-1) + charts.axis.step });
  const figure = figureOn(byId("readings"), charts.axis, curve.sensor, { x_range });
  draw(figure, "vstrip", "incident", { x0: [span[0]], x1: [span[1]] }, { color: "#fae4d6" });
  if (curve.extremes) {
    const [y0, y1] = curve.extremes.map(numbersOf);
    const style = { line_color: "#c5cad0", line_width: 2 };
    draw(figure, "segment", "extremes", { x0: x, x1: x, y0, y1 }, style);
  }
  if (curve.expected) drawRange(figure, x, curve);
  drawReadings(figure, x, curve);
  byId("range").hidden = !curve.expected;
  byId("sensors")
    .querySelectorAll("button")
    .forEach((button, k) => button.setAttribute("aria-pressed", k === index));
  return mount(byId("readings"), figure);
}

function drawCloseup(closeup, sentence) {
  const choices = closeup.curves.map((curve, index) => {
    const button = document.createElement("button");
    button.textContent = curve.sensor;
    button.addEventListener("click", () => drawCurve(closeup, index));
    return button;
  });
  if (choices.length > 1) {
    const label = document.createElement("span");
    label.textContent = "Next to blame:";
    choices.splice(1, 0, label);
  }
  byId("sensors").replaceChildren(...choices);
  byId("sentence").textContent = sentence;
  byId("stride").textContent = closeup.rows_per_point.toLocaleString("en");
  byId("thinned").hidden = closeup.rows_per_point === 1;
  byId("closeup").hidden = false;
  return drawCurve(closeup, 0);
}
