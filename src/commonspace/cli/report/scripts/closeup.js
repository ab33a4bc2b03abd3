// One sensor's readings around an incident, against its expected range.

function rangeTraces(x, { expected, margin }) {
  const edge = (sign) => ({
    x,
    y: expected.map((value) => (value === null ? null : value + sign * margin)),
    mode: "lines",
    line: { width: 0 },
    hoverinfo: "skip",
  });
  return [
    edge(-1),
    { ...edge(1), fill: "tonexty", fillcolor: "rgba(0, 158, 115, 0.3)" },
    { name: "expected", x, y: expected, mode: "lines", line: { color: "#00805e", width: 1 } },
  ];
}

// The line goes through each point's lowest and highest reading, so that no spike is lost.
function readingTrace(x, { lowest, highest }) {
  const trace = { name: "reading", x: [], y: [], line: { color: INK, width: 1.2 } };
  x.forEach((place, i) => {
    for (const value of new Set([lowest[i], highest[i]])) {
      trace.x.push(place);
      trace.y.push(typeof value === "string" ? escaped(value) : value);
    }
  });
  // A reading between two empty cells has no line.
  const isSparse = x.length === 1 || lowest.includes(null);
  return { ...trace, mode: isSparse ? "lines+markers" : "lines", marker: { size: 3 } };
}

function drawCurve(closeup, index) {
  const { axis } = charts;
  const curve = closeup.curves[index];
  const x = closeup.places.map((place) => onAxis(axis, place));
  const layout = layoutOf(axis);
  layout.hovermode = "x unified";
  layout.yaxis = {
    title: { text: escaped(curve.sensor), standoff: 6 },
    type: curve.lowest.some((value) => typeof value === "string") ? "category" : "linear",
    exponentformat: "power",
    fixedrange: true,
    automargin: true,
    zeroline: false,
  };
  layout.shapes = [shaded(axis, ...closeup.span, "#fae4d6")];
  byId("range").hidden = !curve.expected;
  byId("sensors")
    .querySelectorAll("button")
    .forEach((button, k) => button.setAttribute("aria-pressed", k === index));
  const traces = [...(curve.expected ? rangeTraces(x, curve) : []), readingTrace(x, curve)];
  return Plotly.react(byId("readings"), traces, layout, CONFIG);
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
