// Routes, movers, springs and drains. They keep a readable size in pixels however far away they are.

import { Instances, Program } from "./gl.js";
import { rgb } from "./shared-shader.js";
import { add, length, scale, subtract } from "./vectors.js";

const SHARED = `
uniform vec4 ink;
uniform float size;
const vec2 CORNERS[6] = vec2[](vec2(-1, -1), vec2(1, -1), vec2(1, 1), vec2(-1, -1), vec2(1, 1), vec2(-1, 1));

// Drawn a little nearer than it is, a mark isn't swallowed by the ground or the shallows that it lies on.
vec4 projectMark(vec3 point, float nearer) {
  return project(point * max(0.992 - nearer / length(point), 0.5));
}

// A mark's fourth number holds its ink, its level and the levels up to its roof, as viewer/_stage.py packs them.
bool isHidden(vec4 mark) {
  float toRoof = round(mark.w / ROOF_STEP);
  int own = int(floor((mark.w - toRoof * ROOF_STEP) / 2.0));
  if (own > level || (!VOXELS && own < min(level, 0)) || (toRoof > 0.0 && own + int(toRoof) <= level)) return true;
  return PLANET && dot(zenithAt(mark.xyz), normalize(-mark.xyz)) < -0.05;
}
`;

const LINES = {
  vertex: `${SHARED}
layout(location = 0) in vec4 first;
layout(location = 1) in vec4 second;
out vec2 offset;
flat out float halfLength;

void main() {
  vec3 from = first.xyz, to = second.xyz;
  vec4 a = projectMark(from + 0.12 * zenithAt(from), 1.1), b = projectMark(to + 0.12 * zenithAt(to), 1.1);
  vec2 corner = CORNERS[gl_VertexID], run = (b.xy / b.w - a.xy / a.w) * viewport / 2.0;
  vec2 along = length(run) > 1e-4 ? normalize(run) : vec2(1, 0);
  halfLength = length(run) / 2.0;
  offset = corner * (vec2(halfLength, 0) + size + 1.0);
  vec4 end = corner.x < 0.0 ? a : b;
  vec2 shift = (corner.x * along + corner.y * vec2(-along.y, along.x)) * (size + 1.0) * 2.0 / viewport;
  gl_Position = vec4(end.xyz / end.w + vec3(shift, 0), 1);
  if (min(a.w, b.w) < depthRange.x || isHidden(first) || isHidden(second)) gl_Position = vec4(2, 2, 2, 1);
}`,
  fragment: `${SHARED}
in vec2 offset;
flat in float halfLength;
out vec4 pixel;

void main() {
  float away = length(vec2(max(abs(offset.x) - halfLength, 0.0), offset.y));
  pixel = vec4(ink.rgb, ink.a * clamp(size + 0.5 - away, 0.0, 1.0));
}`,
};

const BALLS = {
  vertex: `${SHARED}
layout(location = 0) in vec4 ball;
layout(location = 1) in float ownRadius; // 0 where a set of marks has none.
uniform vec3 otherInk, rim;
uniform float usualRadius;
out vec2 offset;
flat out float pixels;
flat out vec3 color, rimColor;

void main() {
  float radius = ownRadius > 0.0 ? ownRadius : usualRadius;
  vec3 middle = ball.xyz + radius * zenithAt(ball.xyz);
  pixels = max(size, radius * focalLength / length(middle));
  offset = CORNERS[gl_VertexID] * (pixels + 1.0);
  color = mix(ink.rgb, otherInk, mod(ball.w, 2.0));
  rimColor = rim;
  gl_Position = projectMark(middle, 1.0);
  gl_Position.xy += offset * 2.0 / viewport * gl_Position.w;
  if (isHidden(vec4(middle, ball.w))) gl_Position = vec4(2, 2, 2, 1);
}`,
  fragment: `${SHARED}
in vec2 offset;
flat in float pixels;
flat in vec3 color, rimColor;
out vec4 pixel;

void main() {
  float inside = pixels - length(offset), rimWidth = clamp(0.22 * pixels, 0.9, 2.6);
  vec3 shaded = color * (1.18 - 0.34 * length(offset / pixels - vec2(-0.3, 0.4)));
  pixel = vec4(mix(rimColor, shaded, clamp(inside - rimWidth + 0.5, 0.0, 1.0)), ink.a * clamp(inside + 0.5, 0.0, 1.0));
}`,
};

const HIDDEN_OPACITY = 0.22;
const DRAPED = ["outline", "ahead"];
/** A draped line is cut into strokes of this share of their distance, but of no less than so many cells. */
const [STROKE_SHARE, SHORTEST_STROKE] = [0.015, 1.5];

