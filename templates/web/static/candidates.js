// Decides candidates without loading a page. The list also works without this file.
"use strict";

function reviewCandidates(list) {
  const cards = [...list.children];
  const undoAll = document.getElementById("undo-all");
  const next = document.querySelector("#onward [name=skipped]");
  const nextStart = Number(next?.value);
  const earlierRuns = undoAll.elements.done.value.split(" ").filter(Boolean);
  // By card, in the order of deciding. `saved` resolves once the server has answered.
  const decisions = new Map();
  const undoing = new Map();
  let current;

  function select(card) {
    current?.removeAttribute("aria-current");
    current = card;
    card.setAttribute("aria-current", "true");
  }

  function moveTo(card) {
    if (!card) return;
    card.focus({ preventScroll: true });
    card.scrollIntoView({ block: "center" });
    select(card);
  }

  // Starts the page's pause, so that a repeated key or click decides nothing unread. False if one is running.
  function mayAct() {
    if (extendsPause()) return false;
    const main = list.closest("main");
    main.classList.remove("paused");
    document.getAnimations(); // Applies the removal, so that the animation starts again.
    main.classList.add("paused");
    return true;
  }

  function showTotals() {
    const runs = [...earlierRuns, ...[...decisions.values()].map((one) => one.run).filter(Boolean)];
    const decided = earlierRuns.length + decisions.size;
    const left = list.dataset.waiting - decisions.size;
    const failed = list.querySelectorAll("[role=alert]:not([hidden])").length;
    const totals = [decided && `${decided} decided`, `${left} left`, failed && `${failed} not saved`];
    document.getElementById("decided").textContent = totals.filter(Boolean).join(", ");
    document.querySelector(".tabs [aria-current]").textContent = `Proposed (${left.toLocaleString("en")})`;
    const badge = document.querySelector(".side .count");
    if (badge) {
      badge.dataset.start ??= badge.textContent.replaceAll(",", "");
      badge.textContent = (badge.dataset.start - decisions.size).toLocaleString("en");
      badge.hidden = badge.textContent === "0";
    }
    undoAll.hidden = !decided;
    if (next) next.value = nextStart - decisions.size;
    for (const field of document.querySelectorAll("input[name=done]")) field.value = runs.join(" ");
    const address = new URL(location.href);
    address.searchParams.set("done", runs.join(" "));
    history.replaceState(null, "", address);
  }

  // Sent at once and with `keepalive`, so that leaving the page loses no decision.
  async function send(card, body) {
    const address = `${card.querySelector("form").action}/save`;
    const problem = card.querySelector("[role=alert]");
    let reply;
    try {
      reply = await (await fetch(address, { method: "POST", body, keepalive: `${body}`.length < 8000 })).json();
    } catch {
      reply = { problem: "Not saved, because Dreamfold has stopped. Start it again to go on." };
    }
    problem.textContent = reply.problem ?? "";
    problem.hidden = !reply.problem;
    return reply;
  }

  function show(card, state, message = "") {
    card.dataset.state = state;
    card.querySelector(".outcome").textContent = message;
    showTotals();
  }

  function showEdit(card, form) {
    const parts = [".quote", ".tag", ".place"].map((name) => card.querySelector(name));
    const before = parts.map((part) => [part.className, [...part.childNodes]]);
    const { text, kind, project } = form.elements;
    parts[0].textContent = text.value;
    parts[1].textContent = kind.selectedOptions[0].text;
    parts[1].className = `tag ${kind.value}`;
    parts[2].textContent = project.selectedOptions[0].text;
    return () =>
      parts.forEach((part, position) => {
        part.className = before[position][0];
        part.replaceChildren(...before[position][1]);
      });
  }

  function decide(card, form, button) {
    const body = new URLSearchParams(new FormData(form, button));
    // A browser limits the total size of its `keepalive` requests, and these two fields grow.
    body.delete("done");
    body.delete("back");
    const state = body.get("answer") === "reject" ? "dropped" : "kept";
    const decision = { restore: body.has("text") ? showEdit(card, form) : () => {} };
    decisions.set(card, decision);
    card.querySelector("details")?.removeAttribute("open");
    show(card, state, "Saving…");
    decision.saved = send(card, body).then((reply) => {
      decision.run = reply.run;
      if (!reply.problem) return show(card, state, reply.message);
      reopen(card);
      if (body.has("text")) form.closest("details").open = true;
    });
  }

  function reopen(card, message) {
    decisions.get(card).restore();
    decisions.delete(card);
    show(card, "", message);
  }

  async function undo(card) {
    const decision = decisions.get(card);
    await decision.saved;
    if (!decision.run) return;
    const reply = await send(card, new URLSearchParams({ run: decision.run }));
    if (reply.problem) showTotals();
    else reopen(card, reply.message);
  }

  function startUndo(card) {
    if (!decisions.has(card) || undoing.has(card)) return;
    undoing.set(card, undo(card).finally(() => undoing.delete(card)));
    moveTo(card);
  }

  let isByPointer = false;
  list.addEventListener("pointerdown", () => (isByPointer = true));
  list.addEventListener("focusin", (event) => select(event.target.closest(".candidate")));

  list.addEventListener("submit", (event) => {
    event.preventDefault();
    event.stopPropagation();
    const card = event.target.closest(".candidate");
    if (decisions.has(card) || !mayAct()) return;
    decide(card, event.target, event.submitter);
    const following = cards.slice(cards.indexOf(card)).find((one) => !decisions.has(one));
    // Do not scroll under the pointer: its next click would land on another candidate.
    if (isByPointer) (following ?? card).focus({ preventScroll: true });
    else if (following) moveTo(following);
    else (next ?? card).focus();
  });

  list.addEventListener("click", (event) => {
    const card = event.target.closest(".candidate");
    if (event.target.closest("[data-undo]") && mayAct()) startUndo(card);
    if (event.target.matches("summary") && !event.target.parentElement.open) {
      event.preventDefault();
      event.target.parentElement.open = true;
      const text = card.querySelector("textarea");
      text.focus();
      text.setSelectionRange(text.value.length, text.value.length);
    }
  });

  function onEditorKey(event) {
    if (event.key === "Escape") {
      event.target.closest("details").open = false;
      moveTo(current);
    } else if (event.key === "Enter" && event.target.matches("textarea") && !event.isComposing) {
      event.preventDefault();
      event.target.form.requestSubmit();
    }
  }

  document.addEventListener("keydown", (event) => {
    isByPointer = false;
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.target.closest(".candidate details form")) return onEditorKey(event);
    const key = event.key.toLowerCase();
    const step = { j: 1, k: -1 }[key];
    const control = [...current.querySelectorAll("[data-key]")].find((one) => one.dataset.key === key);
    if (!(step || control || key === "u")) return;
    event.preventDefault();
    if (step) return moveTo(cards[cards.indexOf(current) + step]);
    if (event.repeat) return;
    if (key === "u") return startUndo(decisions.has(current) ? current : [...decisions.keys()].at(-1));
    // A candidate that was scrolled out of sight has not been read.
    const { top, bottom } = current.getBoundingClientRect();
    if (top > innerHeight - 40 || bottom < 80) moveTo(current);
    else if (!decisions.has(current) && (key === "e" || !current.querySelector("details[open]"))) control.click();
  });

  // These forms name the runs, so they wait until every decision has one.
  for (const form of document.querySelectorAll("#undo-all, #onward")) {
    form.addEventListener("submit", async (event) => {
      const unsaved = [...decisions.values()].filter((one) => !one.run).map((one) => one.saved);
      if (!unsaved.length && !undoing.size) return;
      event.preventDefault();
      event.stopPropagation();
      await Promise.all([...unsaved, ...undoing.values()]);
      setTimeout(() => form.requestSubmit(event.submitter));
    });
  }

  document.getElementById("keys").hidden = false;
  select(cards[0]);
}

const candidates = document.getElementById("candidates");
if (candidates) reviewCandidates(candidates);
