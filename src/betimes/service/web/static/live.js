import { showPicture } from "./api.js";
import { capital, el, fill, repeat } from "./dom.js";

// A picture that has stopped must never pass for a live one.
export function liveView(camera, overlay) {
  const image = el("img", { alt: `Live view of ${camera}`, hidden: "" });
  const notice = el("p", { class: "notice" }, "No picture");
  const view = el("div", { class: "view" }, image, notice, overlay);
  repeat(view, 150, async () => {
    const isShown = await showPicture(image, "picture", { camera }).then(() => true, () => false);
    image.hidden = !isShown;
    notice.hidden = isShown;
  });
  return view;
}

export const overlay = (attributes = {}) => el("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none", ...attributes });

export function verdict(camera) {
  if (camera.ended) return el("span", { class: "faint" }, "The file has ended");
  return el("span", { class: camera.problem ? "bad" : "good" }, capital(camera.problem ?? "watching"));
}

function bar(kind, stage, degree, threshold) {
  return el(
    "svg",
    { class: "bar", viewBox: "0 0 1 1", preserveAspectRatio: "none", role: "meter", "aria-label": `${kind} ${stage}`,
      "aria-valuemax": 1, "aria-valuenow": degree },
    el("rect", { class: stage, width: degree, height: 1 }),
    el("line", { x1: threshold, x2: threshold, y2: 1 }),
  );
}

function cameraCard(name, at) {
  const state = el("p");
  const bars = el("div", { class: "bars" });
  const update = ({ cameras }) => {
    const camera = cameras[at];
    fill(state, verdict(camera), el("span", { class: "faint" }, camera.problem ? "" : ` · ${camera.people} in view`));
    fill(
      bars,
      ["", "It has begun", "It happened"].map((text) => el("span", { class: "faint" }, text)),
      camera.behaviours.map(({ kind, early, confirmed, thresholds }) => [
        el("span", {}, capital(kind)),
        bar(kind, "early", early, thresholds[0]),
        bar(kind, "confirmed", confirmed, thresholds[1]),
      ]),
    );
  };
  return { node: el("section", { class: "card" }, el("h2", {}, name), liveView(name), state, bars), update };
}

export function together(cards) {
  return {
    node: el("div", { class: "cards" }, cards.length ? cards.map((card) => card.node) : "No camera is being watched."),
    update: (status) => cards.forEach((card) => card.update(status)),
  };
}

export const livePage = ({ cameras }) => together(cameras.map((camera, at) => cameraCard(camera.name, at)));
