// Draws each panel of the `panels` macro with `vegaEmbed`, and again when its room changes.
// The body has `data-drawn` whenever all are up to date.
const GAP = 24;
// The least width of a panel, by the columns that its figure asks for.
const NARROWEST = { 1: 0, 2: 290, 3: 170 };
// Below this width a legend needs the room under the axis's labels too.
const CRAMPED = 360;
// A picture may shrink only so far before its words are too small; past that it scrolls.
const LEAST_SCALE = 0.62;
const SETTLING_MS = 150;

// Visible panels are drawn first. Folded ones are drawn too, so that they print.
const charts = [".panel:not(details *)", "details .panel"]
  .flatMap((selector) => [...document.querySelectorAll(selector)])
  .map((panel) => ({ panel, text: panel.textContent }));

// A panel inside closed details has no width of its own to measure.
const frame = (panel) => panel.closest("details") ?? panel.parentElement;

// Draw one panel at the width that it has now, unless it is already drawn at that width.
async function draw(chart) {
  const { panel } = chart;
  const spec = JSON.parse(chart.text);
  const room = frame(panel).clientWidth;
  const asked = Number(panel.parentElement.style.getPropertyValue("--asked"));
  const columns = Math.max(1, Math.min(asked, Math.floor((room + GAP) / (NARROWEST[asked] + GAP))));
  panel.parentElement.style.setProperty("--columns", columns);
  if (spec.width) {
    panel.style.setProperty("--least", `${LEAST_SCALE * spec.width}px`);
  } else {
    spec.width = Math.floor((room + GAP) / columns - GAP);
    spec.autosize = { type: "fit-x", contains: "padding" };
    spec.config.title.limit = spec.width - GAP;
    if (spec.width < CRAMPED) spec.config.legend.layout = { bottom: { anchor: "end" } };
  }
  if (spec.width === chart.width) return;
  chart.width = spec.width;
  chart.drawing?.finalize();
  // The page must not jump while the panel is empty.
  if (chart.drawing) panel.style.minHeight = `${panel.clientHeight}px`;
  chart.drawing = await vegaEmbed(panel, spec, { mode: "vega-lite", renderer: "svg", actions: false, defaultStyle: false });
  panel.style.minHeight = "";
  // Yield, so that the page can respond to clicks between panels.
  await new Promise((resume) => setTimeout(resume));
}

let latest = 0;
let queue = Promise.resolve();

// Draw every panel after a delay. A later call cancels what is left of an earlier one.
function drawAll(delay) {
  const round = ++latest;
  delete document.body.dataset.drawn;
  const unlessOvertaken = async () => {
    for (const chart of charts) if (round === latest) await draw(chart).catch(console.error);
    if (round === latest) document.body.dataset.drawn = "true";
  };
  setTimeout(() => (queue = queue.then(unlessOvertaken)), delay);
}

let pageWidth = document.documentElement.clientWidth;
// A phone's address bar resizes the window as it scrolls, in height only.
addEventListener("resize", () => {
  if (document.documentElement.clientWidth !== pageWidth) drawAll(SETTLING_MS);
  pageWidth = document.documentElement.clientWidth;
});
drawAll(0);
