// Adding a person, or photos to a person, from files or the camera.

import * as api from "../common/api.js";
import { change } from "../common/changes.js";
import {
  $,
  cornerButton,
  counted,
  el,
  fill,
  icon,
  note,
  onClick,
  passedOverNote,
  showProgress,
} from "../common/dom.js";
import { chooser, sendable, uploadLimit } from "../common/files.js";
import { Grid } from "../common/grid.js";
import { NameField } from "../common/namefield.js";
import { closeBooth, setUpBooth } from "./booth.js";
import { Tally, clearReport, isEmpty, report } from "./report.js";

// Photos sent together help to pick the person out of each other's groups.
const BATCH = 20;
const field = new NameField($("adding-name"));
const tiles = new Grid($("waiting"), tile, (file) => file);
let waiting = [];
let saving = null;

export function addPhotos(files = [], { person = null, passedOver = [] } = {}) {
  if (!$("adding").open) {
    field.set(person?.label ?? "");
    fill($("adding-title"), person ? "Add photos" : "Add a person");
    fill($("adding-cancel"), "Cancel");
    clearReport();
    $("adding").showModal();
    if (person) $("adding-choose").focus();
  }
  complain("");
  report(passedOverNote(passedOver));
  tiles.update((waiting = [...waiting, ...files]));
}

function tile(file) {
  const picture = el("img", { src: URL.createObjectURL(file), alt: "" });
  picture.onload = () => URL.revokeObjectURL(picture.src);
  // The server reads more formats than a browser shows.
  picture.onerror = () => picture.replaceWith(icon("photo"));
  return el(
    "li",
    { title: file.name },
    el("span", { class: "portrait" }, picture),
    el("small", {}, file.name),
    cornerButton("close", `Leave out ${file.name}`, () => {
      drop([file]);
      if (!tiles.focus()) $("adding-choose").focus();
    }),
  );
}

const drop = (files) => tiles.update((waiting = waiting.filter((file) => !files.includes(file))));
const complain = (message) => fill($("adding-problem"), message);

/** The next files to send together. Their names differ, since the answer knows them by name. */
function nextBatch() {
  const batch = [];
  let bytes = 0;
  for (const file of waiting.slice(0, BATCH)) {
    bytes += file.size;
    if (batch.length && bytes > uploadLimit()) break;
    if (!batch.some(({ name }) => name === file.name)) batch.push(file);
  }
  return batch;
}

async function send(step, batch, tally) {
  const choice = await field.choice();
  const copies = await Promise.allSettled(batch.map(sendable));
  const files = copies.flatMap(({ value }) => value ?? []);
  if (files.length) {
    const enroll = (options) => api.enroll(choice.name, files, null, options);
    tally.count(choice.name, batch, await step.send(enroll, choice));
  }
  tally.remarks.push(
    ...copies.flatMap(({ reason }) => (reason ? note("bad", reason.message) : [])),
  );
  drop(batch);
}

/** Gives the words for what was kept, also if it is stopped halfway. */
async function sendAll(step, tally) {
  try {
    for (let done = 0; waiting.length && !step.signal.aborted; ) {
      const batch = nextBatch();
      showWork(done, done + waiting.length);
      await send(step, batch, tally);
      done += batch.length;
    }
  } catch (error) {
    if (!step.signal.aborted) complain(error.message);
    else if (!tally.success) throw error;
  }
  return tally.success;
}

function showWork(done, total) {
  $("adding-fields").disabled = $("adding-save").disabled = total > 0;
  const text = `Learning from ${counted(total, "photo")}${done ? `: ${done} done` : "…"}`;
  showProgress($("adding-progress"), total && text, done, done && total);
}

async function save(event) {
  event.preventDefault();
  if (!waiting.length) return complain("Choose or take at least one photo first.");
  saving = new AbortController();
  const [{ signal }, tally] = [saving, new Tally(field)];
  closeBooth();
  complain("");
  fill($("adding-cancel"), "Cancel");
  // Or a second Enter would press Cancel.
  $("adding").focus();
  await change((step) => sendAll(step, tally), signal);
  if (signal.aborted) return;
  saving = null;
  showWork(0, 0);
  if (!tally.notes.length && !waiting.length && isEmpty()) return $("adding").close();
  report(...tally.notes);
  fill($("adding-cancel"), waiting.length ? "Cancel" : "Close").focus();
}

setUpBooth({ onShot: (file) => addPhotos([file]), onFailure: (error) => complain(error.message) });
onClick("#adding-choose", chooser($("adding-files"), addPhotos));
$("adding-form").addEventListener("submit", save);
$("adding").addEventListener("close", () => {
  saving?.abort();
  saving = null;
  showWork(0, 0);
  closeBooth();
  drop(waiting);
  field.set("");
});
