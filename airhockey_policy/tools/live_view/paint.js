// Paints the solids from back to front on a plain canvas, which needs no graphics card.
import { paintCapsules } from "./capsules.js";
import { dot, mix } from "./lens.js";

const SUN = [0.25, -0.35]; // A shadow's offset, per metre of height.
const HOLE_SPACING = 0.065; // m
const OBSTACLE_OPACITY = 0.45;

const shade = (colour, light) => `rgb(${colour.map((value) => value * light)})`;
const top = ({ centre, size }) => centre[2] + size[2] / 2;

export function corners({ centre, size }, z) {
  return [[1, -1], [1, 1], [-1, 1], [-1, -1]].map(([x, y]) => [centre[0] + (x * size[0]) / 2, centre[1] + (y * size[1]) / 2, z]);
}

export class Painter {
  constructor(context, lens) {
    [this.pen, this.lens] = [context, lens];
  }

  // All that only changes with the camera or a blackout.
  table(shapes, { half, markings, obstacles }, dark) {
    const [cabinet, surface] = shapes;
    const isRaised = (shape) => top(shape) > 1e-6;
    Object.assign(this.pen, { shadowColor: "#000a", shadowBlur: 40, shadowOffsetY: 22 });
    this.#fill(corners(cabinet, cabinet.centre[2] - cabinet.size[2] / 2), "#000");
    this.pen.shadowColor = "transparent";
    this.#obstacles(obstacles.filter((shape) => !isRaised(shape)));
    for (const shape of shapes) if (!isRaised(shape)) this.#boxes([shape]);
    this.#holes(half, mix(surface.colour, [110, 125, 150], 0.4));
    for (const line of markings) this.#line({ ...line, colour: mix(line.colour, surface.colour, dark ? 0.65 : 0) });
    this.#boxes(shapes.filter(isRaised));
    this.#obstacles(obstacles.filter(isRaised));
  }

  // All that moves.
  frame({ rings, shapes, links }, [cabinet, surface]) {
    this.#shadows(links, surface);
    for (const ring of rings) this.#line(ring);
    for (const shape of [...shapes].sort((a, b) => dot(a.centre, this.lens.back) - dot(b.centre, this.lens.back))) {
      if (shape.kind === "box") this.#boxes([shape]);
      else this.#disc(shape);
    }
    const isTable = (u, v) => this.lens.onTable(u, v)?.every((value, n) => Math.abs(value) < cabinet.size[n] / 2);
    paintCapsules(this.pen, this.lens, links, isTable);
  }

  // The play shows through them.
  #obstacles(boxes) {
    this.pen.globalAlpha = OBSTACLE_OPACITY;
    for (const box of boxes) this.#boxes([box]);
    this.pen.globalAlpha = 1;
  }

  #trace(points) {
    for (const point of points) this.pen.lineTo(...this.lens.project(point).slice(0, 2));
  }

  #fill(points, style) {
    this.pen.beginPath();
    this.#trace(points);
    this.pen.closePath();
    // The stroke closes the seam between two faces.
    Object.assign(this.pen, { fillStyle: style, strokeStyle: style, lineWidth: 0.6, lineJoin: "round" });
    this.pen.fill();
    this.pen.stroke();
  }

  // Boxes of one height: no side can hide a top.
  #boxes(boxes) {
    for (const box of boxes) {
      const [upper, lower] = [corners(box, top(box)), corners(box, top(box) - box.size[2])];
      [[1, 0, 0], [0, 1, 0], [-1, 0, 0], [0, -1, 0]].forEach((outward, n) => {
        const next = (n + 1) % 4;
        if (dot(outward, this.lens.eye) > dot(outward, upper[n])) {
          this.#fill([upper[n], upper[next], lower[next], lower[n]], shade(box.colour, n % 2 ? 0.74 : 0.6));
        }
      });
    }
    for (const box of boxes) this.#fill(corners(box, top(box)), shade(box.colour, 1));
  }

  #disc({ centre: [x, y, z], size: [width, , height], colour }) {
    const [[u, foot, scale], [across, head]] = [z - height / 2, z + height / 2].map((h) => this.lens.project([x, y, h]));
    const [pen, radius] = [this.pen, (scale * width) / 2];
    const flat = radius * this.lens.back[2];
    pen.beginPath();
    pen.ellipse(u, foot, radius, flat, 0, 0, 2 * Math.PI);
    pen.ellipse(u, foot, radius, flat, 0, 0, Math.PI);
    pen.ellipse(across, head, radius, flat, 0, Math.PI, 2 * Math.PI);
    pen.fillStyle = shade(colour, 0.62);
    pen.fill();
    pen.beginPath();
    pen.ellipse(across, head, radius, flat, 0, 0, 2 * Math.PI);
    pen.fillStyle = shade(colour, 1);
    pen.fill();
  }

  #line({ points, width, colour }) {
    this.pen.beginPath();
    this.#trace(points);
    const lineWidth = width * this.lens.project(points[0])[2] * Math.sqrt(this.lens.back[2]);
    Object.assign(this.pen, { strokeStyle: shade(colour, 1), lineWidth, lineCap: "butt" }).stroke();
  }

  #holes([halfLength, halfWidth], colour) {
    const steps = (half) => {
      const count = Math.round((2 * half) / HOLE_SPACING);
      return Array.from({ length: count }, (_, n) => half * ((2 * n + 1) / count - 1));
    };
    this.pen.fillStyle = shade(colour, 1);
    for (const x of steps(halfLength)) {
      for (const y of steps(halfWidth)) this.pen.fillRect(...this.lens.project([x, y]).slice(0, 2), 1.3, 1.3);
    }
  }

  // Adds the outline of two circles, and of all between them.
  #sweep([u0, v0, r0], [u1, v1, r1]) {
    const [length, along] = [Math.hypot(u1 - u0, v1 - v0), Math.atan2(v1 - v0, u1 - u0)];
    const half = Math.acos(Math.max(-1, Math.min(1, (r0 - r1) / (length || 1e-9))));
    this.pen.moveTo(u0 + r0 * Math.cos(along + half), v0 + r0 * Math.sin(along + half));
    this.pen.arc(u0, v0, r0, along + half, along + 2 * Math.PI - half);
    this.pen.arc(u1, v1, r1, along - half, along + half);
  }

  #shadows(links, surface) {
    this.pen.save();
    this.pen.beginPath();
    this.#trace(corners(surface, 0));
    this.pen.clip();
    this.pen.beginPath();
    for (const { start, end, radius } of links) {
      const ends = [start, end].map(([x, y, z]) => this.lens.project([x + SUN[0] * z, y + SUN[1] * z]));
      this.#sweep(...ends.map(([u, v, scale]) => [u, v, radius * scale * this.lens.back[2]]));
    }
    this.pen.fillStyle = "#0b12201c";
    this.pen.fill();
    this.pen.restore();
  }
}
