// Gives each table buttons that copy it, with words that say what it is.

import { caveats, element, textsOf } from "./theme.js";

const MARKS = { better: " ▲", worse: " ▼", same: " =" };

function textOf(node) {
  return node.textContent.replace(/\s+/g, " ").trim();
}

// One heading for each column, also where the table has two rows of them.
function headingsOf(table) {
  const headings = [];
  for (const row of table.tHead.rows) {
    let column = 0;
    for (const cell of row.cells) {
      for (let i = 0; i < cell.colSpan; i++, column++) {
        const parts = [headings[column], cell.dataset.copied ?? textOf(cell)];
        headings[column] = parts.filter(Boolean).join(", ");
      }
    }
  }
  return headings;
}

function rowsOf(table, marked) {
  const headings = headingsOf(table);
  const rows = [...table.tBodies].flatMap((body) => [...body.rows]);
  const read = (cell) => {
    const isMarked = marked && cell?.tagName === "TD";
    return cell ? textOf(cell) + (isMarked ? (MARKS[cell.classList[0]] ?? "") : "") : "";
  };
  return [headings, ...rows.map((row) => headings.map((_, i) => read(row.cells[i])))];
}

function isNumber(text) {
  return /^[-+−]?[\d,]+(\.\d+)?%?$/.test(text);
}

// Pads the rows, and gives the rule that Markdown puts under the first.
function aligned(rows) {
  const columns = rows[0].map((_, i) => rows.map((row) => row[i]));
  const widths = columns.map((texts) => texts.reduce((most, t) => Math.max(most, t.length), 3));
  const toTheRight = columns.map(
    (texts, i) => i > 0 && texts.slice(1).some((text) => isNumber(text.split(" ")[0])),
  );
  const pad = (text, i) => (toTheRight[i] ? text.padStart(widths[i]) : text.padEnd(widths[i]));
  const rule = widths.map((width, i) => "-".repeat(width - 1) + (toTheRight[i] ? ":" : "-"));
  return { padded: rows.map((row) => row.map(pad)), rule };
}

function csvCell(text) {
  if (text === "–") return "";
  if (isNumber(text)) return text.replaceAll(",", "").replace("−", "-");
  const safe = /^'*[=+\-@]/.test(text) ? `'${text}` : text; // never a formula
  return /[",;]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

function markdownText(text) {
  return text.replace(/[\\`*|<>[\]&~]|\b_|_\b/g, "\\$&");
}

// The page's title, and the table's own caption or else the heading that it stands under.
function titleOf(table) {
  const heading = table.closest("figure, details, section")?.querySelector("h3, h2, summary");
  const own = table.caption ?? heading;
  const parts = [...textsOf("[data-title]"), ...textsOf("h1"), own ? textOf(own) : ""];
  return [...new Set(parts)].filter(Boolean).join(": ");
}

function paragraphs(lines) {
  return lines.flatMap((line) => ["", line]);
}

const FORMATS = {
  Markdown(table) {
    const { padded, rule } = aligned(rowsOf(table, true).map((row) => row.map(markdownText)));
    const lines = padded.toSpliced(1, 0, rule).map((row) => `| ${row.join(" | ")} |`);
    const title = `**${markdownText(titleOf(table))}**`;
    return [title, "", ...lines, ...paragraphs(caveats().map(markdownText))];
  },
  // The title comes last, so that the first line is the header.
  CSV(table) {
    const lines = rowsOf(table).map((row) => row.map(csvCell).join(","));
    return [...lines, ...paragraphs([titleOf(table), ...caveats()].map(csvCell))];
  },
  Text(table) {
    const lines = aligned(rowsOf(table)).padded.map((row) => row.join("  ").trimEnd());
    return [titleOf(table), "", ...lines, ...paragraphs(caveats())];
  },
};

async function copy(text, button) {
  if (navigator.clipboard) {
    await navigator.clipboard.writeText(text);
  } else {
    // Plain HTTP has no clipboard.
    const area = document.body.appendChild(element("textarea", { value: text }));
    area.select();
    document.execCommand("copy");
    area.remove();
  }
  button.dataset.label ??= button.textContent;
  button.textContent = "Copied";
  setTimeout(() => Object.assign(button, { textContent: button.dataset.label }), 1200);
}

function furnish() {
  for (const table of document.querySelectorAll("main table:not([data-furnished])")) {
    if (!table.tHead || table.querySelector("td.empty")) continue;
    table.dataset.furnished = "";
    const bar = element("div", { className: "copy-bar", textContent: "Copy as" });
    for (const [name, write] of Object.entries(FORMATS)) {
      const button = element("button", { type: "button", className: "link", textContent: name });
      button.onclick = () => copy(`${write(table).join("\n")}\n`, button);
      bar.append(button);
    }
    table.after(bar);
  }
}

furnish();
document.addEventListener("htmx:afterSwap", furnish);
document.addEventListener("click", async ({ target }) => {
  if (!target.matches("[data-copy-from]")) return;
  const response = await fetch(target.dataset.copyFrom);
  if (response.ok) await copy(await response.text(), target);
  else location.assign(target.dataset.copyFrom); // which says what is wrong
});
