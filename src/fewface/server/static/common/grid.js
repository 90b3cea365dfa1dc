// A grid of cards or tiles. It grows a screenful at a time, and the arrow keys move through it.

import { button, fill } from "./dom.js";

const SCREENFUL = 60;

export class Grid {
  #items = [];
  /** The key and the place of the item that had the focus last. */
  #focused = null;

  /** `draw(item)` makes an <li> with a button in it. `keyOf(item)` lasts when the item changes. */
  constructor(list, draw, keyOf) {
    Object.assign(this, { list, draw, keyOf });
    this.more = button("Show more", () => this.#grow(SCREENFUL), { class: "more", hidden: true });
    list.after(this.more);
    this.nearEnd = new IntersectionObserver(
      (seen) => seen.at(-1).isIntersecting && this.#grow(SCREENFUL),
      { rootMargin: "600px" },
    );
    list.addEventListener("keydown", (event) => this.#step(event));
    // Safari gives no focus to a button that is clicked.
    for (const type of ["focusin", "click"]) {
      list.addEventListener(type, ({ target }) => this.#remember(target), { capture: true });
    }
  }

  /** Shows other items, from the first. */
  show(items) {
    this.#focused = null;
    fill(this.list);
    this.update(items);
  }

  /** Shows the items as they are now. The user keeps their place, and the focus. */
  update(items) {
    const hadFocus = this.list.contains(document.activeElement);
    const count = Math.max(this.list.children.length, SCREENFUL);
    this.#items = items;
    fill(this.list);
    this.#grow(count);
    if (hadFocus) this.focus();
  }

  /** Focuses the `wanted` place, or else the item that had the focus. False if there is none. */
  focus(wanted = null) {
    const asked = this.list.children[wanted]?.querySelector("button");
    if (asked) {
      asked.focus();
      return true;
    }
    const { key, place = 0 } = this.#focused ?? {};
    const cells = [...this.list.children];
    const same = cells.find((_, index) => this.keyOf(this.#items[index]) === key);
    const cell = same ?? cells[place] ?? cells.at(-1);
    cell?.querySelector("button").focus({ preventScroll: true });
    return Boolean(cell);
  }

  #grow(count) {
    const start = this.list.children.length;
    this.list.append(...this.#items.slice(start, start + count).map((item) => this.draw(item)));
    this.more.hidden = start + count >= this.#items.length;
    // Watching anew reports the button even if it never left the screen.
    this.nearEnd.unobserve(this.more);
    this.nearEnd.observe(this.more);
  }

  #remember(target) {
    const place = [...this.list.children].indexOf(target.closest("li"));
    if (place >= 0) this.#focused = { place, key: this.keyOf(this.#items[place]) };
  }

  #step(event) {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const columns = getComputedStyle(this.list).gridTemplateColumns.split(" ").length;
    const steps = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns };
    if (!(event.key in steps)) return;
    event.preventDefault();
    const cell = event.target.closest("li");
    const place = [...this.list.children].indexOf(cell) + steps[event.key];
    if (place >= this.list.children.length) this.#grow(SCREENFUL);
    this.list.children[place]?.querySelector("button").focus();
  }
}
