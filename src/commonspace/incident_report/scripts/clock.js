// Times along the charts. Places count on in UTC, and are shown on the file's own clock.

const DAY_FORMAT = "%Y-%m-%d";
const isClock = (axis) => axis.kind === "date" || axis.kind === "time of day";

function offsetAt({ offsets }, place) {
  return (offsets.findLast(([from]) => from <= place) ?? offsets[0])?.[1] ?? 0;
}

function placeText(axis, place) {
  if (!isClock(axis)) return place.toLocaleString("en");
  const local = new Date(place + offsetAt(axis, place));
  const text = local.toISOString().replace("T", " ").replace(/(\.000)?Z$/, "");
  return axis.kind === "date" ? text : text.split(" ")[1];
}

function datesUnderTimes() {
  const scales = ["milliseconds", "seconds", "minsec", "minutes", "hourmin", "hours"];
  const formats = Object.fromEntries(scales.map((scale) => [scale, DAY_FORMAT]));
  return { ...formats, days: "", months: "", years: "", boundary_scaling: false };
}

function timeFormatter(axis) {
  const time = "%H:%M";
  const hasDates = axis.kind === "date";
  return new Bokeh.DatetimeTickFormatter({
    milliseconds: "%T.%3N",
    seconds: "%T",
    minsec: "%T",
    minutes: time,
    hourmin: time,
    hours: time,
    days: hasDates ? DAY_FORMAT : time,
    months: "%Y-%m",
    strip_leading_zeros: false,
    boundary_scaling: hasDates,
    context: hasDates ? new Bokeh.DatetimeTickFormatter(datesUnderTimes()) : null,
    context_which: "start",
  });
}

// Bokeh knows only UTC. So ticks are found and written as if each local time were one in UTC.
function showClock(xaxis, axis) {
  const [ticker, formatter] = [xaxis.ticker, timeFormatter(axis)];
  xaxis.formatter = formatter;
  const offsets = new Set([0, ...axis.offsets.map(([, offset]) => offset)]);
  const roundTicks = ticker.get_ticks_no_defaults.bind(ticker);
  ticker.get_ticks_no_defaults = (low, high, ...options) => {
    const major = [...offsets].flatMap((offset) =>
      roundTicks(low + offset, high + offset, ...options)
        .major.map((local) => local - offset)
        .filter((tick) => offsetAt(axis, tick) === offset),
    );
    return { major: major.sort((a, b) => a - b), minor: [] };
  };
  const format = formatter.doFormat.bind(formatter);
  // At midnight the date would stand both above and below.
  const withoutRepeats = (label) => [...new Set(label.split("\n"))].join("\n");
  formatter.doFormat = (ticks, ...options) => {
    const local = ticks.map((tick) => tick + offsetAt(axis, tick));
    return format(local, ...options).map(withoutRepeats);
  };
}
