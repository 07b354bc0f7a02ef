// Keeps the ground's textures current, and draws it in tiles that are finer near the eye.

import { Instances, Program, makeTexture } from "./gl.js";
import * as shader from "./ground-shader.js";
import { length, subtract } from "./vectors.js";

const { TILE_QUADS, HOLE } = shader;
const [RELIEF_UNIT, CELLS_UNIT] = [1, 2];
const LARGEST_QUAD_PIXELS = 7;

/** A ball round the square of `side` cells from (u, v), as [centre, radius]. */
export function boundsOf(world, face, u, v, side) {
  const [across, down] = [Math.min(side, world.width - u), Math.min(side, world.height - v)];
  const [low, high] = [
    world.low + world.lowestLevel * world.storey,
    world.high + (world.highestLevel + 1) * world.storey,
  ];
  const centre = world.point(face, u + across / 2, v + down / 2, (low + high) / 2);
  const swelling = world.isPlanet ? 1 + Math.max(high, 0) / world.radius : 1;
  return [centre, Math.hypot(swelling * across + 2, swelling * down + 2, high - low) / 2];
}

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
  #indexCount;
  #level = 0;

  constructor(gl, world, prelude) {
    [this.#gl, this.#world, this.#program] = [gl, world, new Program(gl, prelude, shader)];
    for (const [unit, format] of [
      [RELIEF_UNIT, gl.RG32F],
      [CELLS_UNIT, gl.RGBA8UI],
    ]) {
      makeTexture(gl, unit, gl.TEXTURE_2D_ARRAY, gl.NEAREST);
      gl.texStorage3D(gl.TEXTURE_2D_ARRAY, 1, format, world.width + 2, world.height + 2, world.faces);
    }
    this.#tiles = new Instances(gl, 4, [[4, 0]]);
    const indices = gridIndices();
    this.#indexCount = indices.length;
    gl.bindBuffer(gl.ELEMENT_ARRAY_BUFFER, gl.createBuffer());
    gl.bufferData(gl.ELEMENT_ARRAY_BUFFER, indices, gl.STATIC_DRAW);
    this.#uploadAll();
  }

  /** Send rectangles of [face, u, v, width, height] to the graphics card. */
  upload(rectangles) {
    const gl = this.#gl;
    const world = this.#world;
    const layer = world.layer(this.#level);
    for (const [face, u, v, across, down] of rectangles) {
      const [relief, cells] = [new Float32Array(2 * across * down), new Uint32Array(across * down)];
      for (let row = 0, to = 0; row < down; row++) {
        for (let from = world.index(face, u, v + row), end = from + across; from < end; from++, to++) {
          relief[2 * to] = Number.isNaN(world.ground[from]) ? HOLE : world.ground[from];
          relief[2 * to + 1] = layer.depth[from];
          cells[to] = layer.cells[from];
        }
      }
      const box = [gl.TEXTURE_2D_ARRAY, 0, u + 1, v + 1, face, across, down, 1];
      gl.activeTexture(gl.TEXTURE0 + RELIEF_UNIT);
      gl.texSubImage3D(...box, gl.RG, gl.FLOAT, relief);
      gl.activeTexture(gl.TEXTURE0 + CELLS_UNIT);
      gl.texSubImage3D(...box, gl.RGBA_INTEGER, gl.UNSIGNED_BYTE, new Uint8Array(cells.buffer));
    }
  }

  draw(camera, uniforms) {
    const gl = this.#gl;
    const world = this.#world;
    // Levels above 0 stand on the ground, while one below takes its place.
    if (Math.min(uniforms.level, 0) !== this.#level) {
      this.#level = Math.min(uniforms.level, 0);
      this.#uploadAll();
    }
    const base = world.low + world.lowestLevel * world.storey - 0.015 * Math.max(world.width, world.height) - 0.5;
    this.#program.use({ ...uniforms, base, relief: RELIEF_UNIT, cells: CELLS_UNIT });
    this.#tiles.set(this.#tilesInView(camera));
    this.#tiles.bind();
    gl.enable(gl.CULL_FACE);
    gl.frontFace(world.isPlanet ? gl.CCW : gl.CW);
    gl.drawElementsInstanced(gl.TRIANGLES, this.#indexCount, gl.UNSIGNED_SHORT, 0, this.#tiles.count);
    gl.disable(gl.CULL_FACE);
  }

  #uploadAll() {
    const { faces, width, height } = this.#world;
    this.upload(Array.from({ length: faces }, (_, face) => [face, -1, -1, width + 2, height + 2]));
  }

  /** Nearest first, so that the depth test spares the pixels of what is hidden. */
  #tilesInView(camera) {
    const world = this.#world;
    const tiles = [];
    const visit = (face, u, v, stride) => {
      if (u >= world.width || v >= world.height) return;
      const side = stride * TILE_QUADS;
      const [centre, radius] = boundsOf(world, face, u, v, side);
      if (!camera.sees(centre, radius)) return;
      const distance = length(subtract(centre, camera.eye));
      if (stride === 1 || stride * camera.focalLength < LARGEST_QUAD_PIXELS * (distance - radius / 2)) {
        tiles.push({ distance, values: [face, u, v, stride] });
      } else {
        for (const down of [0, side / 2])
          [0, side / 2].forEach((across) => visit(face, u + across, v + down, stride / 2));
      }
    };
    const coarsest = 2 ** Math.max(Math.ceil(Math.log2((Math.max(world.width, world.height) + 1) / TILE_QUADS)), 0);
    for (let face = 0; face < world.faces; face++) visit(face, -1, -1, coarsest);
    return new Float32Array(tiles.sort((a, b) => a.distance - b.distance).flatMap((tile) => tile.values));
  }
}
