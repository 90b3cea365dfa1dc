// The Recognise view: which photo is shown, or the camera, and sending photos to the server in turn.

import { $, button, el, fill, icon, onClick, passedOverNote } from "../common/dom.js";
import { chooser } from "../common/files.js";
import { gallery, onAnswer, onChange } from "../common/gallery.js";
import { Photo } from "../common/photo.js";
import { addTile, clearTiles, drawOverview, drawTile, markShown, photos } from "./batch.js";
import { LiveView } from "./live.js";
import { showFaces, showLiveFaces, showNoFaces } from "./panel.js";
import { clearStage, showMessage, showPicture } from "./stage.js";

let shown = null;
let live = null;
let working = false;

/** `options` are those of a Photo. */
export function recognise(files, { passedOver = [], ...options } = {}) {
  const added = files.map((file) => new Photo(file, options));
  for (const photo of added) addTile(photo, () => show(photo));
  fill($("passed-over"), passedOverNote(passedOver));
  if (added.length) show(added[0]);
}

function show(photo) {
  live?.stop();
  [live, shown] = [null, photo];
  if (photo) markShown(photo);
  fill($("recognise-error"));
  draw();
  work();
}

/** One photo at a time: the one that is shown, then new ones, then those with outdated names. */
async function work() {
  if (working) return;
  working = true;
  const next = () =>
    shown?.isStale
      ? shown
      : (photos().find((each) => each.isWaiting) ?? photos().find((each) => each.isStale));
  for (let photo = next(); photo; photo = next()) {
    drawOverview();
    await photo.update();
    redraw(photo);
  }
  working = false;
}

function redraw(photo) {
  drawTile(photo);
  drawOverview();
  if (photo === shown && !live) draw();
}

function draw() {
  $("start").hidden = Boolean(live || shown);
  $("desk").hidden = !$("start").hidden;
  $("photo-tools").hidden = Boolean(live);
  $("live-tools").hidden = !live;
  fill($("file-name"), !live && shown?.file.name);
  $("batch").hidden = Boolean(live) || photos().length < 2;
  if (live) showNoFaces("Live view");
  else if (shown?.faces) {
    showPicture(shown.image, shown.size);
    showFaces(shown, redraw);
  } else if (shown?.error) drawFailure(shown);
  else if (shown) {
    showNoFaces("Looking for faces…");
    showMessage(el("p", {}, shown.file.name), el("progress"));
  } else {
    showNoFaces("");
    clearStage();
  }
}

function drawFailure(photo) {
  function retry() {
    photo.retry();
    show(photo);
  }
  const again = photo.error.mayPass && button("Try again", retry);
  showNoFaces("This photo could not be used");
  showMessage(icon("warning"), el("p", { role: "alert" }, photo.error.message), again);
}

function goLive() {
  live?.stop();
  fill($("recognise-error"));
  live = new LiveView({
    onFaces: showLiveFaces,
    onSilence: () => showNoFaces("Waiting for fewface to answer…"),
    onShot(file, options) {
      recognise([file], options);
      focusCameraButton();
    },
    onFailure(error) {
      stopCamera();
      fill($("recognise-error"), error.message);
    },
  });
  draw();
  $("freeze").focus();
}

export function stopCamera() {
  if (live) show(shown);
}

function clear() {
  clearTiles();
  fill($("passed-over"));
  show(null);
}

const focusCameraButton = () =>
  $(shown ? "photo-tools" : "start")
    .querySelector(".go-live")
    .focus();

onClick(".choose", chooser($("probe-files"), recognise));
onClick(".go-live", goLive);
onClick("#freeze", () => live.shoot());
onClick("#stop-live", stopCamera);
onClick("#clear", clear);
onClick("#stop-live, #clear", focusCameraButton);
onChange(() => {
  $("nobody-yet").hidden = gallery.people.size > 0;
  fill($("caution"), gallery.people.size > 0 && gallery.info.caution);
});
onAnswer(() => {
  for (const photo of photos()) if (photo.recover()) redraw(photo);
  work();
});
