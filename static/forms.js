// What holds for every form that is posted: a current CSRF token, one click, and nothing lost.

const CSRF_FIELD = "csrfmiddlewaretoken";

// Signing in, in any tab, replaces the token. Django reads the last one that is sent.
function addCurrentToken(fields) {
  const cookie = document.cookie.match(/(?:^|; )benchsite_csrf=(\w+)/);
  if (cookie && fields.has(CSRF_FIELD)) fields.append(CSRF_FIELD, cookie[1]);
}
document.addEventListener("formdata", ({ formData }) => addCurrentToken(formData));
document.addEventListener("htmx:configRequest", ({ detail }) => addCurrentToken(detail.formData));

// The server acts once anyway, but the second click would drop its answer to the first.
document.addEventListener("click", (event) => {
  const button = event.target.closest("button");
  const posts = button?.type === "submit" && button.form?.method === "post";
  if (posts && event.detail > 1) event.preventDefault();
});

// Enter on a box or a list would press the form's first button, or in Chromium its first enabled
// one. A disabled first button therefore guards text fields alone.
document.addEventListener("keydown", (event) => {
  const isChoice = event.target.matches("select, [type=checkbox], [type=radio]");
  const posts = event.target.form?.method === "post";
  if (event.key === "Enter" && isChoice && posts) event.preventDefault();
});

document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

// Whether this is the form that was refused. Of several alike, hidden fields tell which.
function sent(form, { action, typed }) {
  if (form.method !== "post") return false;
  const targets = [form.getAttribute("action") ?? ""];
  for (const button of form.querySelectorAll("[formaction]")) targets.push(button.formAction);
  if (!targets.some((target) => new URL(target, location).pathname === action)) return false;

  for (const { name, value } of form.querySelectorAll("[type=hidden]")) {
    if (name === CSRF_FIELD || name.startsWith("initial-")) continue;
    if (!typed[name]?.includes(value)) return false;
  }
  return true;
}

function fillIn(control, values) {
  if (values === null || ["hidden", "file"].includes(control.type)) return;
  if (["checkbox", "radio"].includes(control.type)) {
    control.checked = values?.includes(control.value) ?? false;
  } else if (values) {
    control.value = values[0];
  }
}

// The server has drawn the page that a refused form was on, but at the form's address.
function resume(refusal) {
  history.replaceState(null, "", refusal.address);
  if (!refusal.typed) return;
  const form = [...document.forms].find((candidate) => sent(candidate, refusal));
  if (!form) return;
  for (const control of form.querySelectorAll("input, select, textarea")) {
    fillIn(control, refusal.typed[control.name]);
  }
  form.closest("details")?.setAttribute("open", "");
  if (!form.closest("[hx-get]")) { // there, the next update would take the message away
    const message = document.getElementById("refused");
    form.before(message);
    message.scrollIntoView({ block: "center" });
  }
}

const refusal = document.getElementById("refusal");
if (refusal) resume(JSON.parse(refusal.textContent));
