import { call } from "./api.js";
import { button, capital, el, fill, ignoreDoubleTap, shortTime, toast } from "./dom.js";

const MOST_SHOWN = 2;
const speaker = new AudioContext();
let [rungAt, isFlashed] = [0, false];
// A browser lets a page sound only after it has been touched.
for (const name of ["pointerup", "keydown"]) addEventListener(name, () => speaker.resume(), true);

export const title = (incident) => `${capital(incident.kind)}: ${incident.place ?? incident.source}`;
export const pathOf = (incident) => `incidents/${encodeURIComponent(incident.id)}`;

export async function answer(incident, method, action, body, done) {
  ignoreDoubleTap();
  await call(method, `${pathOf(incident)}/${action}`, {}, body).finally(ignoreDoubleTap);
  toast(`${title(incident)}. ${done}`, () => call("POST", `${pathOf(incident)}/reopen`));
}

export const acknowledgeButton = (incident) => button("Acknowledge",
  () => answer(incident, "POST", "acknowledge", undefined, "You are on it."), { class: "main", "data-id": incident.id });

function ring() {
  if (speaker.state !== "running" || speaker.currentTime < rungAt + 1.5 && rungAt) return;
  rungAt = speaker.currentTime;
  [880, 660, 880].forEach((frequency, at) => {
    const tone = new OscillatorNode(speaker, { type: "triangle", frequency });
    tone.connect(speaker.destination);
    tone.start(rungAt + 0.25 * at);
    tone.stop(rungAt + 0.25 * at + 0.2);
  });
}

// On an incident's page, a button up here could be taken for that incident's, so there is none.
function alarm(incident, mayAnswer, pageId) {
  const state = incident.reason && ` · ${incident.reason === "recovered" ? "up again" : "ended"}, but unanswered`;
  return el("div", { class: "banner alarm" },
    el("a", { href: `#incident=${incident.id}` }, el("strong", {}, title(incident)), ` · ${shortTime(incident.began)}`, state,
      pageId && pageId !== incident.id && " · another incident"),
    mayAnswer && !pageId && acknowledgeButton(incident));
}

// `warning` says why nothing is watching, if that is so.
export function showAlarms({ unanswered = [], open = [], me }, warning, pageId) {
  const more = unanswered.length - MOST_SHOWN;
  fill(
    document.querySelector("#alarms"),
    unanswered.slice(0, MOST_SHOWN).map((incident) => alarm(incident, me.role !== "viewer", pageId)),
    more > 0 && el("div", { class: "banner alarm" }, el("a", { href: "#incidents&status=unanswered" }, `${more} more unanswered`)),
    warning && el("div", { class: "banner blind" }, el("strong", {}, warning)),
  );
  isFlashed = !isFlashed;
  const [first] = [...unanswered, ...open];
  const words = first ? title(first) : warning && "Not watching";
  document.title = `${unanswered.length ? (isFlashed ? "🔴 " : "⚠️ ") : ""}${words ? `${words} · ` : ""}Betimes`;
  if (unanswered.some((incident) => !incident.snoozed)) ring();
}

export const isMuted = () => speaker.state !== "running";
