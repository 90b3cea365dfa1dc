// Saying who some faces of the index are, or are not.

import { asSeen, attempt } from "../common/changes.js";
import { counted, named } from "../common/dom.js";
import { gallery } from "../common/gallery.js";
import { state } from "./library.js";

/** A name that has gone meanwhile must not come back as a new person. */
export const stillKnown = (name) => asSeen(() => gallery.people.has(name), true);

const those = (faces, count = faces.length) =>
  faces.length === 1 && count === 1 ? `the face in ${faces[0].file}` : counted(count, "face");

const send = (step, path, name, faces) =>
  state(step, path, { name, face: faces.map(({ id }) => id) }, stillKnown(name));

export const confirm = (name, faces) =>
  attempt(async (step) => {
    const answer = await send(step, "confirm", name, faces);
    return [`Confirmed ${those(faces, answer.faces)} as `, named(answer.label), "."];
  });

export const reject = (name, faces) =>
  attempt(async (step) => {
    await send(step, "reject", name, faces);
    return [`Took ${those(faces)} out of the photos of `, named(name), "."];
  });
