// Keeps the ground's textures current, and draws it in tiles that are finer near the eye.

import { Blocks } from "./blocks.js";
import { Instances, Program, makeTexture } from "./gl.js";
import * as shader from "./ground-shader.js";
import { gapTo } from "./world.js";

const { TILE_QUADS, HOLE } = shader;
const [RELIEF_UNIT, CELLS_UNIT] = [1, 2];
const LARGEST_QUAD_PIXELS = 7;

function gridIndices() {
  const row = TILE_QUADS + 3;
  const indices = [];
  for (let v = 0; v < row - 1; v++) {
    for (let first = v * row; first < (v + 1) * row - 1; first++) {
      indices.push(first, first + 1, first + row, first + 1, first + row + 1, first + row);
    }
  }
  return new Uint16Array(indices);
}

export class Ground {
  #gl;
  #world;
  #program;
  #tiles;
  /** They take the place of a voxel world's finest sheets. */
  #blocks = null;
  #indexCount;
  #level = 0;

  constructor(gl, world, prelude) {
    [this.#gl, this.#world, this.#program] = [gl, world, new Program(gl, prelude, shader)];
    for (const [unit, format] of [
      [RELIEF_UNIT, gl.RG32F],
      [CELLS_UNIT, gl.RGBA8UI],
    ]) {
      makeTexture(gl, unit, gl.TEXTURE_2D_ARRAY, gl.NEAREST);
      gl.texStorage3D(gl.TEXTURE_2D_ARRAY, 1, format, ...world.sheetSize.map((side) => side + 2), world.slots);
    }
    this.#tiles = new Instances(gl, 3, [[3, 0]]);
    const indices = gridIndices();
    this.#indexCount = indices.length;
    gl.bindBuffer(gl.ELEMENT_ARRAY_BUFFER, gl.createBuffer());
    gl.bufferData(gl.ELEMENT_ARRAY_BUFFER, indices, gl.STATIC_DRAW);
    if (world.isVoxel) this.#blocks = new Blocks(gl, world, prelude);
    this.#uploadAll();
  }

  /** Send rectangles of [sheet, u, v, width, height] to the graphics card. */
  upload(rectangles) {
    const gl = this.#gl;
    for (const [sheet, u, v, across, down] of rectangles) {
      const layer = sheet.layer(this.#level);
      const [relief, cells] = [new Float32Array(2 * across * down), new Uint32Array(across * down)];
      for (let row = 0, to = 0; row < down; row++) {
        for (let from = sheet.index(u, v + row), end = from + across; from < end; from++, to++) {
          relief[2 * to] = Number.isNaN(sheet.ground[from]) ? HOLE : sheet.ground[from];
          relief[2 * to + 1] = layer.depth[from];
          cells[to] = layer.cells[from];
        }
      }
      const box = [gl.TEXTURE_2D_ARRAY, 0, u + 1, v + 1, sheet.slot, across, down, 1];
      gl.activeTexture(gl.TEXTURE0 + RELIEF_UNIT);
      gl.texSubImage3D(...box, gl.RG, gl.FLOAT, relief);
      gl.activeTexture(gl.TEXTURE0 + CELLS_UNIT);
      gl.texSubImage3D(...box, gl.RGBA_INTEGER, gl.UNSIGNED_BYTE, new Uint8Array(cells.buffer));
      this.#blocks?.upload(sheet);
    }
  }

  draw(camera, parts, uniforms, showing) {
    const gl = this.#gl;
    const world = this.#world;
    // Levels above 0 stand on the ground, while one below takes its place.
    if (Math.min(uniforms.level, 0) !== this.#level) {
      this.#level = Math.min(uniforms.level, 0);
      this.#uploadAll();
    }
    const base =
      (world.isVoxel ? 0 : world.low) +
      world.lowestLevel * world.storey -
      0.015 * Math.max(world.width, world.height) -
      0.5;
    const shared = { ...uniforms, base, relief: RELIEF_UNIT, cells: CELLS_UNIT };
    gl.enable(gl.CULL_FACE);
    gl.frontFace(world.isPlanet ? gl.CCW : gl.CW);
    const ofBlocks = new Set(parts.map(({ sheet }) => sheet).filter(({ stride }) => world.isVoxel && stride === 1));
    this.#blocks?.draw(camera, ofBlocks, shared, showing);
    this.#program.use(shared);
    // Nearest first, so that the depth test spares the pixels of what is hidden.
    const drawn = parts
      .filter(({ sheet }) => !ofBlocks.has(sheet))
      .map((part) => ({ ...part, tiles: this.#tilesInView(camera, part) }))
      .filter(({ tiles }) => tiles.length);
    for (const { sheet, tiles } of drawn.sort((a, b) => a.tiles[0].gap - b.tiles[0].gap)) {
      this.#program.use(sheet.uniforms(camera, showing));
      this.#tiles.set(new Float32Array(tiles.flatMap((tile) => tile.values)));
      this.#tiles.bind();
      gl.drawElementsInstanced(gl.TRIANGLES, this.#indexCount, gl.UNSIGNED_SHORT, 0, this.#tiles.count);
    }
    gl.disable(gl.CULL_FACE);
  }

  #uploadAll() {
    const { sheets, sheetSize } = this.#world;
    this.upload(sheets.map((sheet) => [sheet, -1, -1, ...sheetSize.map((side) => side + 2)]));
  }

  /** Nearest first. A quarter of a streamed sheet is one tile. */
  #tilesInView(camera, { sheet, quarter }) {
    const tiles = [];
    const visit = (u, v, step) => {
      if (u >= sheet.extent[0] - 0.5 || v >= sheet.extent[1] - 0.5) return;
      const side = step * TILE_QUADS;
      const [centre, radius] = sheet.bounds(u, v, side);
      if (!camera.sees(centre, radius)) return;
      const gap = gapTo(camera, [centre, radius / 2]);
      if (step === 1 || step * sheet.stride * camera.focalLength < LARGEST_QUAD_PIXELS * gap) {
        tiles.push({ gap, values: [u, v, step] });
      } else {
        for (const down of [0, side / 2]) [0, side / 2].forEach((across) => visit(u + across, v + down, step / 2));
      }
    };
    if (quarter) visit(...quarter.map((half) => half * TILE_QUADS - 1), 1);
    else visit(-1, -1, 2 ** Math.max(Math.ceil(Math.log2((Math.max(...this.#world.sheetSize) + 1) / TILE_QUADS)), 0));
    return tiles.sort((a, b) => a.gap - b.gap);
  }
}
