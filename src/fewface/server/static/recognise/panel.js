// Beside the picture: the list of its faces, and the details of the chosen one.

import {
  $,
  alphabetically,
  announce,
  counted,
  el,
  fill,
  keepingFocus,
  named,
} from "../common/dom.js";
import { expressionOf, nameOf } from "../common/photo.js";
import { details } from "./details.js";
import { highlight, reveal, showBoxes } from "./stage.js";

export function showNoFaces(summary) {
  announce($("summary"), summary);
  fill($("faces"));
  fill($("details"));
}

const expression = (face) => expressionOf(face) && el("small", {}, expressionOf(face));

function summarise(faces) {
  const known = faces.filter((face) => face.label).length;
  const text = `${counted(faces.length, "face")}, ${known} recognised`;
  announce($("summary"), faces.length ? text : "No face found");
}

export function showLiveFaces(faces) {
  summarise(faces);
  const names = faces.map((face) =>
    el("li", { class: face.status }, named(nameOf(face)), " ", expression(face)),
  );
  const advice = "Choose a face in the picture, or take a photo, to look closer or give a name.";
  fill($("details"), el("ul", { class: "present" }, names), el("p", { class: "faint" }, advice));
}

/** `redraw(photo)` is called when the user has changed something. */
export function showFaces(photo, redraw) {
  const { faces } = photo;

  function choose(index) {
    photo.chosen = index;
    showBoxes(photo, (other) => {
      choose(other);
      $("details").querySelector(".verdict").scrollIntoView({ block: "nearest" });
    });
    for (const input of $("faces").querySelectorAll("input")) {
      input.checked = Number(input.value) === index;
    }
    const advice = "Faces are found best when they are lit, sharp and turned towards the camera.";
    const content = () =>
      faces.length ? details(photo, () => redraw(photo)) : el("p", { class: "faint" }, advice);
    keepingFocus($("details"), () => fill($("details"), content()));
  }

  function entry(face, index) {
    const input = el("input", {
      id: `face-${index}`,
      type: "radio",
      name: "face",
      value: index,
      "aria-label": [nameOf(face), expressionOf(face)].filter(Boolean).join(", "),
      onchange() {
        choose(index);
        reveal(index);
      },
    });
    const pointing = {
      onpointerenter: () => highlight(index),
      onpointerleave: () => highlight(null),
    };
    const words = el("span", { class: "words" }, face.label && named(face.label), expression(face));
    const content = [input, photo.cutOut(face.box), words];
    return el(
      "label",
      { class: `choice ${face.status}`, title: nameOf(face), ...pointing },
      content,
    );
  }

  summarise(faces);
  // Names come first, in alphabetical order. The unknown faces follow, largest first.
  const entries = [...faces.entries()]
    .sort(([, a], [, b]) => !a.label - !b.label || alphabetically(a.label ?? "", b.label ?? ""))
    .map(([index, face]) => entry(face, index));
  keepingFocus($("faces"), () => fill($("faces"), faces.length > 1 && entries));
  choose(photo.chosen);
}
