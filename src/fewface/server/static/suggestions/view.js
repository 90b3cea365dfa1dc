// The Suggestions view: faces that are probably someone known, to be marked yes or no.
// Nothing is sent until the marks are saved, so the grid keeps still while it is worked through.

import { attempt } from "../common/changes.js";
import { $, button, counted, el, fill, icon, keepingFocus, named, onClick } from "../common/dom.js";
import { gallery, onAnswer } from "../common/gallery.js";
import { Grid } from "../common/grid.js";
import { enrolledFace } from "../common/portraits.js";
import { faceTile } from "../groups/faces.js";
import { following, onNewIndex, read, state } from "../groups/library.js";
import { drawEmpty } from "../groups/scan.js";
import { stillKnown } from "../groups/statements.js";
import { openPhoto } from "../groups/viewer.js";

/** No more than the grid draws at once, so that "the rest" are all on the page. */
const PAGE = 48;
const KEYS = { y: "yes", n: "no", backspace: null, delete: null };

const keyOf = ({ face, label, size }) => JSON.stringify([face.id, label, size]);
const tiles = new Grid($("questions"), tile, keyOf);
/** The page of questions, or null until it is loaded. */
let questions = null;
/** By a question's key, "yes" or "no". */
const marks = new Map();
/** The person who is asked about, or "" for everyone. */
let about = "";
let isSaving = false;

export function askAbout(name) {
  about = name;
  show(null);
  loadSuggestions();
}

export const loadSuggestions = following(async () => {
  if ($("suggestions").hidden) return marks.size || show(null);
  if (!gallery.people.has(about)) about = "";
  if (!gallery.info.index) return show([]);
  if (!questions?.length) show(null);
  const name = about;
  try {
    // More than a page is asked for, so that marked questions which have slipped down are kept.
    const answer = await read("suggestions", { name: name || null, limit: 4 * PAGE });
    if (name === about) show(keptStill(answer.questions));
    fill($("suggestions-error"));
  } catch (error) {
    fill($("suggestions-error"), error.message);
    throw error;
  }
});

/** While there are marks, questions only leave: none moves ahead, and none comes in unseen. */
function keptStill(loaded) {
  const asked = new Set(loaded.map(keyOf));
  const kept = questions?.filter((question) => asked.has(keyOf(question))) ?? [];
  return kept.some((question) => marks.has(keyOf(question))) ? kept : loaded.slice(0, PAGE);
}

function show(page) {
  questions = page;
  const keys = new Set(page?.map(keyOf));
  for (const key of marks.keys()) if (!keys.has(key)) marks.delete(key);
  const option = (name) =>
    el("option", { value: name, selected: name === about }, name || "Everyone");
  keepingFocus($("about"), () => fill($("about"), ["", ...gallery.people.keys()].map(option)));
  tiles.update(page ?? []);
  drawFrame();
}

function drawFrame() {
  const whom = about ? "this person" : "someone whom you have named";
  const none = gallery.people.size
    ? ["Nothing to ask", `No other face in your photos is close to ${whom}.`]
    : [
        "Name someone first",
        "Then the faces that may be theirs are shown here, for you to confirm.",
      ];
  drawEmpty($("no-questions"), questions?.length === 0 && none);
  $("asking").hidden = !questions?.length;
  $("about").hidden = !questions?.length && !about;
  for (const rest of $("asking").querySelectorAll("[data-mark]")) {
    rest.disabled = marks.size === questions?.length;
  }
  $("save-answers").disabled = isSaving || !marks.size;
  fill($("save-answers"), marks.size ? `Save ${counted(marks.size, "answer")}` : "Save");
}

