// Joins the parts: frames from the server update the world and the panels, and the scene is drawn only when it changed.

import { Camera } from "./camera.js";
import { Connection } from "./connection.js";
import { Controls } from "./controls.js";
import { element, showNotice, showRoute, showStatus, showTitle } from "./panels.js";
import { Pointer } from "./pointer.js";
import { Renderer } from "./renderer.js";
import { add } from "./vectors.js";
import { World } from "./world.js";

const LONG_SILENCE = 2500;

const canvas = element("scene");
let isStale = false;
let wantsFrame = false;
let isScheduled = false;

/** The page's parts, filled in when the server has described the world. */
export const app = {
  isLoaded: false,
  redraw() {
    isStale = true;
    schedule();
  },
  connection: new Connection({
    onFrame,
    onAnswer,
    onClose: (reason) =>
      showNotice(reason || "The simulation has stopped. Start it again, then reload this page.", {
        bad: true,
        lasting: true,
      }),
  }),
};

function schedule() {
  if (!isScheduled) requestAnimationFrame(animate);
  isScheduled = true;
}

// The next frame is asked for from here, so a hidden or slow tab asks less often.
function animate() {
  const { camera, controls, pointer, renderer, connection } = app;
  isScheduled = false;
  if (renderer?.isBusy) return schedule();
  if (wantsFrame) connection.send("next");
  wantsFrame = false;
  if (!isStale || !app.isLoaded) return;
  isStale = false;
  if (placeCamera()) app.redraw();
  const { overlay, weather, intensity } = controls.settings;
  const gloom = weather === "rain" ? intensity : weather === "snow" ? intensity / 2 : 0;
  renderer.draw(camera, {
    level: controls.level,
    overlay,
    gloom,
    hovered: pointer.hovered,
    brushSize: pointer.brushSize,
  });
}

function placeCamera() {
  [app.camera.width, app.camera.height] = [canvas.clientWidth, canvas.clientHeight];
  return app.camera.place(app.controls.level);
}

function begin({ world, seams }) {
  app.world = new World(world, seams);
  showTitle(app.world);
  app.renderer = new Renderer(canvas, app.world);
  app.camera = new Camera(app.world);
  app.controls = new Controls(app);
  placeCamera();
  app.pointer = new Pointer(canvas, app);
}

function onFrame(frame) {
  if (frame.world) begin(frame);
  if (frame.places) app.renderer.ground.upload(app.world.update(frame));
  if (frame.settings) app.controls.showSettings(frame.settings);
  if (frame.status) showStatus(frame.status);
  if (frame.route) {
    showRoute(frame.route);
    app.controls.showAlgorithm(frame.route.algorithm);
    if (!app.isLoaded && app.world.isPlanet && frame.ends.length === 8)
      app.camera.face(add(frame.ends, frame.ends.subarray(4)));
  }
  if (!app.isLoaded && frame.unseen === 0) {
    app.isLoaded = true;
    showNotice("");
  }
  if (app.renderer.marks.update(frame) || frame.places || frame.settings) app.redraw();
  wantsFrame = true;
  schedule();
}

function onAnswer(answer) {
  if ("hover" in answer) app.pointer.showHover(answer.hover);
  if (answer.error || answer.notice) showNotice(answer.error ?? answer.notice, { bad: "error" in answer });
}

setInterval(() => (element("busy").hidden = app.connection.silence < LONG_SILENCE), 500);
addEventListener("resize", app.redraw);
addEventListener("error", (event) => showNotice(event.error?.message ?? event.message, { bad: true, lasting: true }));
canvas.addEventListener("webglcontextlost", () =>
  showNotice("The browser took the graphics away. Reload this page.", { bad: true, lasting: true }),
);
