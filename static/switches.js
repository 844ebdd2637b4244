// Controls that change the view as soon as they change: those in a [data-submit-on-change] form,
// and those that a [data-press-on-change] button names.
//
// A key changes a closed list or a number at every step, so such a change waits for Enter, or for
// the Apply button that then appears.

const CONFIRMING_KEYS = ["Enter", "Tab", " "];
const FOCUS = "benchsite-focus";
const changed = new Set();
const applyButton = Object.assign(document.createElement("button"), {
  type: "button",
  className: "apply",
  textContent: "Apply",
});
let isStepping = false;
let waiting = null; // the control whose change has not been applied

function buttonPressedBy(control) {
  const buttons = [...document.querySelectorAll("[data-press-on-change]")];
  return buttons.find((button) => button.dataset.pressOnChange === control.name);
}

function apply(control) {
  waiting = null;
  const place = { path: location.pathname, name: control.name, value: control.value };
  sessionStorage.setItem(FOCUS, JSON.stringify(place));
  control.form.requestSubmit(buttonPressedBy(control));
}

function offerToApply(control) {
  waiting = control;
  (control.closest("label") ?? control).after(applyButton);
}

document.addEventListener("keydown", (event) => {
  isStepping = !CONFIRMING_KEYS.includes(event.key);
  if (event.key === "Enter" && event.target === waiting) {
    event.preventDefault();
    apply(waiting);
  }
});
for (const name of ["keyup", "pointerdown"]) {
  document.addEventListener(name, () => (isStepping = false));
}
applyButton.addEventListener("click", () => waiting && apply(waiting));

document.addEventListener("change", ({ target }) => {
  if (!target.closest("[data-submit-on-change]") && !buttonPressedBy(target)) return;
  changed.add(target);
  if (isStepping) offerToApply(target);
  else apply(target);
});

// A choice that depended on a changed one may no longer exist.
document.addEventListener("formdata", ({ target, formData }) => {
  for (const control of changed) {
    if (control.form !== target) continue;
    for (const name of control.dataset.resets?.split(" ") ?? []) formData.delete(name);
  }
  for (const { dataset, value } of target.querySelectorAll("[data-renames]")) {
    if (value.trim()) formData.append("label", `${dataset.renames}=>${value}`);
  }
});

// The page that a change loads has the focus where the change was made.
function restoreFocus() {
  const place = JSON.parse(sessionStorage.getItem(FOCUS));
  sessionStorage.removeItem(FOCUS);
  if (place?.path !== location.pathname) return;
  const namesakes = [...document.getElementsByName(place.name)];
  const control = namesakes.find(({ value }) => value === place.value) ?? namesakes[0];
  control?.closest("details")?.setAttribute("open", "");
  control?.focus({ preventScroll: true });
}
// Not sooner: going to the address's #fragment takes the focus away.
addEventListener("load", restoreFocus);
addEventListener("pagehide", () => changed.clear());
