// Named places: their labels over the world, the list that goes to one, and naming another.

import { element, make } from "./panels.js";

/** More than these would only hide the world. */
const MOST_SHOWN = 200;

export class Places {
  #app;
  #places = [];

  constructor(app) {
    this.#app = app;
    element("places").onchange = ({ target }) => {
      const place = this.#places[target.selectedIndex - 1];
      target.selectedIndex = 0;
      app.controls.setLevel(place.indices[3]);
      app.camera.visit(this.#pointOf(place));
      app.redraw();
    };
  }

  show(labels) {
    this.#places = labels.map((place) => ({ ...place, label: make("span", place.name) }));
    element("places").replaceChildren(new Option("a named place…"), ...labels.map(({ name }) => new Option(name)));
    element("place-row").hidden = !labels.length;
  }

  /** Put the labels of the places in view over their cells. */
  draw() {
    const { camera, controls, world } = this.#app;
    const shown = [];
    for (const place of this.#places) {
      const level = place.indices[3];
      const pixel =
        level <= controls.level && level >= world.lowestShown(controls.level) && camera.pixelOf(this.#pointOf(place));
      if (!pixel) continue;
      place.label.style.translate = `${pixel[0]}px ${pixel[1]}px`;
      if (shown.push(place.label) === MOST_SHOWN) break;
    }
    element("labels").replaceChildren(...shown);
  }

  /** Ask for the name of the cell that a pointer's `aim` meets. */
  askName(aim) {
    const { connection } = this.#app;
    element("place-name").value = element("name-trouble").textContent = "";
    element("name-card").onsubmit = (event) => {
      if (!event.submitter.value) return;
      event.preventDefault();
      if (!connection.pending("name_place"))
        connection.send("name_place", { ...aim, name: element("place-name").value });
    };
    element("name-card").showModal();
    connection.send("aim", aim);
  }

  /** The dialog keeps its text until a name is taken. Returns true if it has shown the answer. */
  hear({ done, error }) {
    const card = element("name-card");
    const isRefused = done === "name_place" && Boolean(error) && card.open;
    if (isRefused) element("name-trouble").textContent = error;
    else if (done === "name_place" || (done === "aim" && error)) card.close();
    return isRefused;
  }

  /** Take away the name whose label, or the spot below it, is at a pixel. */
  removeAt(x, y) {
    const place = this.#places.findLast(({ label }) => {
      const { left, right, top, bottom, height } = label.getBoundingClientRect();
      return label.isConnected && x >= left && x <= right && y >= top && y <= bottom + height;
    });
    if (place) this.#app.connection.send("remove_place", { name: place.name });
  }

  #pointOf({ indices: [face, u, v, level] }) {
    const { world } = this.#app;
    return world.point(face, u, v, world.heightOf(world.point(face, u, v, 0), level));
  }
}
