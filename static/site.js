// Small conveniences. Every page also works without them.

import "./forms.js";
import "./switches.js";
import "./trouble.js";

document.addEventListener("click", async ({ target }) => {
  if (target.matches("[data-copy]")) {
    const text = target.previousElementSibling;
    getSelection().selectAllChildren(text); // over plain HTTP there is no clipboard
    await navigator.clipboard?.writeText(text.textContent);
    if (navigator.clipboard) target.textContent = "Copied";
  } else if (target.matches("[data-tick]")) {
    const boxes = target.closest("fieldset").querySelectorAll("input");
    for (const box of boxes) box.checked = target.dataset.tick === "all";
    target.dispatchEvent(new Event("input", { bubbles: true }));
  }
});

// A menu closes when one clicks elsewhere, or presses Escape.
function closeMenus(except) {
  for (const menu of document.querySelectorAll("details.menu[open]")) {
    if (!menu.contains(except)) menu.open = false;
  }
}
document.addEventListener("pointerdown", ({ target }) => closeMenus(target));
document.addEventListener("keydown", ({ key }) => key === "Escape" && closeMenus(null));

// Results that arrive must not fold away what the reader has opened.
let opened = [];
document.addEventListener("htmx:beforeSwap", () => {
  opened = [...document.querySelectorAll("details[id][open]")].map((details) => details.id);
});
document.addEventListener("htmx:afterSwap", () => {
  for (const id of opened) document.getElementById(id)?.setAttribute("open", "");
});
