// Gives each table buttons that copy it, and each chart one that downloads it.

const MARKS = { better: " ▲", worse: " ▼", same: " =" };
const isNumber = (text) => /^[-+−]?[\d,]+(\.\d+)?%?$/.test(text);

function read(table, marked) {
  return [...table.rows].map((row) =>
    [...row.cells].map((cell) => {
      const text = (cell.innerText || cell.textContent).replace(/\s+/g, " ").trim();
      return text + (marked && cell.tagName === "TD" ? (MARKS[cell.classList[0]] ?? "") : "");
    }),
  );
}

function aligned(rows, table) {
  const widths = rows[0].map((_, i) => Math.max(3, ...rows.map((row) => (row.length > 1 && row[i]?.length) || 0)));
  const right = [...table.rows[0].cells].map((cell) => getComputedStyle(cell).textAlign === "right");
  const pad = (row) => widths.map((width, i) => (row[i] ?? "")[right[i] ? "padStart" : "padEnd"](width));
  return { rows: rows.map(pad), rule: widths.map((width, i) => "-".repeat(width - 1) + (right[i] ? ":" : "-")) };
}

function csvCell(text) {
  if (text === "–") return "";
  if (isNumber(text)) return text.replaceAll(",", "").replace("−", "-");
  const safe = /^'*[=+\-@]/.test(text) ? `'${text}` : text; // never a formula
  return /[",;]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

const markdownText = (text) => text.replace(/[\\`*|<>[\]&~]|\b_|_\b/g, "\\$&");

const FORMATS = {
  Markdown(table) {
    const escaped = read(table, true).map((row) => row.map(markdownText));
    const { rows, rule } = aligned(escaped, table);
    return rows.toSpliced(1, 0, rule).map((row) => `| ${row.join(" | ")} |`);
  },
  CSV: (table) => read(table).map((row) => row.map(csvCell).join(",")),
  Text(table) {
    const title = table.caption ?? table.closest("figure")?.querySelector("figcaption");
    const lines = aligned(read(table), table).rows.map((row) => row.join("  ").trimEnd());
    return title ? [title.textContent, ...lines] : lines;
  },
};

// A table that leaves the site takes the page's warnings and credit with it.
function caveats(format) {
  const texts = (selector) => [...document.querySelectorAll(selector)].map((element) => element.textContent);
  const lines = [...texts("[data-warning]").map((text) => `Warning: ${text}`), ...texts("[data-credit]")];
  const safe = { Markdown: markdownText, CSV: csvCell, Text: String }[format];
  return lines.flatMap((line) => ["", safe(line.replace(/\s+/g, " "))]);
}

async function copy(text) {
  if (navigator.clipboard) return navigator.clipboard.writeText(text);
  const area = document.body.appendChild(Object.assign(document.createElement("textarea"), { value: text }));
  area.select(); // plain HTTP has no clipboard
  document.execCommand("copy");
  area.remove();
}

const button = (text) => Object.assign(document.createElement("button"), { type: "button", className: "link", textContent: text });

function furnish() {
  for (const table of document.querySelectorAll("main table:not([data-furnished])")) {
    if (!table.tHead || table.rows[1]?.cells[0].matches(".empty")) continue;
    table.dataset.furnished = "";
    const bar = Object.assign(document.createElement("div"), { className: "copy-bar", textContent: "Copy as" });
    for (const [name, write] of Object.entries(FORMATS)) {
      bar.appendChild(button(name)).onclick = async ({ target }) => {
        await copy(`${[...write(table), ...caveats(name)].join("\n")}\n`);
        target.textContent = "Copied";
        setTimeout(() => (target.textContent = name), 1200);
      };
    }
    table.after(bar);
  }
  for (const caption of document.querySelectorAll("figcaption:not([data-furnished])")) {
    if (!caption.parentElement.querySelector("[data-chart]")) continue;
    caption.dataset.furnished = "";
    const png = button("PNG");
    png.dataset.png = "";
    caption.after(png);
  }
}

furnish();
document.addEventListener("htmx:afterSwap", furnish);
