// Joins the table of incidents, the close-up, the timeline and the chart of one sensor.

// Browsers may hide their scroll bars, so a list says in words when it has more below.
function hintAtScrolling(list) {
  const update = () => {
    list.nextElementSibling.hidden = list.scrollTop + list.clientHeight + 2 >= list.scrollHeight;
  };
  list.addEventListener("scroll", update);
  new ResizeObserver(update).observe(list);
  update();
}

async function start() {
  const lines = [...document.querySelectorAll("#incidents tbody tr")];
  const states = new Uint8Array(await unpacked(charts.timeline.states));
  const timeline = new Timeline(byId("timeline"), charts.timeline, states);
  const menu = byId("sensor-menu");
  let chosen = 0;

  function choose(index) {
    chosen = index;
    lines.forEach((line, k) => line.setAttribute("aria-current", k === index));
    byId("command").textContent = lines[index].dataset.command;
    byId("fine").hidden = !lines[index].dataset.command;
    return drawCloseup(charts.closeups[index], lines[index].dataset.sentence);
  }

  // An incident that is not listed has no close-up.
  async function open(index) {
    if (index >= lines.length) return timeline.showIncident(index);
    await choose(index);
    return byId("closeup").scrollIntoView({ block: "nearest" });
  }

  lines.forEach((line, index) => line.addEventListener("click", () => open(index)));
  byId("earlier").addEventListener("click", () => timeline.move(-1 / 2));
  byId("later").addEventListener("click", () => timeline.move(1 / 2));
  byId("zoom-in").addEventListener("click", () => timeline.zoom(1 / 3));
  byId("zoom-out").addEventListener("click", () => timeline.zoom(3));
  byId("zoom-incident")?.addEventListener("click", () => timeline.showIncident(chosen));
  byId("zoom-all").addEventListener("click", () => timeline.show(...timeline.whole));
  menu.addEventListener("change", () => drawOverview(timeline, menu.selectedIndex));
  for (const chart of [byId("timeline"), byId("sensor")]) {
    moveByKeys(chart, timeline);
    moveByTouch(chart, timeline);
  }
  document.querySelectorAll(".scroll").forEach(hintAtScrolling);

  if (byId("health").classList.contains("faulty")) await choose(0);
  await timeline.start(open);
  await drawOverview(timeline, menu.selectedIndex);
  document.body.dataset.ready = "true";
}

start();
