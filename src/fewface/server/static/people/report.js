// What became of the photos that were added. It stays until the dialog is closed, newest first.

import * as api from "../common/api.js";
import { change } from "../common/changes.js";
import { $, button, counted, el, fill, named, note } from "../common/dom.js";
import { doubtNote } from "../common/doubts.js";
import { Photo } from "../common/photo.js";

export const isEmpty = () => !$("adding-report").children.length;
export const clearReport = () => fill($("adding-report"));

export function report(...notes) {
  const added = notes.filter(Boolean);
  $("adding-report").prepend(...added);
  added[0]?.scrollIntoView({ block: "nearest" });
}

/** The outcome of one Save, over all its requests. */
export class Tally {
  added = 0;
  repeated = 0;
  /** By their former name, how many of the faces were enrolled as someone else. */
  moved = new Map();
  remarks = [];

  /** `field` holds the name, which may be corrected before a face is chosen. */
  constructor(field) {
    this.field = field;
  }

  count(name, files, { added, repeated, moved, skipped, doubts }) {
    this.name = name;
    // A face that was moved here counts as repeated, though it is new to this person.
    const arrived = Math.min(repeated, moved.length);
    this.added += added.length + arrived;
    this.repeated += repeated - arrived;
    for (const { label } of moved) this.moved.set(label, (this.moved.get(label) ?? 0) + 1);
    for (const { file: fileName, reason } of skipped) {
      const file = files.find((each) => each.name === fileName);
      this.remarks.push(refusal(reason, file, this.field));
    }
    this.remarks.push(...doubts.map((doubt) => doubtNote(doubt)));
  }

  get success() {
    return this.added > 0 && [`Added ${counted(this.added, "photo")} of `, named(this.name), "."];
  }

  /** All that there is to say, but for the success. */
  get notes() {
    const repeated = `Passed over ${counted(this.repeated, "photo")} that the person has already.`;
    const moved = [...this.moved].map(([label, count]) =>
      note("warn", [`Moved ${counted(count, "photo")} here from `, named(label), "."]),
    );
    return [...moved, ...this.remarks, ...(this.repeated ? [note("", repeated)] : [])];
  }
}

function refusal(reason, file, field) {
  const box = note("bad", reason);
  if (file) offerFaces(box, new Photo(file), field);
  return box;
}

/** If a refused photo has several faces, the user may point out the right one. */
async function offerFaces(box, photo, field) {
  await photo.update();
  if (!(photo.faces?.length > 1)) return;
  const words = el("span", {}, `${photo.file.name} shows several people. Choose the face to add:`);
  const choices = el("fieldset", { class: "row faces" });

  async function add(step, index) {
    const [choice, file] = [await field.choice(), await photo.sendable()];
    const enroll = (options) => api.enroll(choice.name, file, photo.faces[index].box, options);
    const result = await step.send(enroll, choice);
    if (result.skipped.length) throw new Error(result.skipped[0].reason);
    const tally = new Tally(field);
    tally.count(choice.name, [], result);
    box.replaceWith(...tally.notes);
    return tally.success;
  }

  async function choose(index) {
    choices.disabled = true;
    try {
      await change((step) => add(step, index));
    } catch (error) {
      fill(words, error.message);
    }
    choices.disabled = false;
    $("adding-cancel").focus();
  }

  const buttons = photo.faces.map((face, index) =>
    button(photo.cutOut(face.box), () => choose(index), { "aria-label": `Face ${index + 1}` }),
  );
  box.className = "note warn";
  fill(box, words, fill(choices, buttons));
}
