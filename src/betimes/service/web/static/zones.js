import { call } from "./api.js";
import { button, choice, el, fill, toast } from "./dom.js";
import { liveView, overlay, together } from "./live.js";

const KINDS = [
  ["rest", "Rest: the top of a bed or sofa"],
  ["ignore", "Ignore: a television or mirror"],
  ["privacy", "Privacy: blacked out"],
  ["restricted", "Restricted: being there is trespass"],
  ["loitering", "Loitering: staying there alerts"],
  ["plain", "Plain: for rules to name"],
];
const SNAP = 0.02; // a finger cannot reach the very edge

function zonesCard(camera, at) {
  let points = [];
  const sketch = overlay({ onclick: addCorner });
  const name = el("input", { size: 12 });
  const [kindField, kind] = choice("Kind", KINDS);
  const list = el("div");
  const saveButton = button("Save zone", save, { class: "main", disabled: "" });

  function draw(corners) {
    points = corners;
    saveButton.disabled = points.length < 3;
    fill(sketch, el("polygon", { class: "sketch", points: points.join(" ") }),
      points.map(([x, y]) => el("line", { class: "corner", x1: x, x2: x, y1: y, y2: y })));
  }
  function addCorner({ clientX, clientY }) {
    const { left, top, width, height } = sketch.getBoundingClientRect();
    const snapped = (share) => (share < SNAP ? 0 : share > 1 - SNAP ? 1 : share);
    draw([...points, [snapped((clientX - left) / width), snapped((clientY - top) / height)]]);
  }
  async function save() {
    await call("POST", "zones", { camera }, { name: name.value.trim() || kind.value, kind: kind.value, points });
    name.value = "";
    draw([]);
    toast("The zone is saved and in use.");
  }
  const remove = (zone) => confirm(`Remove the zone “${zone.name}”?`) && call("DELETE", "zones", { camera, name: zone.name });
  const node = el(
    "section",
    { class: "card drawing" },
    el("h2", {}, camera),
    liveView(camera, sketch),
    el("p", { class: "faint" }, "Tap the corners of a zone, in order round it."),
    el("div", { class: "row filters" }, el("label", {}, "Name", name), kindField),
    el("div", { class: "row" }, saveButton, button("Undo corner", () => draw(points.slice(0, -1)))),
    list,
  );
  const update = ({ cameras }) => fill(list, cameras[at].zones.map((zone) =>
    el("div", { class: "row" }, `${zone.name} (${zone.kind})`, button("Remove", () => remove(zone)))));
  return { node, update };
}

export const zonesPage = ({ cameras }) => together(cameras.map((camera, at) => zonesCard(camera.name, at)));
