import { addressOf, go } from "./address.js";
import { call, showPicture } from "./api.js";
import { capital, card, el, field, fill, form, hint, localTime, row } from "./dom.js";
import { spanOf } from "./incidents.js";

const when = ({ utc, time, source }) => (utc ? localTime(utc) : `${Math.round(time)} s into ${source.split("/").pop()}`);

function table(title, rows) {
  const cell = ([name, value]) => el("td", {}, ["from", "to"].includes(name) ? localTime(value) : `${value}`);
  return rows.length > 0 && card(title, el("table", {},
    el("tr", {}, Object.keys(rows[0]).map((name) => el("th", {}, capital(name)))),
    rows.map((each) => el("tr", {}, Object.entries(each).map(cell)))));
}

function hitCard(hit, view) {
  const image = el("img", { class: "crop", alt: "" });
  showPicture(image, "search/crop", { id: hit.id }).catch(() => {});
  return card(null, image, el("p", {}, hit.camera), hint(when(hit)),
    el("a", { href: addressOf("search", { ...view, text: "", like: hit.id }) }, "More like this"));
}

async function answerTo(view) {
  const scope = { camera: view.camera, ...spanOf(view.day) };
  if (view.text || view.like) {
    const hits = await call("GET", "search/hits", { ...scope, text: view.text, like: view.like });
    return [hint(hits.length ? "These are the most alike, whether or not any is right. Likeness identifies nobody." : "Nobody was seen then."),
      el("div", { class: "hits" }, hits.map((hit) => hitCard(hit, view)))];
  }
  const { counts, crossings, gaps, errors, incidents } = await call("GET", "search/summary", { ...scope, detect: view.detect });
  const listed = incidents.map((each) => ({ when: when(each), what: `${capital(each.kind)}: ${each.camera}`, why: each.why }));
  return [errors.map((error) => el("p", { class: "bad" }, error)), !incidents.length && el("p", {}, "No incident was found."),
    table("By hour", counts), table("Crossings", crossings), table("Nothing was recorded", gaps), table("Incidents", listed)];
}

export function searchPage() {
  const results = el("div", { class: "stack" });
  const question = form("Search", (values) => go("search", { ...Object.fromEntries(values), asked: Date.now() }),
    field("Words", "text", { placeholder: "person with a red backpack" }),
    hint("With no words, it sums up the incidents of the kinds that you name, or of those that are watched for."),
    row(field("Kinds", "detect", { size: 12, autocapitalize: "none" }), field("Camera", "camera", { size: 12 }), field("Day", "day", { type: "date" })));
  let shown;
  async function update(_, view) {
    const key = JSON.stringify(view);
    if (key === shown) return;
    shown = key;
    for (const name of ["text", "detect", "camera", "day"]) question.elements[name].value = view[name] ?? "";
    if (!Object.values(view).some(Boolean)) return fill(results);
    fill(results, el("p", {}, "Searching…"));
    const answer = await answerTo(view).catch((error) => el("p", { class: "bad" }, capital(error.message)));
    if (key === shown) results.replaceChildren(...el("div", {}, answer).childNodes);
  }
  return { node: el("div", { class: "stack" }, card("Search the recordings", question), results), update };
}
