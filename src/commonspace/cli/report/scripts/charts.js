// What the two charts share. The page joins its scripts into one, with this one first.
"use strict";

const charts = JSON.parse(document.getElementById("charts").textContent);
const INK = "#1c2127";

const byId = (id) => document.getElementById(id);

// Bokeh reads formulas in a bare string, and a person's text must stay text.
const plain = (text) => new Bokeh.PlainText({ text });

function placeText(axis, place) {
  if (axis.kind === "number") return place.toLocaleString("en");
  const text = new Date(place).toISOString().replace("T", " ").replace(/(\.000)?Z$/, "");
  return axis.kind === "date" ? text : text.split(" ")[1];
}

function timeFormatter(axis) {
  const [time, day] = ["%H:%M", "%Y-%m-%d"];
  const hasDates = axis.kind === "date";
  return new Bokeh.DatetimeTickFormatter({
    milliseconds: "%T.%3N",
    seconds: "%T",
    minsec: "%T",
    minutes: time,
    hourmin: time,
    hours: time,
    days: hasDates ? day : time,
    months: "%Y-%m",
    strip_leading_zeros: false,
    boundary_scaling: hasDates,
    context: hasDates ? new Bokeh.DatetimeTickFormatter(datesUnderTimes(day)) : null,
    context_which: "start",
  });
}

function datesUnderTimes(day) {
  const scales = ["milliseconds", "seconds", "minsec", "minutes", "hourmin", "hours"];
  const formats = Object.fromEntries(scales.map((scale) => [scale, day]));
  return { ...formats, days: "", months: "", years: "", boundary_scaling: false };
}

function figureOn(element, axis, label, ranges) {
  // On a touch screen, a drag must scroll the page.
  const isTouched = matchMedia("(pointer: coarse)").matches;
  const figure = Bokeh.Plotting.figure({
    x_axis_type: axis.kind === "number" ? "linear" : "datetime",
    sizing_mode: "stretch_width",
    height: element.clientHeight,
    min_border_right: 24,
    outline_line_color: null,
    toolbar_location: null,
    tools: isTouched ? [] : [new Bokeh.BoxZoomTool({ dimensions: "width" })],
    ...ranges,
  });
  const [[xaxis], [yaxis]] = [figure.below, figure.left];
  const numbers = () => new Bokeh.BasicTickFormatter({ power_limit_high: 12 });
  xaxis.formatter = axis.kind === "number" ? numbers() : timeFormatter(axis);
  xaxis.ticker.desired_num_ticks = element.clientWidth < 500 ? 3 : 8;
  xaxis.axis_label = plain(axis.title);
  yaxis.axis_label = plain(label);
  for (const plotAxis of [xaxis, yaxis]) {
    plotAxis.setv({
      axis_label_text_font_style: "normal",
      major_label_text_font_size: "12px",
      minor_tick_line_color: null,
    });
  }
  figure.xgrid.grid_line_color = null;
  element.figure = figure;
  return figure;
}

function labelTicks(figure, labels) {
  const ticker = new Bokeh.FixedTicker({ ticks: [...labels.keys()] });
  figure.ygrid.ticker = ticker;
  figure.left[0].setv({
    ticker,
    major_label_overrides: new Map([...labels].map(([tick, text]) => [tick, plain(text)])),
  });
}

// Draws a glyph whose properties are the columns of `data`, but for its `label`.
function draw(figure, glyph, name, data, style) {
  const columns = Object.keys(data).filter((column) => column !== "label");
  const fields = Object.fromEntries(columns.map((field) => [field, { field }]));
  const source = new Bokeh.ColumnDataSource({ data });
  // A glyph that has one coordinate takes it by position only.
  const positional = columns.length === 1 ? Object.values(fields) : [];
  const renderer = figure[glyph](...positional, { ...fields, ...style, source });
  renderer.name = name;
  return renderer;
}

function showLabels(figure, renderers, options) {
  figure.add_tools(new Bokeh.HoverTool({ renderers, tooltips: [["", "@label"]], ...options }));
}

// Replaces the element's chart, once any that is still being drawn there is done.
async function mount(element, figure) {
  const previous = element.view;
  element.view = (async () => {
    (await previous)?.remove();
    return Bokeh.Plotting.show(figure, element);
  })();
  await (await element.view).ready;
}
