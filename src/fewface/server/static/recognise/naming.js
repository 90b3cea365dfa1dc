// Putting the name of one face right. Each change gives the words that tell of it.

import * as api from "../common/api.js";
import { asSeen } from "../common/changes.js";
import { counted, el, named } from "../common/dom.js";
import { gallery } from "../common/gallery.js";
import { NameField } from "../common/namefield.js";

export class Naming {
  field = new NameField(el("input", { id: "face-name", placeholder: "Name" }));
  /** A name that the user said is not this face's. It only affects what this tab shows. */
  denied = null;
  /** The name that the face had before it was saved under another. */
  formerly = null;
  busy = false;
  /** Why the last try did nothing, as the kind and the words of a note. */
  remark = null;

  /** `redraw()` is called when an Undo has changed something here. */
  constructor(photo, index, redraw) {
    Object.assign(this, { photo, index, redraw });
  }

  get face() {
    return this.photo.faces[this.index];
  }

  /** The person who has this very face among their photos, if anyone does. */
  get owner() {
    return gallery.owners.get(this.face.enrolled);
  }

  /** Saves the face under the name in the field, or under that of a `known` person. */
  async save(step, known) {
    const { face, owner } = this;
    const choice = known
      ? { name: known, typed: known, ...asSeen(() => gallery.people.has(known), true) }
      : await this.field.choice();
    const { name, typed } = choice;
    if (name === (owner?.label ?? face.label) && typed !== name) {
      const { label } = await step.post("rename", { name, new_name: typed }, choice);
      this.#record(step, {});
      return ["Renamed ", named(name), " to ", named(label), "."];
    }
    if (name === owner?.label) {
      this.remark = ["", "This face is saved under that name already."];
      return null;
    }
    const conditions = [choice, this.#sameOwner()];
    if (owner) await step.post("move", { photo: face.enrolled, name }, ...conditions);
    else {
      const file = await this.photo.sendable();
      const enroll = (options) => api.enroll(name, file, this.face.box, options);
      const { skipped } = await step.send(enroll, ...conditions);
      if (skipped.length) throw new Error(skipped[0].reason);
    }
    // All of that person's photos may have the wrong name, unless they are only a look-alike.
    this.#record(step, { formerly: owner?.label ?? (choice.isNew ? face.label : null) });
    return ["Saved as ", named(name), choice.isNew && ", a new person", "."];
  }

  async deny(step) {
    const { face, owner } = this;
    if (owner) {
      await step.send((options) => api.removePhoto(face.enrolled, options), this.#sameOwner());
    }
    this.#record(step, { denied: face.label });
    return owner
      ? "Took this face out of the gallery."
      : "The name is hidden until you reload, since nothing is kept about strangers.";
  }

  /** Gives all of `person`'s photos the name that this face has now. */
  async renameAll(step, person) {
    const fields = { name: person.label, new_name: this.owner.label, merge: true };
    const unchanged = asSeen(() => gallery.people.get(person.label), person);
    const { label } = await step.post("rename", fields, unchanged, this.#sameOwner());
    return [`Moved ${counted(person.photos.length, "more photo")} to `, named(label), "."];
  }

  #record(step, { denied = null, formerly = null }) {
    const before = { denied: this.denied, formerly: this.formerly };
    step.revert = () => {
      Object.assign(this, before, { remark: null });
      this.redraw();
    };
    Object.assign(this, { denied, formerly });
    this.field.set("");
  }

  #sameOwner() {
    const { enrolled } = this.face;
    return asSeen(() => gallery.owners.get(enrolled)?.label);
  }
}
