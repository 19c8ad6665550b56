// Everything on the stage is in the image's own pixels, with whole numbers at their centres.
const CORNER = "Click where the rims meet the surface. At a rounded corner, click where they would meet.";
const CENTRE = "Click where it meets the rim.";
const STEPS = [
  ["a corner at the robot's end", CORNER],
  ["the other corner at the robot's end", CORNER],
  ["a corner at the far end", CORNER],
  ["the other corner at the far end", CORNER],
  ["one end of the centre line", CENTRE],
  ["the other end of the centre line", CENTRE],
];
const CHECK = "Drag a point to move it. Where the outline leaves a rim, click on the rim there.";
const GRIP = 12; // screen pixels
const MARGIN = 0.06; // of the picture, for corners that are just outside it

const byId = (id) => document.getElementById(id);
const stage = byId("stage");
const { picture, size: [width, height], most } = await (await fetch("opening")).json();
const points = [];
let held = null, edits = 0, asking = false, ended = false;

function element(name, attributes) {
  const made = document.createElementNS(stage.namespaceURI, name);
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, value);
  return made;
}

function drawPoints() {
  const unit = 1 / stage.getScreenCTM().a;
  byId("points").replaceChildren(...points.flatMap(([x, y], number) => {
    const label = element("text", { x: x + 9 * unit, y: y - 9 * unit, "font-size": 15 * unit });
    label.textContent = number + 1;
    return [element("circle", { cx: x, cy: y, r: 6 * unit }), label];
  }));
  const step = STEPS[points.length];
  byId("step").textContent = step ? `${points.length + 1} of ${STEPS.length}: click ${step[0]}` : "Check the outline and the puck";
  byId("hint").textContent = step ? step[1] : CHECK;
  byId("undo").disabled = !points.length;
}

function show({ fault = "", summary = "", outline = [], puck, picture, accepted }) {
  byId("result").textContent = fault ? `${fault[0].toUpperCase()}${fault.slice(1)}.` : summary;
  byId("result").className = fault ? "fault" : "";
  byId("outline").replaceChildren(...outline.map((line) => element("polyline", { points: line.join(" ") })));
  byId("puck").setAttribute("points", (puck ?? []).join(" "));
  if (picture) byId("picture").setAttribute("href", picture);
  byId("save").disabled = Boolean(fault || !puck || accepted);
  if (accepted) {
    ended = byId("undo").disabled = true;
    byId("step").textContent = "Done";
    byId("hint").textContent = "The terminal says where the calibration is. You can close this page.";
  }
}

async function ask(what) {
  try {
    return await (await fetch(what, { method: "POST", body: JSON.stringify(points) })).json();
  } catch {
    return { fault: "there is no answer: look at the terminal in which airhockey calibrate runs" };
  }
}

// One fit runs at a time, and only that of the points as they are now is shown.
async function fit() {
  if (asking || held !== null || points.length < STEPS.length) return;
  const asked = edits;
  asking = true;
  show({ summary: "Looking for the puck…" });
  const answer = await ask("fit");
  asking = false;
  if (asked === edits) show(answer);
  else fit();
}

function changed() {
  edits += 1;
  show({});
  drawPoints();
}

function pixelOf(event) {
  const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(stage.getScreenCTM().inverse());
  return [Number(x.toFixed(2)), Number(y.toFixed(2))];
}

stage.onpointerdown = (event) => {
  if (ended || event.button) return;
  const [x, y] = pixelOf(event);
  const near = points.findIndex(([u, v]) => Math.hypot(u - x, v - y) * stage.getScreenCTM().a < GRIP);
  if (near < 0 && points.length >= most) return;
  held = near < 0 ? points.push([x, y]) - 1 : near;
  stage.setPointerCapture(event.pointerId);
  changed();
};
stage.onpointermove = (event) => {
  const [x, y] = pixelOf(event), reach = Math.max(width, height) / 50;
  byId("loupe").setAttribute("viewBox", [x - reach, y - reach, 2 * reach, 2 * reach].join(" "));
  byId("sight").setAttribute("d", `M${x - reach / 4} ${y}h${reach / 2}M${x} ${y - reach / 4}v${reach / 2}`);
  if (held === null) return;
  points[held] = [x, y];
  changed();
};
stage.onpointerup = stage.onpointercancel = () => {
  if (held === null) return;
  held = null;
  fit();
};
byId("undo").onclick = () => {
  points.pop();
  changed();
  fit();
};
byId("save").onclick = async () => {
  byId("save").disabled = true;
  show(await ask("accept"));
};
window.onresize = () => ended || drawPoints();

const margin = MARGIN * Math.max(width, height);
stage.setAttribute("viewBox", [-margin, -margin, width + 2 * margin, height + 2 * margin].join(" "));
for (const [key, value] of Object.entries({ href: picture, width, height })) byId("picture").setAttribute(key, value);
drawPoints();
