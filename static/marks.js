// What our charts draw besides their lines and bars, as plug-ins of Chart.js.
// Each reads the chart's own data, `spec`, which runs/reporting/charts.py describes.

import { clipped, colourOf, css, fontOf } from "./theme.js";

const VERDICT_MARKS = { better: "▲", worse: "▼", same: "=" };
const HEAT_OPACITY = [0, 0.13, 0.27, 0.43, 0.6];
const MOST_STRIPS = 6; // rows of ratios under a chart. More lines are labelled at their ends
const MOST_END_LABELS = 30;
export const END_LABEL_LENGTH = 18;

export function changeOf(point) {
  if (!point.change) return "";
  return point.change + (VERDICT_MARKS[point.verdict] ?? "");
}

// Calls `visit` with each point that is drawn, its place on the canvas, and its series.
function eachPoint(chart, visit) {
  chart.data.datasets.forEach((dataset, index) => {
    const places = chart.getDatasetMeta(index).data;
    dataset.points.forEach((point, at) => {
      if (point && !places[at].skip) visit(point, places[at], dataset.series);
    });
  });
}

function clipToChartArea({ ctx, chartArea }) {
  ctx.beginPath();
  ctx.rect(chartArea.left - 4, chartArea.top - 2, chartArea.width + 8, chartArea.height + 4);
  ctx.clip();
}

// An interval as a whisker, and each run as a small dot.
export function spread(spec) {
  const sideways = spec.kind === "bars";
  const draw = (chart, point, place, series) => {
    const { ctx, scales } = chart;
    const along = sideways ? place.y : place.x;
    const at = (value, offset = 0) => {
      if (sideways) return [scales.x.getPixelForValue(value), along + offset];
      return [along + offset, scales.y.getPixelForValue(value)];
    };
    const colour = sideways ? css("--ink") : colourOf(point.colour ?? series.colour);
    ctx.strokeStyle = colour;
    ctx.fillStyle = `${colour}88`;
    if (point.high !== undefined) {
      ctx.beginPath();
      ctx.moveTo(...at(point.low));
      ctx.lineTo(...at(point.high));
      for (const end of [point.low, point.high]) {
        ctx.moveTo(...at(end, -3));
        ctx.lineTo(...at(end, 3));
      }
      ctx.stroke();
    }
    for (const run of point.runs ?? []) {
      ctx.beginPath();
      ctx.arc(...at(run), 1.8, 0, 2 * Math.PI);
      ctx.fill();
    }
  };
  return {
    id: "spread",
    afterDatasetsDraw(chart) {
      chart.ctx.save();
      clipToChartArea(chart);
      chart.ctx.lineWidth = 1;
      eachPoint(chart, (point, place, series) => {
        if (point.runs || point.high !== undefined) draw(chart, point, place, series);
      });
      chart.ctx.restore();
    },
  };
}

// On a scale of ratios, a line where nothing has changed.
export function unity(spec) {
  return {
    id: "unity",
    beforeDatasetsDraw({ ctx, scales, chartArea }) {
      const { left, top, width, height } = chartArea;
      ctx.fillStyle = css("--edge");
      if (spec.kind === "bars") ctx.fillRect(scales.x.getPixelForValue(1) - 0.5, top, 1, height);
      else ctx.fillRect(left, scales.y.getPixelForValue(1) - 0.5, width, 1);
    },
  };
}

function inkFor(verdict) {
  if (verdict === "better") return css("--good");
  if (verdict === "worse") return css("--bad");
  return css("--muted");
}

export function barLabelOf(spec, point) {
  const value = spec.y.ratios && point.change ? "" : (point.text ?? "");
  return [value, changeOf(point)];
}

// Each bar's value and change, in two columns to the right of the bars.
export function barLabels(spec, size) {
  return {
    id: "barLabels",
    afterDatasetsDraw(chart) {
      const { ctx, chartArea } = chart;
      ctx.save();
      ctx.font = fontOf(size);
      ctx.textBaseline = "middle";
      ctx.textAlign = "left";
      eachPoint(chart, (point, place) => {
        if (place.height < size - 2) return;
        const ends = [point.y, point.high ?? 0, ...(point.runs ?? []), spec.y.ratios ? 1 : 0];
        const end = chart.scales.x.getPixelForValue(Math.max(...ends));
        const left = Math.min(end, chartArea.right) + 6;
        const [value, change] = barLabelOf(spec, point);
        ctx.fillStyle = css("--ink");
        ctx.fillText(value, left, place.y);
        ctx.fillStyle = inkFor(point.verdict);
        ctx.fillText(change, left + (value ? ctx.measureText(value).width + 7 : 0), place.y);
      });
      ctx.restore();
    },
  };
}

// The series whose changes stand in rows under a chart of lines.
export function stripsOf(spec) {
  const compared = spec.series.filter(({ points }) => points.some((point) => point.change));
  return compared.length <= MOST_STRIPS ? compared : [];
}

export function stripHeight(size) {
  return size + 7;
}

// For each tick, how wide a box under it can be without touching its neighbours'.
function boxWidths(chart, spec, widest) {
  const xs = spec.x.ticks.map((tick) => chart.scales.x.getPixelForValue(tick.at));
  const widths = new Map();
  spec.x.ticks.forEach((tick, i) => {
    const toTheLeft = xs[i] - (xs[i - 1] ?? -Infinity);
    const toTheRight = (xs[i + 1] ?? Infinity) - xs[i];
    widths.set(tick.at, Math.min(widest, toTheLeft, toTheRight));
  });
  return widths;
}

