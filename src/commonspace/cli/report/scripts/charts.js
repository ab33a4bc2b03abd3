// What the two charts share. The page joins its scripts into one, with this one first.
"use strict";

const charts = JSON.parse(document.getElementById("charts").textContent);
const INK = "#1c2127";
const CONFIG = { displayModeBar: false, responsive: true, showTips: false };

const byId = (id) => document.getElementById(id);

// Plotly reads tags in its labels, and a person's text must stay text.
function escaped(text) {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

// Plotly would show milliseconds in the reader's time zone. It shows text as it is written.
function onAxis(axis, place) {
  return axis.kind === "number" ? place : new Date(place).toISOString().slice(0, -1);
}

function layoutOf(axis) {
  const xaxis = {
    type: axis.kind === "number" ? "linear" : "date",
    title: { text: escaped(axis.title), standoff: 6 },
    automargin: true,
    showgrid: false,
    zeroline: false,
    showline: true,
    ticks: "outside",
    exponentformat: "none",
  };
  if (axis.kind === "time of day") {
    xaxis.tickformat = axis.step < 1000 ? "%H:%M:%S.%L" : "%H:%M:%S";
  }
  return {
    xaxis,
    font: { family: "system-ui, sans-serif", size: 12, color: INK },
    margin: { l: 45, r: 12, t: 8, b: 40 },
    showlegend: false,
  };
}

// A band from the top of a chart to its bottom.
function shaded(axis, from, to, colour) {
  return {
    type: "rect",
    layer: "below",
    x0: onAxis(axis, from),
    x1: onAxis(axis, to),
    yref: "paper",
    y0: 0,
    y1: 1,
    fillcolor: colour,
    line: { color: colour, width: 1 },
  };
}
