import { acknowledgeButton, answer, pathOf, title } from "./alarm.js";
import { call, download, fileAddress } from "./api.js";
import { curvePlot } from "./curve.js";
import { button, capital, card, el, fill, form, hint, lasting, localTime, row } from "./dom.js";
import { still, tags } from "./incidents.js";

function outcomeButtons(incident) {
  const isFall = incident.kind === "fall";
  const choices = [...(isFall ? [["hurt", "Fell, and hurt"], ["unhurt", "Fell, unhurt"]] : []), ["not-a-fall", isFall ? "Not a fall" : "False alarm"]];
  const set = (outcome) => call("PUT", `${pathOf(incident)}/outcome`, {}, { outcome });
  return choices.map(([outcome, label]) => {
    const isChosen = incident.outcome === outcome;
    const closes = outcome === "not-a-fall" && !incident.reason;
    const act = () => (closes ? answer(incident, "PUT", "outcome", { outcome }, "Closed as a false alarm.") : set(isChosen ? null : outcome));
    return button(label, act, { "aria-pressed": `${isChosen}`, "data-closes": `${closes}` });
  });
}

function answerOf(incident, mayAnswer) {
  if (!incident.confirmed) return hint("This early alert was not borne out, and nobody was told.");
  if (!incident.acknowledged) return mayAnswer ? acknowledgeButton(incident) : el("p", { class: "bad" }, "Nobody has answered.");
  const wait = incident.seconds_to_answer;
  return el("p", { class: "good" }, `${capital(incident.acknowledged_by ?? "someone")} answered${wait === null ? "" : ` after ${lasting(wait)}`}.`);
}

function otherButtons(incident) {
  const path = pathOf(incident);
  const canReopen = ["closed", "false alarm"].includes(incident.reason) || (incident.acknowledged && !incident.reason);
  return [
    button("Download", () => download(`${path}/page`)),
    button(incident.held ? "Release" : "Hold", () => call("PUT", `${path}/hold`, {}, { on: !incident.held }), { title: "A held incident is kept for ever" }),
    !incident.reason && button("Close", () => answer(incident, "POST", "close", undefined, "Closed.")),
    canReopen && button(incident.reason ? "Reopen" : "Take back the answer", () => call("POST", `${path}/reopen`)),
  ];
}

const storyOf = (incident) => [
  incident.seconds_on_floor !== null && el("p", {}, `On the floor for ${lasting(incident.seconds_on_floor)}.`),
  incident.alerts.map((alert) => el("p", {},
    el("strong", {}, capital(alert.reason ?? alert.stage)),
    el("span", { class: "faint" }, ` ${alert.utc ? localTime(alert.utc) : `at ${alert.time.toFixed(1)} s`}`),
    el("br"), capital(alert.why))),
  curvePlot(incident),
  incident.confirmed && hint(`Sent to: ${incident.told.join(", ") || "no output"}`),
];

export function incidentPage({ me }, { incident: id }) {
  const [head, media, story, notes] = [el("div"), el("div"), el("div"), el("div")];
  const [answered, outcomes, others] = [el("div", { class: "answer" }), row(), row()];
  const [path, mayAnswer] = [pathOf({ id }), me.role !== "viewer"];
  let [shownMedia, asked] = [null, 0];

  async function showMedia(incident) {
    const wanted = incident.has_clip ? "clip" : incident.has_snapshot ? "snapshot" : "nothing";
    if (shownMedia === wanted) return;
    shownMedia = wanted;
    if (wanted !== "clip" || !media.firstChild) media.replaceChildren(incident.has_snapshot ? still(incident) : hint("It has no picture."));
    const src = wanted === "clip" && (await fileAddress(`${path}/clip`).catch(() => (shownMedia = null)));
    if (src) media.replaceChildren(Object.assign(el("video", { src, controls: true, autoplay: true, loop: true, playsinline: true }), { muted: true }));
  }
  function show(incident) {
    fill(head, el("h2", {}, title(incident)), hint(localTime(incident.began)), tags(incident));
    fill(answered, answerOf(incident, mayAnswer));
    fill(outcomes, mayAnswer && incident.confirmed && outcomeButtons(incident));
    fill(others, mayAnswer && otherButtons(incident));
    fill(notes, incident.notes.map(({ by, at, text }) => el("p", { class: "written" }, el("span", { class: "faint" }, `${by}, ${localTime(at)}`), el("br"), text)));
    fill(story, storyOf(incident));
    showMedia(incident);
  }
  function update() {
    const turn = ++asked;
    call("GET", path).then((incident) => turn > asked - 2 && show(incident), (error) => error.status === 404 && fill(head, el("h2", {}, "There is no such incident.")));
  }
  const addNote = (values, node) => call("POST", `${path}/notes`, {}, { text: values.get("text") }).then(() => node.reset());
  const noteForm = form("Add note", addNote, el("label", {}, "Note", el("textarea", { name: "text", required: true, maxlength: 2000, rows: 2 })));
  const node = el("div", { class: "cards" }, card(null, head, answered, media, outcomes, notes, mayAnswer && noteForm, others), card(null, story));
  return { node, update };
}
