// The People view: a card for each person, and the search among them.

import { $, button, counted, el, fill, icon, named, onClick } from "../common/dom.js";
import { gallery, lookUp, onChange } from "../common/gallery.js";
import { Grid } from "../common/grid.js";
import { complain } from "../common/messages.js";
import { enrolledFace } from "../common/portraits.js";
import { addPhotos } from "./adding.js";
import { openPerson } from "./person.js";

const cards = new Grid($("cards"), card, ({ photos }) => photos[0].id);

/** The names that the search has found, or null while its field is empty. */
let matches = null;

const onlyDoubts = () => $("only-doubts").ariaPressed === "true";

function card(person) {
  const { label, photos } = person;
  const content = [
    enrolledFace(photos[0].id),
    el("span", { class: "name" }, named(label)),
    el("span", { class: "faint" }, counted(photos.length, "photo")),
    gallery.doubts.has(label) && el("span", { class: "flag" }, icon("warning"), "Check"),
  ];
  return el(
    "li",
    {},
    button(content, () => openPerson(person), { class: "card", title: label }),
  );
}

/** Draws all but the cards, and gives the people to show. */
function find() {
  const { people, doubts } = gallery;
  $("everyone").hidden = !people.size;
  $("no-people").hidden = people.size > 0;
  $("only-doubts").hidden = !doubts.size;
  $("only-doubts").lastChild.textContent = `${doubts.size} to check`;
  if (!doubts.size) $("only-doubts").ariaPressed = "false";

  const found = [...people.values()].filter(
    ({ label }) => (matches?.has(label) ?? true) && (!onlyDoubts() || doubts.has(label)),
  );
  const everyone = counted(people.size, "person", "people");
  const some = found.length
    ? `${found.length.toLocaleString("en")} of ${everyone}`
    : "Nobody matches.";
  fill($("found"), found.length === people.size ? everyone : some);
  return found;
}

/** Asks the server who is meant, and then calls `draw`, unless more has been typed since. */
async function search(draw) {
  const text = $("search").value;
  const answer = text.trim() ? await lookUp(text).catch(complain) : null;
  if (text !== $("search").value) return;
  matches = answer && new Set(answer.people.map(({ label }) => label));
  draw();
}

function showFromTheTop() {
  window.scrollTo(0, 0);
  cards.show(find());
}

function restoreFocus() {
  const fallback = gallery.people.size ? $("search") : $("no-people").querySelector("button");
  if (!cards.focus()) fallback.focus();
}

$("search").addEventListener("input", () => search(showFromTheTop));
$("search").addEventListener("keydown", (event) => {
  if (event.key === "ArrowDown" && cards.focus()) event.preventDefault();
});
// The card that opened the dialog may have been drawn anew since, or be gone.
$("person").addEventListener("close", restoreFocus);
onClick(".add-person", () => addPhotos());
onClick("#only-doubts", () => {
  $("only-doubts").ariaPressed = String(!onlyDoubts());
  showFromTheTop();
});
onChange(() => {
  const redraw = () => cards.update(find());
  redraw();
  if (matches) search(redraw);
});
