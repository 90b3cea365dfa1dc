// How far the scan of the user's photos has come, and what it found.

import { $, counted, el, fill, folded, icon, note, showProgress } from "../common/dom.js";
import { gallery, onAnswer } from "../common/gallery.js";

let drawn = null;

function progressText({ done, total }) {
  if (total === null) return "Looking for photos…";
  if (done === total) return "Putting the faces into groups…";
  return `Reading your photos: ${done.toLocaleString("en")} of ${total.toLocaleString("en")}`;
}

const UNFINISHED =
  "It is still running elsewhere, or it was stopped. Scanning again goes on from there.";

/** A title and a text, if it is the scan that explains an empty view. */
function whyNothing({ scan, index, scanned }) {
  const command = el("code", {}, "fewface serve GALLERY --scan FOLDER");
  if (scan?.error) return ["The scan stopped early", "Put right what stopped it, and scan again."];
  if (!index) {
    const text = "fewface can read a whole folder, and put the faces of each person into a group. ";
    return ["Find who is in your photos", [text, "Start it again as ", command]];
  }
  if (!scanned?.finished) return ["The scan has not finished", UNFINISHED];
  if (!scanned.files) return ["The scan found no photos", ["Check the folder in ", command]];
  const files = counted(scanned.files, "file");
  return scanned.faces ? null : ["The scan found no faces", `It read ${files}.`];
}

/** `ownReason` is a view's title and text for having nothing to show. It is false if it has. */
export function drawEmpty(box, ownReason) {
  box.hidden = !ownReason || Boolean(gallery.info.scan?.running);
  if (box.hidden) return fill(box);
  const [title, text] = whyNothing(gallery.info) ?? ownReason;
  if (box.querySelector("h2")?.textContent === title) return;
  const emblem = icon("people");
  emblem.classList.add("emblem");
  fill(box, emblem, el("h2", {}, title), el("p", {}, text));
}

onAnswer(() => {
  const { scan, scanned } = gallery.info;
  const { running, done, total, error, problems, problem_count: count } = scan ?? {};
  const isUnfinished = scanned?.finished === false && !running && !error;
  if (JSON.stringify([scan, isUnfinished]) === drawn) return;
  drawn = JSON.stringify([scan, isUnfinished]);
  showProgress($("scan-progress"), running && progressText(scan), done, done < total && total);
  const files = count && counted(count, "file or folder", "files or folders");
  fill(
    $("scan-notes"),
    error && note("bad", `The scan stopped. ${error}`),
    isUnfinished && note("warn", "The last scan is unfinished, so some faces are missing here."),
    files && note("warn", folded(`The scan passed over ${files}`, problems)),
  );
});
