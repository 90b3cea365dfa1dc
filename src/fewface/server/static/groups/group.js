// One group: its faces, and naming or hiding it.

import { attempt, change } from "../common/changes.js";
import { $, cornerButton, counted, fill, named, onClick } from "../common/dom.js";
import { Grid } from "../common/grid.js";
import { NameField } from "../common/namefield.js";
import { faceTile } from "./faces.js";
import { following, onNewIndex, read, state } from "./library.js";
import { stillKnown } from "./statements.js";
import { openPhoto } from "./viewer.js";

const tiles = new Grid($("group-faces"), tile, ({ id }) => id);
const takenOut = new Grid($("group-taken-out"), takenOutTile, ({ id }) => id);
const field = new NameField($("group-name"));
let id = null;
/** The group as it is shown. Null while it loads, and once it is no longer a group. */
let group = null;
let closed = null;
let isSaving = false;

export function openGroup(wanted) {
  [id, group, closed, isSaving] = [wanted, null, new AbortController(), false];
  field.set("");
  fill($("group-problem"));
  tiles.show([]);
  draw("Loading…");
  if (!$("group").open) $("group").showModal();
  // A phone's keyboard would cover the faces.
  if (!matchMedia("(pointer: coarse)").matches) field.input.focus();
  reload();
}

function draw(otherwise) {
  fill($("group-count"), group ? `Group ${id}, with ${counted(group.size, "face")}` : otherwise);
  const label = group?.faces[0].label;
  fill($("group-title"), label ? ["A group of ", named(label)] : "Who is this?");
  fill($("hide-group"), group?.hidden ? "Show again" : "Hide");
  [$("hide-group").hidden, $("unname-group").hidden] = [Boolean(label), !label];
  $("group-out").hidden = !group?.taken_out.length;
  takenOut.update(group?.taken_out ?? []);
  drawButtons();
}

/** It can be named once its faces are there to be seen. */
function drawButtons() {
  fill($("leave-group"), isSaving ? "Cancel" : "Later");
  for (const name of ["group-save", "hide-group", "unname-group"]) {
    $(name).disabled = isSaving || !group;
  }
}

const reload = following(async () => {
  if (!$("group").open) return;
  const asked = id;
  const answer = await read(`groups/${id}`).catch((error) => error);
  if (asked !== id) return;
  if (answer instanceof Error && answer.status !== 404) {
    draw(answer.message);
    throw answer;
  }
  // Without a group the dialog stays open, so that the last step can be undone.
  group = answer instanceof Error ? null : answer;
  draw("This is no longer a group: too few faces are left in it.");
  tiles.update(group?.faces ?? []);
});

const correct = (face, route, verb) =>
  attempt(async (step) => {
    await state(step, `faces/${face.id}/${route}`);
    return `${verb} the face in ${face.file}.`;
  });

function tile(face) {
  const takeOut = () => correct(face, "take-out", "Took out");
  const open = () => openPhoto(group.faces, face);
  return faceTile(face, open, cornerButton("close", `Take out: ${face.file}`, takeOut));
}

function takenOutTile(face) {
  const putBack = () => correct(face, "put-back", "Put back");
  const open = () => openPhoto(group.taken_out, face);
  return faceTile(face, open, cornerButton("back", `Put back: ${face.file}`, putBack));
}

async function act(work) {
  const { signal } = closed;
  isSaving = true;
  drawButtons();
  fill($("group-problem"));
  try {
    await change(work, signal);
    if (!signal.aborted) $("group").close();
  } catch (error) {
    isSaving = false;
    drawButtons();
    fill($("group-problem"), error.message);
    field.input.focus();
  }
}

function save(event) {
  event.preventDefault();
  const seen = group;
  act(async (step) => {
    const choice = await field.choice();
    const fields = { name: choice.name, digest: seen.digest };
    const { label, faces } = await state(step, `groups/${seen.id}/enroll`, fields, choice);
    const isNew = choice.isNew && ", a new person";
    return [`Saved ${counted(faces, "face")} as `, named(label), isNew, "."];
  });
}

function hide() {
  const { hidden, size } = group;
  act(async (step) => {
    await state(step, `groups/${id}/${hidden ? "unhide" : "hide"}`);
    return `${hidden ? "Brought back" : "Hid"} a group of ${counted(size, "face")}.`;
  });
}

function unname() {
  const { size, faces } = group;
  act(async (step) => {
    await state(step, `groups/${id}/unname`, null, stillKnown(faces[0].label));
    return ["Took the name ", named(faces[0].label), ` back from ${counted(size, "face")}.`];
  });
}

$("group-form").addEventListener("submit", save);
$("group").addEventListener("close", () => $("group").open || closed.abort());
onClick("#hide-group", hide);
onClick("#unname-group", unname);
onNewIndex(() => $("group").close());
