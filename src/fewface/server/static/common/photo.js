// A photo of the user's, with its faces. It exists only in this tab, and is sent to the server again
// whenever the gallery changes.

import * as api from "./api.js";
import { el } from "./dom.js";
import { sendable } from "./files.js";
import { gallery } from "./gallery.js";

const PATIENCE_SECONDS = 120;
/** How often a photo that failed is tried again unasked. Tries wait for the server to answer. */
const RETRIES = 3;

export const nameOf = (face) =>
  face.label ?? (["poor_quality", "crowded"].includes(face.reason) ? "Unclear" : "Unknown");

/** A question mark says that fewface is unsure of it. */
export const expressionOf = ({ expression }) =>
  expression?.label && `${expression.label}${expression.unsure ? "?" : ""}`;

export class Photo {
  /** The upright picture and its original size, once the server has read it. */
  image = null;
  size = null;
  error = null;
  /** By the index of a face, what the user typed and did for it. See recognise/naming.js. */
  edits = [];
  #matches = null;
  #revision = null;
  #request = null;
  #retries = 0;

  /** `chosen` is the index of the face whose details are shown. */
  constructor(file, { mirrored = false, chosen = 0 } = {}) {
    Object.assign(this, { file, mirrored, chosen });
  }

  /** Null until they are known. A name that the user has denied is left out. */
  get faces() {
    return (
      this.#matches?.map((face, index) =>
        face.label && face.label === this.edits[index]?.denied
          ? { ...face, label: null, status: "unknown", denied: face.label }
          : face,
      ) ?? null
    );
  }

  get isWaiting() {
    return !this.#matches && !this.error;
  }

  get isStale() {
    return !this.error && this.#revision !== gallery.info.revision;
  }

  /** Brings the names up to date with the gallery. */
  async update() {
    while (this.isStale) {
      this.#request ??= this.#identify().finally(() => (this.#request = null));
      await this.#request;
    }
  }

  retry() {
    [this.error, this.#revision] = [null, null];
  }

  /** Gives true if the photo failed for a reason that may have passed, and will be sent again. */
  recover() {
    if (!this.error?.mayPass || this.#retries === RETRIES) return false;
    this.#retries++;
    this.retry();
    return true;
  }

  /** Once the file has left its place on disk, the picture that is shown stands in for it. */
  async sendable() {
    try {
      return await sendable(this.file);
    } catch (error) {
      if (!this.image) throw error;
      const size = [this.image.naturalWidth, this.image.naturalHeight];
      const canvas = new OffscreenCanvas(...size);
      canvas.getContext("2d").drawImage(this.image, 0, 0);
      const file = new File([await canvas.convertToBlob()], this.file.name);
      const scaled = (box) => box.map((value) => Math.round((value * size[0]) / this.size[0]));
      for (const face of this.#matches ?? []) face.box = scaled(face.box);
      Object.assign(this, { file, size });
      return file;
    }
  }

  async #identify() {
    const { revision } = gallery.info;
    try {
      const fields = { image: await this.sendable(), preview: !this.image, enrolled: true };
      const answer = await api.post("identify", fields, api.within(PATIENCE_SECONDS));
      if (answer.preview) await this.#keep(answer.preview);
      this.#matches = answer.faces.map((face, index) => ({
        ...face,
        enrolled: answer.enrolled[index],
      }));
      [this.#revision, this.#retries] = [revision, 0];
      if (!this.#matches[this.chosen]) this.chosen = 0;
    } catch (error) {
      [this.#matches, this.error] = [null, error];
    }
  }

  async #keep({ uri, size }) {
    const image = el("img", { src: uri, alt: this.file.name, draggable: "false" });
    image.classList.toggle("mirrored", this.mirrored);
    await image.decode();
    Object.assign(this, { image, size });
  }

  /** A square copy of the part around `box`, or of the middle. */
  cutOut(box) {
    const { image, size, mirrored } = this;
    const [x, y, width, height] = box ?? [0, 0, ...size];
    const side = Math.min(box ? 1.25 * Math.max(width, height) : Infinity, ...size);
    const [left, top] = [x + width / 2, y + height / 2].map((middle, axis) =>
      Math.min(Math.max(middle - side / 2, 0), size[axis] - side),
    );
    const part = [left, top, side, side].map((value) => (value * image.naturalWidth) / size[0]);
    const canvas = el("canvas", { width: 144, height: 144, class: mirrored && "mirrored" });
    const context = Object.assign(canvas.getContext("2d"), { imageSmoothingQuality: "high" });
    context.drawImage(image, ...part, 0, 0, canvas.width, canvas.height);
    return el("span", { class: "portrait" }, canvas);
  }
}
