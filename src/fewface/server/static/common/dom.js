// Building elements. Text only ever becomes a text node, so a name cannot turn into markup.

export const $ = (id) => document.getElementById(id);

/** `el("a", {href, onclick, "aria-label": …}, …children)`. False and null children are left out. */
export function el(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  for (const [key, value] of Object.entries(properties)) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (value !== false) element.setAttribute(key, value === true ? "" : value);
  }
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat().filter(Boolean));
  return element;
}

/** A listener that gives a promise is not called again until that has settled. */
function oneAtATime(listener) {
  let running = false;
  return async (event) => {
    if (running) return;
    running = true;
    try {
      await listener(event);
    } finally {
      running = false;
    }
  };
}

export const button = (text, onclick, properties = {}) =>
  el("button", { type: "button", onclick: oneAtATime(onclick), ...properties }, text);

export const note = (kind, text, ...actions) =>
  el("div", { class: `note ${kind}` }, el("span", {}, text), ...actions);

/** A name in a sentence, kept apart so that right-to-left letters do not reorder the rest. */
export const named = (name) => el("bdi", {}, name);

export function icon(name) {
  const [svg, use] = ["svg", "use"].map((tag) =>
    document.createElementNS("http://www.w3.org/2000/svg", tag),
  );
  use.setAttribute("href", `#i-${name}`);
  svg.setAttribute("aria-hidden", "true");
  return fill(svg, use);
}

export function onClick(selector, listener) {
  for (const each of document.querySelectorAll(selector)) {
    each.addEventListener("click", oneAtATime(listener));
  }
}

export const counted = (number, singular, plural = `${singular}s`) =>
  `${number.toLocaleString("en")} ${number === 1 ? singular : plural}`;

export const alphabetically = new Intl.Collator(undefined, { numeric: true }).compare;

/** Without `total`, the bar only shows that work goes on. */
export function showProgress(label, text, done, total) {
  const [words, bar] = label.children;
  label.hidden = !text;
  fill(words, text);
  if (total) Object.assign(bar, { max: total, value: done });
  else bar.removeAttribute("value");
}

export const pause = (seconds) => new Promise((resume) => setTimeout(resume, 1000 * seconds));

/** Screen readers repeat a message whenever it is set, even to the same words. */
export const announce = (element, text) => element.textContent === text || fill(element, text);

/** A line that opens to show `items`. */
export const folded = (line, items) =>
  el(
    "details",
    {},
    el("summary", {}, line),
    el(
      "ul",
      {},
      items.map((item) => el("li", {}, item)),
    ),
  );

export const passedOverNote = (names) =>
  names.length > 0 &&
  note(
    "warn",
    folded(`Passed over ${counted(names.length, "file")} with no picture to read`, names),
  );

/** A round button in a corner of a tile. */
export const cornerButton = (symbol, label, onclick) =>
  button(icon(symbol), onclick, { class: `corner ${symbol}`, "aria-label": label, title: label });

/** Redraws, and gives the focus back to the control that takes the place of the one that had it. */
export function keepingFocus(container, redraw) {
  const controls = () => [...container.querySelectorAll("input, button, [tabindex]")];
  const focused = document.activeElement;
  const index = controls().indexOf(focused);
  redraw();
  if (index < 0) return;
  const successor = (focused.id && $(focused.id)) || controls()[index];
  successor?.focus({ preventScroll: true });
  if (successor?.type === "text" && focused.type === "text") {
    successor.setSelectionRange(focused.selectionStart, focused.selectionEnd);
  }
}
