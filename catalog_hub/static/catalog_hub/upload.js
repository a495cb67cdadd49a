// This script adds drag and drop to the upload form, and submits it without leaving the page, so that the chosen files
// are still chosen after a dry run. The form also works without it.
const form = document.getElementById("upload");

function show(outcome) {
  document.getElementById("outcome").replaceChildren(...outcome);
  document.getElementById("outcome").scrollIntoView({ block: "nearest" });
}

function notice(text) {
  return [Object.assign(document.createElement("p"), { className: "hub-notice danger", textContent: text })];
}

async function send(event) {
  event.preventDefault();
  const body = new FormData(form, event.submitter);
  const buttons = form.querySelectorAll("button");
  buttons.forEach((button) => (button.disabled = true));
  show(["Reading the files…"]);
  try {
    const response = await fetch(location.href, { method: "POST", body, headers: { "X-Requested-With": "fetch" } });
    if (response.redirected) return location.assign(response.url); // A stored upload has a page of its own.
    const outcome = new DOMParser().parseFromString(await response.text(), "text/html").getElementById("outcome");
    show(outcome?.childNodes ?? notice(`The hub did not take the upload (HTTP ${response.status}). Reload the page.`));
  } catch {
    show(notice("The upload did not reach the hub. Choose the files again, and retry."));
  } finally {
    buttons.forEach((button) => (button.disabled = false));
    // A button loses the focus when it is disabled.
    if (document.activeElement === document.body) event.submitter?.focus({ preventScroll: true });
  }
}

if (form) {
  const zone = form.querySelector(".hub-drop");
  form.addEventListener("submit", send);
  // The event is kept from Unfold, which would treat the input as its own widget and write the file's name into the
  // nearest text field.
  zone.addEventListener("change", (event) => event.stopPropagation(), { capture: true });
  document.addEventListener("dragover", (event) => {
    event.preventDefault();
    zone.classList.add("active");
  });
  document.addEventListener("dragleave", () => zone.classList.remove("active"));
  document.addEventListener("drop", (event) => {
    zone.classList.remove("active");
    if (event.dataTransfer.files.length) {
      event.preventDefault();
      form.elements.files.files = event.dataTransfer.files;
    }
  });
}
