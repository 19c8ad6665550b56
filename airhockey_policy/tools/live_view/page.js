// The live page. All that a run says is put in as text, never as markup.
import { Controls } from "./controls.js";
import { Link } from "./link.js";
import { Stage } from "./stage.js";

const CALL_TIME = 2400; // ms
const LEAD_PATIENCE = 1000;
const MEMORY_COLUMNS = 16;

const byId = (id) => document.getElementById(id);
const link = new Link(show);
const stage = new Stage(document.querySelectorAll("#stage canvas"), lead);
const controls = new Controls(document.querySelector("fieldset"), ask);
let shown = {}, nextPlace = null, leading = false;

function element(tag, text = "", properties = {}) {
  return Object.assign(document.createElement(tag), { textContent: text, ...properties });
}

// Leaves the element alone unless `content` has changed, so that its text can be selected.
function fill(id, content, children) {
  const [target, key] = [byId(id), JSON.stringify(content)];
  if (target.filledWith === key) return;
  target.filledWith = key;
  target.replaceChildren(...children());
}

function say(id, text) {
  fill(id, text, () => text.split("`").map((part, n) => (n % 2 ? element("code", part) : part)));
}

// A refusal stands until the next answer, or until the arm's state changes.
function refuse(text) {
  say("refusal", text);
  byId("refusal").hidden = !text;
}

async function ask(name, value, patience) {
  const refusal = await link.ask(name, value, patience);
  refuse(refusal && `${name} was not accepted: ${refusal}`);
}

// One place is on its way at a time, and the newest follows it.
async function lead(place) {
  [stage.playing, nextPlace] = [true, place];
  if (leading) return;
  leading = true;
  while (nextPlace) {
    [place, nextPlace] = [nextPlace, null];
    await ask("lead", place, LEAD_PATIENCE);
  }
  leading = false;
}

function show() {
  const { scene, frame, lost, unstopped } = link;
  const fallback = `Use the arm's own safety stop${scene ? `, or ${scene.stop_command}` : ""}.`;
  byId("unstopped").hidden = !unstopped;
  say("unstopped-why", `The arm may still move: ${unstopped}. This page keeps trying. ${fallback}`);
  if (!frame) return;
  if (frame.run !== shown.run) begin(scene, frame);
  if (frame.state !== shown.state) refuse("");
  if (shown.playing && !frame.playing) stage.playing = false;
  if (frame.call[0] > shown.call[0] && frame.call[1]) announce(frame.call[1]);
  showBanner(link.replaced || (lost && !frame.ended) ? noConnection(scene) : frame.banner);
  for (const part of ["left", "figures", "right", "note"]) say(part, frame.score[part]);
  showControls(frame, !lost && !frame.ended);
  fill("rows", frame.rows, () => frame.rows.flatMap(([name, value]) => [element("dt", name), element("dd", value)]));
  showMemory(frame.memory);
  showCamera(frame.camera);
  document.body.classList.toggle("lost", lost && !frame.ended);
  document.body.classList.toggle("stale", lost || frame.ended);
  document.body.classList.toggle("playing", stage.playing);
  if (frame !== shown) stage.show(scene, frame);
  shown = frame;
}

function begin(scene, frame) {
  [shown, stage.playing] = [{ call: frame.call }, false];
  say("robot", scene.robot);
  checkToken();
  controls.offer(scene.choices);
  byId("legend").replaceChildren(...scene.legend.map(([name, shape, colour]) => {
    const [entry, sample] = [element("li", name), element("i", "", { className: shape })];
    sample.style.color = `rgb(${colour})`;
    entry.prepend(sample);
    if (name === "you") entry.dataset.needs = "lead";
    return entry;
  }));
}

async function checkToken() {
  const refusal = link.scene?.needs_token ? await link.ask(null) : "";
  say("locked", `Watching only: ${refusal}.`);
  byId("locked").hidden = !refusal;
}

function noConnection(scene) {
  const other = link.replaced ? " Another run has this address now." : "";
  const detail = `The arm's state is not known here. ${scene.stop_command} stops it.${other}`;
  return { title: "No connection", detail, tone: "dark" };
}

function showBanner({ title, detail, tone }) {
  say("title", title);
  say("detail", detail);
  byId("banner").className = tone;
  byId("follow").hidden = !link.replaced;
}

function showControls({ offered, values, ended }, live) {
  for (const part of document.querySelectorAll("[data-needs]")) part.hidden = !offered.includes(part.dataset.needs);
  for (const part of document.querySelectorAll("fieldset, #lead, #fire")) part.disabled = !live;
  controls.show(values);
  stage.playable = live && offered.includes("lead");
  say("lead", stage.playing ? "Watch" : "Play the robot");
  const hint = stage.playing ? "Drag to lead the green mallet." : "Drag on the far half to play, and elsewhere to look around.";
  say("hint", offered.includes("lead") && !ended ? hint : "");
}

function announce(call) {
  say("call", call);
  byId("call").animate({ opacity: [0, 1, 1, 0], offset: [0, 0.05, 0.85, 1] }, CALL_TIME);
}

function showMemory(levels) {
  const canvas = byId("memory");
  say("channels", levels.length ? `${levels.length} channels, red above zero` : "none in use");
  canvas.height = Math.ceil(levels.length / MEMORY_COLUMNS);
  const pen = canvas.getContext("2d");
  levels.forEach((level, n) => {
    pen.fillStyle = `rgb(${level > 0 ? "248 90 90" : "80 150 250"} / ${Math.abs(level)})`;
    pen.fillRect(n % MEMORY_COLUMNS, Math.floor(n / MEMORY_COLUMNS), 1, 1);
  });
}

function showCamera(number) {
  const [picture, source] = [byId("camera"), `camera?${link.scene.run}-${number}`];
  picture.hidden = !number;
  byId("no-camera").hidden = number !== 0;
  if (number && picture.complete && picture.getAttribute("src") !== source) picture.src = source;
}

// A second finger makes no click, and a key no pointer event.
byId("stop").addEventListener("pointerdown", () => link.stop());
byId("stop").addEventListener("click", (event) => event.detail || link.stop());
byId("give-up").addEventListener("click", () => link.endStopping());
byId("follow").addEventListener("click", () => link.follow());
byId("fire").addEventListener("click", () => ask("fire"));
byId("lead").addEventListener("click", () => {
  byId("fold").ariaExpanded = "false";
  stage.playing = !stage.playing;
  if (stage.playing) ask("play", "game").then(() => lead(link.scene.far_home));
});
byId("fold").addEventListener("click", ({ target }) => (target.ariaExpanded = target.ariaExpanded === "false"));
addEventListener("hashchange", checkToken);
link.resumeStopping();
link.watch();
