"use strict";
const AT_FIRST = 1000; // As in the style sheet.
const table = document.getElementById("events");
const headings = [...table.tHead.rows[0].cells];
const [filter, all, shown] = ["filter", "all", "shown"].map((id) => document.getElementById(id));
const collator = new Intl.Collator(undefined, { numeric: true });
const rows = [...table.tBodies[0].rows].map((element) => ({ element }));

function draw() {
  const words = filter.value.toLowerCase().split(/\s+/).filter(Boolean);
  const body = document.createElement("tbody");
  // Emptied at once: taking rows out one by one restyles all that follow each.
  table.tBodies[0].replaceChildren();
  for (const row of rows) {
    row.text ??= [...row.element.cells].map((cell) => cell.textContent).join(" ").toLowerCase();
    if (words.every((word) => row.text.includes(word))) body.append(row.element);
  }
  table.tBodies[0].replaceWith(body);
  count();
}

function count() {
  const found = table.tBodies[0].rows.length;
  all.hidden = found <= AT_FIRST || table.classList.contains("whole");
  const [visible, total] = [all.hidden ? found : AT_FIRST, rows.length].map((n) => n.toLocaleString("en"));
  shown.textContent = visible === total ? `${total} rows` : `${visible} of ${total} rows`;
}

function sortBy(heading) {
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of headings) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  for (const row of rows) {
    const cell = row.element.cells[heading.cellIndex];
    row.key = cell ? (cell.dataset.key ?? cell.textContent) : "";
  }
  const compare = heading.classList.contains("number") ? (a, b) => a - b : collator.compare;
  // Blanks go last either way.
  rows.sort((a, b) => (a.key && b.key ? sign * compare(a.key, b.key) : !a.key - !b.key));
  draw();
}

for (const heading of headings) heading.addEventListener("click", () => sortBy(heading));
filter.addEventListener("input", draw);
all.addEventListener("click", () => {
  table.classList.add("whole");
  count();
});
count();
