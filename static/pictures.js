// Charts as PNGs that stand alone: with a title, a legend, the hardware, warnings and credit.

import { configOf, heightOf } from "./chart-config.js";
import { specOf } from "./charts.js";
import { endLabelled } from "./marks.js";
import { caveats, clipped, colourOf, css, element, fontOf, textsOf } from "./theme.js";

const SHARPNESS = 2; // pixels of the file for each of the drawing
const MARGIN = 28;
const GAP = 24;
const MOST_CAVEATS = 10;
const MOST_ON_A_SHEET = 48;
const MOST_IN_A_LEGEND = 40;
const TALLEST_PICTURE = 15000;
const ONE = { width: 944, height: 400, font: 14, columns: 1 };

// Lays text and charts out from the top down, and then paints them on a canvas of that height.
class Sheet {
  constructor(width) {
    this.width = width;
    this.y = MARGIN;
    this.strokes = [];
    this.words = [];
    this.ruler = element("canvas").getContext("2d");
  }

  write(text, font, colour, x = MARGIN) {
    const { y } = this;
    this.words.push(text);
    this.strokes.push((ctx) => {
      Object.assign(ctx, { font, fillStyle: colour, textBaseline: "top" });
      ctx.fillText(text, x, y);
    });
  }

  widthOf(text, font) {
    this.ruler.font = font;
    return this.ruler.measureText(text).width;
  }

  paragraph(text, size, colour, weight) {
    const font = fontOf(size, weight);
    let line = "";
    for (const word of text.match(/\S{1,60}/g) ?? []) {
      if (line && this.widthOf(`${line} ${word}`, font) > this.width) {
        this.write(line, font, colour);
        this.y += 1.4 * size;
        line = "";
      }
      line = `${line} ${word}`.trim();
    }
    this.write(line, font, colour);
    if (line) this.y += 1.4 * size;
  }

  legend(entries) {
    const font = fontOf(14);
    let x = 0;
    for (const { name, colour } of entries) {
      const label = clipped(name, 110);
      const width = 18 + this.widthOf(label, font);
      if (x && x + width > this.width) {
        x = 0;
        this.y += 22;
      }
      const dot = new Path2D();
      dot.arc(MARGIN + x + 6, this.y + 6, 6, 0, 2 * Math.PI);
      this.strokes.push((ctx) => Object.assign(ctx, { fillStyle: colourOf(colour) }).fill(dot));
      this.write(label, font, css("--ink"), MARGIN + x + 18);
      x += width + GAP;
    }
    if (entries.length) this.y += 28;
  }

  chart(spec, look, x) {
    const { y } = this;
    const height = heightOf(spec, look);
    this.strokes.push((ctx) => {
      const canvas = element("canvas", { width: look.width, height });
      const config = configOf(spec, look);
      Object.assign(config.options, { responsive: false, devicePixelRatio: SHARPNESS });
      const chart = new Chart(canvas, config);
      ctx.drawImage(canvas, x, y, look.width, height);
      chart.destroy();
    });
    return height;
  }

  paint() {
    const width = this.width + 2 * MARGIN;
    const height = Math.ceil(this.y + MARGIN / 2);
    const canvas = element("canvas", { width: SHARPNESS * width, height: SHARPNESS * height });
    const ctx = canvas.getContext("2d");
    ctx.scale(SHARPNESS, SHARPNESS);
    Object.assign(ctx, { fillStyle: css("--card") }).fillRect(0, 0, width, height);
    for (const stroke of this.strokes) stroke(ctx);
    return { canvas, words: this.words.join(" ") };
  }
}

function headingOf(spec) {
  return [spec.title, spec.detail].filter(Boolean).join(", ");
}

