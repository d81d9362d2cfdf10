import { call } from "./api.js";
import { button, capital, card, choice, el, field, form, hint, keyed, row, tick, toast } from "./dom.js";
import { liveView } from "./live.js";
import { loginFields, newCameraForm, newPhoneForm, ring, turn } from "./setup.js";

const SENSITIVITIES = [[0.35, "Fewer alarms"], [0.5, "Usual"], [0.65, "Fewer misses"]];
const HOURS_HELP = "Leave the hours empty for always, or write them like 22:00-06:00, or mon-fri 08:00-18:00; sat,sun.";

const hoursField = (label, name, hours) => field(label, name, { value: hours.join("; "), placeholder: "Always", autocapitalize: "none" });
const hoursOf = (text) => text.split(";").map((part) => part.trim()).filter(Boolean);

function tuningRow(kind, { sensitivity, hours }, isOn) {
  const options = SENSITIVITIES.some(([value]) => value === sensitivity) ? SENSITIVITIES : [...SENSITIVITIES, [sensitivity, `${sensitivity}`]];
  return el("fieldset", {}, tick(`Watch for ${kind}`, "detect", kind, isOn),
    row(choice(`Sensitivity to ${kind}`, `${kind} sensitivity`, options, sensitivity), hoursField(`Hours for ${kind}`, `${kind} hours`, hours)));
}

function cameraCard(camera, change) {
  const { name } = camera;
  function save(values) {
    const behaviours = Object.fromEntries(Object.keys(camera.behaviours).map((kind) =>
      [kind, { sensitivity: Number(values.get(`${kind} sensitivity`)), hours: hoursOf(values.get(`${kind} hours`)) }]));
    const [detect, privacy] = [values.getAll("detect"), values.has("skeleton") ? "skeleton" : "picture"];
    // Only what was changed is written, so that the rest goes on following the site's own settings.
    return change("PATCH", "cameras", name, {
      behaviours,
      name: values.get("name") === name ? undefined : values.get("name"),
      detect: `${detect.toSorted()}` === `${camera.detect.toSorted()}` ? undefined : detect,
      privacy: privacy === camera.privacy ? undefined : privacy,
    });
  }
  const reconnect = (values, node) => change("PATCH", "cameras", name, Object.fromEntries(values)).then(() => node.reset());
  const remove = () => confirm(`Stop watching “${name}”? Its incidents are kept.`) && change("DELETE", "cameras", name);
  return card(name, liveView(name), hint(camera.host), camera.gaps.map((gap) => el("p", { class: "bad" }, `${capital(gap)}.`)),
    row(button("Turn it", () => turn(name)), button("Remove", remove)),
    el("details", {}, el("summary", {}, "Name, kinds, sensitivity and hours"),
      form("Save", save, field("Name", "name", { value: name, required: true, maxlength: 60 }),
        tick("Show and keep stick figures only", "skeleton", "on", camera.privacy === "skeleton"),
        Object.entries(camera.behaviours).map(([kind, tuning]) => tuningRow(kind, tuning, camera.detect.includes(kind))), hint(HOURS_HELP))),
    el("details", {}, el("summary", {}, "Address and login"), hint("The saved ones are never shown. Enter all of them again."),
      form("Connect", reconnect, field("Address", "address", { required: true, autocapitalize: "none" }), loginFields())));
}

function contactCard(contact, cameras, change) {
  const { name, type } = contact;
  function save(values) {
    const chosen = values.getAll("cameras");
    if (cameras.length && !chosen.length) throw new Error("Choose at least one camera, or remove the contact.");
    const forPeople = type === "apprise" && { escalate_after: Math.round(60 * values.get("wait")), pictures: values.has("pictures") };
    return change("PATCH", "contacts", name, { cameras: chosen.length === cameras.length ? [] : chosen, hours: hoursOf(values.get("hours")), ...forPeople });
  }
  const remove = () => confirm(`Stop telling “${name}”?`) && change("DELETE", "contacts", name);
  const hears = (camera) => !contact.cameras.length || contact.cameras.includes(camera.normalize("NFKC").toLowerCase());
  return card(capital(name), row(button("Send a test", () => ring(name)), button("Remove", remove)),
    el("details", {}, el("summary", {}, "Cameras and hours"),
      form("Save", save, cameras.map((camera) => tick(camera, "cameras", camera, hears(camera))), hoursField("Hours", "hours", contact.hours), hint(HOURS_HELP),
        type === "apprise" && [
          field("Tell only after this many minutes unanswered", "wait", { type: "number", min: 0, step: "any", value: contact.escalate_after / 60 }),
          tick("Send the picture too, through that service", "pictures", "on", contact.pictures),
        ])));
}

function adding(title, make) {
  const holder = el("details");
  const reset = () => holder.replaceChildren(el("summary", {}, title), make(reset));
  reset();
  return card(null, holder);
}

export function settingsPage() {
  const [cameraList, contactList, phones] = [el("div", { class: "cards" }), el("div", { class: "cards" }), el("div")];
  let known;

  function show({ cameras, contacts, console_url: url }) {
    const names = cameras.map(({ name }) => name);
    keyed(cameraList, cameras, (camera) => JSON.stringify({ ...camera, rotate: 0 }), (camera) => cameraCard(camera, change));
    keyed(contactList, contacts, (contact) => JSON.stringify([contact, names]), (contact) => contactCard(contact, names, change));
    keyed(phones, [url], String, () => card("Answering from a phone",
      hint("With the address at which phones reach this console, an alert has a button that answers it."),
      form("Save", (values) => change("PUT", "console", null, { url: values.get("url") }), field("The console's address", "url", { type: "url", value: url }))));
  }
  async function change(method, part, name, body) {
    show(await call(method, `settings/${part}`, { name }, body));
    toast("It is saved and in use.");
  }
  function update({ cameras, outputs }) {
    const now = JSON.stringify([cameras, outputs].map((list) => list.map(({ name }) => name)));
    if (now !== known) call("GET", "settings").then(show).then(() => (known = now), () => {});
  }
  const node = el("div", { class: "stack" },
    el("h2", {}, "Cameras"), cameraList, adding("Add a camera", newCameraForm),
    el("h2", {}, "Contacts"), contactList, adding("Add a phone", newPhoneForm), phones);
  return { node, update };
}
