// The Groups view: the people who recur in the scanned photos and have no name yet, largest first.

import { $, button, counted, el, fill, onClick } from "../common/dom.js";
import { gallery, onAnswer } from "../common/gallery.js";
import { Grid } from "../common/grid.js";
import { mosaic } from "./faces.js";
import { openGroup } from "./group.js";
import { following, onNewIndex, read } from "./library.js";
import { drawEmpty } from "./scan.js";

const cards = new Grid($("group-cards"), card, ({ id }) => id);
/** Null until they are loaded. */
let groups = null;

const showingHidden = () => $("only-hidden").ariaPressed === "true";
const chosenGroups = () => groups?.filter(({ hidden }) => hidden === showingHidden()) ?? [];

function card({ id, size, faces }) {
  const content = [
    mosaic(faces),
    el("span", { class: "name" }, "Who is this?"),
    el("span", { class: "faint" }, counted(size, "face")),
  ];
  return el(
    "li",
    {},
    button(content, () => openGroup(id), { class: "card" }),
  );
}

function whyNone(hidden) {
  const rule = "A group appears here when the same unnamed person is in several photos.";
  if (hidden) return ["Every group that is left is hidden", rule];
  if (!gallery.people.size) return ["Nobody is in more than one photo", rule];
  return [
    "Nobody is waiting for a name",
    `${rule} Suggestions asks about the faces that are left.`,
  ];
}

function drawFrame() {
  const hidden = groups?.filter((group) => group.hidden).length ?? 0;
  const unnamed = (groups?.length ?? 0) - hidden;
  if (!hidden) $("only-hidden").ariaPressed = "false";
  $("only-hidden").hidden = !hidden;
  fill($("only-hidden"), `${hidden} hidden`);
  const isEmpty = groups && !unnamed && !showingHidden();
  drawEmpty($("no-groups"), isEmpty && whyNone(hidden));
  $("groups-title").hidden = !unnamed && !showingHidden();
  const title = `${counted(unnamed, "person", "people")} to name`;
  fill($("groups-title"), showingHidden() ? counted(hidden, "hidden group") : title);
}

function show(loaded) {
  groups = loaded;
  drawFrame();
  cards.update(chosenGroups());
}

/** Groups cost the server a look at every face, so they are asked for only while in view. */
export const loadGroups = following(async () => {
  if ($("groups").hidden) return show(null);
  // An empty list from before a change says nothing about the present.
  if (!groups?.length) show(null);
  try {
    show((await read("groups")).groups);
    fill($("groups-error"));
  } catch (error) {
    fill($("groups-error"), error.message);
    throw error;
  }
});

onClick("#only-hidden", () => {
  $("only-hidden").ariaPressed = String(!showingHidden());
  drawFrame();
  cards.show(chosenGroups());
});
$("group").addEventListener("close", () => cards.focus());
onNewIndex(() => show(null));
onAnswer(drawFrame);
