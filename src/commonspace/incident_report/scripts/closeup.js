// One sensor's readings around an incident, against its expected range.

const numbersOf = (values) => values.map((value) => value ?? NaN);

function drawRange(figure, x, { expected, margin }) {
  const y = numbersOf(expected);
  const band = { x, y1: y.map((value) => value - margin), y2: y.map((value) => value + margin) };
  draw(figure, "varea", "range", band, { fill_color: "#009e73", fill_alpha: 0.3 });
  draw(figure, "line", "expected", { x, y }, { line_color: GREEN });
}

// Everything in a curve that the vertical axis should hold, beside its readings.
function surroundings({ extremes, expected, margin, nearest }) {
  const band = numbersOf(expected ?? []).flatMap((value) => [value - margin, value + margin]);
  return [...numbersOf([...(extremes ?? []).flat(), ...(nearest ?? [])]), ...band];
}

function drawCurve(closeup, index) {
  const { places: x, span } = closeup;
  const curve = closeup.curves[index];
  const { readings, expected, extremes, nearest } = curve;
  const categories = [...new Set(readings.filter((value) => typeof value === "string"))];
  const y = readings.map((value) =>
    typeof value === "string" ? categories.indexOf(value) : (value ?? NaN),
  );
  const scale = scaleFor(y, curve.normal, surroundings(curve));
  const x_range = new Bokeh.Range1d({ start: x[0], end: x.at(-1) + charts.axis.step });
  const figure = figureOn(byId("readings"), charts.axis, { x_range, y_range: scale.range });
  figure.left[0].axis_label = plain(curve.sensor);
  if (categories.length) labelTicks(figure, new Map(categories.entries()));

  draw(figure, "vstrip", "incident", { x0: [span[0]], x1: [span[1]] }, { color: INCIDENT_COLOUR });
  let isFar = false;
  if (extremes) {
    const [y0, y1] = extremes.map(numbersOf);
    const strokes = { x0: x, x1: x, y0: y0.map(scale.clip), y1: y1.map(scale.clip) };
    draw(figure, "segment", "extremes", strokes, { line_color: "#c5cad0", line_width: 2 });
    isFar = markFar(figure, [...x, ...x], [...y0, ...y1], scale);
  }
  // Beside a pattern, the nearest normal one says more than the expected values do.
  if (nearest) {
    const style = { line_color: "#0072b2", line_width: 2 };
    draw(figure, "line", "nearest", { x, y: numbersOf(nearest) }, style);
  } else if (expected) {
    drawRange(figure, x, curve);
  }
  const label = readings.map((value, i) => {
    const text = `${placeText(charts.axis, x[i])}: ${value ?? "no reading"}`;
    return expected?.[i] == null ? text : `${text}, expected ${+expected[i].toPrecision(6)}`;
  });
  const far = drawLine(figure, x, y, label, scale) || isFar;
  showKeys("#closeup", { expected: expected && !nearest, nearest, extremes, far });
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
    label.textContent = closeup.curves.some((curve) => curve.expected) ? "Next to blame:" : "";
    choices.splice(1, 0, label);
  }
  byId("sensors").replaceChildren(...choices);
  byId("sentence").textContent = sentence;
  byId("stride").textContent = closeup.rows_per_point.toLocaleString("en");
  byId("closeup").hidden = false;
  return drawCurve(closeup, 0);
}
