// The questions that come before a person is changed. Each is put again if its facts change.

import * as api from "../common/api.js";
import { ask } from "../common/dialogs.js";
import { counted, named } from "../common/dom.js";
import { gallery, lookUp } from "../common/gallery.js";
import { dropSteps, say } from "../common/messages.js";

/** `pose(person)` words the question. It lapses if nobody has that name any more. */
function askAbout(label, pose) {
  return ask(() => {
    const person = gallery.people.get(label);
    const question = person && pose(person);
    return question && { about: person, ...question };
  });
}

function forgotten(label, { unreached = [] }) {
  dropSteps();
  if (!unreached.length) return ["Forgot ", named(label), "."];
  const rest =
    ", but the name may still be in these files. Run `fewface forget` once they are back. ";
  say(["Forgot ", named(label), rest, unreached.join(" ")], "warn");
}

const beyondTheGallery = () =>
  gallery.info.index
    ? " Their faces leave the index of your photos too, and their name leaves the sidecars."
    : "";

export function forget(label) {
  return askAbout(label, ({ photos }) => ({
    title: ["Forget ", named(label), "?"],
    text:
      `This erases the name, ${counted(photos.length, "photo")} and all that was learnt from ` +
      `them.${beyondTheGallery()} It cannot be undone.`,
    yes: "Forget",
    dangerous: true,
    async action(step, condition) {
      return forgotten(label, await step.post("forget", { name: label }, condition));
    },
  }));
}

export async function rename(label) {
  let taken = null;
  await askAbout(label, () => ({
    title: ["Rename ", named(label)],
    field: { label: "New name", value: label },
    yes: "Rename",
    async action(step, condition, { value }) {
      if (value === label) return null;
      try {
        const answer = await step.post("rename", { name: label, new_name: value }, condition);
        return ["Renamed ", named(label), " to ", named(answer.label), "."];
      } catch (error) {
        if (error.status !== 409) throw error;
        taken = (await lookUp(value)).known;
      }
    },
  }));
  if (taken) await merge(label, taken);
}

export function merge(label, otherLabel) {
  return askAbout(label, (person) => {
    const other = gallery.people.get(otherLabel);
    const fields = { name: label, new_name: otherLabel, merge: true };
    return (
      other && {
        about: [person, other],
        title: ["Merge with ", named(otherLabel), "?"],
        text: [
          named(otherLabel),
          ` is here already. If they are one person, the ${counted(person.photos.length, "photo")} of `,
          named(label),
          " will move to that name.",
        ],
        yes: "Merge",
        async action(step, condition) {
          await step.post("rename", fields, condition);
          return ["Merged ", named(label), " into ", named(otherLabel), "."];
        },
      }
    );
  });
}

/** As `askAbout`, but it also lapses if the photo is no longer that person's. */
const askAboutPhoto = (label, { id }, pose) =>
  askAbout(
    label,
    (person) => gallery.owners.get(id) === person && pose(person.photos.length === 1),
  );

export function removePhoto(label, photo) {
  return askAboutPhoto(label, photo, (isLast) => ({
    title: "Remove this photo?",
    text: isLast
      ? [
          "It is the only photo of ",
          named(label),
          ", who will be forgotten with it.",
          beyondTheGallery(),
        ]
      : `The face from ${photo.source} is erased from the gallery. Your own file is not touched.`,
    yes: "Remove",
    dangerous: true,
    async action(step, condition) {
      const answer = await step.send((options) => api.removePhoto(photo.id, options), condition);
      if (isLast && gallery.info.index) return forgotten(label, answer);
      return [`Removed ${photo.source}`, ...(isLast ? [", and with it ", named(label)] : []), "."];
    },
  }));
}

export function movePhoto(label, photo, suggested = "") {
  return askAboutPhoto(label, photo, (isLast) => ({
    about: [gallery.people.get(label), gallery.people.has(suggested)],
    title: "Move this photo to someone else",
    text: isLast
      ? ["It is the only photo of ", named(label), ", so that name will go."]
      : `The face from ${photo.source} goes to a known person, or to a new one.`,
    field: { label: "Who is it?", value: gallery.people.get(suggested)?.label, suggest: true },
    yes: "Move",
    async action(step, condition, field) {
      const choice = await field.choice();
      if (choice.name === label) {
        throw new Error("The photo has that name already. To change its spelling, use Rename.");
      }
      const fields = { photo: photo.id, name: choice.name };
      const answer = await step.post("move", fields, condition, choice);
      return ["Moved the photo to ", named(answer.label), choice.isNew && ", a new person", "."];
    },
  }));
}
