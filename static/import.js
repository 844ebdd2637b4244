// Keeps the dropped files with their paths, and adds them to each request of the form.

const form = document.querySelector("#import");
const [busy, clear, preview] = ["#busy", "#clear", "#preview"].map((id) => document.querySelector(id));
const chosen = new Map();

function choose(pairs) {
  for (const [path, file] of pairs) chosen.set(path, file);
  clear.hidden = !chosen.size;
  const name = form.elements.experiment;
  name.value ||= [...chosen.keys()][0]?.split("/")[0].replace(/\.[a-z.]+$/, "") ?? "";
  form.dispatchEvent(new Event("chosen"));
}

async function walk(entry) {
  const promised = (call) => new Promise((resolve, reject) => call(resolve, reject));
  if (entry.isFile) return [[entry.fullPath.slice(1), await promised(entry.file.bind(entry))]];
  const reader = entry.createReader();
  const found = [];
  for (let some; (some = await promised(reader.readEntries.bind(reader))).length; ) found.push(...some);
  return (await Promise.all(found.map(walk))).flat();
}

document.addEventListener("dragover", (event) => {
  event.preventDefault();
  form.classList.add("dragging");
});
document.addEventListener("dragleave", () => form.classList.remove("dragging"));
document.addEventListener("drop", async (event) => {
  form.classList.remove("dragging");
  const entries = [...event.dataTransfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
  if (!entries.length) return;
  event.preventDefault();
  choose((await Promise.all(entries.map(walk))).flat());
});

for (const button of form.querySelectorAll("[data-choose]")) {
  const input = document.getElementById(button.dataset.choose);
  button.onclick = () => input.click();
  input.onchange = (event) => {
    event.stopPropagation();
    choose([...input.files].map((file) => [file.webkitRelativePath || file.name, file]));
  };
}
clear.onclick = () => {
  chosen.clear();
  choose([]);
};

form.addEventListener("htmx:configRequest", ({ detail }) => {
  // htmx also sends the value of a button that merely has the focus.
  const pressed = detail.triggeringEvent?.submitter;
  detail.formData.set("action", pressed?.value || "preview");
  for (const path of [...chosen.keys()].sort(new Intl.Collator("en", { numeric: true }).compare)) {
    detail.formData.append("files", chosen.get(path));
    detail.formData.append("paths", path);
  }
});
form.addEventListener("htmx:xhr:progress", ({ detail }) => {
  if (detail.loaded < detail.total) busy.value = detail.loaded / detail.total;
  else busy.removeAttribute("value"); // sent, and now being read
});

// A preview shows the rows as they were sent. What was typed in them since must outlive it.
const keyOf = (input) => (input.type === "checkbox" ? `skip:${input.value}` : input.name);
let inputsBefore = new Map();
preview.addEventListener("htmx:beforeSwap", () => {
  inputsBefore = new Map();
  for (const input of preview.querySelectorAll("input")) inputsBefore.set(keyOf(input), input);
});
preview.addEventListener("htmx:afterSwap", () => {
  for (const input of preview.querySelectorAll("input")) {
    const before = inputsBefore.get(keyOf(input));
    if (!before) continue;
    input.checked = before.checked;
    input.value = before.value;
  }
});
