// A whole photo or a moment of a video, in which any face can be named or rejected.
// The arrows go to the other faces of the list that it was opened from.

import { attempt } from "../common/changes.js";
import { $, button, el, fill, keepingFocus, named, onClick } from "../common/dom.js";
import { NameField } from "../common/namefield.js";
import { indexedFace } from "../common/portraits.js";
import { clock } from "./faces.js";
import { openGroup } from "./group.js";
import { following, onNewIndex, read, state } from "./library.js";
import { confirm, reject } from "./statements.js";
import { playAt } from "./video.js";

const field = new NameField($("viewer-face-name"));
let [list, place] = [[], 0];
/** The faces of the photo that is shown, and the id of the chosen one. */
let [faces, chosen] = [[], null];
let left = new AbortController();

export function openPhoto(among, face) {
  list = among;
  $("viewer").showModal();
  $("viewer").focus();
  show(list.findIndex(({ id }) => id === face.id));
}

function leave() {
  left.abort();
  left = new AbortController();
  faces = [];
  fill($("viewer-picture"));
  fill($("viewer-folder"));
  fill($("viewer-note"));
  choose(null);
}

async function show(wanted) {
  leave();
  place = (wanted + list.length) % list.length;
  const [face, { signal }] = [list[place], left];
  const isVideo = Number.isFinite(face.start);
  chosen = face.id;
  fill($("viewer-name"), face.file, isVideo && `, ${clock(face.start)} to ${clock(face.end)}`);
  fill($("viewer-place"), `${place + 1} of ${list.length.toLocaleString("en")}`);
  $("viewer-frame").style.setProperty("--ratio", face.size[0] / face.size[1]);
  reload();
  try {
    const photo = await read(`faces/${face.id}/photo`);
    if (signal.aborted) return;
    const onload = ({ target }) => URL.revokeObjectURL(target.src);
    fill(
      $("viewer-picture"),
      el("img", { src: URL.createObjectURL(photo), alt: face.file, onload }),
    );
    if (isVideo) await playAt(face, signal);
  } catch (error) {
    if (!signal.aborted) fill($("viewer-note"), error.message);
  }
}

const reload = following(async () => {
  if (!$("viewer").open) return;
  const face = list[place];
  const answer = await read(`faces/${face.id}/beside`).catch((error) => {
    // The face may have been forgotten, and its photo must not stay.
    if (error.status !== 404) throw error;
    if (face === list[place]) $("viewer").close();
  });
  if (!answer || face !== list[place]) return;
  faces = answer.faces;
  fill($("viewer-folder"), answer.folder);
  draw();
});

function choose(id) {
  chosen = id;
  field.set("");
  draw();
}

const nameOf = ({ label }) => label ?? "No name";

function box({ id, label, box: [x, y, width, height], size: [across, down] }) {
  const about = {
    class: `box ${label ? "match" : "unknown"}`,
    tabindex: -1,
    "aria-label": nameOf({ label }),
    "aria-pressed": String(id === chosen),
  };
  const mark = button("", () => choose(id), about);
  Object.assign(mark.style, {
    left: `${(100 * x) / across}%`,
    top: `${(100 * y) / down}%`,
    width: `${(100 * width) / across}%`,
    height: `${(100 * height) / down}%`,
  });
  return mark;
}

function chip(face) {
  const about = { class: "chip", "aria-pressed": String(face.id === chosen) };
  return button([indexedFace(face.id), named(nameOf(face))], () => choose(face.id), about);
}

function verdict(face) {
  const { label, confirmed } = face;
  const certainty = confirmed ? "You confirmed this." : "This is a guess.";
  const answers = label && [
    !confirmed && button("It’s them", () => confirm(label, [face]), { class: "slim" }),
    button("Not this person", () => reject(label, [face]), { class: "slim" }),
  ];
  function openItsGroup() {
    $("viewer").close();
    openGroup(face.group);
  }
  const hasGroup = label && face.group && !$("group").open;
  const group = hasGroup && button("Its whole group", openItsGroup, { class: "slim" });
  const words = [
    el("h3", {}, named(nameOf(face))),
    label && el("p", { class: "faint" }, certainty),
  ];
  const text = el("div", {}, words, el("div", { class: "row" }, answers, group));
  return el("div", { class: "verdict" }, indexedFace(face.id), text);
}

function draw() {
  const face = faces.find(({ id }) => id === chosen);
  keepingFocus($("viewer-panel"), () => {
    fill($("viewer-boxes"), faces.map(box));
    fill($("viewer-faces"), faces.length > 1 && faces.map(chip));
    fill($("viewer-verdict"), face && verdict(face));
  });
  $("viewer-form").hidden = !face;
  fill($("viewer-label"), face?.label ? "Someone else? Give the right name" : "Who is this?");
  if ($("viewer").open && !$("viewer").contains(document.activeElement)) $("viewer").focus();
}

async function save(event) {
  event.preventDefault();
  const face = faces.find(({ id }) => id === chosen);
  $("viewer-save").disabled = true;
  await attempt(async (step) => {
    const choice = await field.choice();
    const { label } = await state(step, "confirm", { name: choice.name, face: face.id }, choice);
    if (chosen === face.id) field.set("");
    const isNew = choice.isNew && ", a new person";
    return [`Saved the face in ${face.file} as `, named(label), isNew, "."];
  });
  $("viewer-save").disabled = false;
}

function go(steps) {
  show(place + steps);
}

onClick("#previous", () => go(-1));
onClick("#next", () => go(1));
$("viewer-form").addEventListener("submit", save);
$("viewer").addEventListener("keydown", ({ key, target }) => {
  const steps = { ArrowLeft: -1, ArrowRight: 1 }[key];
  if (steps && !target.matches("input, video")) go(steps);
});
$("viewer").addEventListener("close", () => $("viewer").open || leave());
onNewIndex(() => $("viewer").close());