// Where not all labels fit, the largest changes keep theirs.
function labelsThatFit(chart, points) {
  const taken = [];
  const bySize = points.toSorted((a, b) => sizeOf(b) - sizeOf(a));
  for (const point of bySize) {
    const half = chart.ctx.measureText(changeOf(point)).width / 2 + 2;
    const x = Math.min(chart.scales.x.getPixelForValue(point.x), chart.width - half);
    if (taken.every((other) => Math.abs(other.x - x) >= other.half + half)) {
      taken.push({ x, half, text: changeOf(point) });
    }
  }
  return taken;
}

function sizeOf(point) {
  const number = Number.parseFloat(point.change.replace("−", "-").replaceAll(",", ""));
  return point.change.endsWith("×") ? 100 * number : Math.abs(number) || 0;
}

// Under each point, its change against the baseline: a row for each series.
export function strips(spec, size) {
  const rows = stripsOf(spec);
  const height = stripHeight(size);
  const drawRow = (chart, series, top) => {
    const { ctx, scales, chartArea } = chart;
    const points = series.points.filter((point) => point.change);
    const widths = boxWidths(chart, spec, 5 * size);
    for (const { x, heat } of points.filter((point) => point.heat)) {
      const width = widths.get(x) - 1;
      const hue = css(heat > 0 ? "--gain" : "--loss");
      ctx.fillStyle = `rgb(${hue} / ${HEAT_OPACITY[Math.abs(heat)]})`;
      ctx.fillRect(scales.x.getPixelForValue(x) - width / 2, top + 1, width, height - 2);
    }
    ctx.fillStyle = css("--ink");
    for (const { x, text } of labelsThatFit(chart, points)) {
      ctx.fillText(text, x, top + height / 2 + 0.5);
    }
    ctx.fillStyle = colourOf(series.colour);
    ctx.beginPath();
    ctx.arc(Math.max(size / 2, chartArea.left - 3 * size), top + height / 2, size / 2.6, 0, 7);
    if (spec.series.length > 1) ctx.fill();
  };
  return {
    id: "strips",
    afterDraw(chart) {
      const { ctx } = chart;
      ctx.save();
      ctx.font = fontOf(size);
      ctx.textAlign = "center";
      ctx.textBaseline = "middle";
      rows.forEach((series, i) => {
        drawRow(chart, series, chart.height - (rows.length - i) * height);
      });
      ctx.restore();
    },
  };
}

// The lines that are named at their ends, since there are too many to tell by colour alone.
export function endLabelled(spec) {
  const lines = spec.series.filter((series) => series.style === "line" && series.points.length);
  const isMany = lines.length > MOST_STRIPS + 1 && lines.length <= MOST_END_LABELS;
  return isMany ? lines : [];
}

export function endLabelOf(series) {
  return `${clipped(series.name, END_LABEL_LENGTH)}  ${changeOf(series.points.at(-1))}`;
}

// Moves labels apart, each as little as it must, and keeps them between `top` and `bottom`.
function spaced(labels, gap, top, bottom) {
  let free = top;
  for (const label of labels) {
    label.y = Math.max(label.fromY, free);
    free = label.y + gap;
  }
  free = bottom;
  for (const label of labels.toReversed()) {
    label.y = Math.min(label.y, free);
    free = label.y - gap;
  }
  return labels;
}

export function endLabels(spec, size) {
  return {
    id: "endLabels",
    afterDraw({ ctx, scales, chartArea }) {
      const labels = endLabelled(spec).map((series) => ({
        series,
        fromX: scales.x.getPixelForValue(series.points.at(-1).x),
        fromY: scales.y.getPixelForValue(series.points.at(-1).y),
      }));
      labels.sort((a, b) => a.fromY - b.fromY);
      ctx.save();
      ctx.font = fontOf(size);
      ctx.textBaseline = "middle";
      ctx.textAlign = "left";
      for (const label of spaced(labels, size + 1, chartArea.top, chartArea.bottom)) {
        ctx.strokeStyle = `${colourOf(label.series.colour)}99`;
        ctx.beginPath();
        ctx.moveTo(label.fromX + 4, label.fromY);
        ctx.lineTo(chartArea.right + 14, label.y);
        ctx.stroke();
        ctx.fillStyle = css("--ink");
        ctx.fillText(endLabelOf(label.series), chartArea.right + 17, label.y);
      }
      ctx.restore();
    },
  };
}

// One line through all the time lines, so that a stall can be lined up with its cause.
let cursorAt = null;
export const cursor = {
  id: "cursor",
  afterEvent(chart, { event, inChartArea }) {
    const isInside = inChartArea && event.type !== "mouseout";
    cursorAt = isInside ? chart.scales.x.getValueForPixel(event.x) : null;
    for (const other of Object.values(Chart.instances)) {
      if (other.config.plugins.includes(cursor)) other.draw();
    }
  },
  afterDraw({ ctx, scales, chartArea }) {
    if (cursorAt === null) return;
    ctx.fillStyle = css("--ink");
    ctx.fillRect(scales.x.getPixelForValue(cursorAt), chartArea.top, 1, chartArea.height);
  },
};
