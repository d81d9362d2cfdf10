import { call } from "./api.js";
import { button, capital, choice, el, fill, toast } from "./dom.js";
import { liveView, overlay, together, verdict } from "./live.js";

const WALK_HELP = "Walk slowly over all of the floor. Squares mark where your feet were. Green: your whole body was "
  + "seen. Amber: some of the time. Red: too hidden, small or near the edge. Where you walked and no square "
  + "appears, you were not seen at all. Nobody needs to fall.";

const colour = (well) => (well >= 0.7 ? "#2f9e44" : well >= 0.3 ? "#f59f00" : "#e03131");

function cameraCard(name, at) {
  const [facts, controls, map] = [el("div"), el("div"), overlay()];
  const update = ({ cameras }) => {
    const camera = cameras[at];
    const walk = camera.walk_test;
    const figures = [
      camera.size?.join(" × "),
      `${Math.round(camera.frames_per_second)} frames a second analysed`,
      `${camera.frames_skipped} skipped`,
      `${Math.max(camera.connections - 1, 0)} reconnections`,
    ];
    fill(facts, el("p", {}, verdict(camera)),
      camera.loss && el("p", { class: "bad" }, `Falls are judged by movement alone, so ${camera.loss}.`),
      el("p", { class: "faint" }, figures.filter(Boolean).join(" · ")));
    fill(
      controls,
      walk && el("p", {}, WALK_HELP),
      button(walk ? "End walk test" : "Start walk test", () => call("PUT", "walk-test", { camera: name }, { on: !walk })),
    );
    fill(map, walk?.cells.map(({ column, row, well }) => el("rect", {
      class: "cell", fill: colour(well), x: column / walk.columns, y: row / walk.rows, width: 1 / walk.columns, height: 1 / walk.rows,
    })));
  };
  return { node: el("section", { class: "card" }, el("h2", {}, name), liveView(name, map), facts, controls), update };
}

function outputsCard(cameras) {
  const list = el("div");
  const [cameraField, camera] = choice("Camera", [["", "All"], ...cameras.map(({ name }) => [name, name])]);
  const [lengthField, minutes] = choice("For", [[15, "15 minutes"], [60, "1 hour"], [240, "4 hours"], [720, "12 hours"]]);
  const snooze = () => call("PUT", "snooze", {}, { minutes: Number(minutes.value), camera: camera.value || null });
  const test = button("Send a test alert", () => call("POST", "test-alert").then(() => toast("A test is on its way.")));
  const line = (name, problem, fine) => el("p", {}, `${name}: `, el("span", { class: problem ? "bad" : "good" }, capital(problem ?? fine)));
  const update = ({ outputs, store }) => {
    test.disabled = !outputs.length;
    fill(
      list,
      !outputs.length && el("p", { class: "bad" }, "There is no output, so alerts reach nobody's phone."),
      outputs.map(({ name, problem, sent, waiting }) => line(name, problem, `${sent} sent, ${waiting} waiting`)),
      line("Store", store.problem, "working"),
    );
  };
  const node = el("section", { class: "card" }, el("h2", {}, "Outputs"), list, el("div", { class: "row" }, test),
    el("div", { class: "row filters" }, cameraField, lengthField, button("Snooze", snooze)));
  return { node, update };
}

export const healthPage = ({ cameras }) =>
  together([...cameras.map((camera, at) => cameraCard(camera.name, at)), outputsCard(cameras)]);
