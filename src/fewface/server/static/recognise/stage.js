// The picture or live view, with a box and a name for each face.

import { $, el, fill, named } from "../common/dom.js";
import { expressionOf, nameOf } from "../common/photo.js";
import { placeLabels } from "./labels.js";
import { resetZoom } from "./zoom.js";

/** In pixels on the screen. A dashed outline, or "Unknown" beside it, would swamp such a face. */
const SMALL_FACE = 40;

const boxes = () => [...$("boxes").children];

export function clearStage() {
  fill($("picture"));
  fill($("boxes"));
}

export function showMessage(...content) {
  [$("frame").hidden, $("zoom").hidden, $("stage-message").hidden] = [true, true, false];
  fill($("stage-message"), ...content);
  fill($("boxes"));
}

export function showPicture(picture, [width, height]) {
  [$("frame").hidden, $("stage-message").hidden] = [false, true];
  $("zoom").hidden = picture instanceof HTMLVideoElement;
  $("frame").style.setProperty("--ratio", width / height);
  $("frame").style.setProperty("--width", `${width}px`);
  if (picture.parentNode === $("picture")) return;
  fill($("picture"), picture);
  resetZoom();
}

/** Elements are reused, so that a click lands even while the live view moves them. */
export function showBoxes({ faces, size: [across, down], mirrored, chosen }, choose) {
  for (const spare of boxes().slice(faces.length)) spare.remove();
  faces.forEach((face, index) => {
    // The keyboard reaches faces through the list beside the picture, in one stop.
    const box = boxes()[index] ?? $("boxes").appendChild(newBox());
    const [x, y, width, height] = face.box;
    Object.assign(box.style, {
      left: `${(100 * (mirrored ? across - x - width : x)) / across}%`,
      top: `${(100 * y) / down}%`,
      width: `${(100 * width) / across}%`,
      height: `${(100 * height) / down}%`,
    });
    box.className = `box ${face.status}`;
    box.ariaLabel = [nameOf(face), expressionOf(face)].join(" ").trim();
    box.setAttribute("aria-pressed", index === chosen);
    const expression = face.expression && el("i", {}, expressionOf(face));
    fill(box.firstChild, named(nameOf(face)), expression);
    box.firstChild.dataset.short = shortened(nameOf(face));
    box.onclick = () => choose(index);
  });
  arrangeLabels();
}

/** Initials, or the start of a name that is one word. */
function shortened(name) {
  const words = name.split(" ").map((word) => [...word]);
  return (words.length > 1 ? words.map(([initial]) => initial) : words[0]).slice(0, 3).join("");
}

const newBox = () =>
  el("button", { tabindex: -1 }, el("span", { class: "label" }), el("span", { class: "line" }));

/** Marks the face of this index, or none. */
export function highlight(index) {
  boxes().forEach((box, each) => box.classList.toggle("pointed", each === index));
}

/** Scrolls an enlarged picture to the face of this index. */
export function reveal(index) {
  const [face, stage] = [boxes()[index], $("stage")].map((each) => each.getBoundingClientRect());
  const offset = (start, size) => face[start] + face[size] / 2 - stage[start] - stage[size] / 2;
  $("stage").scrollBy(offset("left", "width"), offset("top", "height"));
}

/** The picture, and the margins of the stage beside it. */
function room() {
  const both = [$("frame"), $("stage")].map((each) => each.getBoundingClientRect());
  const [left, top] = ["left", "top"].map((side) => Math.min(...both.map((each) => each[side])));
  const size = ["width", "height"].map((side) => Math.max(...both.map((each) => each[side])));
  return new DOMRect(left, top, ...size);
}

function measure() {
  const faces = boxes().map((element) => ({
    element,
    box: element.getBoundingClientRect(),
    size: element.firstChild.getBoundingClientRect(),
    isNamed: element.classList.contains("match"),
  }));
  const places = placeLabels(faces, room());
  return faces.map((face, index) => ({ ...face, place: places[index] }));
}

/** Initials stand for the names that find no room, or for all if that is not enough. */
function arrangeLabels() {
  const lacksRoom = ({ isNamed, place }) => isNamed && !place.isFree;
  for (const box of boxes()) box.classList.remove("brief");
  let faces = measure();
  for (const isToShorten of [lacksRoom, ({ isNamed }) => isNamed]) {
    if (!faces.some(lacksRoom)) break;
    for (const { element } of faces.filter(isToShorten)) element.classList.add("brief");
    faces = measure();
  }
  for (const { element, box, isNamed, place } of faces) {
    const [label, line] = element.children;
    const offset = ({ left, top }) => `${left - box.left}px ${top - box.top}px`;
    const isSmall = box.width <= SMALL_FACE;
    element.classList.toggle("small", isSmall);
    element.classList.toggle("crowded", !place.isFree || (isSmall && !isNamed));
    label.style.translate = offset(place.label);
    line.style.translate = offset(place.line ?? box);
    line.style.height = `${place.line?.height ?? 0}px`;
  }
}

const resizing = new ResizeObserver(arrangeLabels);
for (const id of ["frame", "stage"]) resizing.observe($(id));
