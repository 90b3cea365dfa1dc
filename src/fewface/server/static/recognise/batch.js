// Several photos at once: a tile for each that says who is in it, and a count of them all.

import {
  $,
  alphabetically,
  button,
  counted,
  el,
  fill,
  icon,
  keepingFocus,
  named,
  showProgress,
} from "../common/dom.js";

// Symbols, since any text could be somebody's name.
const UNKNOWN = Symbol("Unknown faces");
const NO_FACE = Symbol("No face");
const FAILED = Symbol("Failed");
const MOST_NAMES = 12;

/** The tile of each photo, in the order of arrival. */
const tiles = new Map();
/** The name or the symbol whose photos are shown, or null for all. */
let filter = null;
let listsEveryone = false;

export const photos = () => [...tiles.keys()];

export function addTile(photo, onchange) {
  const input = el("input", { type: "radio", name: "photo", onchange });
  const parts = [
    input,
    el("span", { class: "portrait" }),
    el("small"),
    el("span", { class: "file" }, photo.file.name),
  ];
  tiles.set(photo, $("film").appendChild(el("label", { class: "choice" }, parts)));
  filter = null;
  drawTile(photo);
}

export function clearTiles() {
  tiles.clear();
  listsEveryone = false;
  fill($("film"));
}

export const markShown = (photo) => (tiles.get(photo).firstChild.checked = true);

function caption({ faces, error }) {
  if (!faces) return error ? "Failed" : "…";
  const names = faces.map(({ label }) => label).filter(Boolean);
  const unknown = faces.length - names.length;
  return [...names, unknown && `${unknown} unknown`].filter(Boolean).join(", ") || "No face";
}

export function drawTile(photo) {
  if (!tiles.has(photo)) return;
  const tile = tiles.get(photo);
  const [input, picture, words] = tile.children;
  if (photo.error) picture.replaceWith(el("span", { class: "portrait failed" }, icon("warning")));
  else if (photo.image && !picture.querySelector("canvas")) picture.replaceWith(photo.cutOut());
  const count = photo.faces?.length > 1 && el("b", { class: "badge" }, `${photo.faces.length}`);
  fill(words, count, caption(photo));
  words.classList.toggle("named", Boolean(photo.faces?.some(({ label }) => label)));
  input.ariaLabel = tile.title = `${photo.file.name}: ${caption(photo)}`;
}

function kindsOf({ faces, error }) {
  if (!faces) return error ? [FAILED] : [];
  return faces.length ? [...new Set(faces.map(({ label }) => label ?? UNKNOWN))] : [NO_FACE];
}

export function drawOverview() {
  const counts = new Map();
  for (const kind of photos().flatMap(kindsOf)) counts.set(kind, (counts.get(kind) ?? 0) + 1);
  if (!counts.has(filter)) filter = null;
  for (const [photo, tile] of tiles) {
    tile.hidden = filter !== null && !kindsOf(photo).includes(filter);
    tile.classList.toggle("stale", photo.isStale);
  }
  const names = [...counts.keys()]
    .filter((kind) => typeof kind === "string")
    .sort((a, b) => counts.get(b) - counts.get(a) || alphabetically(a, b));
  const others = [UNKNOWN, NO_FACE, FAILED].filter((kind) => counts.has(kind));
  const listed = names.filter(
    (name, rank) => listsEveryone || rank < MOST_NAMES || name === filter,
  );
  const unlisted = names.length - listed.length;
  const chips = [
    chip(null, "All", tiles.size),
    ...listed.map((name) => chip(name, named(name), counts.get(name))),
    unlisted > 0 && button(`and ${counted(unlisted, "other")}`, listEveryone, { class: "chip" }),
    ...others.map((kind) => chip(kind, kind.description, counts.get(kind))),
  ];
  keepingFocus($("overview"), () => fill($("overview"), chips));

  const done = photos().filter((photo) => !photo.isWaiting).length;
  const text = done < tiles.size && `Looking at photo ${done + 1} of ${tiles.size}`;
  showProgress($("batch-progress"), text, done, tiles.size);
}

function listEveryone() {
  listsEveryone = true;
  drawOverview();
}

function chip(kind, words, count) {
  function choose() {
    filter = kind;
    drawOverview();
    if (!$("film").querySelector(":not([hidden]) > :checked")) {
      $("film").querySelector(".choice:not([hidden]) > input").click();
    }
  }
  const content = [words, " ", el("span", { class: "count" }, count.toLocaleString("en"))];
  return button(content, choose, { class: "chip", "aria-pressed": String(kind === filter) });
}
