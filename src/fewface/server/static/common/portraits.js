// Faces from the server. An <img> cannot send the token, so each is fetched as it comes into view.

import * as api from "./api.js";
import { el } from "./dom.js";
import { gallery, indexIdentity, onAnswer, onChange } from "./gallery.js";

const AT_ONCE = 4;
const PATIENCE_SECONDS = 20;
/** By a face's path in the API, the address of its copy in memory. */
const addresses = new Map();
/** The paths whose copies date from before the gallery last changed. */
let unchecked = new Set();
const wanted = new Set();
const failed = new Set();
let fetching = 0;

export const enrolledFace = (id) => portrait(`photos/${id}`);
export const indexedFace = (id) => portrait(`faces/${id}?index=${indexIdentity()}`);

const isFresh = (path) => addresses.has(path) && !unchecked.has(path);

function portrait(path) {
  const image = el("img", { alt: "", "data-path": path, src: addresses.get(path) ?? false });
  if (!isFresh(path)) watcher.observe(image);
  return el("span", { class: "portrait" }, image);
}

const watcher = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      // Faces that were scrolled past give up their turn.
      if (isIntersecting) wanted.add(target);
      else wanted.delete(target);
    }
    fetchWanted();
  },
  { rootMargin: "300px" },
);

function fetchWanted() {
  for (const image of wanted) {
    if (fetching === AT_ONCE) return;
    wanted.delete(image);
    watcher.unobserve(image);
    fetching++;
    load(image)
      .catch((error) => error.mayPass && failed.add(image))
      .finally(() => {
        fetching--;
        fetchWanted();
      });
  }
}

async function load(image) {
  const { path } = image.dataset;
  if (!isFresh(path)) {
    const blob = await api.get(path, api.within(PATIENCE_SECONDS));
    if (!isFresh(path)) {
      URL.revokeObjectURL(addresses.get(path));
      addresses.set(path, URL.createObjectURL(blob));
    }
    unchecked.delete(path);
  }
  image.src = addresses.get(path);
}

function discard(isOutdated) {
  for (const [path, address] of addresses) {
    if (!isOutdated(path)) continue;
    URL.revokeObjectURL(address);
    addresses.delete(path);
  }
}

let origins = new Map();

// A gallery that is made anew uses the same ids for other faces, perhaps with the same file names.
onChange(() => {
  const before = origins;
  origins = new Map();
  for (const { label, photos } of gallery.people.values()) {
    for (const { id, source } of photos) origins.set(`photos/${id}`, `${label}\n${source}`);
  }
  const isEnrolled = (path) => path.startsWith("photos/");
  discard((path) => isEnrolled(path) && origins.get(path) !== before.get(path));
  // Someone may have been forgotten, and their scanned faces with them.
  if (origins.size < before.size) discard((path) => !isEnrolled(path));
  unchecked = new Set([...addresses.keys()].filter(isEnrolled));
});

onAnswer(() => {
  discard((path) => path.startsWith("faces/") && !path.endsWith(indexIdentity()));
  for (const image of failed) if (image.isConnected) watcher.observe(image);
  failed.clear();
});
