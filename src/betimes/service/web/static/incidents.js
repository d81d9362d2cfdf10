import { addressOf, go } from "./address.js";
import { pathOf, title } from "./alarm.js";
import { call, download, showPicture, ticketed } from "./api.js";
import { button, capital, choice, el, field, fill, hint, keyed, localTime, repeat } from "./dom.js";

const [PAGE, MOST] = [30, 990];
const STATUSES = ["confirmed", "open", "unanswered", "false-alarm", "held", "withdrawn", "all"];
const OUTCOMES = { hurt: "hurt", unhurt: "unhurt", "not-a-fall": "false alarm" };

export function tags(incident) {
  const all = [
    incident.reason ?? "open",
    OUTCOMES[incident.outcome],
    incident.confirmed && (incident.acknowledged ? "acknowledged" : "unanswered"),
    incident.held && "held",
  ];
  const tag = (text) => [el("span", { class: ["open", "unanswered"].includes(text) ? "tag open" : "tag" }, text), " "];
  return el("p", {}, [...new Set(all)].filter(Boolean).map(tag));
}

export function still(incident) {
  const image = el("img", { class: "still", alt: "The moment of confirmation" });
  if (incident.has_snapshot) showPicture(image, `${pathOf(incident)}/snapshot`).catch(() => {});
  return image;
}

function entry(first) {
  const words = el("div");
  const update = (incident) => fill(words, el("strong", {}, title(incident)), hint(localTime(incident.began)), el("p", {}, capital(incident.why)), tags(incident));
  return Object.assign(el("a", { class: "card entry", href: `#incident=${first.id}` }, still(first), words), { update });
}

export function spanOf(day) {
  const midnight = new Date(`${day}T00:00`);
  if (Number.isNaN(midnight.getTime())) return {};
  const next = new Date(midnight.getFullYear(), midnight.getMonth(), midnight.getDate() + 1);
  return { since: midnight.toISOString(), before: next.toISOString() };
}

const queryOf = ({ status, source, kind, day }) => ({ status, source, kind, ...spanOf(day) });

async function openReport() {
  const tab = open();
  tab.location = new URL(await ticketed("report"), location.href);
}

export function incidentsPage({ cameras, me }) {
  const [filters, list, note] = [el("form", { class: "row filters" }), el("div"), el("p")];
  let [view, names] = [null, { source: new Set(), kind: new Set() }];
  const limit = () => Math.min(Number(view.limit) || PAGE, MOST);

  function showFilters() {
    const any = (name) => [["", "All"], ...[...new Set([...names[name], view[name]])].filter(Boolean).sort().map((each) => [each, each])];
    fill(
      filters,
      choice("Show", "status", STATUSES.map((name) => [name, capital(name.replace("-", " "))]), view.status),
      choice("Camera", "source", any("source"), view.source),
      choice("Kind", "kind", any("kind"), view.kind),
      filters.elements.day?.parentNode.cloneNode(true) ?? field("Day", "day", { type: "date" }),
      me.role !== "viewer" && [button("Export", () => download("export", queryOf(view))), button("This week's report", openReport)],
    );
    for (const name of ["status", "source", "kind", "day"]) {
      const wanted = view[name] ?? (name === "status" ? STATUSES[0] : "");
      if (filters.elements[name].value !== wanted && (name !== "day" || filters.elements.day !== document.activeElement)) filters.elements[name].value = wanted;
    }
  }
  async function refresh() {
    const asked = view;
    const found = await call("GET", "incidents", { ...queryOf(asked), limit: limit() });
    if (asked !== view) return;
    keyed(list, found, (incident) => `${incident.id} ${incident.has_snapshot}`, entry);
    note.textContent = found.length ? "" : "No incident matches.";
    more.hidden = found.length < limit() || limit() === MOST;
    for (const incident of found) for (const name of ["source", "kind"]) names[name].add(incident[name]);
    showFilters();
  }
  function update(_, values) {
    if (JSON.stringify(values) === JSON.stringify(view)) return;
    view = values;
    showFilters();
    refresh().catch((error) => (note.textContent = capital(error.message)));
  }
  const more = button("Show more", () => location.replace(addressOf("incidents", { ...view, limit: limit() + PAGE })), { hidden: true });
  for (const { name, behaviours } of cameras) {
    names.source.add(name);
    behaviours.forEach(({ kind }) => names.kind.add(kind));
  }
  filters.addEventListener("change", () => go("incidents", Object.fromEntries(new FormData(filters))));
  filters.addEventListener("submit", (event) => event.preventDefault());
  const node = el("div", {}, filters, note, list, more);
  repeat(node, 2000, async () => view && refresh());
  return { node, update };
}