/** Marks along a line on the ground, through `corners` that may be a continent apart. */
function draped(corners, world, camera, isOutline) {
  const marks = [];
  // Far ahead, a journey doesn't know the levels of a voxel world.
  const lay = (point, ink) =>
    world.raised(point, world.isVoxel && isOutline ? world.surfaceUnder(point) : world.heightOf(point, ink >> 1));
  const join = (from, to, ink) => {
    const [middle, span] = [scale(add(from, to), 0.5), length(subtract(to, from))];
    const isLong = span > Math.max(STROKE_SHARE * length(subtract(middle, camera.eye)), SHORTEST_STROKE);
    // Heights step from sample to sample, and a stroke across a step never gets short.
    const isLevel = length(subtract(world.raised(to, 0), world.raised(from, 0))) > span / 8;
    if (!isLong || !isLevel || !camera.sees(middle, span)) return marks.push(...to, ink);
    const between = lay(middle, ink);
    join(from, between, ink);
    return join(between, to, ink);
  };
  for (let row = 0, last; row < corners.length; row += 4) {
    const [point, ink] = [lay(corners.subarray(row, row + 3), corners[row + 3]), corners[row + 3]];
    join(last ?? point, (last = point), ink);
  }
  return marks;
}

export class Marks {
  #gl;
  #colors;
  #world;
  #lines;
  #balls;
  #sets = {};
  /** As the server gave them, in the stage's own coordinates. */
  #given = {};

  constructor(gl, world, prelude) {
    [this.#gl, this.#world] = [gl, world];
    this.#colors = Object.fromEntries(Object.entries(world.palette.colors).map(([name, hex]) => [name, rgb(hex)]));
    [this.#lines, this.#balls] = [LINES, BALLS].map((shader) => new Program(gl, prelude, shader));
    // Each point of a line is read twice: as the end of one stroke and the start of the next.
    for (const name of ["raw", "smooth", ...DRAPED])
      this.#sets[name] = new Instances(gl, 4, [
        [4, 0],
        [4, 4],
      ]);
    for (const name of ["movers", "taps", "ends", "origin", "shelters"])
      this.#sets[name] = new Instances(gl, 4, [[4, 0]]);
    for (const name of ["bodies", "caught"])
      this.#sets[name] = new Instances(gl, 5, [
        [4, 0],
        [1, 4],
      ]);
  }

  /** Take whichever marks a frame holds, and return whether it held any. */
  update(frame) {
    const names = Object.keys(this.#sets).filter((name) => frame[name]);
    for (const name of names) this.#given[name] = frame[name];
    return names.length > 0;
  }

  draw(camera, uniforms, pixelRatio) {
    const gl = this.#gl;
    for (const [name, given] of Object.entries(this.#given)) {
      const [marks, { floats }] = [
        DRAPED.includes(name) ? draped(given, this.#world, camera, name === "outline") : given,
        this.#sets[name],
      ];
      this.#sets[name].set(Float32Array.from(marks, (value, index) => value - (camera.eye[index % floats] ?? 0)));
    }
    gl.enable(gl.BLEND);
    gl.blendFunc(gl.SRC_ALPHA, gl.ONE_MINUS_SRC_ALPHA);
    gl.depthMask(false);
    // What is behind a hill or a wall shows faintly through it.
    for (const [test, opacity] of [
      [gl.GREATER, HIDDEN_OPACITY],
      [gl.LEQUAL, 1],
    ]) {
      gl.depthFunc(test);
      this.#drawAll(uniforms, pixelRatio, opacity);
    }
    gl.depthMask(true);
    gl.disable(gl.BLEND);
  }

  #drawAll(uniforms, pixelRatio, opacity) {
    const colors = this.#colors;
    const line = (name, ink, size) => {
      this.#lines.use({ ...uniforms, ink: [...colors[ink], opacity], size: size * pixelRatio });
      this.#sets[name].draw(6, this.#sets[name].count - 1);
    };
    const balls = (name, [ink, otherInk, rim], size, usualRadius) => {
      const inks = { ink: [...colors[ink], opacity], otherInk: colors[otherInk], rim: colors[rim] };
      this.#balls.use({ ...uniforms, ...inks, size: size * pixelRatio, usualRadius });
      this.#sets[name].draw(6);
    };
    if (opacity === 1) line("raw", "outline", 2);
    line("raw", "raw route", 1);
    if (opacity === 1) ["smooth", "outline"].forEach((name) => line(name, "outline", 3));
    for (const name of ["smooth", "outline"]) line(name, "route", opacity === 1 ? 1.9 : 1.2);
    line("ahead", "mover", 1.4);
    balls("taps", ["spring", "drain", "text"], 4.5, this.#world.tapRadius);
    balls("shelters", ["shelter", "flooded shelter", "text"], 9, 0.7);
    balls("movers", ["mover", "stuck", "outline"], 3.1, 0.36);
    balls("bodies", ["mover", "stuck", "text"], 3.1, 0);
    balls("caught", ["caught", "caught", "outline"], 3.1, 0.36);
    balls("origin", ["stop", "stop", "text"], 6, 0.45);
    balls("ends", ["start", "goal", "text"], 7.5, 0.55);
  }
}
