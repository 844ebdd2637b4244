// Draws each [data-chart] from the JSON inside it, once it comes into view.

const SHAPES = ["circle", "rect", "triangle", "rectRot", "rectRounded"];
const TALLEST = 14000; // pixels. Browsers leave a much taller canvas blank
const css = (name) => getComputedStyle(document.documentElement).getPropertyValue(name).trim();
const colourOf = (series) => css(`--c${series.colour}`);
const full = new Intl.NumberFormat("en", { maximumSignificantDigits: 5 }).format;
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;

const axis = (text, more) => ({ title: { display: true, text }, border: { display: false }, ...more });
const valueAxis = (unit, relative) =>
  axis(unit, { beginAtZero: !relative, ticks: { maxTicksLimit: 6, callback: (value) => (relative ? full : short)(value) } });
const options = (scales, tooltip, more) => ({
  animation: false,
  maintainAspectRatio: false,
  scales,
  plugins: { legend: { display: false }, tooltip: { callbacks: tooltip } },
  ...more,
});

// Each run as a faint dot, and as a hollow one until it has finished.
function dots(series, place) {
  const colour = colourOf(series);
  const each = (lists) => lists.flatMap((values, cell) => values.map((value) => ({ ...place(cell, value), cell })));
  const several = series.runs.map((values) => (values.length > 1 ? values : []));
  const common = { type: "scatter", label: `${series.name}, one run`, order: -1, minor: true };
  return [
    { ...common, data: each(several), pointRadius: 2, borderWidth: 0, backgroundColor: `${colour}88` },
    { ...common, data: each(series.arriving), pointRadius: 4, borderColor: colour, backgroundColor: "#0000" },
  ];
}

const whiskers = { errorBarColor: () => css("--ink"), errorBarWhiskerColor: () => css("--ink"), errorBarWhiskerSize: 8 };
const spread = (letter, range) => (range ? { [`${letter}Min`]: range[0], [`${letter}Max`]: range[1] } : {});
const openCell = (spec) => (_, [hit], chart) => {
  if (hit && spec.urls?.[0]) location.assign(spec.urls[chart.data.datasets[hit.datasetIndex].data[hit.index].cell]);
};

// Across thread counts, or across kernels.
function lines(spec) {
  const threads = spec.threads ?? spec.kernels;
  const datasets = spec.series.flatMap((series) => [
    {
      label: series.name,
      // Gaps stay in: on a category axis, the error-bar plug-in places a point by its index.
      data: series.means.map((y, cell) => ({ x: threads[cell], y, cell, ...spread("y", series.ranges[cell]) })),
      spanGaps: true,
      borderColor: colourOf(series),
      backgroundColor: colourOf(series),
      borderWidth: 2,
      pointRadius: 3.5,
      pointStyle: SHAPES[series.colour % SHAPES.length],
      ...whiskers,
      errorBarColor: colourOf(series),
      errorBarWhiskerColor: colourOf(series),
    },
    ...dots(series, (cell, y) => ({ x: threads[cell], y })),
  ]);
  const x = spec.kernels ? axis("kernel", { type: "category", labels: threads, offset: true }) : axis("threads", {
    type: "logarithmic",
    min: threads[0] / 1.15,
    max: threads.at(-1) * 1.15,
    afterBuildTicks: (scale) => (scale.ticks = threads.map((value) => ({ value }))),
    ticks: { callback: String, maxRotation: 0 },
  });
  const tooltip = {
    title: ([item]) => `${item.raw.x}${spec.kernels ? "" : " threads"}`,
    label: (item) => `${item.dataset.label}: ${full(item.raw.y)}`,
  };
  const more = { onClick: openCell(spec), interaction: { mode: "nearest", intersect: false } };
  return { type: "lineWithErrorBars", data: { datasets }, options: options({ x, y: valueAxis(spec.unit, spec.relative) }, tooltip, more) };
}

