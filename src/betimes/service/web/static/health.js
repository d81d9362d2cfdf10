import { call } from "./api.js";
import { button, capital, card, choice, el, fill, form, hint, row, shortTime, toast } from "./dom.js";
import { cameraCards, liveView, overlay, problemOf } from "./live.js";

const WALK_HELP = "Walk slowly over all of the floor, and then end the test. Squares mark where your feet were seen. "
  + "Green: your whole body was seen. Amber: some of the time. Red: too small, or cut off. Nobody needs to fall.";
const LENGTHS = [[15, "15 minutes"], [60, "1 hour"], [240, "4 hours"], [720, "12 hours"]];

const colour = (well) => (well >= 0.7 ? "#2f9e44" : well >= 0.3 ? "#f59f00" : "#e03131");

function cameraCard(name) {
  const [facts, controls, map] = [el("div"), el("div"), overlay()];
  const update = ({ camera, status }) => {
    const walk = camera.walk_test;
    const figures = [
      camera.problem,
      camera.size?.join(" × "),
      `${Math.round(camera.frames_per_second)} frames a second analysed`,
      `${camera.frames_skipped} skipped`,
      `${Math.max(camera.connections - 1, 0)} reconnections`,
    ];
    fill(facts, problemOf(camera) || el("p", { class: "good" }, "Watching"),
      camera.loss && el("p", { class: "bad" }, `Falls are judged by movement alone, so ${camera.loss}.`),
      hint(capital(figures.filter(Boolean).join(" · "))));
    fill(
      controls,
      status.me.role !== "viewer" && button(walk ? "End walk test" : "Start walk test", () => call("PUT", "walk-test", { camera: name }, { on: !walk })),
      walk && el("p", {}, WALK_HELP),
      camera.walk_advice?.map((sentence) => el("p", {}, sentence)),
    );
    fill(map, walk?.cells.map(({ column, row, well }) => el("rect", {
      class: "cell", fill: colour(well), x: column / walk.columns, y: row / walk.rows, width: 1 / walk.columns, height: 1 / walk.rows,
    })));
  };
  return Object.assign(card(name, liveView(name, map), facts, controls), { update });
}

function snoozeCard(cameras) {
  async function snooze(values) {
    const [minutes, camera] = [Number(values.get("minutes")), values.get("camera") || null];
    await call("PUT", "snooze", {}, { minutes, camera });
    const until = shortTime(Date.now() + minutes * 60000);
    toast(`Snoozed until ${until}. Nobody is told of ${camera ?? "any camera"} till then.`, () => call("PUT", "snooze", {}, { minutes: 0, camera }));
  }
  const cameraField = choice("Camera", "camera", [["", "All"], ...cameras.map(({ name }) => [name, name])]);
  return card("Snooze", hint("Incidents are still recorded, and a fall is told when the snooze ends."),
    form("Snooze", snooze, row(cameraField, choice("For", "minutes", LENGTHS))));
}

export function healthPage({ cameras, me, watching }) {
  const [each, list] = [cameraCards(cameraCard), el("div")];
  const test = () => call("POST", "test-alert").then(() => toast("A test is on its way."));
  const line = (name, problem, fine) => el("p", {}, `${name}: `, el("span", { class: problem ? "bad" : "good" }, capital(problem ?? fine)));
  const update = (status) => {
    each.update(status);
    fill(
      list,
      !status.outputs.length && el("p", { class: "bad" }, "There is no output, so alerts reach nobody's phone."),
      status.outputs.map(({ name, problem, sent, waiting }) => line(name, problem, `${sent} sent, ${waiting} waiting`)),
      line("Store", status.store.problem, "working"),
      status.outputs.length > 0 && row(button("Send a test alert", test)),
    );
  };
  const others = el("div", { class: "cards" }, me.role === "manager" && card("Outputs", list), watching && me.role !== "viewer" && snoozeCard(cameras));
  return { node: el("div", {}, each.node, others), update };
}
