// The questions that come before a change.

import { failure } from "./api.js";
import { asSeen, change } from "./changes.js";
import { button, el, fill, onClick } from "./dom.js";
import { complain } from "./messages.js";
import { NameField } from "./namefield.js";

/**
 * `pose()` words the question from the gallery as it is now, or gives nothing if the question no
 * longer arises. Its `about` holds the facts that the user is shown. If those have changed by the
 * time of the yes, nothing is done and the question is put again.
 *
 * Its `action(step, condition, field)` makes the change, and gives the words that tell of it.
 */
export async function ask(pose) {
  for (let warning = ""; ; warning = failure(412).message) {
    const question = pose();
    if (!question) return complain(failure(412));
    const condition = asSeen(() => pose()?.about, question.about);
    const act = (field, signal) =>
      change((step) => question.action(step, condition, field), signal);
    if (!(await show(question, warning, act)).outdated) return;
  }
}

/** The dialog stays while `act` works, and shows its error. Cancel stops the wait at any time. */
function show({ title, text, field, yes, dangerous }, warning, act) {
  const input = field && nameInput(field.value);
  const names = field?.suggest && new NameField(input);
  const problem = el("p", { class: "note bad", role: "alert" }, warning);
  const bar = el("progress", { hidden: true, "aria-label": "Working" });
  const no = button("Cancel", () => dialog.close(), { class: "end", autofocus: !field });
  const confirm = el("button", { class: dangerous ? "danger solid" : "primary" }, yes);
  const heading = el("h2", {}, title);
  const cancelled = new AbortController();
  const outcome = {};

  async function onsubmit(event) {
    event.preventDefault();
    [confirm.disabled, bar.hidden] = [true, false];
    // The dialog takes the focus, or a second Enter would press Cancel.
    dialog.focus();
    try {
      await act(names || input, cancelled.signal);
    } catch (error) {
      outcome.outdated = error.status === 412;
      fill(problem, error.message);
      [confirm.disabled, bar.hidden] = [false, true];
      if (!outcome.outdated) return (input ?? no).focus();
    }
    dialog.close();
  }

  const label = field && el("label", { for: input.id }, field.label);
  const form = el(
    "form",
    { class: "stack", onsubmit },
    heading,
    text && el("p", {}, text),
    field && el("div", { class: "field" }, label, names?.element ?? input),
    problem,
    bar,
    el("footer", { class: "row" }, no, confirm),
  );
  const about = { class: "question", tabindex: -1, "aria-label": heading.textContent };
  const dialog = el("dialog", about, form);
  document.body.appendChild(dialog).showModal();
  input?.select();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      cancelled.abort();
      dialog.remove();
      resolve(outcome);
    };
  });
}

const nameInput = (value = "") =>
  el("input", { id: "answer", value, dir: "auto", maxlength: 255, required: true });

onClick(".dismiss", ({ target }) => target.closest("dialog").close());
