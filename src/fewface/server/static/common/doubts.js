// A Check: a photo that looks like someone else, or two names that look like one person.

import { el, named, note } from "./dom.js";
import { gallery } from "./gallery.js";
import { enrolledFace } from "./portraits.js";

const figure = (photo, caption) =>
  el("figure", {}, enrolledFace(photo), el("figcaption", {}, caption));

/** It shows the photo in question, beside a photo of each person that it speaks of. */
export function doubtNote({ message, label, photo, other }, ...actions) {
  const known = [label, other].map((name) => {
    const example = gallery.people.get(name)?.photos.find(({ id }) => id !== photo);
    return example && figure(example.id, named(name));
  });
  const box = note("warn", message, actions.length > 0 && el("div", { class: "row" }, actions));
  box.prepend(el("div", { class: "figures" }, photo && figure(photo, "This photo"), ...known));
  return box;
}
