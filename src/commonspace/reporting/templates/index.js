const dialog = document.querySelector("dialog");
dialog.onclick = () => dialog.close();
for (const link of document.querySelectorAll("figure > a")) {
  link.onclick = (event) => {
    event.preventDefault();
    dialog.querySelector("img").src = link.href;
    dialog.querySelector("p").textContent = link.firstChild.alt;
    dialog.showModal();
  };
}

// Each column of row labels stops beside the last, for as long as they leave room for figures.
function pinLabels() {
  const pins = [];
  for (const table of document.querySelectorAll("table")) {
    let left = 0;
    table.querySelectorAll("thead th.text").forEach((heading, column) => {
      const width = heading.getBoundingClientRect().width;
      pins.push([table, column, left + width < 0.6 * innerWidth ? `${left}px` : "auto"]);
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
