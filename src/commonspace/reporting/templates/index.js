// An enlarged figure is a step in the history, so that Back closes it and stays on the page.
const dialog = document.querySelector("dialog");
for (const link of document.querySelectorAll("figure > a")) {
  link.onclick = (event) => {
    event.preventDefault();
    const image = dialog.querySelector("img");
    image.src = link.href;
    image.style.minWidth = `${link.firstChild.getAttribute("width")}px`;
    dialog.querySelector("p").textContent = link.firstChild.alt;
    dialog.showModal();
    history.pushState("figure", "");
  };
}
dialog.onclick = () => dialog.close();
dialog.onclose = () => history.state === "figure" && history.back();
addEventListener("popstate", () => dialog.close());

// Each column of row labels stops beside the last, for as long as they leave room for figures.
function pinLabels() {
  const pins = [];
  for (const table of document.querySelectorAll("table")) {
    let left = 0;
    table.querySelectorAll("thead th.text").forEach((heading, column) => {
      const width = heading.getBoundingClientRect().width;
      pins.push([table, column, column === 0 || left + width < 0.6 * innerWidth ? `${left}px` : "auto"]);
      left += width;
    });
  }
  for (const [table, column, left] of pins) {
    for (const cell of table.querySelectorAll(`.text:nth-child(${column + 1})`)) {
      cell.style.left = left;
    }
  }
}
pinLabels();
addEventListener("resize", pinLabels);
addEventListener("toggle", pinLabels, true);
