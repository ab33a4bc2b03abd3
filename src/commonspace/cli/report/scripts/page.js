// Joins the table of incidents, the close-up and the timeline.

async function start() {
  const lines = [...document.querySelectorAll("#incidents tbody tr")];
  const timeline = new Timeline(byId("timeline"), charts.timeline, await statesOf(charts.timeline));
  let chosen = 0;

  function choose(index) {
    chosen = index;
    lines.forEach((line, k) => line.setAttribute("aria-current", k === index));
    return drawCloseup(charts.closeups[index], lines[index].dataset.sentence);
  }

  // An incident that is not listed has no close-up.
  async function open(index) {
    if (index >= lines.length) return timeline.showIncident(index);
    await choose(index);
    return byId("closeup").scrollIntoView({ block: "nearest" });
  }

  lines.forEach((line, index) => line.addEventListener("click", () => open(index)));
  byId("zoom-in").addEventListener("click", () => timeline.zoom(1 / 3));
  byId("zoom-out").addEventListener("click", () => timeline.zoom(3));
  byId("zoom-incident")?.addEventListener("click", () => timeline.showIncident(chosen));
  byId("zoom-all").addEventListener("click", () => timeline.show(...timeline.whole));

  if (byId("health").classList.contains("faulty")) await choose(0);
  await timeline.start(open);
  document.body.dataset.ready = "true";
}

start();
