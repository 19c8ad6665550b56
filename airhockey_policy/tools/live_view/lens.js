// A perspective camera that stands back until all that it is given fills the picture.
const DISTANCE = 2.1; // times the size of what it shows
const MARGIN = 8; // pixels

export const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
export const mix = (a, b, share) => a.map((value, n) => value + share * (b[n] - value));

export class Lens {
  // `yaw` is the eye's bearing from +x, and `pitch` its angle above the table.
  constructor(points, { yaw, pitch, zoom }, width, height) {
    const [cy, sy, cp, sp] = [Math.cos(yaw), Math.sin(yaw), Math.cos(pitch), Math.sin(pitch)];
    this.right = [-sy, cy, 0];
    this.up = [-cy * sp, -sy * sp, cp];
    this.back = [cy * cp, sy * cp, sp];
    const [low, high] = bounds(points);
    const distance = DISTANCE * Math.hypot(...high.map((value, n) => value - low[n]));
    this.eye = mix(low, high, 0.5).map((value, n) => value + distance * this.back[n]);
    [this.focal, this.middle] = [1, [0, 0]];
    const [[left, top], [right, bottom]] = bounds(points.map((point) => this.project(point)));
    const room = [width, height].map((size) => Math.max(size - 2 * MARGIN, 1));
    this.focal = zoom * Math.min(room[0] / (right - left), room[1] / (bottom - top));
    this.middle = [width - this.focal * (left + right), height - this.focal * (top + bottom)].map((v) => v / 2);
  }

  // Returns the pixel, and the pixels per metre there.
  project([x, y, z = 0]) {
    const ray = [x - this.eye[0], y - this.eye[1], z - this.eye[2]];
    const scale = this.focal / Math.max(-dot(ray, this.back), 0.01);
    return [this.middle[0] + scale * dot(ray, this.right), this.middle[1] - scale * dot(ray, this.up), scale];
  }

  // Returns the place in the table's plane that a pixel shows, or null above the horizon.
  onTable(u, v) {
    const [across, down] = [(u - this.middle[0]) / this.focal, (v - this.middle[1]) / this.focal];
    const ray = this.back.map((back, n) => across * this.right[n] - down * this.up[n] - back);
    return ray[2] < 0 ? [0, 1].map((n) => this.eye[n] - (ray[n] * this.eye[2]) / ray[2]) : null;
  }
}

function bounds(points) {
  return [Math.min, Math.max].map((extreme) => points[0].map((_, n) => extreme(...points.map((p) => p[n]))));
}
