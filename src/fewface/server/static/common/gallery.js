// What the page knows of the gallery. It follows the file, whoever changes that.

import * as api from "./api.js";
import { alphabetically } from "./dom.js";

const PATIENCE_SECONDS = { status: 10, lists: 120 };

export const gallery = {
  /** The answer of /api/gallery. */
  info: null,
  /** Whether the server answered when it was last asked. */
  answers: false,
  /** By name, in alphabetical order. */
  people: new Map(),
  /** By name, a list for each person who is in doubt. */
  doubts: new Map(),
  /** By the id of a photo, the person who has it. */
  owners: new Map(),
};

const events = new EventTarget();
let latest = Promise.resolve();

export const onChange = (listener) => events.addEventListener("change", () => listener());
/** Each time that the server answers, changed or not: the moment to try again what failed. */
export const onAnswer = (listener) => events.addEventListener("answer", () => listener());

export const indexIdentity = () => gallery.info.scanned?.identity ?? "none";

/** Reads take turns, so an older answer never replaces a newer one. */
export function refresh() {
  latest = latest.then(read, read).catch((error) => {
    gallery.answers = false;
    throw error;
  });
  return latest;
}

async function read() {
  const info = await api.get("gallery", api.within(PATIENCE_SECONDS.status));
  const changed = info.revision !== gallery.info?.revision;
  if (changed) {
    const list = async (name) => (await api.get(name, api.within(PATIENCE_SECONDS.lists)))[name];
    keep(...(await Promise.all([list("people"), list("doubts")])));
  }
  Object.assign(gallery, { info, answers: true });
  if (changed) events.dispatchEvent(new Event("change"));
  events.dispatchEvent(new Event("answer"));
}

function keep(people, doubts) {
  people.sort((a, b) => alphabetically(a.label, b.label));
  gallery.people = new Map(people.map((person) => [person.label, person]));
  gallery.owners = new Map(people.flatMap((person) => person.photos.map(({ id }) => [id, person])));
  gallery.doubts = new Map();
  for (const doubt of doubts) {
    // Two names that look like one person are both in doubt.
    for (const label of doubt.photo === null ? [doubt.label, doubt.other] : [doubt.label]) {
      gallery.doubts.set(label, [...(gallery.doubts.get(label) ?? []), doubt]);
    }
  }
}

/** The name of the `known` person whom `text` means, or null, and the `people` whom it finds. */
export async function lookUp(text) {
  const { known, found } = await api.post("names", { text }, api.within(PATIENCE_SECONDS.status));
  const labels = new Set(found);
  return { known, people: [...gallery.people.values()].filter(({ label }) => labels.has(label)) };
}

/** A person from an earlier revision as they are now, even if renamed. Undefined if forgotten. */
export function personNow({ label, photos }) {
  // A gallery that is trained anew gives the same ids to other photos.
  const stillThere = ({ id, source }) =>
    gallery.owners.get(id)?.photos.some((photo) => photo.id === id && photo.source === source);
  return gallery.people.get(label) ?? gallery.owners.get(photos.find(stillThere)?.id);
}
