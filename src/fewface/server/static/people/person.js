// One person: the photos that they are known by, and the doubts about those.

import { asSeen, attempt } from "../common/changes.js";
import { $, button, cornerButton, counted, el, fill, icon, named, onClick } from "../common/dom.js";
import { doubtNote } from "../common/doubts.js";
import { gallery, onChange, personNow } from "../common/gallery.js";
import { Grid } from "../common/grid.js";
import { enrolledFace } from "../common/portraits.js";
import { askAbout } from "../suggestions/view.js";
import { addPhotos } from "./adding.js";
import { openAlbum } from "./album.js";
import { forget, merge, movePhoto, removePhoto, rename } from "./questions.js";

const tiles = new Grid($("person-photos"), tile, ({ id }) => id);
let person = null;

export const openedPerson = () => ($("person").open ? person : null);

export function openPerson(chosen) {
  person = chosen;
  tiles.show([]);
  $("person").showModal();
  draw();
  openAlbum(() => person.label);
}

const doubts = () => gallery.doubts.get(person.label) ?? [];

function draw() {
  fill($("person-name"), person.label);
  fill($("person-count"), `Known from ${counted(person.photos.length, "photo")}`);
  fill($("person-doubts"), doubts().map(check));
  tiles.update(person.photos);
}

/** The control that began a change has been drawn anew by the time that it ends, or is gone. */
async function thenRefocus(change) {
  await change;
  if ($("person").open && !$("person").querySelector(":focus")) tiles.focus();
}

function tile(photo) {
  const { label } = person;
  const doubtful = doubts().some((doubt) => doubt.photo === photo.id);
  return el(
    "li",
    { class: doubtful && "doubtful", title: photo.source },
    enrolledFace(photo.id),
    el("small", {}, doubtful && icon("warning"), photo.source),
    cornerButton("move", `Move ${photo.source} to someone else`, () =>
      thenRefocus(movePhoto(label, photo)),
    ),
    cornerButton("close", `Remove ${photo.source}`, () => thenRefocus(removePhoto(label, photo))),
  );
}

function check(doubt) {
  const { label, photos } = person;
  const other = gallery.people.get(doubt.other === label ? doubt.label : doubt.other);
  const photo = photos.find(({ id }) => id === doubt.photo);
  const action = (words, change) => button(words, () => thenRefocus(change()));
  const actions = photo
    ? [
        action("Move it", () => movePhoto(label, photo, other?.label)),
        action("It is right", () => dismiss(doubt)),
      ]
    : [
        action("Merge", () => merge(label, other.label)),
        action("They are two people", () => dismiss(doubt)),
      ];
  return doubtNote(doubt, ...actions);
}

function dismiss({ message, label, photo, other }) {
  const isStanding = () => gallery.doubts.get(label)?.some((each) => each.message === message);
  return attempt(async (step) => {
    await step.post("dismiss", { name: label, photo, other }, asSeen(isStanding));
    return photo
      ? ["Noted that the photo shows ", named(label), "."]
      : ["Noted that ", named(label), " and ", named(other), " are two people."];
  });
}

onClick("#rename", () => rename(person.label));
onClick("#find-more", () => askAbout(person.label));
onClick("#forget", () => forget(person.label));
onClick("#add-photos", () => addPhotos([], { person }));
onChange(() => {
  if (!$("person").open) return;
  const now = personNow(person);
  if (!now) return $("person").close();
  person = now;
  draw();
});
