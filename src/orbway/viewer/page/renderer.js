// Draws a frame: the ground, what stands on it, the sky behind, and the marks on top.

import { Program, makeTexture } from "./gl.js";
import { Ground } from "./ground.js";
import { Marks } from "./marks.js";
import { Props } from "./props.js";
import { OVERLAYS, sharedShader } from "./shared-shader.js";
import { add, cross, normalize, scale, subtract } from "./vectors.js";

const SKY = {
  vertex: `
out vec2 screen;
void main() {
  screen = vec2(gl_VertexID == 1 ? 3 : -1, gl_VertexID == 2 ? 3 : -1);
  gl_Position = vec4(screen, 1, 1);
}`,
  fragment: `
in vec2 screen;
out vec4 pixel;
void main() {
  vec3 color = SPACE_COLOR + vec3(0.035, 0.05, 0.085) * ease(1.5, 0.0, length(screen));
  if (PLANET) {
    vec3 ray = normalize(forward + screen.x * spread.x * right + screen.y * spread.y * up), star = floor(ray * 260.0);
    float twinkle = hash(star);
    color += step(0.992, twinkle) * hash(star + 3.0) * ease(0.3, 0.05, length(ray * 260.0 - star - 0.5));
    vec3 nearest = eye + ray * max(-dot(eye, ray), 0.0);
    float altitude = max(length(nearest) / (RADIUS + LOW * LIFT) - 1.0, 0.0);
    float day = 0.2 + 0.8 * ease(-0.6, 0.7, dot(normalize(nearest), sun));
    color = mix(color, GLOW, day * (0.62 * exp(-altitude / 0.03) + 0.2 * exp(-altitude / 0.12)));
  }
  pixel = vec4(color + (hash(gl_FragCoord.xyx) - 0.5) / 255.0, 1);
}`,
};

const RAMP_STEPS = 256;

function uploadRamps(gl, ramps) {
  const rows = Object.values(ramps);
  const pen = new OffscreenCanvas(RAMP_STEPS, rows.length).getContext("2d", { willReadFrequently: true });
  rows.forEach((stops, row) => {
    pen.fillStyle = pen.createLinearGradient(0, 0, RAMP_STEPS, 0);
    for (const [place, color] of stops) pen.fillStyle.addColorStop(place, color);
    pen.fillRect(0, row, RAMP_STEPS, 1);
  });
  makeTexture(gl, 0, gl.TEXTURE_2D, gl.LINEAR);
  gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA, gl.RGBA, gl.UNSIGNED_BYTE, pen.getImageData(0, 0, RAMP_STEPS, rows.length));
}

/** Without one, smoothing edges would make every frame several times slower. */
function hasGraphicsCard() {
  const gl = new OffscreenCanvas(1, 1).getContext("webgl2", { failIfMajorPerformanceCaveat: true });
  const name = gl?.getParameter(gl.getExtension("WEBGL_debug_renderer_info")?.UNMASKED_RENDERER_WEBGL ?? gl.RENDERER);
  return Boolean(gl) && !/swiftshader|llvmpipe/i.test(name);
}

/** The canvas's `gl`, or the `trouble` that keeps this browser from drawing the world. */
export function openGraphics(canvas, { width, height, pyramid }) {
  const gl = canvas.getContext("webgl2", { alpha: false, antialias: hasGraphicsCard() });
  if (!gl) return { trouble: "This browser has no WebGL2, which the sandbox draws with." };
  // A face's texture has a rim of one cell.
  const [side, most] = [Math.max(width, height), gl.getParameter(gl.MAX_TEXTURE_SIZE) - 2];
  if (pyramid || side <= most) return { gl };
  return {
    trouble:
      `This world is ${side} cells across, and this browser's graphics can draw up to ${most}. ` +
      "Start the sandbox with a smaller --cells or --bounds, or a larger --cell-size.",
  };
}

export class Renderer {
  #gl;
  #world;
  #sky;
  #props;
  #fence = null;

  constructor(gl, world) {
    const prelude = sharedShader(world);
    [this.#gl, this.#world, this.#sky] = [gl, world, new Program(gl, prelude, SKY)];
    uploadRamps(gl, world.palette.ramps);
    this.ground = new Ground(gl, world, prelude);
    this.#props = new Props(gl, world, prelude);
    this.marks = new Marks(gl, world, prelude);
    gl.enable(gl.DEPTH_TEST);
    gl.depthFunc(gl.LEQUAL);
  }

  /** Whether the last frame is still being drawn. Queueing more behind it would only make the page lag. */
  get isBusy() {
    return this.#fence !== null && this.#gl.getSyncParameter(this.#fence, this.#gl.SYNC_STATUS) === this.#gl.UNSIGNALED;
  }

  draw(camera, { level, overlay, legend, gloom, hovered, brushSize }) {
    const gl = this.#gl;
    const pixelRatio = Math.min(devicePixelRatio, 2);
    const viewport = [camera.width, camera.height].map((side) => Math.max(Math.round(side * pixelRatio), 1));
    if (gl.canvas.width !== viewport[0] || gl.canvas.height !== viewport[1])
      [gl.canvas.width, gl.canvas.height] = viewport;
    gl.viewport(0, 0, ...viewport);
    gl.clear(gl.DEPTH_BUFFER_BIT);
    const { eye, right, up, forward, spread, zenith, north } = camera;
    // The sun goes with the camera, so that what is looked at is never in the night.
    const sun = normalize(
      add(add(scale(zenith, 0.72), cross(north, zenith), -0.58), north, this.#world.isPlanet ? 0.36 : -0.3),
    );
    const brushAt = hovered && brushSize > 1 && subtract(this.#world.point(...hovered.slice(0, 3), 0), eye);
    const uniforms = {
      ...{ eye, right, up, forward, spread, sun, viewport, level, gloom },
      depthRange: [camera.near, camera.far],
      focalLength: camera.focalLength * pixelRatio,
      haze: 0.2 + 0.3 * Math.min(camera.distance / camera.home, 1),
      overlay: OVERLAYS.indexOf(overlay),
      costRange: legend.costs ?? [1, 2],
      bands: legend.bands ?? 1,
      brush: brushAt ? [...brushAt, brushSize / 2] : [0, 0, 0, 0],
      steepening: this.#world.steepening(camera.distance / camera.focalLength),
    };
    const parts = this.#world.partsInView(camera, level);
    // A voxel world's sheets come cut open, as one layer.
    const ofLayers = this.#world.isVoxel ? { ...uniforms, level: 0 } : uniforms;
    this.ground.draw(camera, parts, ofLayers, { hovered, overlay });
    this.#props.draw(camera, parts, ofLayers, { hovered, overlay });
    this.#sky.use(uniforms);
    gl.bindVertexArray(null);
    gl.drawArrays(gl.TRIANGLES, 0, 3);
    this.marks.draw(camera, uniforms, pixelRatio);
    gl.deleteSync(this.#fence);
    this.#fence = gl.fenceSync(gl.SYNC_GPU_COMMANDS_COMPLETE, 0);
  }
}
