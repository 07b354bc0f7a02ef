// A lazy or a voxel world. The page holds a quadtree of sheets over each face, finer toward the eye, and asks for those it lacks.

import { STRATA_WORDS } from "./blocks.js";
import { Sheet, World, gapTo } from "./world.js";

const LARGEST_SAMPLE_PIXELS = 4.5;
const MOST_SLOTS = 768;
const QUARTERS = [
  [0, 0],
  [1, 0],
  [0, 1],
  [1, 1],
];

export class StreamedWorld extends World {
  #send;
  #roots;
  /** By key, those longest out of view first. */
  #held = new Map();
  #watched;
  #level;
  /** Whether all that is in view is as fine as it will get. */
  isSharp = false;

  constructor(description, mostLayers, send) {
    super(description);
    const { side, coarsest } = this.pyramid;
    [this.sheetSize, this.slots, this.#send] = [[side, side], Math.min(mostLayers, MOST_SLOTS), send];
    this.#roots = Array.from({ length: this.faces }, (_, face) => ({ face, u: 0, v: 0, stride: coarsest }));
    this.#level = this.highestLevel;
    this.#watch(this.#roots);
  }

  get sheets() {
    return [...this.#held.values()];
  }

  /** The finest that holds a cell. */
  sheetAt(face, u, v) {
    let found;
    for (let stride = this.pyramid.coarsest; stride >= 1; stride /= 2) {
      const sheet = this.#held.get(this.#key({ face, u, v, stride }));
      if (!sheet) break;
      found = sheet;
    }
    return found;
  }

  /** Take in a frame's sheets, and return the rectangles [sheet, u, v, width, height] that changed. */
  update({ sheets = [], ground, cells, depth, strata }) {
    const row = this.pyramid.side + 2;
    const part = (values, index, size = row * row) => values.slice(index * size, (index + 1) * size);
    const [levels, surface] = this.isVoxel ? [1, 0] : [this.levels, -this.lowestLevel];
    const changed = sheets.map(([face, u, v, stride, checksum, overlay], index) => {
      const layers = Array.from({ length: levels }, (_, level) => ({
        cells: part(cells, index * levels + level),
        depth: part(depth, index * levels + level),
      }));
      const [place, own] = [{ face, u, v, stride }, part(ground, index)];
      const range = this.#rangeOf(own, layers[surface].depth);
      const sheet = new Sheet(this, { ...place, slot: this.#slotFor(place), ground: own, layers, range });
      if (strata) sheet.strata = part(strata, index, STRATA_WORDS * row * row);
      this.#held.set(this.#key(place), Object.assign(sheet, { checksum, overlay }));
      return [sheet, -1, -1, row, row];
    });
    this.hasArrived = this.#roots.every((root) => this.#held.has(this.#key(root)));
    return changed;
  }

  /** Whole sheets, and quarters that stand in for finer sheets until those come. */
  partsInView(camera, level) {
    if (this.isVoxel) this.#level = level;
    const most = Math.min(0.75 * this.slots, this.pyramid.mostWatched);
    let view;
    for (let pixels = LARGEST_SAMPLE_PIXELS; !view || view.used.length + view.wanted.length > most; pixels *= 1.4)
      view = this.#look(camera, pixels);
    for (const sheet of view.used) {
      this.#held.delete(this.#key(sheet));
      this.#held.set(this.#key(sheet), sheet);
    }
    this.#watch([
      ...view.wanted.sort((a, b) => b.stride - a.stride || a.gap - b.gap),
      ...new Set(view.parts.map(({ sheet }) => sheet)),
    ]);
    this.isSharp = !view.wanted.length;
    return view.parts;
  }

  #look(camera, pixels) {
    const { side } = this.pyramid;
    const view = { parts: [], wanted: [], used: [] };
    const isFineEnough = ({ stride }, ball) =>
      stride === 1 || stride * camera.focalLength < pixels * gapTo(camera, ball);
    const visit = (sheet) => {
      view.used.push(sheet);
      const ball = sheet.bounds(0, 0, side);
      if (!camera.sees(...ball)) return;
      if (isFineEnough(sheet, ball)) return view.parts.push({ sheet });
      for (const { quarter, ...place } of this.#quartersOf(sheet)) {
        const finer = this.#held.get(this.#key(place));
        if (finer) visit(finer);
        else if (want(place, sheet.bounds(...quarter.map((half) => (half * side) / 2), side / 2)))
          view.parts.push({ sheet, quarter });
      }
    };
    // What lies under a missing sheet is guessed at and asked for at once, or a dive would take a turn for each stride.
    const want = (place, ball) => {
      if (!camera.sees(...ball)) return false;
      if (!this.#held.has(this.#key(place))) view.wanted.push({ ...place, gap: gapTo(camera, ball) });
      if (!isFineEnough(place, this.#guessedBounds(place)))
        for (const finer of this.#quartersOf(place)) want(finer, this.#guessedBounds(finer));
      return true;
    };
    for (const root of this.#roots) visit(this.#held.get(this.#key(root)));
    return view;
  }

  /** The places of the sheets of half the stride. */
  #quartersOf({ face, u, v, stride }) {
    const span = (this.pyramid.side * stride) / 2;
    const places = QUARTERS.map((quarter) => ({
      face,
      u: u + quarter[0] * span,
      v: v + quarter[1] * span,
      stride: stride / 2,
      quarter,
    }));
    return places.filter((place) => place.u < this.width && place.v < this.height);
  }

  #guessedBounds({ face, u, v, stride }) {
    const [across, down] = [this.width - u, this.height - v].map((left) => Math.min(left, this.pyramid.side * stride));
    const middle = this.point(face, u + across / 2, v + down / 2, 0);
    return [this.raised(middle, this.surfaceUnder(middle)), Math.hypot(across, down) / 2];
  }

  #watch(places) {
    const keys = String([this.#level, ...places.map((place) => this.#key(place)).sort()]);
    if (keys === this.#watched) return;
    this.#watched = keys;
    this.#send("watch", {
      sheets: places.map(({ face, u, v, stride, checksum }) => [face, u, v, stride, checksum ?? 0]),
      level: this.#level,
    });
  }

  /** Of the sheet of a stride that holds a cell. A face is at most 2²⁶ cells across, so it is a whole double. */
  #key({ face, u, v, stride }) {
    const span = stride * this.pyramid.side;
    return ((face * 32 + Math.clz32(stride)) * 2 ** 21 + Math.floor(u / span)) * 2 ** 21 + Math.floor(v / span);
  }

  #slotFor(place) {
    const own = this.#held.get(this.#key(place));
    if (own || this.#held.size < this.slots) return own?.slot ?? this.#held.size;
    const oldest = this.sheets.find((sheet) => sheet.stride < this.pyramid.coarsest);
    this.#held.delete(this.#key(oldest));
    return oldest.slot;
  }

  #rangeOf(ground, depth) {
    let [low, high] = [Infinity, -Infinity];
    ground.forEach((height, index) => {
      const top = (Number.isNaN(height) ? this.style.low : height + depth[index]) * this.lift;
      [low, high] = [Math.min(low, top), Math.max(high, top)];
    });
    [this.low, this.high] = [Math.min(this.low, low), Math.max(this.high, high)];
    return { low, high };
  }
}
