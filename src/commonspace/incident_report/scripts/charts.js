// What the charts share. The page joins its scripts into one, with this one first.
"use strict";

const charts = JSON.parse(document.getElementById("charts").textContent);
const [INK, GREEN, INCIDENT_COLOUR] = ["#1c2127", "#00805e", "#fae4d6"];

const byId = (id) => document.getElementById(id);

// Bokeh reads formulas in a bare string, and a person's text must stay text.
const plain = (text) => new Bokeh.PlainText({ text });

async function unpacked(text) {
  const packed = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).arrayBuffer();
}

// Shows those entries of a legend whose `data-key` has a true value in `isDrawn`.
function showKeys(legend, isDrawn) {
  for (const entry of document.querySelectorAll(`${legend} [data-key]`)) {
    entry.hidden = !isDrawn[entry.dataset.key];
  }
}

function figureOn(element, axis, options) {
  // On a touch screen, a drag must scroll the page or move the chart.
  const isTouched = matchMedia("(pointer: coarse)").matches;
  const figure = Bokeh.Plotting.figure({
    x_axis_type: isClock(axis) ? "datetime" : "linear",
    sizing_mode: "stretch_width",
    height: element.clientHeight,
    min_border_right: 24,
    outline_line_color: null,
    toolbar_location: null,
    tools: isTouched ? [] : [new Bokeh.BoxZoomTool({ dimensions: "width" })],
    ...options,
  });
  const [[xaxis], [yaxis]] = [figure.below, figure.left];
  if (isClock(axis)) showClock(xaxis, axis);
  else xaxis.formatter = new Bokeh.BasicTickFormatter({ power_limit_high: 12 });
  xaxis.ticker.desired_num_ticks = element.clientWidth < 500 ? 3 : 8;
  xaxis.axis_label = plain(axis.title);
  for (const side of [xaxis, yaxis]) {
    side.setv({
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