function tile(question) {
  const { face, label, group, size } = question;
  const mark = marks.get(keyOf(question));
  const choice = (value, symbol, words) =>
    button(
      icon(symbol),
      () => setMarks([question], value === marks.get(keyOf(question)) ? null : value),
      {
        class: value,
        "aria-label": `${words} ${label}: ${face.file}`,
        "aria-pressed": String(mark === value),
        // The keys Y and N do the same, and Tab then passes a face in one stop.
        tabindex: -1,
      },
    );
  const known = enrolledFace(gallery.people.get(label)?.photos[0]?.id);
  const words = [named(`${label}?`), group && el("span", { class: "faint" }, `Group of ${size}`)];
  const cell = faceTile(face, () => look(question));
  const marked = mark ? `Marked ${mark}. ` : "";
  cell.firstChild.ariaLabel = `Is this ${label}? ${marked}Open ${face.file}`;
  cell.append(
    el("div", { class: "asked", title: label }, known, el("span", {}, words)),
    el(
      "div",
      { class: "answers" },
      choice("yes", "yes", "Yes, this is"),
      choice("no", "close", "No, this is not"),
    ),
  );
  cell.className = mark ?? "";
  return cell;
}

/** The arrows of the viewer go through a group's faces, or else through the questions. */
async function look({ face, group }) {
  const whole = group && (await read(`groups/${group}`).catch(() => null));
  const among = whole ? whole.faces.filter(({ id }) => id !== face.id) : null;
  openPhoto(among ? [face, ...among] : questions.map((question) => question.face), face);
}

function setMarks(some, mark) {
  if (isSaving) return;
  for (const question of some) {
    if (mark) marks.set(keyOf(question), mark);
    else marks.delete(keyOf(question));
  }
  tiles.update(questions);
  drawFrame();
}

const markTheRest = (mark) =>
  setMarks(
    questions.filter((question) => !marks.has(keyOf(question))),
    mark,
  );

async function sendMarks(step) {
  const marked = questions.filter((question) => marks.has(keyOf(question)));
  const fields = {
    face: marked.map(({ face }) => face.id),
    name: marked.map(({ label }) => label),
    size: marked.map(({ size }) => size),
    yes: marked.map((question) => marks.get(keyOf(question)) === "yes"),
  };
  const answer = await state(step, "answers", fields, ...fields.name.map(stillKnown));
  const words = [
    answer.named && `Named ${counted(answer.named, "face")}.`,
    answer.refused && `Said no to ${counted(answer.refused, "question")}.`,
  ];
  return words.filter(Boolean).join(" ");
}

async function save() {
  if (isSaving || !marks.size) return;
  isSaving = true;
  drawFrame();
  await attempt(sendMarks);
  isSaving = false;
  drawFrame();
  loadSuggestions();
  tiles.focus(0);
}

function onKey(event) {
  const key = event.key.toLowerCase();
  if (!questions?.length || event.altKey || event.target.matches("select")) return;
  if (event.ctrlKey || event.metaKey) {
    if (key !== "enter") return;
    save();
  } else if (!(key in KEYS) || event.repeat) return;
  else if (event.shiftKey && KEYS[key]) markTheRest(KEYS[key]);
  else if (!$("questions").contains(event.target)) return;
  else {
    const place = [...$("questions").children].indexOf(event.target.closest("li"));
    setMarks([questions[place]], KEYS[key]);
    if (KEYS[key]) tiles.focus(place + 1);
  }
  event.preventDefault();
}

document.addEventListener("keydown", (event) => {
  if ($("suggestions").hidden || document.querySelector("dialog[open]")) return;
  // The first key leads into the grid, from wherever the view was opened.
  const isOutside = !event.target.closest("#questions, select");
  if (
    isOutside &&
    /^(Arrow\w+|y|n)$/.test(event.key) &&
    !event.altKey &&
    !event.ctrlKey &&
    !event.metaKey
  ) {
    if (tiles.focus()) event.preventDefault();
  } else onKey(event);
});
$("about").addEventListener("change", () => askAbout($("about").value));
$("viewer").addEventListener("close", () => $("suggestions").hidden || tiles.focus());
onClick("#asking [data-mark]", ({ currentTarget }) => markTheRest(currentTarget.dataset.mark));
onClick("#save-answers", save);
onNewIndex(() => show(null));
onAnswer(drawFrame);
