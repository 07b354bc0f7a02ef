// A world that the page holds whole: one sheet for each face, kept current a chunk at a time.

import { clamp } from "./vectors.js";
import { Sheet, World } from "./world.js";

const CHUNK_SIDE = 16;

export class WholeWorld extends World {
  #faceLength;
  #ground;
  #layers;
  #rim;

  constructor(description, seams) {
    super(description);
    [this.sheetSize, this.slots] = [[this.width, this.height], this.faces];
    this.#faceLength = (this.width + 2) * (this.height + 2);
    const size = this.faces * this.#faceLength;
    this.#ground = new Float32Array(size).fill(NaN);
    this.#layers = Array.from({ length: this.levels }, () => ({
      cells: new Uint32Array(size),
      depth: new Float32Array(size),
    }));
    this.sheets = Array.from({ length: this.faces }, (_, face) => {
      const part = (values) => values.subarray(face * this.#faceLength, (face + 1) * this.#faceLength);
      const layers = this.#layers.map(({ cells, depth }) => ({ cells: part(cells), depth: part(depth) }));
      return new Sheet(this, {
        face,
        u: 0,
        v: 0,
        stride: 1,
        slot: face,
        ground: part(this.#ground),
        layers,
        range: this,
      });
    });
    this.#rim = this.isPlanet ? this.#seamRim(seams) : this.#edgeRim();
  }

  sheetAt(face) {
    return this.sheets[face];
  }

  partsInView() {
    return this.sheets.map((sheet) => ({ sheet }));
  }

  /** Take in a frame's chunks, and return the rectangles [sheet, u, v, width, height] that changed. */
  update({ places = [], ground, depth, cells, unseen }) {
    const changed = [];
    this.hasArrived ||= unseen === 0;
    for (let chunk = 0; 4 * chunk < places.length; chunk++) {
      const [face, u, v, levelIndex] = places.subarray(4 * chunk, 4 * chunk + 4);
      const [across, down] = [Math.min(CHUNK_SIDE, this.width - u), Math.min(CHUNK_SIDE, this.height - v)];
      const sheet = this.sheets[face];
      const layer = sheet.layers[levelIndex];
      for (let row = 0; row < down; row++) {
        let [from, to] = [(chunk * CHUNK_SIDE + row) * CHUNK_SIDE, sheet.index(u, v + row)];
        for (const end = to + across; to < end; from++, to++) {
          sheet.ground[to] = ground[from];
          layer.depth[to] = depth[from];
          layer.cells[to] = cells[from];
          const top = (ground[from] + depth[from]) * this.lift;
          if (top < this.low) this.low = top;
          if (top > this.high) this.high = top;
        }
      }
      sheet.revisions[sheet.block(u, v)]++;
      changed.push([sheet, u, v, across, down]);
    }
    const onEdge = ([, u, v, across, down]) => !u || !v || u + across === this.width || v + down === this.height;
    return changed.some(onEdge) ? [...changed, ...this.#fillRims()] : changed;
  }

  #index(face, u, v) {
    return face * this.#faceLength + this.sheets[face].index(u, v);
  }

  #seamRim(seams) {
    const rim = [];
    for (let row = 0; row < seams.length; row += 6) {
      rim.push(this.#index(...seams.subarray(row, row + 3)), this.#index(...seams.subarray(row + 3, row + 6)));
    }
    return rim;
  }

  #edgeRim() {
    const rim = [];
    const repeat = (u, v) =>
      rim.push(this.#index(0, u, v), this.#index(0, clamp(u, 0, this.width - 1), clamp(v, 0, this.height - 1)));
    for (let u = 0; u < this.width; u++) [-1, this.height].forEach((v) => repeat(u, v));
    for (let v = 0; v < this.height; v++) [-1, this.width].forEach((u) => repeat(u, v));
    return rim;
  }

  #fillRims() {
    const [rim, layers, { width, height }] = [this.#rim, this.#layers, this];
    const heights = [this.#ground, ...layers.map((layer) => layer.depth)];
    for (const values of [...heights, ...layers.map((layer) => layer.cells)]) {
      for (let pair = 0; pair < rim.length; pair += 2) values[rim[pair]] = values[rim[pair + 1]];
    }
    const strips = [];
    for (const sheet of this.sheets) {
      for (const [u, v] of [
        [-1, -1],
        [width, -1],
        [-1, height],
        [width, height],
      ]) {
        // Three cells meet at a cube's corner. With their mean as the fourth, all three faces agree on its height.
        const [corner, across, down] = [
          this.#index(sheet.face, u, v),
          u < 0 ? 1 : -1,
          (v < 0 ? 1 : -1) * sheet.rowLength,
        ];
        for (const values of heights) {
          values[corner] = (values[corner + across] + values[corner + down] + values[corner + across + down]) / 3;
        }
        for (const { cells } of layers) cells[corner] = cells[corner + across + down];
      }
      strips.push([sheet, -1, -1, width + 2, 1], [sheet, -1, height, width + 2, 1]);
      strips.push([sheet, -1, 0, 1, height], [sheet, width, 0, 1, height]);
    }
    return strips;
  }
}
