// Paints the robot pixel by pixel, since its links pass through one another.
import { dot } from "./lens.js";

const MOST_PIXELS = 250000; // A larger picture is painted coarser, and stretched.
const LIGHT = [-0.18, -0.4, 0.9]; // Towards it, on the screen: right, down and out.
const GLEAM = [-0.15, -0.3, 0.94]; // Where a surface that faces this way shines.
const sheet = document.createElement("canvas");

// `isTable(u, v)` says whether the table is at a pixel, where it hides all that is below it.
export function paintCapsules(pen, lens, links, isTable) {
  const balls = links.map(({ start, end, radius }) => [start, end].map((point) => {
    const [u, v, scale] = lens.project(point);
    return { u, v, r: radius * scale, depth: dot(point, lens.back), z: point[2] };
  }));
  const [left, top, right, bottom] = extent(balls.flat(), pen.canvas.clientWidth, pen.canvas.clientHeight);
  if (right <= left || bottom <= top) return;
  const fine = Math.min(pen.getTransform().a, Math.sqrt(MOST_PIXELS / ((right - left) * (bottom - top))));
  const image = new ImageData(Math.ceil(fine * (right - left)), Math.ceil(fine * (bottom - top)));
  const depths = new Float32Array(image.width * image.height).fill(-Infinity);
  const isHidden = (u, v) => isTable(left + u / fine, top + v / fine);
  links.forEach((link, n) => {
    const ends = balls[n].map((ball) => ({ ...ball, u: fine * (ball.u - left), v: fine * (ball.v - top), r: fine * ball.r }));
    paintOne(image, depths, ends, link, lens, isHidden);
  });
  Object.assign(sheet, { width: image.width, height: image.height }).getContext("2d").putImageData(image, 0, 0);
  pen.drawImage(sheet, left, top, image.width / fine, image.height / fine);
}

function extent(balls, width, height) {
  const edge = (axis, side) => side * Math.ceil(Math.max(...balls.map((ball) => side * ball[axis] + ball.r)));
  return [Math.max(edge("u", -1), 0), Math.max(edge("v", -1), 0), Math.min(edge("u", 1), width), Math.min(edge("v", 1), height)];
}

// A capsule is a ball that slides from `a` to `b`. Each pixel shows it where it comes nearest the eye.
function paintOne({ data, width, height }, depths, [a, b], { radius, colour }, lens, isHidden) {
  const [length, bearing] = [Math.hypot(b.u - a.u, b.v - a.v) || 1e-6, Math.atan2(b.v - a.v, b.u - a.u)];
  const [alongU, alongV] = [Math.cos(bearing), Math.sin(bearing)];
  const rise = ((b.depth - a.depth) * a.r) / radius;
  const lean = rise / Math.hypot(rise, length);
  const [left, top, right, bottom] = extent([a, b], width, height);
  const share = (distance) => Math.min(Math.max(distance / length, 0), 1);
  for (let v = top; v < bottom; v++) {
    for (let u = left; u < right; u++) {
      const du = u + 0.5 - a.u, dv = v + 0.5 - a.v;
      const along = du * alongU + dv * alongV, across = dv * alongU - du * alongV;
      const r = a.r + share(along) * (b.r - a.r);
      if (across * across >= r * r) continue;
      const t = share(along + lean * Math.sqrt(r * r - across * across));
      const x = (du - t * (b.u - a.u)) / r, y = (dv - t * (b.v - a.v)) / r;
      if (x * x + y * y >= 1) continue;
      const out = Math.sqrt(1 - x * x - y * y);
      if (a.z + t * (b.z - a.z) + radius * (out * lens.back[2] - y * lens.up[2]) < 0 && isHidden(u, v)) continue;
      const pixel = v * width + u, depth = a.depth + t * (b.depth - a.depth) + radius * out;
      const cover = Math.min(r * (1 - Math.sqrt(x * x + y * y)), 1);
      const behind = data[4 * pixel + 3] / 255;
      const weight = depth > depths[pixel] ? cover / (cover + behind * (1 - cover)) : 1 - behind;
      const light = 0.48 + 0.55 * Math.max(x * LIGHT[0] + y * LIGHT[1] + out * LIGHT[2], 0);
      const facing = Math.max(10 * (x * GLEAM[0] + y * GLEAM[1] + out * GLEAM[2]) - 9, 0);
      const gleam = 40 * facing * facing;
      for (let n = 0; n < 3; n++) data[4 * pixel + n] += weight * (light * colour[n] + gleam - data[4 * pixel + n]);
      data[4 * pixel + 3] = 255 * (cover + behind * (1 - cover));
      depths[pixel] = Math.max(depth, depths[pixel]);
    }
  }
}
