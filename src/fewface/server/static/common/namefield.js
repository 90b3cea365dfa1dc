// A field for a name. It offers known people, and says whether the name is a known or a new one.
// Only the server decides which names are the same.

import { asSeen } from "./changes.js";
import { el, fill, named } from "./dom.js";
import { gallery, lookUp, onChange, personNow } from "./gallery.js";
import { enrolledFace } from "./portraits.js";

const MOST = 5;
const fields = new WeakMap();

export class NameField {
  /** The text that was looked up last, and the known `person` that it means. */
  #shown = null;
  #lookUps = 0;
  /** The revision of the gallery that was followed last. */
  #revision = gallery.info?.revision;
  /** Settles when what was typed has been looked up. */
  #typing = null;
  #keysWaiting = 0;
  #offered = [];
  #active = -1;

  /** `element` takes the place of `input`, and holds it. */
  constructor(input) {
    this.input = input;
    this.hint = el("p", { id: `${input.id}-hint`, class: "hint faint", role: "status" });
    this.list = el("ul", {
      id: `${input.id}-suggestions`,
      class: "suggestions",
      role: "listbox",
      "aria-label": "Known people",
      // The field keeps the focus, so the list is still there when the click ends.
      onmousedown: (event) => event.preventDefault(),
    });
    const attributes = {
      dir: "auto",
      maxlength: 255,
      autocomplete: "off",
      required: "",
      role: "combobox",
      "aria-autocomplete": "list",
      "aria-controls": this.list.id,
      "aria-describedby": this.hint.id,
    };
    for (const [key, value] of Object.entries(attributes)) input.setAttribute(key, value);
    input.addEventListener("input", () => {
      this.#typing = this.#lookUp({ offering: true }).catch(() => {});
    });
    input.addEventListener("blur", () => this.#offer([]));
    input.addEventListener("keydown", (event) => this.#press(event));
    this.element = el("div", { class: "suggesting" });
    input.replaceWith(this.element);
    fill(this.element, input, this.hint, this.list);
    fields.set(this.element, this);
    this.set(input.value);
  }

  set(text, news = null) {
    this.input.value = text;
    this.#shown = null;
    this.#offer([]);
    fill(this.hint, news);
    this.#lookUp({ news }).catch(() => {});
  }

  /** The name to send. It is also a condition for `Step.send`: that it means whom it did. */
  async choice() {
    const typed = this.input.value.trim().replace(/\s+/g, " ");
    if (!typed) throw new Error("Give a name first.");
    const isShown = this.#shown?.text === this.input.value;
    const known = isShown ? this.#shown.known : await this.#lookUp();
    this.#offer([]);
    const condition = asSeen(async () => (await lookUp(typed)).known, known);
    return { typed, name: known ?? typed, isNew: !known, ...condition };
  }

  /** A name that was changed or forgotten elsewhere must not come back through this field. */
  follow() {
    if (this.#revision === gallery.info.revision) return;
    this.#revision = gallery.info.revision;
    const before = this.#shown?.text === this.input.value && this.#shown.person;
    const now = before && personNow(before);
    if (!before || now?.label === before.label) {
      this.#shown = null;
      return this.#lookUp().catch(() => {});
    }
    const news = now ? [" is now called ", named(now.label), "."] : [" is gone meanwhile."];
    this.set(now?.label ?? "", [named(before.label), ...news]);
  }

  async #lookUp({ offering = false, news = null } = {}) {
    const [text, turn] = [this.input.value, ++this.#lookUps];
    const { known, people } = text.trim() ? await lookUp(text) : { known: null, people: [] };
    if (turn !== this.#lookUps) return known;
    const person = gallery.people.get(known);
    this.#shown = { text, known, person };
    const meaning = [named(known ?? text), known ? " is a known person." : " is a new person."];
    fill(this.hint, news ?? (text.trim() && meaning));
    if (offering && document.activeElement === this.input) {
      const others = people.filter((each) => each !== person);
      this.#offer(known === text && !others.length ? [] : [person, ...others].filter(Boolean));
    }
    return known;
  }

  #offer(people, active = -1) {
    [this.#offered, this.#active] = [people.slice(0, MOST), active];
    const options = this.#offered.map(({ label, photos }, index) => {
      const state = { id: `${this.list.id}-${index}`, "aria-selected": String(index === active) };
      const content = [enrolledFace(photos[0]?.id), named(label)];
      return el("li", { role: "option", ...state, onclick: () => this.set(label) }, content);
    });
    fill(this.list, options);
    this.input.setAttribute("aria-expanded", people.length > 0);
    this.input.setAttribute("aria-activedescendant", options[active]?.id ?? "");
  }

  /** An arrow, and an Enter that follows it, wait for the people that they are to choose among. */
  async #press(event) {
    const { key } = event;
    if (event.isComposing) return;
    if (key === "Escape" && this.#offered.length) {
      event.preventDefault();
      return this.#offer([]);
    }
    const isChoosing = this.#keysWaiting > 0 || this.#active >= 0;
    if (!(key === "ArrowDown" || key === "ArrowUp" || (key === "Enter" && isChoosing))) return;
    event.preventDefault();
    this.#keysWaiting++;
    await this.#typing;
    this.#keysWaiting--;
    const [people, active] = [this.#offered, this.#active];
    if (key === "Enter") {
      if (people[active]) this.set(people[active].label);
      else this.input.form.querySelector("button:not([type]):enabled")?.click();
    } else if (people.length) {
      const next = key === "ArrowDown" ? active + 1 : Math.max(active, 0) - 1;
      this.#offer(people, (next + people.length) % people.length);
    }
  }
}

onChange(() => {
  for (const element of document.querySelectorAll(".suggesting")) fields.get(element).follow();
});
