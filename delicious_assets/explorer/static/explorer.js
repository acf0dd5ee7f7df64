// Everything but the charts works without this.
const search = document.querySelector("[role=search] input");
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.closest("input, textarea")) return;
  event.preventDefault();
  search.select();
});

// The back/forward cache restores a page as it was left, with flags that may have been decided since.
addEventListener("pageshow", (event) => {
  if (event.persisted && document.querySelector(".queue, #to_review, #alerts")) location.reload();
});

const tickAll = document.querySelector(".queue thead input");
if (tickAll) {
  const ticks = [...document.querySelectorAll(".queue tbody input")];
  const count = () => {
    const ticked = ticks.filter((tick) => tick.checked).length;
    tickAll.checked = ticked === ticks.length;
    document.querySelector(".batch output").value = `${ticked} ticked`;
    for (const button of document.querySelectorAll(".batch button")) button.disabled = !ticked;
  };
  tickAll.hidden = false;
  tickAll.addEventListener("change", () => ticks.forEach((tick) => (tick.checked = tickAll.checked)));
  tickAll.form.addEventListener("change", count);
  count();
}

// Wrap each mark that has an href in a real link.
// Vega's own links answer only to a click. Real ones also take the keyboard, and open in new tabs.
function addLinks(panel) {
  for (const mark of panel.querySelectorAll("g > :is(text, path)")) {
    const href = mark.__data__?.datum?.href;
    if (!href || !mark.parentElement.classList.contains("role-mark")) continue;
    const anchor = document.createElementNS(mark.namespaceURI, "a");
    anchor.setAttribute("href", href);
    // A dot's label is its stop for the Tab key.
    if (mark.tagName !== "text") anchor.setAttribute("tabindex", -1);
    else mark.parentElement.removeAttribute("aria-hidden");
    mark.replaceWith(anchor);
    anchor.append(mark);
    panel.parentElement.role = "group";
  }
}

const panels = [...document.querySelectorAll(".panel")];
new MutationObserver(() => {
  if (!document.body.dataset.drawn) return;
  for (const panel of panels) {
    addLinks(panel);
    panel.scrollLeft = (panel.scrollWidth - panel.clientWidth) / 2;
  }
}).observe(document.body, { attributeFilter: ["data-drawn"] });
