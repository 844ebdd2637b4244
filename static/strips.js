// The rows under a chart of lines that give each point's change against its baseline.

import { changeOf, markOf } from "./marks.js";
import { colourOf, css, fontOf, spaced, widest } from "./theme.js";

const HEAT_OPACITY = [0, 0.13, 0.27, 0.43, 0.6];
const MOST_ROWS = 6;
const MOST_UPRIGHT_ROWS = 2;

function comparedSeries(spec) {
  const compared = spec.series.filter(({ points }) => points.some((point) => point.change));
  return compared.length <= MOST_ROWS ? compared : [];
}

// How the changes fit: side by side, else turned upright, else as colours alone.
// A label never reaches under another point, where it would be read as that point's.
export function stripLayout(spec, look) {
  const rows = comparedSeries(spec);
  const points = rows.flatMap((series) => series.points).filter((point) => point.change);
  const xs = [...new Set(points.map((point) => point.x))].sort((a, b) => a - b);
  const room = (look.width - 5 * look.font) / (spec.x.ticks?.length ?? 1);
  const texts = points.map(changeOf);
  const layout = { rows, xs, font: look.font, rowHeight: look.font + 7, writing: "none" };
  for (const font of [look.font, look.font - 1.5]) {
    const length = widest(texts, font) + 4;
    if (length <= room) {
      const boxWidth = Math.min(room, Math.max(length, 5 * font));
      return { ...layout, font, boxWidth, writing: "across" };
    }
  }
  if (rows.length <= MOST_UPRIGHT_ROWS && room >= look.font) {
    const rowHeight = Math.ceil(widest(texts, look.font - 1) + 8);
    return { ...layout, font: look.font - 1, boxWidth: room, rowHeight, writing: "upright" };
  }
  return { ...layout, boxWidth: room };
}

export function heightOfStrips(layout) {
  return layout.rows.length * layout.rowHeight;
}

// Where each x has its box: under its tick, or as near as its neighbours let it be.
function placesOf(chart, { xs, boxWidth }) {
  const { scales, chartArea } = chart;
  const ticks = xs.map((x) => scales.x.getPixelForValue(x));
  const evenPitch = (ticks.at(-1) - ticks[0]) / (ticks.length - 1) || boxWidth;
  const width = Math.min(boxWidth, Math.max(evenPitch, 0.9 * boxWidth));
  const centres = spaced(ticks, width, chartArea.left, chart.width - width / 2);
  return { width, centreOf: new Map(xs.map((x, i) => [x, centres[i]])) };
}

function drawBox(ctx, point, box, writing) {
  if (point.heat) {
    const hue = css(point.heat > 0 ? "--gain" : "--loss");
    ctx.fillStyle = `rgb(${hue} / ${HEAT_OPACITY[Math.abs(point.heat)]})`;
    const width = Math.max(box.width - 1, 0.5);
    ctx.fillRect(box.x - width / 2, box.y - box.height / 2 + 1, width, box.height - 2);
  }
  ctx.fillStyle = css("--ink");
  if (writing === "across") ctx.fillText(changeOf(point), box.x, box.y + 0.5);
  if (writing === "upright") writeUpright(ctx, point, box);
}

// The verdict's mark is not turned with the number, since its direction is its meaning.
function writeUpright(ctx, point, box) {
  const mark = markOf(point);
  ctx.fillText(mark, box.x, box.y - box.height / 2 + 8);
  ctx.save();
  ctx.translate(box.x, box.y + ctx.measureText(mark).width / 2 + (mark ? 1 : 0));
  ctx.rotate(-Math.PI / 2);
  ctx.fillText(point.change, 0, 0.5);
  ctx.restore();
}

function drawDot({ ctx, chartArea }, series, y, size) {
  ctx.fillStyle = colourOf(series.colour);
  ctx.beginPath();
  ctx.arc(Math.max(size / 2, chartArea.left - 3 * size), y, size / 2.6, 0, 2 * Math.PI);
  ctx.fill();
}

export function strips(spec, layout) {
  const hasSeveralLines = spec.series.filter(({ style }) => style !== "faint").length > 1;
  return {
    id: "strips",
    afterDraw(chart) {
      const { ctx } = chart;
      const { width, centreOf } = placesOf(chart, layout);
      const height = layout.rowHeight;
      ctx.save();
      ctx.font = fontOf(layout.font);
      ctx.textAlign = "center";
      ctx.textBaseline = "middle";
      for (const [row, series] of layout.rows.entries()) {
        const y = chart.height - heightOfStrips(layout) + (row + 0.5) * height;
        for (const point of series.points.filter(({ change }) => change)) {
          drawBox(ctx, point, { x: centreOf.get(point.x), y, width, height }, layout.writing);
        }
        if (hasSeveralLines) drawDot(chart, series, y, layout.font);
      }
      ctx.restore();
    },
  };
}
