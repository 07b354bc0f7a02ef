// Joins the parts: frames from the server update the world and the panels, and the scene is drawn only when it changed.

import { Camera } from "./camera.js";
import { Connection } from "./connection.js";
import { Controls } from "./controls.js";
import {
  askToReplace,
  element,
  showEvacuation,
  showNotice,
  showRoute,
  showStatus,
  showTitle,
  showWork,
} from "./panels.js";
import { Places } from "./places.js";
import { Pointer } from "./pointer.js";
import { Renderer, openGraphics } from "./renderer.js";
import { Steering } from "./steering.js";
import { StreamedWorld } from "./streamed-world.js";
import { add } from "./vectors.js";
import { WholeWorld } from "./whole-world.js";

const LONG_SILENCE = 2500;
const VIEW_TOLD_EVERY = 300;
/** The address's key is new at each start, so a view isn't carried over to another world. */
const OWN_VIEW = `view${location.search}`;

const canvas = element("scene");
let isStale = false;
let wantsFrame = false;
let isScheduled = false;
/** The world's first frame, with the view to return to and what to tell the user. */
let opening;
let toldView;
let viewTimer = null;
/** The point and the level of the mover that the camera follows. */
let followed = null;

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
      showNotice(reason || "The simulation has stopped. Start it again, and open the address that it prints.", {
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
  app.steering.tell();
  element("streaming").hidden = app.world.isSharp !== false;
  tellView();
}

const currentView = () => ({ ...app.camera.pose, level: app.controls.level });

/** The server keeps the view, for a save and for a new tab. */
function tellView() {
  viewTimer ??= setTimeout(() => {
    const view = currentView();
    if (JSON.stringify(view) !== toldView) app.connection.send("look", view);
    [toldView, viewTimer] = [JSON.stringify(view), null];
  }, VIEW_TOLD_EVERY);
}

/** Frames that were on their way when the user left the mover mustn't pull the camera back. */
function follow(mover) {
  if (mover && app.connection.pending("unfollow")) return;
  if (mover && mover.level !== followed?.level) app.controls.setLevel(mover.level);
  followed = mover;
  element("following").hidden = !followed;
  app.redraw();
}

function unfollow() {
  if (followed) app.connection.send("unfollow");
  follow(null);
}

/** A browser may deny a page its storage. A reload then takes the view of the tab that was last used. */
function withStorage(use) {
  try {
    return use(sessionStorage);
  } catch {
    return null;
  }
}

function keepViewForReload() {
  if (!app.isLoaded) return;
  withStorage((storage) => storage.setItem(OWN_VIEW, JSON.stringify({ view: currentView(), id: followed?.id })));
}

function finishLoading() {
  const { view, id } = withStorage((storage) => JSON.parse(storage.getItem(OWN_VIEW))) ?? opening;
  if (id !== undefined) app.connection.send("follow_again", { id });
  if (view) {
    app.camera.pose = view;
    app.controls.setLevel(view.level);
  }
  app.camera.onLeave = element("following").onclick = unfollow;
  app.isLoaded = true;
  showNotice(opening.greeting ?? "");
}

function placeCamera() {
  [app.camera.width, app.camera.height] = [canvas.clientWidth, canvas.clientHeight];
  if (followed) app.camera.follow(followed.point);
  return app.camera.place(app.controls.level);
}

/** Returns false if this browser can't show the world. */
function begin({ world, seams }) {
  showTitle(world);
  const { gl, trouble } = openGraphics(canvas, world);
  if (trouble) {
    app.connection.close();
    document.body.classList.add("failed");
    showNotice(trouble, { bad: true, lasting: true });
    return false;
  }
  app.world = world.pyramid
    ? new StreamedWorld(world, gl.getParameter(gl.MAX_ARRAY_TEXTURE_LAYERS), app.connection.send.bind(app.connection))
    : new WholeWorld(world, seams);
  app.renderer = new Renderer(gl, app.world);
  app.camera = new Camera(app.world);
  app.controls = new Controls(app);
  placeCamera();
  app.pointer = new Pointer(canvas, app);
  app.places = new Places(app);
  app.steering = new Steering(app);
  return true;
}

function onFrame(frame) {
  opening ??= frame;
  if (frame.world && !begin(frame)) return;
  if (frame.ground) app.renderer.ground.upload(app.world.update(frame));
  if ("followed" in frame) follow(frame.followed);
  if (frame.settings) app.controls.showSettings(frame.settings);
  if (frame.work) showWork(frame.work, app.world);
  if (frame.evacuation) showEvacuation(frame.evacuation);
  if (frame.labels) app.places.show(frame.labels);
  if (frame.status) showStatus(frame.status);
  if (frame.route) {
    showRoute(frame.route, app.world);
    app.controls.showAlgorithm(frame.route.algorithm);
    if (!app.isLoaded && app.world.isPlanet && frame.ends.length === 8)
      app.camera.face(add(frame.ends, frame.ends.subarray(4)));
  }
  if (!app.isLoaded && app.world.hasArrived) finishLoading();
  if (frame.trouble) showNotice(frame.trouble, { bad: true });
  if (app.renderer.marks.update(frame) || frame.ground || frame.settings || frame.labels) app.redraw();
  wantsFrame = true;
  schedule();
}

function onAnswer(answer) {
  if ("hover" in answer) app.pointer.showHover(answer.hover);
  if ("dabbed" in answer) app.pointer.showCell(answer.dabbed);
  if (["walk", "take_body"].includes(answer.done) && !answer.error) app.camera.approach();
  if (app.places?.hear(answer)) return;
  if (answer.ask) askToReplace(answer.ask);
  if (answer.error || answer.notice) showNotice(answer.error ?? answer.notice, { bad: "error" in answer });
}

setInterval(() => (element("busy").hidden = app.connection.silence < LONG_SILENCE), 500);
addEventListener("pagehide", keepViewForReload);
addEventListener("resize", app.redraw);
addEventListener("error", (event) => showNotice(event.error?.message ?? event.message, { bad: true, lasting: true }));
canvas.addEventListener("webglcontextlost", () =>
  showNotice("The browser took the graphics away. Reload this page.", { bad: true, lasting: true }),
);
