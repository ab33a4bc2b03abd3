// Any one sensor over the whole file. Its chart lies under the timeline, and moves with it.

// The line runs from each point's lowest reading to its highest, so that no spike is lost.
async function lineOf(trace, timeline) {
  const { rows, breaks } = charts.overview;
  const values = new Float32Array(await unpacked(trace.values));
  const isBreak = new Set(breaks);
  const [x, y] = [[], []];
  rows.forEach((row, k) => {
    const ends = new Set([values[k], values[rows.length + k]]);
    for (const value of isBreak.has(row) ? [NaN, ...ends] : ends) {
      x.push(timeline.places[row]);
      y.push(trace.origin + value);
    }
  });
  return [x, y];
}

async function drawOverview(timeline, index) {
  const trace = charts.overview.traces[index];
  const [x, y] = await lineOf(trace, timeline);
  const scale = scaleFor(y, trace.normal, trace.normal ?? []);
  const { axis } = charts.timeline;
  const figure = figureOn(byId("sensor"), axis, {
    x_range: timeline.linkedRange(),
    y_range: scale.range,
    min_border_left: TIMELINE_MARGIN,
  });
  timeline.drawBreaks(figure);
  const spans = charts.timeline.incidents.map((mark) => timeline.spanOf(mark));
  const [x0, x1] = [0, 1].map((end) => spans.map((span) => span[end]));
  draw(figure, "vstrip", "incidents", { x0, x1 }, { color: INCIDENT_COLOUR, level: "underlay" });
  if (trace.normal) {
    draw(figure, "hspan", "normal", { y: trace.normal }, { line_color: GREEN, line_dash: "dashed" });
  }
  if (trace.categories.length) labelTicks(figure, new Map(trace.categories.entries()));
  const text = (value) => trace.categories[value] ?? +value.toPrecision(7);
  const label = y.map((value, i) => `${placeText(axis, x[i])}: ${text(value)}`);
  showKeys("#sensor-legend", { normal: trace.normal, far: drawLine(figure, x, y, label, scale) });
  return mount(byId("sensor"), figure);
}
