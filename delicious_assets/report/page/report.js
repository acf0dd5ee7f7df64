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
  const words = (cell) => foldText(`${cell.textContent}\n${cell.querySelector("a[rel]")?.href ?? ""}`);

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
      : (a, b) => foldText(a.textContent).localeCompare(foldText(b.textContent), undefined, { numeric: true });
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

// Link the names in a column to the explorer's pages. A name that was cut short or altered has no page.
function linkColumn(heading) {
  const { path, ids } = JSON.parse(heading.dataset.pages);
  [...heading.closest("table").tBodies[0].rows].forEach((row, number) => {
    const cell = row.cells[heading.cellIndex];
    const chips = [...cell.querySelectorAll(".chip")];
    for (const name of chips.length ? chips : [cell]) {
      const id = ids ? ids[number] : (name.dataset.value ?? name.textContent);
      if (!id || (!ids && /^–$|…$|\ufffd/.test(id))) continue;
      const link = document.createElement("a");
      link.href = `/${path}?${new URLSearchParams({ id })}`;
      // A bookmark's own address stays within reach, behind an arrow.
      const outside = name.querySelector("a");
      link.append(...(outside ?? name).childNodes);
      outside?.append("\u00a0↗");
      name.prepend(link);
    }
  });
}

// The file is the same wherever it is opened, and only the explorer serves it at this address.
if (location.protocol.startsWith("http") && location.pathname === "/report") {
  for (const link of document.querySelectorAll("a[data-page]")) Object.assign(link, { href: link.dataset.page, hidden: false });
  document.querySelectorAll("th[data-pages]").forEach(linkColumn);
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
