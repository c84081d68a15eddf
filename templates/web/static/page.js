// Search as you type, keys and progress. Every page also works without this file.
"use strict";

const address = new URL(location.href);
if (address.searchParams.has("token")) {
  // The cookie holds the token now, so it need not be on screen or in a bookmark.
  address.searchParams.delete("token");
  history.replaceState(null, "", address);
}

let hasUnsavedInput = false;
document.addEventListener("input", (event) => {
  hasUnsavedInput ||= event.target.form?.method === "post";
});

function refreshAsYouType(form) {
  let timer, latest;
  async function refresh() {
    latest?.abort();
    const request = (latest = new AbortController());
    const fields = [...new FormData(form)].filter(([, value]) => value);
    const target = `${location.pathname}?${new URLSearchParams(fields)}`;
    try {
      const response = await fetch(target, { signal: request.signal });
      const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
      if (!response.ok) return location.assign(target);
      for (const part of document.querySelectorAll("[data-refreshed]")) {
        const next = fresh.getElementById(part.id);
        part.replaceChildren(...next.childNodes);
        if (next.href) part.setAttribute("href", next.getAttribute("href"));
      }
      history.replaceState(null, "", target);
    } catch {
      if (!request.signal.aborted) location.assign(target);
    }
  }
  function soon(event) {
    event.preventDefault();
    clearTimeout(timer);
    // Ignore a half-typed year, which the field reports as 0002 or 0020.
    if (!form.elements.date?.value.startsWith("0")) timer = setTimeout(refresh, 120);
  }
  form.addEventListener("input", soon);
  form.addEventListener("submit", soon);
}
document.querySelectorAll("form[data-live]").forEach(refreshAsYouType);

let isLeaving = false;
addEventListener("pageshow", () => (isLeaving = false));
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  // Ignore a second click while the first request is in flight, or it would add or answer twice.
  if (isLeaving || (form.dataset.confirm && !confirm(form.dataset.confirm))) return event.preventDefault();
  if (form.target) return;
  isLeaving = true;
  event.submitter?.setAttribute("aria-busy", "true");
  setTimeout(() => (isLeaving = false), 5000);
});

// The stylesheet pauses clicks after an action. Each key that is pressed meanwhile restarts the pause.
function extendsPause() {
  const pause = document.getAnimations().find((one) => one.animationName === "pause");
  if (pause) pause.currentTime = 0;
  return Boolean(pause);
}

// The second click of a double click can arrive on the next page, where another entry is under the pointer.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("form[method=post] button")) event.preventDefault();
});

document.addEventListener("keydown", (event) => {
  const hasModifier = event.ctrlKey || event.metaKey || event.altKey;
  if (event.key === "Enter" && hasModifier && event.target.matches("textarea")) {
    return event.target.form.requestSubmit();
  }
  const isTyping = event.target.matches("textarea, select, input:not([type=radio], [type=checkbox])");
  if (hasModifier || isTyping || event.repeat) return;
  const control = [...document.querySelectorAll("[aria-keyshortcuts]")].find(
    (one) => one.getAttribute("aria-keyshortcuts") === event.key.toLowerCase(),
  );
  if (!control) return;
  event.preventDefault();
  if (control.matches("input")) control.focus();
  else if (control.form?.method !== "post" || !extendsPause()) control.click();
});

async function followWork(banner) {
  const line = banner.querySelector("#progress");
  try {
    for (let work; (work = await (await fetch("/progress")).json()); ) {
      if (line.textContent !== work.progress) line.textContent = work.progress;
      await new Promise((resolve) => setTimeout(resolve, 300));
    }
  } catch {
    banner.textContent = "Dreamfold has stopped. Nothing is lost; start it again to go on.";
    return;
  }
  // Do not reload a response to a form: that would lose what was typed, or submit it again.
  if (hasUnsavedInput || banner.hasAttribute("data-unsaved")) banner.textContent = "Finished.";
  else if (!isLeaving) location.reload();
}
const banner = document.getElementById("work");
if (banner) followWork(banner);
