// The picture of the table: where its camera stands, and what a drag on it does.
import { Lens } from "./lens.js";
import { Painter, corners } from "./paint.js";

const TURN = 0.006; // radians per pixel
const LOWEST_PITCH = 0.35; // radians
const HIGHEST_PITCH = 1.5;
const RIM_SHOWN = 0.05; // m
const GRIP = 0.2; // m: a drag that begins this near the far half is meant for it.

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export class Stage {
  // In a game the camera stands still behind the player's goal, and every drag leads the mallet.
  playing = false;
  playable = false;
  #turned = { yaw: 0, pitch: 0, zoom: 1 };
  #backdrop; #canvas; #lead; #scene; #frame; #lens; #painted; #drag; #due;

  // The table is painted on `backdrop`, and what moves on the `canvas` before it.
  constructor([backdrop, canvas], lead) {
    [this.#backdrop, this.#canvas, this.#lead] = [backdrop, canvas, lead];
    canvas.addEventListener("pointerdown", (event) => this.#press(event));
    canvas.addEventListener("pointermove", (event) => this.#move(event));
    canvas.addEventListener("lostpointercapture", ({ pointerId }) => {
      if (pointerId === this.#drag?.pointerId) this.#drag = null;
    });
    canvas.addEventListener("wheel", (event) => this.#turn(0, 0, Math.exp(-event.deltaY / 800)), { passive: true });
    new ResizeObserver(() => this.#repaint()).observe(canvas);
  }

  show(scene, frame) {
    [this.#scene, this.#frame] = [scene, frame];
    this.#repaint();
  }

  #press(event) {
    if (!this.#lens) return;
    this.#canvas.setPointerCapture(event.pointerId);
    const [place, [halfLength, halfWidth]] = [this.#lens.onTable(event.offsetX, event.offsetY), this.#scene.half];
    const far = place && place[0] > 0 && place[0] < halfLength + GRIP && Math.abs(place[1]) < halfWidth + GRIP;
    const leads = this.playable && (this.playing || far);
    this.#drag = { pointerId: event.pointerId, leads, x: event.offsetX, y: event.offsetY };
    if (leads && place) this.#lead(place);
  }

  #move({ pointerId, offsetX: x, offsetY: y }) {
    const drag = this.#drag;
    if (pointerId !== drag?.pointerId) return;
    const place = drag.leads && this.#lens.onTable(x, y);
    if (place) this.#lead(place);
    else if (!drag.leads) this.#turn(TURN * (drag.x - x), TURN * (y - drag.y), 1);
    Object.assign(drag, { x, y });
  }

  #turn(yaw, pitch, zoom) {
    if (this.playing) return;
    const was = this.#turned;
    this.#turned = { yaw: was.yaw + yaw, pitch: clamp(was.pitch + pitch, -0.6, 0.9), zoom: clamp(was.zoom * zoom, 0.6, 3) };
    this.#repaint();
  }

  #angles(width, height) {
    const tall = height / width;
    if (this.playing) return { yaw: 0, pitch: clamp(0.1 + 0.85 * tall, 0.5, 1.3), zoom: 1 };
    const [yaw, pitch] = tall > 1 ? [-0.12, 0.9] : [-1.2, 0.62];
    const turned = this.#turned;
    return { yaw: yaw + turned.yaw, pitch: clamp(pitch + turned.pitch, LOWEST_PITCH, HIGHEST_PITCH), zoom: turned.zoom };
  }

  // A player's picture is filled by the surface, and a watcher's has the arm too.
  #inSight() {
    const { table: [cabinet, surface], at_home: links } = this.#scene;
    const grown = (box, by) => ({ ...box, size: box.size.map((size) => size + 2 * by) });
    if (this.playing) return [-RIM_SHOWN, 2 * RIM_SHOWN].flatMap((z) => corners(grown(surface, RIM_SHOWN), z));
    const around = ({ start, end, radius }) => [start, end].flatMap((centre) =>
      [-radius, radius].flatMap((z) => corners(grown({ centre, size: [0, 0] }, radius), centre[2] + z)));
    return [...[-cabinet.size[2], RIM_SHOWN].flatMap((z) => corners(cabinet, z)), ...links.flatMap(around)];
  }

  #repaint() {
    this.#due ??= requestAnimationFrame(() => {
      this.#due = null;
      if (this.#frame && this.#canvas.clientHeight) this.#paint();
    });
  }

  #paint() {
    const { clientWidth: width, clientHeight: height } = this.#canvas;
    const [scene, { blackout }, angles] = [this.#scene, this.#frame, this.#angles(width, height)];
    const density = Math.min(devicePixelRatio, 2);
    const key = JSON.stringify([scene.run, blackout, angles, width, height, density]);
    if (key !== this.#painted) {
      this.#painted = key;
      this.#lens = new Lens(this.#inSight(), angles, width, height);
      for (const canvas of [this.#canvas, this.#backdrop]) {
        Object.assign(canvas, { width: density * width, height: density * height });
        canvas.getContext("2d").scale(density, density);
      }
      const table = blackout ? scene.dark_table : scene.table;
      new Painter(this.#backdrop.getContext("2d"), this.#lens).table(table, scene, blackout);
    }
    const context = this.#canvas.getContext("2d");
    context.clearRect(0, 0, width, height);
    new Painter(context, this.#lens).frame(this.#frame, scene.table);
  }
}