function bars(spec, box) {
  const rows = spec.series.flatMap((series) =>
    spec.threads.map((threads, cell) => {
      const label = spec.threads.length > 1 ? `${series.name}, ${threads ?? "?"} threads` : series.name;
      const x = series.means[cell];
      return { x, y: label, cell, series, ...spread("x", series.ranges[cell]) };
    }),
  );
  box.style.height = `${60 + Math.min(28 * rows.length, TALLEST)}px`;
  const runs = spec.series.flatMap((series, i) =>
    dots(series, (cell, x) => ({ x, y: rows[i * spec.threads.length + cell].y })),
  ).filter((dataset) => dataset.data.length);
  for (const dataset of runs) if (!dataset.borderColor) dataset.backgroundColor = `${css("--ink")}99`;
  const datasets = [
    { label: spec.metric, minor: true, data: rows, backgroundColor: rows.map((row) => colourOf(row.series)), borderRadius: 3, ...whiskers },
    ...runs,
  ];
  const room = Math.floor(box.clientWidth / 15);
  const clipped = (name) => (name.length > room ? `${name.slice(0, room / 2)}…${name.slice(1 - room / 2)}` : name);
  const ticks = { autoSkip: 28 * rows.length > TALLEST, callback: (i) => clipped(rows[i].y) };
  const scales = { x: valueAxis(spec.unit), y: { type: "category", offset: true, grid: { display: false }, ticks } };
  const tooltip = { title: ([item]) => item.raw.y, label: (item) => `${item.dataset.label}: ${full(item.raw.x)}` };
  const data = { labels: rows.map((row) => row.y), datasets };
  return { type: "barWithErrorBars", data, options: options(scales, tooltip, { indexAxis: "y", onClick: openCell(spec) }) };
}

// One line through all the time lines, so that a stall can be lined up with its cause.
let cursorAt = null;
const cursor = {
  id: "cursor",
  afterEvent(chart, { event, inChartArea }) {
    cursorAt = inChartArea && event.type !== "mouseout" ? chart.scales.x.getValueForPixel(event.x) : null;
    for (const each of Object.values(Chart.instances)) if (each.config.plugins?.includes(cursor)) each.draw();
  },
  afterDraw({ ctx, scales, chartArea }) {
    if (cursorAt === null) return;
    ctx.fillStyle = css("--ink");
    ctx.fillRect(scales.x.getPixelForValue(cursorAt), chartArea.top, 1, chartArea.height);
  },
};
const points = (pairs) => pairs.map(([x, y]) => ({ x, y }));

function timeline(spec) {
  const datasets = spec.lines.map((line) => ({
    label: line.name,
    data: points(line.points),
    borderColor: colourOf(line),
    backgroundColor: colourOf(line),
    borderWidth: 1.25,
    pointRadius: line.points.length < 10 ? 2 : 0,
  }));
  const x = axis("seconds", { type: "linear", min: 0, max: Math.ceil(spec.end), ticks: { precision: 0 } });
  const y = { ...valueAxis(spec.unit || spec.title), afterFit: (scale) => (scale.width = 58) };
  const tooltip = { title: ([item]) => `${item.raw.x} s`, label: (item) => `${item.dataset.label}: ${full(item.raw.y)}` };
  const more = { interaction: { mode: "nearest", intersect: false } };
  return { type: "line", data: { datasets }, plugins: [cursor], options: options({ x, y }, tooltip, more) };
}

function cache(spec) {
  const datasets = spec.series.map((series) => ({ label: series.name, data: points(series.points), backgroundColor: colourOf(series), pointRadius: 5, clip: false }));
  const scales = { x: axis("% of the data that fits in the cache", { min: 0, max: 100 }), y: valueAxis(spec.unit) };
  return { type: "scatter", data: { datasets }, options: options(scales, {}) };
}

function scaling(spec) {
  const datasets = spec.series.flatMap((series) => {
    const colours = { borderColor: colourOf(series), backgroundColor: colourOf(series) };
    const line = { ...colours, minor: true, showLine: true, pointRadius: 0, pointHitRadius: 0, borderWidth: 2 };
    return [
      { ...colours, label: series.name, data: points(series.points), pointRadius: 4, showLine: !series.curve.length, borderWidth: 1 },
      { ...line, label: `${series.name}, fitted`, data: points(series.curve) },
      { ...line, label: `${series.name}, linear`, data: points(series.ideal), borderWidth: 1, borderDash: [4, 4] },
    ];
  });
  const top = Math.max(...spec.series.flatMap((series) => series.points.map(([, y]) => y)));
  const y = { ...valueAxis(spec.unit), max: Number((1.4 * top).toPrecision(2)) };
  const tooltip = { label: (item) => `${item.dataset.label}: ${full(item.raw.y)} at ${short(item.raw.x)} threads` };
  return { type: "scatter", data: { datasets }, options: options({ x: axis("threads", { min: 0, ticks: { precision: 0 } }), y }, tooltip) };
}

