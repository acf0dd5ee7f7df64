// Everything but the charts works without this.
const search = document.querySelector("[role=search] input");
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.closest("input, textarea")) return;
  event.preventDefault();
  search.select();
});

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
