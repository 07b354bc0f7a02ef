// Joins the parts: frames from the server update the world and the panels, and the scene is drawn only when it changed.

import { Camera } from "./camera.js";
import { Connection } from "./connection.js";
import { Controls } from "./controls.js";
import { askToReplace, element, showNotice, showRoute, showStatus, showTitle, showWork } from "./panels.js";
import { Places } from "./places.js";
import { Pointer } from "./pointer.js";
import { Renderer, openGraphics } from "./renderer.js";
import { add } from "./vectors.js";
import { World } from "./world.js";

const LONG_SILENCE = 2500;
const VIEW_RESTS_AFTER = 300;

const canvas = element("scene");
let isStale = false;
let wantsFrame = false;
let isScheduled = false;
/** The world's first frame, with the view to return to and what to tell the user. */
let opening;
let toldView;
let viewTimer;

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
  const { overlay, legend, weather, intensity } = controls.settings;
  const gloom = weather === "rain" ? intensity : weather === "snow" ? intensity / 2 : 0;
  renderer.draw(camera, {
    level: controls.level,
    overlay,
    legend,
    gloom,
    hovered: pointer.hovered,
    brushSize: pointer.brushSize,
  });
  app.places.draw();
  tellView();
}

/** The server keeps the view, for a save and for a reload. */
function tellView() {
  const view = { ...app.camera.pose, level: app.controls.level };
  if (JSON.stringify(view) === toldView) return;
  toldView = JSON.stringify(view);
  clearTimeout(viewTimer);
  viewTimer = setTimeout(() => app.connection.send("look", view), VIEW_RESTS_AFTER);
}

function finishLoading() {
  const { view, greeting } = opening;
  if (view) {
    app.camera.pose = view;
    app.controls.setLevel(view.level);
  }
  app.isLoaded = true;
  showNotice(greeting ?? "");
}

function placeCamera() {
  [app.camera.width, app.camera.height] = [canvas.clientWidth, canvas.clientHeight];
  return app.camera.place(app.controls.level);
}

/** Returns false if this browser can't show the world. */
function begin({ world, seams }) {
  showTitle(world);
  const { gl, trouble } = openGraphics(canvas, world);
  if (trouble) {
    app.connection.close();
    showNotice(trouble, { bad: true, lasting: true });
    return false;
  }
  app.world = new World(world, seams);
  app.renderer = new Renderer(gl, app.world);
  app.camera = new Camera(app.world);
  app.controls = new Controls(app);
  placeCamera();
  app.pointer = new Pointer(canvas, app);
  app.places = new Places(app);
  return true;
}

function onFrame(frame) {
  opening ??= frame;
  if (frame.world && !begin(frame)) return;
  if (frame.places) app.renderer.ground.upload(app.world.update(frame));
  if (frame.settings) app.controls.showSettings(frame.settings);
  if (frame.work) showWork(frame.work, app.world);
  if (frame.labels) app.places.show(frame.labels);
  if (frame.status) showStatus(frame.status);
  if (frame.route) {
    showRoute(frame.route);
    app.controls.showAlgorithm(frame.route.algorithm);
    if (!app.isLoaded && app.world.isPlanet && frame.ends.length === 8)
      app.camera.face(add(frame.ends, frame.ends.subarray(4)));
  }
  if (!app.isLoaded && frame.unseen === 0) finishLoading();
  if (app.renderer.marks.update(frame) || frame.places || frame.settings || frame.labels) app.redraw();
  wantsFrame = true;
  schedule();
}

function onAnswer(answer) {
  if ("hover" in answer) app.pointer.showHover(answer.hover);
  if ("dabbed" in answer) app.pointer.showCell(answer.dabbed);
  if (answer.ask) askToReplace(answer.ask);
  if (answer.error || answer.notice) showNotice(answer.error ?? answer.notice, { bad: "error" in answer });
}

setInterval(() => (element("busy").hidden = app.connection.silence < LONG_SILENCE), 500);
addEventListener("resize", app.redraw);
addEventListener("error", (event) => showNotice(event.error?.message ?? event.message, { bad: true, lasting: true }));
canvas.addEventListener("webglcontextlost", () =>
  showNotice("The browser took the graphics away. Reload this page.", { bad: true, lasting: true }),
);
