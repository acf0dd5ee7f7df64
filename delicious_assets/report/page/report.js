const ROWS_AT_FIRST = 10;
// Unicode does not decompose these characters into a base and an accent.
const BASE_LETTERS = { ø: "o", ł: "l", đ: "d", ð: "d", ı: "i", ß: "ss", æ: "ae", œ: "oe", ς: "σ", "−": "-", "’": "'" };

// Normalize text for matching: ignore case, accents, and the commas within a number.
const foldText = (text) =>
  text
    .normalize("NFKD")
    .toLowerCase()
    .replace(/[\u0300-\u036f]|[\u2068\u2069]|(?<=\d),(?=\d)/g, "")
    .replace(/./g, (letter) => BASE_LETTERS[letter] ?? letter);

// Make the table in a figure sortable, filterable and expandable from its first rows.
function addSortingAndFiltering(figure) {
  const body = figure.querySelector("tbody");
  const headings = [...figure.querySelectorAll("th")];
  const [filter, more, status] = ["input", ".more", "[role=status]"].map((part) => figure.querySelector(part));
  const words = (cell) => foldText(`${cell.textContent}\n${cell.querySelector("a")?.href ?? ""}`);

  function refresh() {
    const wanted = foldText(filter?.value.trim() ?? "");
    const matching = [...body.rows].filter((row) => !wanted || [...row.cells].some((cell) => words(cell).includes(wanted)));
    const shown = new Set(wanted || !more || more.hidden ? matching : matching.slice(0, ROWS_AT_FIRST));
    for (const row of body.rows) row.hidden = !shown.has(row);
    for (const rest of body.querySelectorAll("details")) rest.open = wanted !== "" && words(rest).includes(wanted);
    if (!status) return;
    const count = matching.length === 1 ? "1 match" : `${matching.length} matches`;
    status.firstChild.textContent = matching.length ? count : `“\u2068${filter.value.trim()}\u2069” is not`;
    status.classList.toggle("is-shown", wanted !== "");
  }

  function sort(heading, column) {
    const isNumber = heading.classList.contains("number");
    const isDescending = heading.ariaSort ? heading.ariaSort === "ascending" : isNumber;
    const compare = isNumber
      ? (a, b) => a.dataset.value - b.dataset.value || 0
      : (a, b) => a.textContent.localeCompare(b.textContent, undefined, { numeric: true });
    const sign = isDescending ? -1 : 1;
    body.append(...[...body.rows].sort((a, b) => sign * compare(a.cells[column], b.cells[column])));
    for (const other of headings) other.ariaSort = null;
    heading.ariaSort = isDescending ? "descending" : "ascending";
    refresh();
  }

  headings.forEach((heading, column) => heading.addEventListener("click", () => sort(heading, column)));
  filter?.addEventListener("input", refresh);
  more?.addEventListener("click", () => {
    more.hidden = true;
    refresh();
  });
  refresh();
}

for (const table of document.querySelectorAll("table")) addSortingAndFiltering(table.closest("figure"));

let closed = [];
addEventListener("beforeprint", () => {
  closed = [...document.querySelectorAll("section > details:not([open])")];
  for (const details of closed) details.open = true;
});
addEventListener("afterprint", () => {
  for (const details of closed) details.open = false;
});
