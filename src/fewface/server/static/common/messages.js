// The bar that says what was done, with Undo. It lies in the dialog that was open at the time.

import * as api from "./api.js";
import { $, button, el, fill, icon, keepingFocus, named, note } from "./dom.js";
import { gallery, onAnswer, refresh } from "./gallery.js";

const NOTICE_SECONDS = 8;
const bar = $("messages");
/** What can be undone, oldest first: `words`, the server's `id`, and `revert` for this tab. */
let steps = JSON.parse(sessionStorage.getItem("steps")) ?? [];
/** The `words` and `kind` of a message that has no Undo. */
let notice = null;
/** The controllers of the changes that are slow to end. */
const waits = new Set();
let drawn = null;

// Words are kept as plain data, so that they outlast a reload.
const stored = (words) =>
  [words]
    .flat()
    .filter(Boolean)
    .map((each) => (each instanceof Node ? { name: each.textContent } : each));
const shown = (words) => words.map((each) => (each.name ? named(each.name) : each));

function nextToUndo() {
  const step = steps.at(-1);
  return step && [null, gallery.info?.undoable[0]].includes(step.id) ? step : null;
}

function draw() {
  sessionStorage.setItem("steps", JSON.stringify(steps.filter(({ id }) => id)));
  const step = nextToUndo();
  const now = [waits.size, notice, step];
  if (drawn?.every((each, index) => each === now[index])) return;
  drawn = now;
  const closer = (close) =>
    button(icon("close"), close, { class: "quiet", "aria-label": "Dismiss" });
  const notes = waits.size
    ? note("", "Waiting for fewface…", el("progress"), button("Cancel", stopWaiting))
    : [
        notice && note(notice.kind, shown(notice.words), closer(dropNotice)),
        step && note("good", shown(step.words), button("Undo", undo), closer(dropSteps)),
      ];
  keepingFocus(bar, () => fill(bar, notes));
}

/** All that is outside a modal dialog is out of reach. */
function place() {
  const dialog = [...document.querySelectorAll("dialog[open]:not(.question)")].at(-1);
  const home = dialog?.querySelector("footer") ?? document.querySelector("main");
  if (bar.parentNode !== home) home[dialog ? "prepend" : "append"](bar);
  draw();
}

/** Trouble stays until it is dismissed or something else is done. Other notices pass. */
export function say(words, kind = "") {
  const mine = { words: stored(words), kind };
  notice = mine;
  if (!kind) setTimeout(() => notice === mine && dropNotice(), 1000 * NOTICE_SECONDS);
  place();
}

export const complain = (error) => say(error.message, "bad");

/** Undo is offered only for what can be undone whole. */
export function offerUndo(words, { id, revert }) {
  // If the server has not answered since, its next answer will tell.
  const isUndoable = id ? gallery.info.undoable.includes(id) || !gallery.answers : revert;
  if (!isUndoable) return say(words);
  steps.push({ words: stored(words), id, revert });
  notice = id && !gallery.answers ? steps.at(-1) : null;
  place();
}

/** Offers to abort `controller`, until it is aborted. */
export function showWait(controller) {
  waits.add(controller);
  controller.signal.addEventListener("abort", () => {
    waits.delete(controller);
    draw();
  });
  place();
}

function stopWaiting() {
  for (const controller of waits) controller.abort();
}

function dropNotice() {
  notice = null;
  draw();
}

export function dropSteps() {
  steps = [];
  draw();
}

async function undo() {
  const step = steps.at(-1);
  try {
    if (step.id) await api.insist(`steps/${step.id}/undo`);
    steps = steps.filter((each) => each !== step);
    step.revert?.();
    await refresh().catch(() => {});
    say("Undone.");
  } catch (error) {
    await refresh().catch(() => {});
    complain(error);
  }
}

document.addEventListener("close", ({ target }) => target.contains(bar) && place(), true);
onAnswer(() => {
  if (notice && steps.includes(notice)) notice = null;
  steps = steps.filter(({ id }) => !id || gallery.info.undoable.includes(id));
  draw();
});
