// The photos in which the index has found the person whose dialog is open.

import { $, button, cornerButton, counted, el, fill, icon, keepingFocus } from "../common/dom.js";
import { gallery } from "../common/gallery.js";
import { Grid } from "../common/grid.js";
import { faceTile } from "../groups/faces.js";
import { following, onNewIndex, read } from "../groups/library.js";
import { confirm, reject } from "../groups/statements.js";
import { openPhoto } from "../groups/viewer.js";

/** The lists that an album has. The server gives its guesses with the most certain first. */
const LISTS = {
  All: ({ faces }) => faces,
  Confirmed: ({ faces }) => faces.filter(({ confirmed }) => confirmed),
  "Guessed, least certain first": ({ faces }) =>
    faces.filter(({ confirmed }) => !confirmed).reverse(),
  "Taken out": (album) => album.taken_out,
};

const tiles = new Grid($("album-faces"), tile, ({ id }) => id);
let label = () => null;
let album = null;
let shown = "All";

/** `currentLabel()` gives the person's name, which may change while the dialog is open. */
export function openAlbum(currentLabel) {
  label = currentLabel;
  clear();
  reload();
}

function clear() {
  [album, shown] = [null, "All"];
  draw();
}

const reload = following(async () => {
  if (!gallery.info.index || !$("person").open) return clear();
  const name = label();
  try {
    const answer = await read("album", { name });
    if (name !== label()) return;
    album = { ...answer, name };
    draw();
  } catch (error) {
    if (name === label()) fill($("album-title"), error.message);
    throw error;
  }
});

function draw() {
  $("album").hidden = !gallery.info.index;
  const soFar = gallery.info.scanned?.finished ? "" : " so far";
  const hasVideo = album?.faces.some(({ start }) => start !== null);
  const noun = hasVideo ? ["video", "photos and videos"] : ["photo"];
  const found = album && `Found in ${counted(album.photos, ...noun)} of yours${soFar}`;
  fill($("album-title"), found || "In your photos");
  const chips = album && Object.keys(LISTS).map(chip);
  keepingFocus($("album-lists"), () => fill($("album-lists"), chips));
  tiles.update(album ? LISTS[shown](album) : []);
}

function chip(list) {
  function choose() {
    shown = list;
    tiles.show([]);
    draw();
  }
  const count = LISTS[list](album).length;
  // Copies of one photo are one face, so only the heading counts the whole.
  const words = [list, " ", list !== "All" && el("span", { class: "count" }, `${count}`)];
  const about = { class: "chip", "aria-pressed": String(list === shown) };
  return (count > 0 || list === shown) && button(words, choose, about);
}

function tile(face) {
  const [{ name }, faces] = [album, LISTS[shown](album)];
  const open = () => openPhoto(faces, face);
  const corner = (symbol, words, act) =>
    cornerButton(symbol, `${words}: ${face.file}`, () => act(name, [face]));
  if (shown === "Taken out") return faceTile(face, open, corner("back", "Put back", confirm));
  const cell = faceTile(face, open, corner("close", "Not this person", reject));
  const certainty = face.confirmed ? [icon("yes"), "Confirmed"] : "Guess";
  cell.append(el("small", { class: face.confirmed ? "confirmed" : "guessed" }, certainty));
  if (!face.confirmed) cell.firstChild.after(corner("yes", "Confirm", confirm));
  return cell;
}

onNewIndex(clear);
