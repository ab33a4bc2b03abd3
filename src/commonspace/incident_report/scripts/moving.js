// Moving and zooming the timeline by keyboard and by touch. The mouse has Bokeh's own tool.

function moveByKeys(element, timeline) {
  const actions = {
    ArrowLeft: () => timeline.move(-1 / 4),
    ArrowRight: () => timeline.move(1 / 4),
    "+": () => timeline.zoom(1 / 2),
    "=": () => timeline.zoom(1 / 2),
    "-": () => timeline.zoom(2),
    Home: () => timeline.show(...timeline.whole),
  };
  element.addEventListener("keydown", (event) => {
    if (!actions[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    actions[event.key]();
  });
}

// One finger drags the chart, and two stretch it. The style sheet leaves vertical drags to the page.
function moveByTouch(element, timeline) {
  const fingers = new Map();
  const share = (x) => (x - element.getBoundingClientRect().left) / element.clientWidth;
  const middle = (xs) => xs.reduce((sum, x) => sum + x) / xs.length;
  const spread = (xs) => Math.max(...xs) - Math.min(...xs) + 0.05;

  function follow({ pointerId, clientX }) {
    if (!fingers.has(pointerId)) return;
    const before = [...fingers.values()];
    const after = [...fingers.set(pointerId, share(clientX)).values()];
    timeline.zoom(spread(before) / spread(after), middle(before));
    timeline.move(middle(before) - middle(after));
  }

  const listen = (type, handler) => element.addEventListener(type, handler, { capture: true });
  listen("pointerdown", (event) => {
    if (event.pointerType === "touch") fingers.set(event.pointerId, share(event.clientX));
  });
  listen("pointermove", follow);
  listen("pointerup", (event) => fingers.delete(event.pointerId));
  listen("pointercancel", (event) => fingers.delete(event.pointerId));
}
