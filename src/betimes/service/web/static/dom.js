// Elements are built from text nodes, so a name can never become markup.
const SVG_TAGS = new Set(["svg", "rect", "line", "polyline", "polygon", "text"]);
const DOUBLE_TAP_MS = 800;

export function el(tag, attributes = {}, ...children) {
  const node = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...children.flat(Infinity).filter(Boolean));
  return node;
}

// What would look the same is left alone, so that a finger never lands on a button that has just been replaced.
export function fill(parent, ...children) {
  const fresh = [...el("div", {}, children).childNodes];
  fresh.forEach((node, at) => {
    const old = parent.childNodes[at];
    if (!old) parent.append(node);
    else if (!node.isEqualNode(old)) old.replaceWith(node);
  });
  while (parent.childNodes.length > fresh.length) parent.lastChild.remove();
}

// Keeps one node for each key, so that pictures are not fetched again and typing is not lost.
export function keyed(parent, items, keyOf, make) {
  const old = new Map([...parent.children].map((node) => [node.dataset.key, node]));
  const nodes = items.map((item) => old.get(keyOf(item)) ?? make(item));
  nodes.forEach((node, at) => {
    node.dataset.key = keyOf(items[at]);
    node.update?.(items[at]);
    if (parent.children[at] !== node) parent.insertBefore(node, parent.children[at] ?? null);
  });
  while (parent.children.length > nodes.length) parent.lastChild.remove();
}

let toastTimer;
export function toast(text, undo) {
  const note = document.querySelector("#toast");
  note.replaceChildren(el("span", {}, capital(text)), ...(undo ? [button("Undo", () => undo().then(() => toast("Undone.")))] : []));
  note.hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (note.hidden = true), undo ? 15000 : 6000);
}

// After an answer the page changes under the finger, so a second tap is taken for part of the first.
let deafUntil = 0;
export const ignoreDoubleTap = () => (deafUntil = performance.now() + DOUBLE_TAP_MS);
addEventListener("click", (event) => {
  if (performance.now() >= deafUntil) return;
  event.preventDefault();
  event.stopPropagation();
}, true);

async function run(control, action, complain) {
  control.disabled = true;
  try {
    await action();
  } catch (error) {
    complain(error.message);
  } finally {
    control.disabled = false;
    dispatchEvent(new Event("acted"));
  }
}

export function button(label, action, attributes = {}) {
  const node = el("button", { type: "button", onclick: () => run(node, action, toast), ...attributes }, label);
  return node;
}

// Enter submits it, and a refusal is shown beside what was typed.
export function form(label, action, ...children) {
  const [submit, problem] = [el("button", { class: "main" }, label), el("p", { class: "bad", role: "alert" })];
  const onsubmit = (event) => {
    event.preventDefault();
    problem.textContent = "";
    run(submit, () => action(new FormData(node), node), (message) => (problem.textContent = capital(message)));
  };
  const node = el("form", { onsubmit }, children, problem, el("div", { class: "row" }, submit));
  return node;
}

export const field = (label, name, attributes = {}) => el("label", {}, label, el("input", { name, ...attributes }));
export const tick = (label, name, value, checked) => el("label", { class: "tick" }, el("input", { type: "checkbox", name, value, checked }), label);
export const card = (title, ...children) => el("section", { class: "card" }, title && el("h2", {}, title), children);
export const hint = (...text) => el("p", { class: "faint" }, text);
export const row = (...children) => el("div", { class: "row" }, children);

export function choice(label, name, options, chosen) {
  const items = options.map(([value, text]) => el("option", { value, selected: `${value}` === `${chosen}` }, text));
  return el("label", {}, label, el("select", { name, "aria-label": label }, items));
}

export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const localTime = (iso) => (iso ? new Date(iso).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" }) : "Time not known");

export function shortTime(iso) {
  const isToday = new Date(iso).toDateString() === new Date().toDateString();
  return new Date(iso).toLocaleString([], { dateStyle: isToday ? undefined : "medium", timeStyle: "short" });
}

export const lasting = (seconds) => (seconds < 120 ? `${Math.round(seconds)} s` : `${Math.round(seconds / 60)} minutes`);

// Runs until the node leaves the page. A failure leaves the page as it is.
export async function repeat(node, milliseconds, work) {
  do {
    if (!document.hidden) await work().catch(() => {});
    await new Promise((resolve) => setTimeout(resolve, milliseconds));
  } while (node.isConnected);
}
