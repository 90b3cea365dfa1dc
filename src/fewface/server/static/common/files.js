// The ways in which photos arrive: chosen, dropped or pasted.

import { alphabetically } from "./dom.js";
import { gallery } from "./gallery.js";

// Room for the rest of a request.
const WRAPPING = 2 ** 16;

export const uploadLimit = () => gallery.info.max_upload - WRAPPING;

/**
 * A copy in memory, to send. A browser reads a chosen file only when it is sent, and reports one
 * that has moved since as a fault of the network.
 */
export async function sendable(file) {
  if (file.size > uploadLimit()) {
    const limit = gallery.info.max_upload / 2 ** 20;
    throw new Error(`${file.name} is over ${limit} MB; save a smaller copy of it.`);
  }
  const bytes = await file.arrayBuffer().catch(() => {
    throw new Error(`${file.name} was moved or changed after you chose it; choose it again.`);
  });
  return new File([bytes], file.name);
}

/** Gives the function that opens the browser's file chooser. */
export function chooser(input, receive) {
  input.addEventListener("change", () => {
    receive([...input.files]);
    // Or choosing the same file again would be no change.
    input.value = "";
  });
  return () => {
    input.accept = ["image/*", ...gallery.info.suffixes].join();
    input.click();
  };
}

/** `receive(files, passedOver)` also gets the names of what else a dropped folder holds. */
export function onDroppedOrPasted(receive) {
  const mark = (over) => document.body.classList.toggle("dragging", over);
  const hasFiles = (event) => event.dataTransfer.types.includes("Files");
  // Text that is dropped or pasted into a field belongs to the field.
  const isForField = (event, data) =>
    event.target.matches?.("input:read-write") && data.types.includes("text/plain");

  document.addEventListener("dragover", (event) => {
    event.preventDefault();
    mark(hasFiles(event));
  });
  document.addEventListener("dragleave", () => mark(false));
  document.addEventListener("drop", async (event) => {
    mark(false);
    if (!hasFiles(event) && isForField(event, event.dataTransfer)) return;
    event.preventDefault();
    if (!gallery.info) return;
    const passedOver = [];
    const found = [...event.dataTransfer.items].map((item) => {
      const entry = item.webkitGetAsEntry();
      return entry?.isDirectory ? picturesIn(entry, passedOver) : (item.getAsFile() ?? []);
    });
    receive((await Promise.all(found)).flat(), passedOver);
  });
  document.addEventListener("paste", (event) => {
    const data = event.clipboardData;
    if (!data.files.length || isForField(event, data)) return;
    event.preventDefault();
    receive([...data.files], []);
  });
}

async function entriesOf(folder) {
  const reader = folder.createReader();
  const entries = [];
  for (;;) {
    const some = await new Promise((done, fail) => reader.readEntries(done, fail));
    if (!some.length) return entries.sort((a, b) => alphabetically(a.name, b.name));
    entries.push(...some);
  }
}

async function picturesIn(entry, passedOver) {
  const name = entry.name.toLowerCase();
  const passOver = () => (passedOver.push(entry.fullPath.slice(1)), []);
  if (entry.isFile) {
    if (!gallery.info.suffixes.some((suffix) => name.endsWith(suffix))) return passOver();
    return new Promise((done, fail) => entry.file(done, fail)).catch(passOver);
  }
  const pictures = [];
  for (const child of await entriesOf(entry).catch(passOver)) {
    if (!child.name.startsWith(".")) pictures.push(await picturesIn(child, passedOver));
  }
  return pictures.flat();
}
