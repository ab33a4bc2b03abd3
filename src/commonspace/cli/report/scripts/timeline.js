// The share of rows in alarm. It is counted from every row at each zoom, so nothing is sampled.

const NOT_JUDGED = 0;
const FIRST_VIEW = 2;
const PIXELS_PER_BAR = 7;

async function statesOf(timeline) {
  const packed = Uint8Array.from(atob(timeline.states), (character) => character.charCodeAt(0));
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

function placesOf({ knots, places }) {
  const all = new Float64Array(knots.at(-1) + 1).fill(places.at(-1));
  for (let k = 1; k < knots.length; k++) {
    const step = (places[k] - places[k - 1]) / (knots[k] - knots[k - 1]);
    for (let row = knots[k - 1]; row < knots[k]; row++) {
      all[row] = places[k - 1] + step * (row - knots[k - 1]);
    }
  }
  return all;
}

class Timeline {
  constructor(element, timeline, states) {
    Object.assign(this, { element, timeline, states, places: placesOf(timeline) });
    this.whole = [this.places[0], this.places.at(-1) + timeline.step];
    const lanes = [
      { name: "incidents", marks: timeline.incidents },
      { name: "dead or<br>frozen", marks: timeline.silences },
    ];
    this.lanes = lanes.filter((lane) => lane.marks.length);
  }

  async start(onIncident) {
    await this.show(...this.whole);
    this.element.on("plotly_relayout", (change) => {
      if ("xaxis.range[0]" in change || "xaxis.range[1]" in change) {
        const range = this.element.layout.xaxis.range;
        this.show(...range.map((end) => this.placeOf(end)));
      }
    });
    this.element.on("plotly_doubleclick", () => this.show(...this.whole));
    this.element.on("plotly_click", ({ points: [point] }) => {
      if (point.data.meta === "incidents") onIncident(point.customdata);
    });
  }

  placeOf(end) {
    if (this.timeline.kind === "number") return end;
    // Plotly leaves out the parts of a time that are zero.
    const [day, time = "00"] = end.split(/[ T]/);
    return Date.parse(`${day}T${time.length > 2 ? time : `${time}:00`}Z`);
  }

  zoom(factor) {
    const [from, to] = this.range;
    const half = Math.max((to - from) * factor, 4 * this.timeline.step) / 2;
    return this.show((from + to) / 2 - half, (from + to) / 2 + half);
  }

  showIncident(index) {
    const [from, to] = this.spanOf(this.timeline.incidents[index]);
    const context = Math.max(to - from, 30 * this.timeline.step);
    return this.show(from - context, to + context);
  }

  spanOf(mark) {
    return [this.places[mark.first], this.places[mark.last] + this.timeline.step];
  }

  // The rows between two places, in bins of equal time. Each counts its rows in every state.
  bins(from, to) {
    const { places, states } = this;
    const width = (to - from) / Math.ceil(this.element.clientWidth / PIXELS_PER_BAR);
    const bins = [];
    let row = places.findIndex((place) => place + this.timeline.step > from);
    while (row >= 0 && row < places.length && places[row] < to) {
      const first = row;
      const end = places[first] + width;
      const counts = new Uint32Array(FIRST_VIEW + charts.views.length);
      do counts[states[row++]]++;
      while (row < places.length && places[row] < end);
      const judged = row - first - counts[NOT_JUDGED];
      const [left, right] = this.spanOf({ first, last: row - 1 });
      const own = Math.min(right, places[row] ?? right) - left;
      if (judged) bins.push({ left, width: Math.max(own, width / PIXELS_PER_BAR), judged, counts });
    }
    return bins;
  }

  bars(bins) {
    return charts.views.map((view, k) => {
      const own = bins.filter((bin) => bin.counts[FIRST_VIEW + k]);
      const alarms = own.map((bin) => bin.counts[FIRST_VIEW + k]);
      return {
        type: "bar",
        x: own.map((bin) => onAxis(this.timeline, bin.left + bin.width / 2)),
        y: own.map((bin, i) => alarms[i] / bin.judged),
        width: own.map((bin) => bin.width),
        marker: { color: view.colour, line: { width: 0 } },
        hoverinfo: "x+text",
        hovertext: own.map((bin, i) => `${escaped(view.name)}: ${alarms[i]} of ${bin.judged} rows`),
      };
    });
  }

  // A mark has a dot at each end, so that the shortest can be seen and clicked.
  lane({ name, marks }, height) {
    const traces = new Map();
    marks.forEach((mark, index) => {
      const colour = name === "incidents" ? charts.views[mark.view].colour : INK;
      if (!traces.has(colour)) {
        traces.set(colour, {
          meta: name,
          yaxis: "y2",
          mode: "lines+markers",
          line: { color: colour, width: 9 },
          marker: { color: colour, size: 9, line: { width: 0 } },
          hoverinfo: "x+text",
          ...{ x: [], y: [], hovertext: [], customdata: [] },
        });
      }
      const trace = traces.get(colour);
      trace.x.push(...this.spanOf(mark).map((place) => onAxis(this.timeline, place)), null);
      trace.y.push(height, height, null);
      trace.hovertext.push(escaped(mark.label), escaped(mark.label), "");
      trace.customdata.push(index, index, null);
    });
    return [...traces.values()];
  }

  // Thousands of shapes are slow to draw, so all the gaps are one outline, as are the recordings.
  breaks() {
    const { timeline, places } = this;
    const trace = (outlines, heights, style) => ({
      x: outlines.flatMap((outline) => [...outline.map((place) => onAxis(timeline, place)), null]),
      y: outlines.flatMap(() => [...heights, null]),
      mode: "lines",
      hoverinfo: "skip",
      zorder: -1,
      ...style,
    });
    const gaps = timeline.gaps.map(({ first, last }) => {
      const from = places[first] + timeline.step;
      return [from, from, places[last], places[last]];
    });
    const recordings = timeline.recordings.map((row) => [places[row], places[row]]);
    const grey = "#dfe2e6";
    return [
      trace(gaps, [0, 1, 1, 0], {
        meta: "gaps",
        fill: "toself",
        fillcolor: grey,
        line: { color: grey, width: 1 },
      }),
      trace(recordings, [0, 1], { line: { color: "#535d68", width: 1, dash: "dot" } }),
    ];
  }

  show(from, to) {
    this.range = [Math.max(from, this.whole[0]), Math.min(to, this.whole[1])];
    const { lanes, timeline } = this;
    const layout = layoutOf(timeline);
    const top = 1 - 0.13 * lanes.length;
    layout.xaxis.range = this.range.map((place) => onAxis(timeline, place));
    layout.barmode = "stack";
    layout.hovermode = "closest";
    layout.yaxis = {
      title: { text: "rows in alarm", standoff: 4 },
      domain: [0, top],
      range: [0, 1.03],
      tickformat: ".0%",
      fixedrange: true,
      automargin: true,
    };
    layout.yaxis2 = {
      domain: [Math.min(top + 0.02, 0.99), 1],
      range: [lanes.length - 0.5, -0.5],
      tickvals: lanes.map((_, height) => height),
      ticktext: lanes.map((lane) => lane.name),
      zeroline: false,
      fixedrange: true,
      automargin: true,
    };
    const rate = { type: "line", xref: "paper", x0: 0, x1: 1, y0: charts.rate, y1: charts.rate };
    layout.shapes = [{ ...rate, line: { color: INK, width: 1, dash: "dash" } }];
    const traces = [
      ...this.breaks(),
      ...this.bars(this.bins(...this.range)),
      ...lanes.flatMap((lane, height) => this.lane(lane, height)),
    ];
    return Plotly.react(this.element, traces, layout, { ...CONFIG, doubleClick: false });
  }
}