// A guide has no entry, nor has a line that is named at its end.
function legendOf(specs) {
  const entries = new Map();
  for (const spec of specs.filter((spec) => !endLabelled(spec).length)) {
    for (const { name, colour, style } of spec.series) {
      const label = style === "trace" ? name.replace(/ #\d+ on .*/, "") : name;
      const isGuide = ["faint", "dashed", "curve"].includes(style);
      if (name && !isGuide) entries.set(`${colour} ${label}`, { name: label, colour });
    }
  }
  return [...entries.values()].slice(0, MOST_IN_A_LEGEND);
}

function footnotes(specs) {
  // A chart of one host must not claim the hardware of the others.
  const namesItsHost = specs.some((spec) => /(^|, )on /.test(spec.detail ?? ""));
  const lines = namesItsHost ? caveats("The whole comparison ran on") : caveats();
  const warnings = lines.filter((line) => line.startsWith("Warning"));
  const more = warnings.length - MOST_CAVEATS;
  if (more > 0) lines.splice(MOST_CAVEATS, more, `… and ${more} more warnings.`);
  return lines;
}

function lookFor(specs) {
  if (specs.length === 1) return ONE;
  const isRoomy = specs.some((spec) => spec.kind === "bars" || spec.x.ticks?.length > 8);
  if (isRoomy || specs.length <= 4) return { width: 580, height: 260, font: 12, columns: 2 };
  return { width: 340, height: 190, font: 11, columns: specs.length > 9 ? 4 : 3 };
}

// Returns how many of the charts there was room for.
function placeInRows(sheet, specs, look) {
  for (let start = 0; start < specs.length; start += look.columns) {
    if (start >= MOST_ON_A_SHEET || sheet.y > TALLEST_PICTURE / SHARPNESS) return start;
    const row = specs.slice(start, start + look.columns);
    const left = (column) => MARGIN + column * (look.width + GAP);
    if (specs.length > 1) {
      row.forEach((spec, column) => {
        const heading = clipped(headingOf(spec), Math.floor(look.width / 8));
        sheet.write(heading, fontOf(14, 600), css("--ink"), left(column));
      });
      sheet.y += 22;
    }
    const heights = row.map((spec, column) => sheet.chart(spec, look, left(column)));
    sheet.y += Math.max(...heights) + GAP;
  }
  return specs.length;
}

function picture(specs, title) {
  const look = lookFor(specs);
  const sheet = new Sheet(look.columns * (look.width + GAP) - GAP);
  sheet.paragraph(title, 22, css("--ink"), 650);
  // The user's title must not be the only word on what the chart shows.
  const heading = specs.length === 1 && !title.includes(headingOf(specs[0])) && headingOf(specs[0]);
  const subject = specs[0].subject ?? [];
  sheet.paragraph([heading, ...subject].filter(Boolean).join("; "), 14, css("--muted"));
  sheet.y += 10;
  sheet.legend(legendOf(specs));
  const placed = placeInRows(sheet, specs, look);
  const notes = footnotes(specs);
  if (placed < specs.length)
    notes.unshift(`These are the first ${placed} of ${specs.length} charts.`);
  for (const note of notes) sheet.paragraph(note, 12, css("--muted"));
  return sheet.paint();
}

function fileName(text) {
  return (
    text
      .replace(/[^\p{L}\p{N}.=]+/gu, "-")
      .replace(/^[-.]+|-+$/g, "")
      .slice(0, 100) || "chart"
  );
}

function save(blob, name) {
  const href = URL.createObjectURL(blob);
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function asPng({ canvas }) {
  return new Promise((resolve) => canvas.toBlob(resolve));
}

async function zipOfEach(specs, title) {
  const files = {};
  for (const [index, spec] of specs.entries()) {
    const png = await asPng(picture([spec], `${title}: ${headingOf(spec)}`));
    const number = String(index + 1).padStart(String(specs.length).length, "0");
    files[`${number}-${fileName(headingOf(spec))}.png`] = new Uint8Array(await png.arrayBuffer());
  }
  return new Blob([fflate.zipSync(files, { level: 0 })], { type: "application/zip" });
}

// What the page says of its metric holds only for the charts that show that metric.
function specWithSubject(box) {
  const subject = box.closest("[data-subject]")?.dataset.subject;
  return { ...specOf(box), subject: subject ? [subject] : [] };
}

function openDialog(boxes) {
  const dialog = document.getElementById("picture");
  const { title, one, each } = dialog.querySelector("form").elements;
  const specs = boxes.map(specWithSubject);
  const [pageTitle] = textsOf("h1");
  const named = specs.length === 1 && !pageTitle.includes(specs[0].title);
  title.value = named ? `${pageTitle}: ${headingOf(specs[0])}` : pageTitle;
  let shown = null;
  title.oninput = () => {
    shown = picture(specs, title.value);
    shown.canvas.setAttribute("role", "img");
    shown.canvas.setAttribute("aria-label", shown.words);
    dialog.querySelector(".preview").replaceChildren(shown.canvas);
  };
  one.onclick = async () => save(await asPng(shown), `${fileName(title.value)}.png`);
  each.onclick = async () =>
    save(await zipOfEach(specs, title.value), `${fileName(title.value)}.zip`);
  each.hidden = specs.length === 1;
  title.oninput();
  dialog.showModal();
}

document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-png]")) {
    openDialog([target.closest("figure").querySelector("[data-chart]")]);
  } else if (target.matches("[data-all-pngs]")) {
    target.closest("details")?.removeAttribute("open");
    const boxes = [...document.querySelectorAll(target.dataset.allPngs)];
    if (boxes.length) openDialog(boxes);
  }
});
