// A double click, or an Enter that is held down, presses a button once. The second click would
// repeat the first, or land on the button that has taken its place, such as Camera after Stop.

let firstTarget = null;

function ignoreSecondClick(event) {
  const target = event.target.closest("button");
  if (event.detail < 2) firstTarget = target;
  else if (target && !(target === firstTarget && "repeats" in target.dataset)) {
    event.preventDefault();
    event.stopPropagation();
  }
}

function ignoreHeldEnter(event) {
  if (event.repeat && event.key === "Enter") event.preventDefault();
}

document.addEventListener("click", ignoreSecondClick, { capture: true });
document.addEventListener("keydown", ignoreHeldEnter, { capture: true });
