// Keeps what the user is dealing with in focus, on the screen, and under the pointer.

const CONTROLS = "a, button, label, summary";
const banner = document.getElementById("trouble");
let [held, clicked] = [null, null];

// How much of the screen's top the banner hides, with a margin.
const covered = () => banner.offsetHeight + 8;

function reveal() {
  const { top, bottom, height } = held.getBoundingClientRect();
  if (height > 0 && (top < covered() || bottom > innerHeight)) scrollBy(0, top - covered());
}

const holder = new ResizeObserver(reveal);

// Scrolls to the element, and back to it when the page shifts or the banner comes, until the user moves on.
export function keepInView(element) {
  holder.disconnect();
  held = element;
  for (let outer = element; outer; outer = outer.parentElement) holder.observe(outer);
}

// Gives the focus to the element, or to the nearest one around it that is on show.
export function focusNear(element) {
  for (let outer = element; outer; outer = outer.parentElement) {
    if (outer.tabIndex < 0) outer.setAttribute("tabindex", "-1");
    outer.focus({ preventScroll: true });
    if (document.activeElement === outer) return;
  }
}

// Makes a click handler of `load`, which adds rows to the button's card. The first new row gets the focus.
export const focusingNewRows = (load) => async ({ currentTarget: pressed }) => {
  const card = pressed.closest(".card");
  const rows = () => [...card.querySelectorAll("li[data-key]")];
  const before = new Set(rows());
  await load();
  const first = rows().find((row) => !before.has(row));
  if (first && card.contains(document.activeElement)) focusNear(first);
};

// The first click of a double-click can put another control under the pointer, or give a button another meaning.
function dropStrayClick(event) {
  const control = event.target.closest(CONTROLS);
  if (event.detail <= 1) clicked = control;
  else if (control && (control !== clicked || control.matches("button"))) {
    event.preventDefault();
    event.stopPropagation();
  }
}

new ResizeObserver(() => (document.documentElement.style.scrollPaddingTop = `${covered()}px`)).observe(banner);
addEventListener("click", dropStrayClick, { capture: true });
for (const type of ["wheel", "touchstart", "mousedown", "keydown", "hashchange"]) {
  addEventListener(type, (event) => event.detail > 1 || holder.disconnect(), { capture: true, passive: true });
}
