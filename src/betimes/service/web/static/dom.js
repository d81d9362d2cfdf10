// Elements are built from text nodes, so a name can never become markup.
const SVG_TAGS = new Set(["svg", "rect", "line", "polyline", "polygon", "text"]);

export function el(tag, attributes = {}, ...children) {
  const node = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== false) node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity).filter(Boolean));
  return node;
}

// Left alone while it would look the same, so that a finger never lands on a button that has just been replaced.
export function fill(parent, ...children) {
  const fresh = el("div", {}, children);
  const same = fresh.childNodes.length === parent.childNodes.length
    && [...fresh.childNodes].every((node, at) => node.isEqualNode(parent.childNodes[at]));
  if (!same) parent.replaceChildren(...fresh.childNodes);
}

let toastTimer;
export function toast(text) {
  const note = Object.assign(document.querySelector("#toast"), { textContent: text, hidden: false });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (note.hidden = true), 5000);
}

export function button(label, action, attributes = {}) {
  const onclick = () => Promise.resolve(action()).catch((error) => toast(error.message));
  return el("button", { type: "button", onclick, ...attributes }, label);
}

export function choice(label, options) {
  const select = el("select", { "aria-label": label }, options.map(([value, text]) => el("option", { value }, text)));
  return [el("label", {}, label, select), select];
}

export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const localTime = (iso) => new Date(iso).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });

// Runs until the node leaves the page.
export async function repeat(node, milliseconds, work) {
  do {
    if (!document.hidden) await work();
    await new Promise((resolve) => setTimeout(resolve, milliseconds));
  } while (node.isConnected);
}
