// Unlocking the page, switching its views, and keeping it in step with the gallery.

import { setToken } from "./common/api.js";
import "./common/clicks.js";
import "./common/dialogs.js";
import { $, announce, fill, pause } from "./common/dom.js";
import { onDroppedOrPasted } from "./common/files.js";
import { gallery, onChange, refresh } from "./common/gallery.js";
import { say } from "./common/messages.js";
import { loadGroups } from "./groups/view.js";
import { addPhotos } from "./people/adding.js";
import { openedPerson } from "./people/person.js";
import "./people/view.js";
import { recognise, stopCamera } from "./recognise/view.js";
import { loadSuggestions } from "./suggestions/view.js";

const VIEWS = ["recognise", "people", "groups", "suggestions"];
const POLL_SECONDS = { usually: 3, whileScanning: 1 };
let locked = false;
/** Why the server could not be asked last time, or null. */
let trouble = null;
let drawn = null;

function view() {
  if (locked) return "locked";
  if (!gallery.info) return null;
  const asked = location.hash.slice(1);
  return VIEWS.includes(asked) ? asked : gallery.info.scan ? "groups" : "recognise";
}

function draw() {
  if (view() === drawn) return;
  drawn = view();
  for (const id of ["locked", ...VIEWS]) $(id).hidden = id !== drawn;
  for (const id of ["tabs", "gallery-name", "messages"]) $(id).hidden = !VIEWS.includes(drawn);
  for (const tab of $("tabs").children) tab.ariaCurrent = tab.hash === `#${drawn}` ? "page" : null;
  for (const open of document.querySelectorAll("dialog")) open.close();
  stopCamera();
  $("scan").hidden = !["groups", "suggestions"].includes(drawn);
  loadGroups();
  loadSuggestions();
}

async function check() {
  trouble = await refresh().then(
    () => null,
    (error) => error,
  );
  // Only an answer tells whether the token is right.
  if (!trouble || trouble.status) locked = trouble?.status === 401;
  announce($("trouble"), trouble && trouble.status !== 401 ? trouble.message : "");
  draw();
}

async function poll() {
  for (;;) {
    await pause(gallery.info?.scan?.running ? POLL_SECONDS.whileScanning : POLL_SECONDS.usually);
    if (!document.hidden && trouble?.status !== 401) await check();
  }
}

/** The token in an address that fewface printed, or null. */
const tokenIn = (address) => new URLSearchParams(address.split("#")[1]).get("token");

/** The token leaves the address at once, so that it is not copied or bookmarked with it. */
function followAddress() {
  const token = tokenIn(location.hash);
  if (token === null) return draw();
  setToken(token);
  history.replaceState(null, "", location.pathname);
  check();
}

$("unlock").addEventListener("submit", async (event) => {
  event.preventDefault();
  const typed = $("token").value.trim();
  setToken(tokenIn(typed) ?? typed);
  await check();
  $("token").value = "";
  fill($("wrong-token"), trouble?.status === 401 && "That is not the token.");
});

onDroppedOrPasted((files, passedOver) => {
  if (!VIEWS.includes(view())) return;
  if (!files.length && !passedOver.length) {
    say("There is no picture file in that; save the picture first.");
  } else if (view() === "people") {
    addPhotos(files, { person: openedPerson(), passedOver });
  } else {
    location.hash = "recognise";
    recognise(files, { passedOver });
  }
});

onChange(() => {
  fill($("headcount"), gallery.people.size.toLocaleString("en"));
  fill($("gallery-name"), gallery.info.file);
});

window.addEventListener("hashchange", followAddress);
window.addEventListener("focus", () => locked || check());
followAddress();
check().then(poll);
