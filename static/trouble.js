// Says why a request made in the background failed, and leaves the page as it is.

const banner = document.getElementById("trouble");
const words = banner.querySelector("div");
let failed = null; // the request that the banner is about

function paragraph(text) {
  return Object.assign(document.createElement("p"), { textContent: text });
}

function explanation({ status, responseText }) {
  if (status === 0) {
    return paragraph("The network is down, or benchsite is not running. What you typed is kept.");
  }
  const answer = new DOMParser().parseFromString(responseText, "text/html");
  const explained = answer.querySelector("[data-explained]");
  if (explained) return explained;
  if (status === 413) return paragraph("That is more than the server takes in one request.");
  return paragraph(`The server answered with the error ${status}. What you typed is kept.`);
}

for (const name of ["htmx:responseError", "htmx:sendError"]) {
  document.addEventListener(name, ({ detail }) => {
    failed = detail.requestConfig;
    words.replaceChildren(explanation(detail.xhr));
    banner.hidden = false;
  });
}

document.addEventListener("htmx:beforeOnLoad", ({ detail }) => {
  const isMended = detail.requestConfig.path === failed?.path && detail.xhr.status < 400;
  if (isMended) banner.hidden = true;
});

// No button is pressed by this, so a form is previewed and not stored.
banner.querySelector("button").addEventListener("click", () => {
  banner.hidden = true;
  htmx.ajax(failed.verb, failed.path, { source: failed.elt });
});
