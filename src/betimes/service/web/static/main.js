import { addressOf, currentView } from "./address.js";
import { isMuted, showAlarms, title } from "./alarm.js";
import { call, tryKey } from "./api.js";
import { button, capital, el, fill, shortTime, toast } from "./dom.js";
import { healthPage } from "./health.js";
import { incidentPage } from "./incident.js";
import { incidentsPage } from "./incidents.js";
import { livePage } from "./live.js";
import { accountPage, peoplePage, signInPage } from "./people.js";
import { searchPage } from "./search.js";
import { settingsPage } from "./settings.js";
import { setupPage } from "./setup.js";
import { zonesPage } from "./zones.js";

const PAGES = { live: livePage, incidents: incidentsPage, incident: incidentPage, health: healthPage, account: accountPage };
const MANAGERS_PAGES = { zones: zonesPage, settings: settingsPage, setup: setupPage, people: peoplePage };
const TABS = ["live", "incidents", "search", "zones", "health", "settings", "people", "account"];
const [main, banners, nav] = ["main", "#banners", "nav"].map((name) => document.querySelector(name));
let [shown, status, failures, asked, answered] = [{}, null, 0, 0, 0];

function show(key, make) {
  if (shown.key === key) return;
  shown = { key, ...make() };
  main.replaceChildren(shown.node);
}

const banner = (text, ...rest) => el("div", { class: "banner" }, el("span", {}, text), rest);

function bannersOf({ open, troubles, snoozes, me, watching }) {
  return [
    open.filter((incident) => incident.acknowledged).map((incident) => banner(
      el("a", { href: `#incident=${incident.id}` }, `${title(incident)} is still open. ${capital(incident.acknowledged_by ?? "someone")} is on it.`))),
    troubles.filter(({ what }) => what !== "Watching").map(({ what, problem }) => banner(el("a", { href: "#health" }, `${what}: ${problem}`))),
    snoozes.map(({ camera, until }) => banner(`${camera ?? "Every camera"} is snoozed until ${shortTime(until)}`,
      me.role !== "viewer" && button("End snooze", () => call("PUT", "snooze", {}, { minutes: 0, camera }), { "data-camera": camera }))),
    watching && isMuted() && banner("Alarms make no sound here until you tap the page."),
  ];
}

function warningOf() {
  if (failures > 1 || !status) return "Betimes cannot be reached. It may not be watching.";
  if (!status.watching) return "Nothing is watching. This page only shows stored incidents.";
  if (!status.cameras.length) return "Nothing is watching: there is no camera yet.";
  return status.cameras.every((camera) => camera.ended || camera.problem?.startsWith("no picture")) && "Nothing is watching: no camera has a picture.";
}

function render() {
  const { name: typed, values } = currentView();
  showAlarms(status ?? {}, warningOf(), values.incident);
  if (!status) return;
  const pages = { ...PAGES, ...(status.me.role === "manager" && MANAGERS_PAGES),
    ...(status.has_index && status.me.role !== "viewer" && { search: searchPage }) };
  const usual = status.cameras.length ? "live" : status.watching && pages.setup ? "setup" : "incidents";
  const name = Object.hasOwn(pages, typed) ? typed : usual;
  if (name !== typed) history.replaceState(null, "", addressOf(name));
  show(JSON.stringify([name, values.incident, status.me]), () => pages[name](status, values));
  shown.update?.(status, values);
  fill(banners, bannersOf(status));
  fill(nav, TABS.filter((tab) => pages[tab] && (status.watching || !["zones", "settings"].includes(tab))).map((tab) =>
    el("a", { href: `#${tab}`, "aria-current": tab.startsWith(name) && "page" }, capital(tab))));
}

async function refresh() {
  const { token } = currentView().values;
  if (token) {
    history.replaceState(null, "", "#");
    await tryKey(token).catch((error) => toast(error.message));
  }
  const turn = ++asked;
  const answer = await call("GET", "status").catch((error) => error);
  if (turn < answered) return;
  answered = turn;
  if (answer.status === 401) {
    status = null;
    [banners, nav].forEach((node) => fill(node));
    showAlarms({}, "You are signed out, so no alarm shows here.");
    return show("sign-in", signInPage);
  }
  [status, failures] = answer instanceof Error ? [status, failures + 1] : [answer, 0];
  render();
}

addEventListener("hashchange", () => (status && !currentView().values.token ? render() : refresh()));
addEventListener("acted", refresh);
new Worker("tick.js").onmessage = refresh;
refresh();
