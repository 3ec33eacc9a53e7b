"use strict";

const box = document.getElementById("filter");
const rowsAtFirst = Number(document.querySelector("main").dataset.rows);
const NODE = "node:";

function filterable(section) {
  const [count, none, more, kind] = [".count", ".none", ".more", "select"].map((part) => section.querySelector(part));
  const rows = Array.from(section.querySelectorAll("tbody tr"), (element) => ({
    element,
    folded: element.querySelector("details"),
    text: element.textContent.toLowerCase(),
    nodes: element.dataset.nodes.toLowerCase().split(" "),
  }));
  let limit = rowsAtFirst;

  const has = (row, word) => (word.startsWith(NODE) ? row.nodes.includes(word.slice(NODE.length)) : row.text.includes(word));

  function show() {
    const words = box.value.toLowerCase().split(/\s+/).filter((word) => word && word !== NODE);
    let found = 0;
    for (const row of rows) {
      const matches = (!kind?.value || row.element.dataset.kind === kind.value) && words.every((word) => has(row, word));
      const hidden = !matches || ++found > limit;
      if (row.element.hidden !== hidden) row.element.hidden = hidden;
      // What the words matched may be folded away.
      if (row.folded) row.folded.open = matches && words.length > 0;
    }
    const number = (value) => value.toLocaleString("en");
    count.textContent = found === rows.length ? number(found) : `${number(found)} of ${number(rows.length)}`;
    none.hidden = found > 0;
    more.hidden = found <= limit;
    more.textContent = `Show more (${number(found - limit)} left)`;
  }

  function reset() {
    limit = rowsAtFirst;
    show();
  }

  box.addEventListener("input", reset);
  kind?.addEventListener("change", reset);
  more.addEventListener("click", () => {
    limit *= 4;
    show();
  });
  show();
}

document.querySelectorAll(".filtered").forEach(filterable);

const drawn = document.querySelectorAll("[data-node]");

box.addEventListener("input", () => {
  const words = box.value.split(/\s+/);
  for (const node of drawn) node.classList.toggle("chosen", words.includes(NODE + node.dataset.node));
});

document.getElementById("picture")?.addEventListener("click", (event) => {
  const node = event.target.closest("[data-node]");
  if (!node) return;
  box.value = node.classList.contains("chosen") ? "" : NODE + node.dataset.node;
  box.dispatchEvent(new Event("input"));
});
