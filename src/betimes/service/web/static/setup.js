import { go } from "./address.js";
import { call } from "./api.js";
import { button, capital, card, el, field, fill, form, hint, row, toast } from "./dom.js";
import { liveView } from "./live.js";

export const loginFields = () => row(
  field("User name", "username", { autocomplete: "off", autocapitalize: "none" }),
  field("Password", "password", { type: "password", autocomplete: "new-password" }),
);

export function newCameraForm(then) {
  async function add(values) {
    waiting.hidden = false;
    await call("POST", "settings/cameras", {}, Object.fromEntries(values)).finally(() => (waiting.hidden = true));
    await then(values.get("name").trim());
  }
  const waiting = el("p", { hidden: true }, "Asking the camera for a picture…");
  return form("Add the camera", add,
    field("Name", "name", { required: true, maxlength: 60, placeholder: "Lounge" }),
    field("Address", "address", { required: true, autocapitalize: "none", placeholder: "192.168.1.20" }),
    hint("Its number on your network is enough for most cameras. A whole rtsp:// address works too. Only that camera is contacted."),
    loginFields(), waiting);
}

export async function turn(name) {
  const { rotate } = (await call("GET", "settings")).cameras.find((camera) => camera.name === name);
  await call("PATCH", "settings/cameras", { name }, { rotate: (rotate + 90) % 360 });
}

export async function ring(name) {
  const own = ({ outputs }) => outputs.find((output) => output.name === name);
  const before = own(await call("GET", "status")).sent;
  await call("POST", "test-alert", { output: name });
  for (let tries = 0; tries < 30; tries++) {
    await new Promise((resolve) => setTimeout(resolve, 500));
    const { sent, problem } = own(await call("GET", "status"));
    if (sent > before) return toast("The test was sent. The phone should ring now.");
    if (problem && tries > 5) throw new Error(`The test was not sent: ${problem}.`);
  }
  throw new Error("The test has not been sent yet. See Health.");
}

// The topic is a secret, so it is shown here once and never again.
export function newPhoneForm(then) {
  const holder = el("div");
  async function add(values) {
    const given = Object.fromEntries([...values].filter(([, value]) => value.trim()));
    const { subscription, contacts } = await call("POST", "settings/contacts", {}, given);
    const { name } = contacts.at(-1);
    fill(
      holder,
      subscription && [
        el("p", {}, "Install the ntfy app. On Android, scan this code, or ", el("a", { href: subscription.link }, "open it on this phone"), "."),
        el("img", { class: "qr", src: subscription.qr, alt: "A QR code that subscribes the ntfy app" }),
        el("p", {}, "On an iPhone, add a subscription to the topic ", el("code", {}, subscription.topic), ` on ${subscription.server}.`),
        hint("This is not shown again. Let the app sound through “do not disturb”."),
      ],
      row(button(`Ring ${capital(name)}`, () => ring(name), { class: "main" }), button("Done", then)),
    );
  }
  holder.append(form("Add the phone", add,
    field("Whose phone", "name", { required: true, maxlength: 60, placeholder: "Anna" }),
    hint("Alerts go as a line of text through the public ntfy.sh, and no picture does."),
    el("details", {}, el("summary", {}, "Use another server or service"),
      field("Your own ntfy server", "server", { autocapitalize: "none", placeholder: "https://ntfy.sh" }),
      field("Or any Apprise URL", "url", { autocapitalize: "none", autocomplete: "off" }))));
  return holder;
}

const STEPS = {
  camera: () => card("1. Add a camera", newCameraForm((camera) => go("setup", { step: "picture", camera }))),
  picture: ({ camera }) => card("2. Check the picture", liveView(camera),
    el("p", {}, "People should stand upright in it, with their whole bodies and the floor in view. A corner above head height is best."),
    row(button("Turn it", () => turn(camera)), button("It is upright", () => go("setup", { step: "phone" }), { class: "main" }))),
  phone: () => card("3. Add a phone", newPhoneForm(() => go("setup", { step: "done" }))),
  done: () => card("Betimes is watching",
    el("p", {}, "Next, ", el("a", { href: "#health" }, "do the walk test"), " to find any blind spots, and ", el("a", { href: "#zones" }, "mark the bed and the sofa"), "."),
    el("p", {}, "It watches only while this computer is on and Betimes is running.")),
};

export function setupPage() {
  const node = el("div", { class: "narrow" });
  let shown;
  const update = (_, values) => {
    const step = Object.hasOwn(STEPS, values.step) ? values.step : "camera";
    if (shown !== step) node.replaceChildren(STEPS[step](values));
    shown = step;
  };
  return { node, update };
}
