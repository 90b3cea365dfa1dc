// A video in the viewer. Its frame is shown first, and stays if the browser cannot play the file.

import { $, el, fill } from "../common/dom.js";
import { read } from "./library.js";

/** In seconds. The faces' boxes hold only for the frame that they were found in. */
const NEAR = 0.1;

export async function playAt({ id, file, time }, signal) {
  const { address } = await read(`faces/${id}/video-link`);
  if (signal.aborted) return;
  const video = el("video", { controls: true, playsinline: true, "aria-label": file });
  signal.addEventListener("abort", () => {
    video.removeAttribute("src");
    video.load();
  });
  const plays = await new Promise((done) => {
    video.onerror = () => done(false);
    video.onloadedmetadata = () => {
      // Without a picture, only its sound could be played.
      if (!video.videoWidth) done(false);
      video.currentTime = time;
    };
    video.onseeked = () => done(true);
    video.src = address;
  });
  if (signal.aborted) return;
  if (!plays) throw new Error("This browser cannot play the video, so this is one frame of it.");
  video.ontimeupdate = () =>
    video.classList.toggle("elsewhere", Math.abs(video.currentTime - time) > NEAR);
  fill($("viewer-picture"), video);
}
