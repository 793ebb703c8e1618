// Builds the page from nodes. No string is ever parsed as HTML, so a name stays text.

import { focusNear } from "./attention.js";
import { pasteable } from "./format.js";

const SVG_TAGS = new Set(["svg", "path"]);
// These hold names, which may be too long for a line and have no space to break it at.
const NAME_TAGS = new Set(["code", "bdi"]);
const BETWEEN_WORDS = /(?<=[_/])(?![_/])|(?=\.\w{4})/;
const USER_STATE = ["open", "checked", "value"];
const givenAttributes = new WeakMap();

export function h(tag, attributes = {}, ...children) {
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  fill(element, NAME_TAGS.has(tag) ? present(children).map(withBreaks) : children);
  setAttributes(element, attributes);
  return element;
}

function withBreaks(child) {
  return typeof child === "string" ? child.split(BETWEEN_WORDS).map((word, at) => [at > 0 && h("wbr"), word]) : child;
}

function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(givenAttributes.get(element) ?? {})) {
    if (name.startsWith("on")) element.removeEventListener(name.slice(2), value);
    else if (name === "style" || !(name in attributes)) element.removeAttribute(name);
  }
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value === false || value == null) element.removeAttribute(name);
    else element.setAttribute(name, value === true ? "" : value);
    if (USER_STATE.includes(name) && element[name] !== value) element[name] = value ?? "";
  }
  givenAttributes.set(element, attributes);
}

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

export function fill(element, ...children) {
  element.replaceChildren(...present(children));
  return element;
}

// Like `fill`, but changes the nodes that are already there, so that focus, scroll, selected text, open details, ticks
// and typed text stay. An `open`, `checked` or `value` given to `h` overrides the user's.
// Nodes are paired by tag and `data-key`, in order, so give a key to rows that can come, go or move.
// A new node that has a partner is thrown away: hold no reference to it. A node that you keep, such as another view's
// element, belongs outside `element`.
export function update(element, ...children) {
  const partners = Map.groupBy(element.childNodes, identity);
  const wanted = present(children).map((child) => {
    const fresh = child instanceof Node ? child : new Text(child);
    const old = partners.get(identity(fresh))?.shift();
    return old ? patch(old, fresh) : fresh;
  });
  const focused = document.activeElement;
  const hadFocus = element.contains(focused);
  for (const unwanted of [...partners.values()].flat()) unwanted.remove();
  let next = element.firstChild;
  for (const node of wanted) {
    if (node === next) next = next.nextSibling;
    else element.insertBefore(node, next);
  }
  // Moving a node takes the focus from it, and removing it would leave the focus at the top of the page.
  if (hadFocus && focused !== document.activeElement) focusNear(focused.isConnected ? focused : element);
  return element;
}

const identity = (node) => `${node.nodeName} ${node.dataset?.key ?? ""}`;

function patch(old, fresh) {
  if (old === fresh) return old;
  if (old instanceof Text) {
    if (old.data !== fresh.data) old.data = fresh.data;
  } else {
    update(old, [...fresh.childNodes]);
    setAttributes(old, givenAttributes.get(fresh));
  }
  return old;
}

export function card(title, ...children) {
  return h("section", { class: "card", "aria-label": title }, h("h2", {}, title), children);
}

export const muted = (...children) => h("p", { class: "muted" }, children);
export const pill = (tone, text) => h("span", { class: `pill ${tone}` }, text);
export const notice = (tone, ...children) => h("div", { class: `notice ${tone}`, role: "alert" }, children);
export const button = (text, onclick, attributes = {}) => h("button", { type: "button", onclick, ...attributes }, text);

let toastTimer;

export function toast(text) {
  const element = fill(document.getElementById("toast"), text);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => fill(element), 2500);
}

export const copyButton = (label, command, attributes = { class: "small" }) => button(label, () => copy(command), attributes);

// The command goes to the clipboard, in the form that runs as pasted, and never into the page.
export async function copy(command) {
  const text = pasteable(command);
  try {
    await navigator.clipboard.writeText(text);
    toast("The command is on the clipboard.");
  } catch {
    // Over plain HTTP there is no clipboard API, and this way the command still never enters the page.
    const supply = (event) => {
      event.clipboardData.setData("text/plain", text);
      event.preventDefault();
    };
    document.addEventListener("copy", supply);
    toast(document.execCommand("copy") ? "The command is on the clipboard." : "The browser does not allow copying.");
    document.removeEventListener("copy", supply);
  }
}
