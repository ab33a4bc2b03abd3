// The share of rows in alarm. It is counted from every row at each zoom, so nothing is sampled.

const NOT_JUDGED = 0;
const FIRST_VIEW = 2;
const PIXELS_PER_BAR = 7;
const LANE = 0.13; // its height, where that of a full bar is 1
const TIMELINE_MARGIN = 86; // pixels to the left of both charts, so that their times line up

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

const endsOf = ({ start, end }) => ({ start, end });

class Timeline {
  constructor(element, timeline, states) {
    Object.assign(this, { element, timeline, states, places: placesOf(timeline) });
    this.whole = [this.places[0], this.places.at(-1) + timeline.axis.step];
    const [start, end] = this.whole;
    this.range = new Bokeh.Range1d({ start, end });
    this.range.change.connect(() => this.linked?.setv(endsOf(this.range)));
  }

  // A range for a second chart, which moves with this one. Two Bokeh documents cannot share one.
  linkedRange() {
    const linked = new Bokeh.Range1d(endsOf(this.range));
    linked.change.connect(() => this.range.setv(endsOf(linked)));
    return (this.linked = linked);
  }

  start(onIncident) {
    const { element, timeline } = this;
    const lanes = [
      { name: "incidents", marks: timeline.incidents, onClick: onIncident },
      { name: "dead, frozen", marks: timeline.silences },
      { name: "extreme", marks: timeline.extremes },
    ].filter((lane) => lane.marks.length);
    const y_range = new Bokeh.Range1d({ start: 0, end: 1.05 + LANE * lanes.length });
    const figure = figureOn(element, timeline.axis, {
      x_range: this.range,
      y_range,
      min_border_left: TIMELINE_MARGIN,
    });
    this.drawBreaks(figure);
    const bars = draw(figure, "quad", "bars", this.bars(), { line_color: null });
    showLabels(figure, [bars]);
    const dashed = { line_color: INK, line_dash: "dashed" };
    draw(figure, "hspan", "rate", { y: [charts.rate] }, dashed);

    const ticks = new Map([0, 0.25, 0.5, 0.75, 1].map((share) => [share, `${100 * share}%`]));
    lanes.forEach((lane, k) => {
      const height = 1 + LANE * (lanes.length - k);
      ticks.set(height, lane.name);
      this.drawLane(figure, lane, height);
    });
    labelTicks(figure, ticks);
    this.range.change.connect(() => (bars.data_source.data = this.bars()));
    return mount(element, figure);
  }

  // A span that reaches past an end of the file is moved back inside it.
  show(from, to) {
    const [first, last] = this.whole;
    const width = Math.min(to - from, last - first);
    const start = Math.max(first, Math.min(from, last - width));
    this.range.setv({ start, end: start + width });
  }

  // The place at the share `pivot` of the chart's width stays where it is.
  zoom(factor, pivot = 0.5) {
    const { start, end } = this.range;
    const width = Math.max((end - start) * factor, 4 * this.timeline.axis.step);
    const from = start + pivot * (end - start - width);
    this.show(from, from + width);
  }

  move(share) {
    const { start, end } = this.range;
    this.show(start + share * (end - start), end + share * (end - start));
  }

  showIncident(index) {
    const [from, to] = this.spanOf(this.timeline.incidents[index]);
    const context = Math.max(to - from, 30 * this.timeline.axis.step);
    this.show(from - context, to + context);
  }

  spanOf(mark) {
    return [this.places[mark.first], this.places[mark.last] + this.timeline.axis.step];
  }

  // The rows between two places, in bins of equal time. Each counts its rows in every state.
  bins(from, to) {
    const { places, states } = this;
    const width = (to - from) / Math.ceil(this.element.clientWidth / PIXELS_PER_BAR);
    const bins = [];
    let row = places.findIndex((place) => place + this.timeline.axis.step > from);
    while (row >= 0 && row < places.length && places[row] < to) {
      const first = row;
      const end = places[first] + width;
      const counts = new Uint32Array(FIRST_VIEW + charts.views.length);
      do counts[states[row++]]++;
      while (row < places.length && places[row] < end);
      const judged = row - first - counts[NOT_JUDGED];
      const [left, right] = this.spanOf({ first, last: row - 1 });
      const covered = Math.min(right, places[row] ?? right) - left;
      if (judged) bins.push({ left, width: Math.max(covered, width / PIXELS_PER_BAR), judged, counts });
    }
    return bins;
  }

  bars() {
    const bars = { left: [], right: [], bottom: [], top: [], fill_color: [], label: [] };
    for (const { left, width, judged, counts } of this.bins(this.range.start, this.range.end)) {
      let below = 0;
      charts.views.forEach((view, k) => {
        const alarms = counts[FIRST_VIEW + k];
        if (!alarms) return;
        const when = placeText(this.timeline.axis, left);
        bars.left.push(left);
        bars.right.push(left + width);
        bars.bottom.push(below / judged);
        below += alarms;
        bars.top.push(below / judged);
        bars.fill_color.push(view.colour);
        bars.label.push(`${view.name}: ${alarms} of ${judged} rows from ${when}`);
      });
    }
    return bars;
  }

  // A mark has a dot in its middle, so that the shortest can be seen and clicked.
  drawLane(figure, { name, marks, onClick }, height) {
    const spans = marks.map((mark) => this.spanOf(mark));
    const [x0, x1] = [0, 1].map((end) => spans.map((span) => span[end]));
    const x = spans.map(([from, to]) => (from + to) / 2);
    const y = marks.map(() => height);
    const label = marks.map((mark) => mark.label);
    const colours = marks.map((mark) => charts.views[mark.view]?.colour ?? INK);
    const strokes = { x0, x1, y0: y, y1: y, line_color: colours, label };
    const dots = { x, y, fill_color: colours, label };
    const renderers = [
      draw(figure, "segment", name, strokes, { line_width: 10 }),
      draw(figure, "scatter", `${name} dots`, dots, { size: 14, line_color: null }),
    ];
    showLabels(figure, renderers, { limit: 1 });
    if (onClick) {
      const callback = { execute: (_, { source }) => onClick(source.inspected.indices[0]) };
      figure.add_tools(new Bokeh.TapTool({ renderers, behavior: "inspect", callback }));
    }
  }

  drawBreaks(figure) {
    const { places, timeline } = this;
    const x0 = timeline.gaps.map((gap) => places[gap.first] + timeline.axis.step);
    const x1 = timeline.gaps.map((gap) => places[gap.last]);
    draw(figure, "vstrip", "gaps", { x0, x1 }, { color: "#dfe2e6" });
    const x = timeline.recordings.map((row) => places[row]);
    draw(figure, "vspan", "recordings", { x }, { line_color: "#535d68", line_dash: "dotted" });
  }
}
