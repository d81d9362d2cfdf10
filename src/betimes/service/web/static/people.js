import { call, tryKey, useKey } from "./api.js";
import { button, capital, card, choice, el, field, fill, form, hint, keyed, localTime, row, tick, toast } from "./dom.js";

const ROLES = [["carer", "Carer: answers alerts"], ["viewer", "Viewer: only looks"], ["manager", "Manager: changes everything"]];
const TRAIL_PAGE = 50;

const newPassword = (label, required) => field(label, "password", { type: "password", autocomplete: "new-password", minlength: 10, required });

export function signInPage() {
  const byName = async (values) => useKey((await call("POST", "sign-in", {}, Object.fromEntries(values))).key);
  const byToken = (values) => tryKey(values.get("token").trim().split("token=").pop());
  const node = el("div", { class: "narrow stack" },
    card("Sign in", form("Sign in", byName,
      field("Name", "name", { required: true, autocomplete: "username" }),
      field("Password", "password", { required: true, type: "password", autocomplete: "current-password" }))),
    card("Or use the household's link", hint("Run “betimes link” on the machine that watches, and open its link or paste it here."),
      form("Use the link", byToken, field("Link or token", "token", { required: true, type: "password", autocomplete: "off" }))));
  return { node };
}

export function accountPage({ me }) {
  async function change(values, node) {
    useKey((await call("PUT", "password", {}, { old: values.get("old"), new: values.get("password") })).key);
    node.reset();
    toast("Your password is changed, and your other devices are signed out.");
  }
  const signOut = () => call("POST", "sign-out").then(() => useKey(null));
  const node = el("div", { class: "narrow stack" },
    card(me.has_password ? me.name : "The household's link", el("p", {}, `You are signed in as a ${me.role}.`), row(button("Sign out", signOut))),
    me.has_password && card("Change your password", form("Change it", change,
      field("Present password", "old", { type: "password", required: true, autocomplete: "current-password" }), newPassword("New password", true))));
  return { node };
}

function accountForm(account, cameras, change) {
  async function save(values, node) {
    const role = values.get("role");
    const chosen = role === "manager" || values.has("every") ? null : values.getAll("cameras");
    if (chosen?.length === 0) throw new Error("Choose at least one camera.");
    await change(account ? "PUT" : "POST", "accounts", {}, { name: account?.name ?? values.get("name"), role, cameras: chosen, password: values.get("password") || null });
    node.reset();
  }
  return form(account ? "Save" : "Add the person", save,
    !account && field("Name", "name", { required: true, maxlength: 60, autocomplete: "off" }),
    newPassword(account ? "A new password, if they need one" : "Password, of ten characters or more", !account),
    choice("Role", "role", ROLES, account?.role),
    tick("Every camera, also those added later", "every", "on", account?.cameras === null),
    [...new Set([...cameras, ...(account?.cameras ?? [])])].map((name) => tick(name, "cameras", name, account?.cameras?.includes(name))));
}

function personCard(account, cameras, change) {
  const { name, role, sessions } = account;
  const remove = () => confirm(`Remove “${name}”? What they did stays on record.`) && change("DELETE", "accounts", { name });
  const deviceOf = (agent) => agent.match(/Android|iPhone|iPad|Windows|Macintosh|Linux/g)?.at(-1) ?? "A device";
  return card(name, hint(`${capital(role)}: ${account.cameras?.join(", ") ?? "every camera"}`),
    sessions.map(({ id, device, seen }) => row(el("span", { class: "grow" }, `${deviceOf(device)}, used ${localTime(seen)}`),
      button("Sign it out", () => change("DELETE", "sessions", { id })))),
    el("details", {}, el("summary", {}, "Change"), accountForm(account, cameras, change), row(button("Remove", remove))));
}

export function peoplePage(status) {
  const [list, trail, cameras] = [el("div", { class: "cards" }), el("div"), status.cameras.map(({ name }) => name)];
  let [entries, isLoaded] = [[], false];

  async function showTrail(earlier = []) {
    const page = await call("GET", "trail", { limit: TRAIL_PAGE, before: earlier.at(-1)?.number });
    entries = [...earlier, ...page];
    more.hidden = page.length < TRAIL_PAGE;
    fill(trail, entries.map(({ at, who, action, subject }) =>
      el("p", {}, el("span", { class: "faint" }, localTime(at)), " ", el("strong", {}, capital(who)), ` ${action}${subject && ": "}${subject}`)));
  }
  async function show(accounts) {
    keyed(list, accounts, JSON.stringify, (account) => personCard(account, cameras, change));
    await showTrail();
    isLoaded = true;
  }
  const change = (...parts) => call(...parts).then(show).then(() => toast("Saved."));
  const more = button("Show earlier", () => showTrail(entries), { hidden: true });
  const node = el("div", { class: "stack" }, list,
    card(null, el("details", {}, el("summary", {}, "Add a person"), accountForm(null, cameras, change))), card("Who did what", trail, more));
  return { node, update: () => isLoaded || call("GET", "accounts").then(show).catch(() => {}) };
}