const KINDS = {
  cache,
  history: lines,
  scaling,
  test: (spec, box) => (spec.threads.length > 1 && !spec.threads.includes(null) ? lines(spec) : bars(spec, box)),
  timeline,
};

function draw(box) {
  Object.assign(Chart.defaults, { color: css("--muted"), borderColor: css("--line") });
  Object.assign(Chart.defaults.font, { family: getComputedStyle(box).fontFamily, size: 11 });
  const canvas = box.querySelector("canvas");
  Chart.getChart(canvas)?.destroy();
  new Chart(canvas, KINDS[box.dataset.chart](JSON.parse(box.querySelector("script").textContent), box));
}

const MOST_WARNINGS = 8;
const wrapped = (text) => text.match(/\S.{0,119}(?=\s|$)|\S{120}/g) ?? [];

// Drawn anew at a size for publishing, with all that it needs to stand alone.
function downloadPng(box) {
  const spec = JSON.parse(box.querySelector("script").textContent);
  const size = { clientWidth: 1000, style: { height: "480px" } };
  const config = KINDS[box.dataset.chart](spec, size);
  const texts = (selector) => [...document.querySelectorAll(selector)].map((element) => element.textContent);
  const warnings = texts("[data-warning]").map((text) => `Warning: ${text}`);
  if (warnings.length > MOST_WARNINGS) warnings.splice(MOST_WARNINGS, Infinity, `… and ${warnings.length - MOST_WARNINGS} more warnings.`);
  const about = [...texts("h1"), ...texts("[data-credit]"), ...warnings].flatMap(wrapped);
  const height = parseInt(size.style.height) + 64 + 16 * about.length;
  const canvas = Object.assign(document.createElement("canvas"), { width: 1000, height });
  Object.assign(config.options, { responsive: false, devicePixelRatio: 2, layout: { padding: 16 } });
  Object.assign(config.options.plugins, {
    title: { display: true, text: [spec.title, spec.metric].filter(Boolean).join(": "), color: css("--ink"), font: { size: 18 } },
    subtitle: { display: true, text: about, padding: { bottom: 12 }, font: { size: 13 } },
    legend: { position: "bottom", labels: { usePointStyle: true, font: { size: 13 }, filter: (item, data) => !data.datasets[item.datasetIndex].minor } },
  });
  const paper = ({ ctx, width, height }) => Object.assign(ctx, { fillStyle: css("--card") }).fillRect(0, 0, width, height);
  const chart = new Chart(canvas, { ...config, plugins: [{ id: "paper", beforeDraw: paper }] });
  Object.assign(document.createElement("a"), { href: canvas.toDataURL(), download: `${spec.title}.png` }).click();
  chart.destroy();
}
document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-png]")) downloadPng(target.closest("figure").querySelector("[data-chart]"));
});

const watcher = new IntersectionObserver(
  (entries) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      watcher.unobserve(target);
      draw(target);
    }
  },
  { rootMargin: "400px" },
);

// An ordinary page draws the rest when idle, for printing and for a jump to its end.
function drawAhead() {
  const boxes = [...document.querySelectorAll("[data-chart]:not(.large *)")].filter((box) => box.checkVisibility()).slice(0, 24);
  const next = boxes.find((box) => !Chart.getChart(box.querySelector("canvas")));
  if (!next) return;
  watcher.unobserve(next);
  draw(next);
  later(drawAhead);
}
const later = window.requestIdleCallback ?? setTimeout;

function watch() {
  for (const chart of Object.values(Chart.instances)) if (!chart.canvas.isConnected) chart.destroy();
  watcher.disconnect();
  for (const box of document.querySelectorAll("[data-chart]")) {
    if (!Chart.getChart(box.querySelector("canvas"))) watcher.observe(box);
  }
  later(drawAhead);
}

watch();
document.addEventListener("htmx:afterSwap", watch);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
  for (const chart of Object.values(Chart.instances)) draw(chart.canvas.parentElement);
});
