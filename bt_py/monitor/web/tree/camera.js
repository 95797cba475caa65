// Pan and zoom, by mouse, wheel or touch.

const MARGIN = 28;
const TOOLBAR = 40;
/** The least scale at which text can be read. */
export const READABLE = 0.6;

export class Camera {
  x = 0;
  y = 0;
  scale = 1;
  /** Whether the user has moved the view since it was last fitted. */
  moved = false;
  /** Whether the last press was a drag, and so no click. */
  dragged = false;
  #pointers = new Map();

  constructor(surface, scene, onMove) {
    Object.assign(this, { surface, scene, onMove });
    surface.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    surface.addEventListener("pointerdown", (event) => {
      if (event.button === 0) this.#pointers.set(event.pointerId, event);
      this.dragged = false;
    });
    addEventListener("pointermove", (event) => this.#drag(event));
    for (const end of ["pointerup", "pointercancel"]) {
      addEventListener(end, (event) => this.#pointers.delete(event.pointerId));
    }
  }

  /** Shows a scene of this size whole, or from the left at `least` scale, with `middle` central. */
  fit(width, height, least = 0.01, middle = height / 2) {
    const view = this.surface.getBoundingClientRect();
    const room = { x: view.width - 2 * MARGIN, y: view.height - 2 * MARGIN - 2 * TOOLBAR };
    this.scale = Math.max(least, Math.min(1.15, room.x / width, room.y / height));
    this.x = MARGIN + Math.max(0, room.x - width * this.scale) / 2;
    this.y =
      view.height / 2 - (height * this.scale > room.y + 1 ? middle : height / 2) * this.scale;
    this.pan(0, 0);
    this.moved = false;
  }

  /** Brings a part of the scene into view at a readable size, and tells whether all of it fits. */
  reveal({ left, right, top, bottom }) {
    const view = this.surface.getBoundingClientRect();
    const across = this.x + left * this.scale > 0 && this.x + right * this.scale < view.width;
    const down =
      this.y + top * this.scale > TOOLBAR * 1.5 &&
      this.y + bottom * this.scale < view.height - TOOLBAR;
    if (this.scale >= READABLE && across && down) return true;
    const fits = Math.min(
      (view.width - MARGIN) / (right - left),
      (view.height - 4 * TOOLBAR) / (bottom - top),
    );
    this.scale = Math.max(READABLE, Math.min(fits, Math.max(this.scale, 0.85)));
    this.x = Math.min(MARGIN, view.width - MARGIN / 2 - right * this.scale);
    const centred = view.height / 2 - ((top + bottom) / 2) * this.scale;
    this.y = Math.max(centred, 2 * TOOLBAR - top * this.scale);
    this.pan(0, 0);
    return fits >= READABLE;
  }

  pan(dx, dy) {
    this.x += dx;
    this.y += dy;
    this.moved = true;
    this.scene.setAttribute("transform", `translate(${this.x} ${this.y}) scale(${this.scale})`);
    this.scene.classList.toggle("far", this.scale < 0.3);
    this.onMove();
  }

  /** Returns where the window's edges are in the scene. */
  edges() {
    const { width, height } = this.surface.getBoundingClientRect();
    const [right, top, bottom] = [width - this.x, -this.y, height - this.y];
    return { right: right / this.scale, top: top / this.scale, bottom: bottom / this.scale };
  }

  /** Zooms about a pointer, or else about the middle. */
  zoom(factor, pointer) {
    const view = this.surface.getBoundingClientRect();
    const x = pointer ? pointer.clientX - view.left : view.width / 2;
    const y = pointer ? pointer.clientY - view.top : view.height / 2;
    const scale = Math.min(3, Math.max(0.01, this.scale * factor));
    const shrink = 1 - scale / this.scale;
    this.scale = scale;
    this.pan((x - this.x) * shrink, (y - this.y) * shrink);
  }

  #wheel(event) {
    event.preventDefault();
    this.zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.0015)), event);
  }

  #drag(event) {
    const last = this.#pointers.get(event.pointerId);
    if (!last) return;
    const apart = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
    if (!this.dragged && apart(event, last) < 4) return;
    this.dragged = true;
    this.#pointers.set(event.pointerId, event);
    const other = [...this.#pointers.values()].find((each) => each !== event);
    if (other) this.zoom(apart(event, other) / (apart(last, other) || 1), other);
    else this.pan(event.clientX - last.clientX, event.clientY - last.clientY);
  }
}
