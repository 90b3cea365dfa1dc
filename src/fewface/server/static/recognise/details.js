// One face: the verdict, what the user did about it, and the means to put its name right.

import { change } from "../common/changes.js";
import { $, button, counted, el, named, note } from "../common/dom.js";
import { doubtNote } from "../common/doubts.js";
import { gallery } from "../common/gallery.js";
import { expressionOf, nameOf } from "../common/photo.js";
import { removePhoto } from "../people/questions.js";
import { Naming } from "./naming.js";
import { figures, nearest, someFacesOf } from "./nearest.js";

/** Why a face is unknown, by its `reason`. */
const REASONS = {
  stranger: () => "This is nobody in the gallery.",
  poor_quality: () => "This face is too small, dark or blurred to tell who it is.",
  crowded: () => "Faces of this kind, such as babies’, are too alike to tell who this is.",
  look_alike: ([nearest]) => [
    "This face resembles ",
    named(nearest.label),
    ", but seems to be someone else, such as a relative.",
  ],
};

/** Why an expression is unsure, by its `reason`. */
const UNSURE = {
  low_score: "no expression stands out",
  poor_quality: "the face is too poor to read",
  no_face: "this may not be a face",
};

export function details(photo, redraw) {
  photo.edits[photo.chosen] ??= new Naming(photo, photo.chosen, redraw);
  const naming = photo.edits[photo.chosen];
  const { face, owner } = naming;
  // It was off the page while another face was shown.
  naming.field.follow();

  async function run(work) {
    Object.assign(naming, { busy: true, remark: null });
    redraw();
    try {
      await change(async (step) => {
        const words = await work(step);
        // So that the words never stand beside the face's old name.
        if (step.parts) await photo.update();
        return words;
      });
    } catch (error) {
      naming.remark = ["bad", error.message];
    }
    naming.busy = false;
    redraw();
    if (document.activeElement === document.body) $("details").querySelector("h3")?.focus();
  }

  // A person's last photo takes their faces in the index along, which cannot be undone.
  const deny = () =>
    owner?.photos.length === 1 && gallery.info.index
      ? removePhoto(owner.label, owner.photos[0])
      : run((step) => naming.deny(step));
  return el(
    "fieldset",
    { class: "stack", disabled: naming.busy },
    verdict(naming, deny),
    naming.busy ? el("progress", { "aria-label": "Saving" }) : outcome(naming, run),
    nameForm(naming, () => run((step) => naming.save(step))),
    face.candidates.length > 0 && nearest(face, (label) => run((step) => naming.save(step, label))),
  );
}

function explanation({ face, owner }) {
  if (face.denied) return ["You said that this is not ", named(face.denied), "."];
  if (owner) return "This very face is saved under that name.";
  if (!face.candidates.length) return "There is nobody to compare with yet.";
  const [score, needed] = figures(face.score, face.threshold);
  return `${face.label ? "Likeness" : "Best likeness"} ${score}; a name needs ${needed}.`;
}

const reasonFor = ({ reason, candidates }) =>
  candidates.length > 0 && REASONS[reason]?.(candidates);

function verdict(naming, deny) {
  const { photo, face } = naming;
  const doubt = face.expression?.unsure && ` Unsure: ${UNSURE[face.expression.reason]}.`;
  const expression = expressionOf(face);
  return el(
    "div",
    { class: `verdict ${face.status}` },
    photo.cutOut(face.box),
    el(
      "div",
      {},
      el("h3", { tabindex: -1 }, named(nameOf(face))),
      reasonFor(face) && el("p", { class: "reason" }, reasonFor(face)),
      el("p", { class: "faint" }, explanation(naming)),
      expression && el("p", { class: "faint" }, "Expression: ", el("b", {}, expression), doubt),
      face.label && button("Not this person", deny, { class: "slim" }),
    ),
  );
}

/** It is worded from the gallery as it is now, so it never speaks of a name that has gone. */
function outcome(naming, run) {
  const { face, owner, remark } = naming;
  const notes = [remark && note(...remark)];
  const former = gallery.people.get(naming.formerly);
  if (owner && former && former !== owner) {
    notes.push(renameOffer(former, owner, () => run((step) => naming.renameAll(step, former))));
  } else if (owner) {
    const doubts = gallery.doubts.get(owner.label) ?? [];
    const own = doubts.filter(({ photo }) => [face.enrolled, null].includes(photo));
    notes.push(...own.map((doubt) => doubtNote(doubt)));
  }
  return el("div", { class: "stack", role: "status" }, notes);
}

function renameOffer({ label, photos }, owner, rename) {
  const words = [
    named(label),
    ` still has ${counted(photos.length, "photo")}. Is that `,
    named(owner.label),
    " too?",
  ];
  const yes = button(el("span", {}, "Rename ", named(label), " to ", named(owner.label)), rename);
  const offer = note("warn", words, yes);
  offer.prepend(...someFacesOf(label));
  return offer;
}

function nameForm({ face: { label }, field }, save) {
  function onsubmit(event) {
    event.preventDefault();
    save();
  }
  const words = label ? "Someone else? Give the right name" : "Who is this?";
  const submit = el("button", { class: label ? "" : "primary" }, "Save");
  return el(
    "form",
    { class: "field", onsubmit },
    el("label", { for: field.input.id }, words),
    el("div", { class: "row naming" }, field.element, submit),
  );
}
