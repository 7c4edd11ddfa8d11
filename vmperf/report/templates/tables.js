"use strict";
// Sort, filter and copy tables. Each row is a <tbody>, which keeps its runs beside it.
const collator = new Intl.Collator("en", { numeric: true });

function parseNumber(text) {
  return parseFloat(text.replace(/^(change |<)|,(?=\d{3})/g, ""));
}

function compareCells(a, b, isNumeric, direction) {
  const [x, y] = isNumeric ? [parseNumber(a), parseNumber(b)] : [NaN, NaN];
  // In both directions, numbers precede text, and empty cells come last.
  return !a - !b || isNaN(x) - isNaN(y) || direction * (x - y || collator.compare(a, b));
}

function enableSorting(table) {
  const rows = [...table.tBodies];
  const headers = [...table.querySelectorAll("th")];
  for (const header of rows.length > 1 ? headers : []) {
    const button = document.createElement("button");
    button.append(...header.childNodes);
    header.append(button);
    header.addEventListener("click", () => {
      const order = { null: "ascending", ascending: "descending" }[header.getAttribute("aria-sort")];
      headers.forEach((each) => each.removeAttribute("aria-sort"));
      const sorted = [...rows];
      if (order) {
        header.setAttribute("aria-sort", order);
        const getText = (row) => row.rows[0].cells[header.cellIndex].textContent;
        const isNumeric = header.matches(".numeric, .verdict") || rows.every((row) => !isNaN(getText(row)));
        const direction = order === "ascending" ? 1 : -1;
        sorted.sort((a, b) => compareCells(getText(a), getText(b), isNumeric, direction));
      }
      table.append(...sorted);
    });
  }
}

function filterRows(table, input) {
  // A row must contain every term. An integer matches only a whole word, so 1 does not find 12.
  const patterns = (input.value.match(/\S+/g) ?? []).map((term) => {
    const escaped = term.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
    return new RegExp(/^\d+$/.test(term) ? `(^|\\s)${escaped}(\\s|$)` : escaped, "i");
  });
  const rows = [...table.tBodies];
  for (const row of rows) {
    const text = [...row.rows[0].cells].map((cell) => cell.textContent).join(" ");
    row.hidden = !patterns.every((pattern) => pattern.test(text));
  }
  const count = rows.filter((row) => !row.hidden).length;
  input.nextElementSibling.value = `${patterns.length ? `${count} of ` : ""}${rows.length} rows`;
}

function copyText(button) {
  // navigator.clipboard does not exist on pages that are served over plain HTTP.
  const field = document.createElement("textarea");
  field.value = button.dataset.text;
  button.after(field);
  field.select();
  const isCopied = document.execCommand("copy");
  field.remove();
  button.focus();
  return isCopied ? `Copied the whole table as ${button.textContent}.` : "The browser refused to copy.";
}

document.documentElement.classList.add("has-script");
for (const box of document.querySelectorAll(".table:has(.controls)")) {
  const table = box.querySelector("table");
  enableSorting(table);
  box.querySelector(".filter input")?.addEventListener("input", (event) => filterRows(table, event.target));
  for (const button of box.querySelectorAll("[data-text]")) {
    button.addEventListener("click", () => (box.querySelector(".controls output").value = copyText(button)));
  }
}
