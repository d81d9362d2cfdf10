import { call, fileAddress, showPicture } from "./api.js";
import { curvePlot } from "./curve.js";
import { button, capital, choice, el, fill, localTime, repeat } from "./dom.js";

const PAGE = 30;
const STATUSES = ["confirmed", "open", "unanswered", "false-alarm", "held", "withdrawn", "all"];

export const title = (incident) => `${capital(incident.kind)}: ${incident.place ?? incident.source}`;

export function answerButtons(incident, then = () => {}) {
  const act = (name) => () => call("POST", `incidents/${incident.id}/${name}`).then(then);
  return [
    incident.confirmed && !incident.acknowledged && button("Acknowledge", act("acknowledge"), { "data-id": incident.id }),
    incident.stage !== "ended" && button("Close", act("close"), { "data-id": incident.id }),
  ];
}

function tags(incident) {
  const others = [
    incident.false_alarm && incident.reason !== "false alarm" && "false alarm",
    incident.confirmed && (incident.acknowledged ? "acknowledged" : "unanswered"),
    incident.held && "held",
  ];
  return el(
    "p",
    {},
    el("span", { class: incident.reason ? "tag" : "tag open" }, incident.reason ?? "open"),
    others.map((text) => text && [" ", el("span", { class: "tag" }, text)]),
  );
}

function still(incident) {
  const image = el("img", { class: "still", alt: "The moment of confirmation" });
  if (incident.has_snapshot) showPicture(image, `incidents/${incident.id}/snapshot`).catch(() => {});
  return image;
}

function entry(incident) {
  return el(
    "a",
    { class: "card entry", href: `#incident=${incident.id}` },
    still(incident),
    el("div", {}, el("strong", {}, title(incident)), el("p", { class: "faint" }, localTime(incident.began)),
      el("p", {}, capital(incident.why)), tags(incident)),
  );
}

export function incidentsPage({ cameras }) {
  const any = (names) => [["", "All"], ...[...new Set(names)].map((name) => [name, name])];
  const [statusField, status] = choice("Show", STATUSES.map((name) => [name, capital(name.replace("-", " "))]));
  const [sourceField, source] = choice("Camera", any(cameras.map((camera) => camera.name)));
  const [kindField, kind] = choice("Kind", any(cameras.flatMap((camera) => camera.behaviours.map((each) => each.kind))));
  const day = el("input", { type: "date" });
  const list = el("div");
  let [limit, shown] = [PAGE, null];

  function query() {
    const midnight = (days) => new Date(new Date(`${day.value}T00:00`).getTime() + days * 864e5).toISOString();
    const span = day.value ? { since: midnight(0), before: midnight(1) } : {};
    return { status: status.value, source: source.value, kind: kind.value, ...span };
  }
  async function refresh() {
    const found = await call("GET", "incidents", { ...query(), limit }).catch(() => null);
    if (!found || JSON.stringify(found) === shown) return;
    shown = JSON.stringify(found);
    list.replaceChildren(...(found.length ? found.map(entry) : ["No incident matches."]));
    more.hidden = found.length < limit;
  }
  const more = button("Show more", () => refresh((limit = Math.min(limit + PAGE, 1000))), { hidden: "" });
  const save = async () => el("a", { href: await fileAddress("export", query()), download: "incidents.zip" }).click();
  const filters = el("div", { class: "row filters", onchange: refresh },
    statusField, sourceField, kindField, el("label", {}, "Day", day), button("Export", save));
  const node = el("div", {}, filters, list, more);
  repeat(node, 2000, refresh);
  return { node };
}

export function incidentPage(_, id) {
  const [media, story, actions] = [el("div"), el("div"), el("div", { class: "row" })];
  const path = `incidents/${encodeURIComponent(id)}`;
  let hasClip;

  async function show(incident) {
    const mark = (name, on) => () => call("PUT", `${path}/${name}`, {}, { on }).then(show);
    fill(
      story,
      el("h2", {}, title(incident)),
      tags(incident),
      incident.alerts.map((alert) => el("p", {},
        el("strong", {}, capital(alert.reason ?? alert.stage)),
        el("span", { class: "faint" }, ` ${alert.utc ? localTime(alert.utc) : `at ${alert.time.toFixed(1)} s`}`),
        el("br"), capital(alert.why))),
      curvePlot(incident),
      incident.confirmed && el("p", { class: "faint" }, `Sent to: ${incident.told.join(", ") || "no output"}`),
    );
    fill(
      actions,
      answerButtons(incident, show),
      button(incident.false_alarm ? "Not a false alarm" : "False alarm", mark("false-alarm", !incident.false_alarm)),
      button(incident.held ? "Release" : "Hold", mark("hold", !incident.held), { title: "A held incident is kept for ever" }),
    );
    if (hasClip === incident.has_clip) return;
    hasClip = incident.has_clip;
    const src = hasClip && (await fileAddress(`${path}/clip`).catch(() => null));
    media.replaceChildren(src
      ? Object.assign(el("video", { src, controls: "", autoplay: "", loop: "", playsinline: "" }), { muted: true })
      : incident.has_snapshot ? still(incident) : el("p", { class: "faint" }, "It has no picture."));
  }
  const node = el("div", { class: "cards" }, el("section", { class: "card" }, media, actions), el("section", { class: "card" }, story));
  repeat(node, 1000, () => call("GET", path).then(show, (error) => fill(story, capital(error.message))));
  return { node };
}
