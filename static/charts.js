// Draws each [data-chart] from the JSON inside it, once it comes into view.

import { configOf, heightOf } from "./chart-config.js";
import { paintLegends } from "./theme.js";

const DRAWN_AHEAD = 24; // charts that are drawn when the page is idle, in view or not
const later = window.requestIdleCallback ?? setTimeout;

export function specOf(box) {
  const spec = JSON.parse(box.querySelector("script").textContent);
  return { series: [], ...spec };
}

function chartIn(box) {
  return Chart.getChart(box.querySelector("canvas"));
}

function draw(box) {
  const spec = specOf(box);
  const look = {
    width: box.clientWidth,
    height: Number.parseInt(getComputedStyle(box).getPropertyValue("--plot"), 10),
    font: box.clientWidth > 600 ? 12 : 11,
    bare: box.dataset.chart === "bare",
    links: box.closest("[data-links]")?.dataset.links,
  };
  chartIn(box)?.destroy();
  box.style.height = `${heightOf(spec, look)}px`;
  new Chart(box.querySelector("canvas"), configOf(spec, look));
}

function drawThoseInView(entries) {
  for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
    watcher.unobserve(target);
    draw(target);
  }
}
const watcher = new IntersectionObserver(drawThoseInView, { rootMargin: "300px" });

// An ordinary page draws the rest when idle, for printing and for a jump to its end.
function drawAhead() {
  const boxes = [...document.querySelectorAll("[data-chart]:not(.large *)")];
  const visible = boxes.filter((box) => box.checkVisibility()).slice(0, DRAWN_AHEAD);
  const next = visible.find((box) => !chartIn(box));
  if (!next) return;
  watcher.unobserve(next);
  draw(next);
  later(drawAhead);
}

function watch() {
  for (const chart of Object.values(Chart.instances)) {
    if (!chart.canvas.isConnected) chart.destroy();
  }
  paintLegends();
  watcher.disconnect();
  for (const box of document.querySelectorAll("[data-chart]")) {
    if (!chartIn(box)) watcher.observe(box);
  }
  later(drawAhead);
}

// Pointing at an entry of the legend picks its lines out from the others.
let pickedOut = null;
function pickOut({ target }) {
  const colour = target.closest?.(".band li")?.querySelector("[data-colour]")?.dataset.colour;
  if ((colour ?? null) === pickedOut) return;
  pickedOut = colour ?? null;
  for (const chart of Object.values(Chart.instances)) chart.draw();
}
Chart.register({
  id: "pickOut",
  beforeDatasetDraw({ ctx, data }, { index }) {
    const { name, colour, style } = data.datasets[index].series;
    const isAnother = pickedOut !== null && name && style === "line" && `${colour}` !== pickedOut;
    ctx.globalAlpha = isAnother && data.datasets.every(isALine) ? 0.15 : 1;
  },
  afterDatasetDraw({ ctx }) {
    ctx.globalAlpha = 1;
  },
});

function isALine(dataset) {
  return dataset.series.style === "line";
}

watch();
document.addEventListener("htmx:afterSwap", watch);
document.addEventListener("pointerover", pickOut);
document.addEventListener("focusin", pickOut);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
  paintLegends();
  for (const chart of Object.values(Chart.instances)) draw(chart.canvas.parentElement);
});
