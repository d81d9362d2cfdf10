import { call, signIn } from "./api.js";
import { button, el, fill, localTime, repeat } from "./dom.js";
import { healthPage } from "./health.js";
import { answerButtons, incidentPage, incidentsPage, title } from "./incidents.js";
import { livePage } from "./live.js";
import { zonesPage } from "./zones.js";

const PAGES = { live: livePage, incidents: incidentsPage, incident: incidentPage, zones: zonesPage, health: healthPage };
const [main, banners] = [document.querySelector("main"), document.querySelector("#banners")];
let shown = {};

function show(key, make) {
  if (shown.key === key) return;
  shown = { key, ...make() };
  main.replaceChildren(shown.node);
}

function signInPage() {
  const field = el("input", { type: "password", autocomplete: "current-password" });
  const enter = () => signIn(field.value.trim().split("token=").pop());
  const node = el("section", { class: "card" }, el("h2", {}, "Sign in"),
    el("p", {}, "Run “betimes link” on the machine that watches, and open its link or paste it here."),
    el("div", { class: "row filters" }, el("label", {}, "Token", field), button("Sign in", enter, { class: "main" })));
  return { node };
}

const banner = (text, ...rest) => el("div", { class: "banner" }, el("strong", {}, text), rest);

function bannersOf({ open, troubles, snoozes }) {
  return [
    open.map((incident) => el("div", { class: "banner alarm" },
      el("a", { href: `#incident=${incident.id}` }, el("strong", {}, title(incident)), ` · ${localTime(incident.began)}`),
      answerButtons(incident))),
    troubles.map(({ what, problem }) => banner(`${what}: ${problem}`)),
    snoozes.map(({ camera, until }) => banner(`${camera ?? "Every camera"} is snoozed until ${localTime(until)}`,
      button("End snooze", () => call("PUT", "snooze", {}, { minutes: 0, camera })))),
  ];
}

async function refresh() {
  if (location.hash.startsWith("#token=")) {
    signIn(location.hash.slice("#token=".length));
    history.replaceState(null, "", "#live");
  }
  try {
    const status = await call("GET", "status");
    const [typed, id] = location.hash.slice(1).split("=");
    const name = Object.hasOwn(PAGES, typed) ? typed : status.cameras.length ? "live" : "incidents";
    show(JSON.stringify([name, id, status.cameras.map((camera) => camera.name)]), () => PAGES[name](status, id));
    shown.update?.(status);
    fill(banners, bannersOf(status));
    document.title = status.open.length ? `${title(status.open[0])} · Betimes` : "Betimes";
    for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash.startsWith(`#${name}`) ? "page" : null;
  } catch (error) {
    if (error.status === 401) show("sign-in", signInPage);
    else show("away", () => ({ node: el("div") }));
    fill(banners, error.status !== 401 && banner("Betimes cannot be reached. It may not be watching."));
  }
}

addEventListener("hashchange", refresh);
repeat(main, 300, refresh);
