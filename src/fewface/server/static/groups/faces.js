// Tiles for faces from the index of the user's photos.

import { button, el } from "../common/dom.js";
import { indexedFace } from "../common/portraits.js";

/** A time in a video, such as 1:05. */
export function clock(seconds) {
  const time = new Date(1000 * seconds).toISOString().slice(11, 19);
  return time.replace(/^00:0?|^0/, "");
}

/** The face, which opens its whole photo, over the name of its file. */
export function faceTile(face, open, ...more) {
  const moment =
    Number.isFinite(face.start) && el("b", { class: "moment" }, `▶ ${clock(face.start)}`);
  const about = { class: "bare", "aria-label": `Open ${face.file}` };
  const picture = indexedFace(face.id);
  picture.append(moment || "");
  return el(
    "li",
    { title: face.file },
    button(picture, open, about),
    ...more,
    el("small", {}, face.file),
  );
}

export const mosaic = (faces) =>
  el(
    "span",
    { class: "mosaic" },
    faces.map(({ id }) => indexedFace(id)),
  );
