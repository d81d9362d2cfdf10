import { go } from "./address.js";
import { call } from "./api.js";
import { button, card, choice, el, field, fill, form, hint, row, toast } from "./dom.js";
import { liveView, overlay } from "./live.js";

const KINDS = [
  ["rest", "Rest: the top of a bed or sofa"],
  ["ignore", "Ignore: a television or mirror"],
  ["privacy", "Privacy: blacked out"],
  ["restricted", "Restricted: being there is trespass"],
  ["loitering", "Loitering: staying there alerts"],
  ["lane", "Lane: traffic goes one way"],
  ["plain", "Plain: for rules to name"],
  ["restricted line", "Line: crossing it is trespass"],
  ["plain line", "Line: for rules to name"],
];
const DIRECTIONS = [["", "Either way"], ...["left", "right", "up", "down"].map((way) => [way, `Going ${way}`])];
const SNAP = 0.02; // a finger cannot reach the very edge
const REACH = 24; // pixels from a corner, within which it is dragged

// Tapping adds a corner, and dragging moves one.
function sketchPad(mostCorners) {
  let [points, dragged] = [[], -1];
  const node = overlay({ onpointerdown: press, onpointermove: drag, onpointerup: () => (dragged = -1) });

  function draw(corners) {
    points = corners.slice(0, mostCorners());
    fill(node, el("polygon", { class: "sketch", points: points.join(" ") }),
      points.map(([x, y]) => el("line", { class: "corner", x1: x, x2: x, y1: y, y2: y })));
  }
  function placeOf({ clientX, clientY }) {
    const { left, top, width, height } = node.getBoundingClientRect();
    return [(clientX - left) / width, (clientY - top) / height].map((share) => (share < SNAP ? 0 : share > 1 - SNAP ? 1 : share));
  }
  function press(event) {
    const [{ width, height }, [x, y]] = [node.getBoundingClientRect(), placeOf(event)];
    dragged = points.findIndex(([a, b]) => Math.hypot((a - x) * width, (b - y) * height) < REACH);
    if (dragged < 0 && points.length < mostCorners()) dragged = points.push([x, y]) - 1;
    node.setPointerCapture(event.pointerId);
    draw(points);
  }
  function drag(event) {
    if (dragged >= 0) draw(points.with(dragged, placeOf(event)));
  }
  return { node, draw, points: () => points };
}

function editor(camera) {
  let editing = null;
  const isLine = () => details.elements.kind.value.endsWith("line");
  const [pad, list, heading] = [sketchPad(() => (isLine() ? 2 : 100)), el("div"), el("h2")];
  const directionField = choice("Direction", "direction", DIRECTIONS);

  function arrange() {
    directionField.hidden = !isLine() && details.elements.kind.value !== "lane";
    for (const option of details.elements.kind.options) option.disabled = Boolean(editing) && option.value.endsWith("line") !== (editing.list === "lines");
    heading.textContent = editing ? `Change “${editing.name}”` : "Draw a zone or a line";
    pad.draw(pad.points());
  }
  function edit(place) {
    editing = place;
    const { name, kind, direction } = details.elements;
    name.value = place?.name ?? "";
    direction.value = place?.direction?.replace("both", "") ?? "";
    if (place) kind.value = place.list === "lines" ? `${place.kind} line` : place.kind;
    pad.draw(place?.points.map((point) => [...point]) ?? []);
    arrange();
  }
  async function save(values) {
    if (pad.points().length < (isLine() ? 2 : 3)) throw new Error(isLine() ? "Tap its two ends on the picture." : "Tap at least three corners on the picture.");
    const direction = (!directionField.hidden && values.get("direction")) || undefined;
    const place = { name: values.get("name").trim() || values.get("kind"), kind: values.get("kind").split(" ")[0], points: pad.points(), direction };
    await call(editing ? "PUT" : "POST", isLine() ? "lines" : "zones", { camera, name: editing?.name }, place);
    edit(null);
    toast("It is saved and in use.");
  }
  async function remove(place) {
    if (!confirm(`Remove “${place.name}”?`)) return;
    await call("DELETE", place.list, { camera, name: place.name });
    if (editing?.name === place.name) edit(null);
  }
  const details = form("Save", save, row(field("Name", "name", { size: 12, maxlength: 60 }), choice("Kind", "kind", KINDS), directionField),
    row(button("Undo corner", () => pad.draw(pad.points().slice(0, -1))), button("Start again", () => edit(null))));
  details.addEventListener("change", arrange);
  arrange();
  const line = (place) => el("div", { class: "row", "data-place": JSON.stringify(place) },
    el("span", { class: "grow" }, `${place.name} (${place.kind}${place.list === "lines" ? " line" : ""})`),
    button("Change", () => edit(place)), button("Remove", () => remove(place)));
  const update = (own) => fill(list, ["zones", "lines"].map((name) => own[name].map((place) => line({ ...place, list: name }))));
  const node = card(null, heading, hint("Tap the corners in order round it, and drag any of them to move it."), liveView(camera, pad.node), details, list);
  node.classList.add("drawing");
  return { camera, node, update };
}

export function zonesPage() {
  const [picker, holder] = [el("div", { onchange: ({ target }) => go("zones", { camera: target.value }) }), el("div")];
  let shown;
  const update = ({ cameras }, values) => {
    const camera = cameras.find(({ name }) => name === values.camera) ?? cameras[0];
    if (!camera) return fill(holder, "Add a camera first, under Settings.");
    fill(picker, cameras.length > 1 && row(choice("Camera", "camera", cameras.map(({ name }) => [name, name]), camera.name)));
    if (shown?.camera !== camera.name) holder.replaceChildren((shown = editor(camera.name)).node);
    shown.update(camera);
  };
  return { node: el("div", {}, picker, holder), update };
}
