import { showPicture } from "./api.js";
import { capital, card, el, fill, hint, keyed, repeat, shortTime } from "./dom.js";

const DOING = { upright: "up", seated: "sitting", resting: "on a bed or sofa", floor: "on the floor" };

// A picture that has stopped must never pass for a live one.
export function liveView(camera, overlay) {
  const image = el("img", { alt: `Live view of ${camera}`, hidden: true });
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

export function problemOf({ ended, cause, advice, since }) {
  if (ended) return hint("The file has ended.");
  return cause && [el("p", { class: "bad" }, cause, since && ` Since ${shortTime(since)}.`), el("p", {}, advice)];
}

function inWords({ name, postures }, { open, unanswered }) {
  const incident = [...open, ...unanswered].find((each) => each.source === name || each.sources?.includes(name));
  const doing = [...new Set(postures)].map((posture) => DOING[posture]).join(", and ");
  const seen = postures.length > 1 ? `${postures.length} people are in view: ${doing}` : doing ? `Someone is ${doing}` : "Nobody is in view";
  if (incident) return el("p", { class: "bad" }, `${seen}. ${capital(incident.kind)} at ${shortTime(incident.began)}.`);
  return postures.includes("floor") ? el("p", { class: "wary" }, `${seen}; no fall was seen.`) : el("p", { class: "good" }, `${seen}; all is well.`);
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

function cameraCard(name) {
  const [state, bars] = [el("div"), el("div", { class: "bars" })];
  const update = ({ camera, status }) => {
    fill(state, problemOf(camera) || inWords(camera, status));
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
  const details = el("details", {}, el("summary", {}, "How near an alert is"), hint("An alert is raised when a bar passes its mark."), bars);
  return Object.assign(card(name, liveView(name), state, details), { update });
}

// A card for each camera, which follows the cameras as they come and go.
export function cameraCards(make) {
  const node = el("div", { class: "cards" });
  const update = (status) => keyed(node, status.cameras.map((camera) => ({ camera, status })), ({ camera }) => camera.name, ({ camera }) => make(camera.name));
  return { node, update };
}

export const livePage = () => cameraCards(cameraCard);
