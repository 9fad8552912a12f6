// The pad. A drawing is its `size`, which is the pad's at the first stroke, and its `strokes`.
//
// A hand rests on the pad before the finger comes, and slides a little. So of several touches, the
// one that has gone furthest writes, and only when it has gone far are the others out of the race.

const PEN = 3; // in pixels, as the next three are
const RESTING = 10; // a touch that goes no further is a tap, or is resting
const WRITING = 40; // one that goes further is surely writing
const PALM = 100;
const TAP_MS = 400;
const AFTER_PEN_MS = 2000; // so long after a pen was near, a touch is the hand that holds it

const path = (stroke) => `M${stroke[0]}L${stroke.join(" ")}`;

export class Pad {
  #drawing = null;
  #contacts = new Map(); // by pointer, in the order of their coming: those that may turn out to write
  #writer = null;
  #penSeen = -Infinity;

  /** `began` is called when ink shows, and `ended` with the stroke, or with null if it was none. */
  constructor(svg, began, ended) {
    Object.assign(this, { svg, began, ended });
    svg.setAttribute("stroke-width", PEN);
    svg.onpointerdown = (event) => this.#down(event);
    svg.onpointermove = (event) => this.#move(event);
    svg.onpointerup = svg.onpointercancel = (event) => this.#up(event);
    svg.oncontextmenu = (event) => event.preventDefault();
  }

  show(drawing) {
    this.#drawing = drawing;
    this.#contacts.clear();
    this.#writer = null;
    this.svg.replaceChildren();
    if (!drawing) return;
    this.svg.setAttribute("viewBox", `0 0 ${drawing.size.join(" ")}`);
    for (const stroke of drawing.strokes) this.#line().setAttribute("d", path(stroke));
  }

  get #size() {
    const { width, height } = this.svg.getBoundingClientRect();
    return this.#drawing?.size ?? [Math.round(width), Math.round(height)];
  }

  #line() {
    return this.svg.appendChild(document.createElementNS(this.svg.namespaceURI, "path"));
  }

  #point({ clientX, clientY }) {
    const { left, top, width } = this.svg.getBoundingClientRect();
    const scale = this.#size[0] / width;
    return [clientX - left, clientY - top].map((offset) => Math.round(10 * scale * offset) / 10);
  }

  #down(event) {
    const touch = event.pointerType === "touch";
    const hand = event.width > PALM || event.timeStamp - this.#penSeen < AFTER_PEN_MS;
    if (event.button || (touch && (this.#writer?.reach > WRITING || hand))) return;
    this.svg.setPointerCapture(event.pointerId);
    const contact = { first: event, points: [this.#point(event)], reach: touch ? 0 : Infinity };
    this.#contacts.set(event.pointerId, contact);
    this.#ink(contact);
  }

  #move(event) {
    if (event.pointerType === "pen") this.#penSeen = event.timeStamp;
    const contact = this.#contacts.get(event.pointerId);
    if (!contact) return;
    const { clientX, clientY } = contact.first;
    contact.points.push(this.#point(event));
    contact.reach = Math.max(contact.reach, Math.hypot(event.clientX - clientX, event.clientY - clientY));
    this.#ink(contact);
  }

  #ink(contact) {
    if (contact.reach > (this.#writer?.reach ?? RESTING) && contact !== this.#writer) {
      this.#writer?.line.remove();
      this.#writer = Object.assign(contact, { line: this.#line() });
      this.svg.setAttribute("viewBox", `0 0 ${this.#size.join(" ")}`);
      this.began();
    }
    if (contact !== this.#writer) return;
    contact.line.setAttribute("d", path(contact.points));
    if (contact.reach > WRITING) this.#contacts = new Map([[contact.first.pointerId, contact]]);
  }

  #up(event) {
    const contact = this.#contacts.get(event.pointerId);
    if (!contact) return;
    const all = [...this.#contacts.values()];
    this.#contacts.delete(event.pointerId);
    const outdone = all.slice(all.indexOf(contact)).some(({ reach }) => reach > contact.reach);
    const meant = contact.reach > RESTING || event.timeStamp - contact.first.timeStamp < TAP_MS;
    if (event.type === "pointerup" && meant && !outdone) this.ended({ size: this.#size, points: contact.points });
    else if (contact === this.#writer) this.ended(null);
  }
}

/** The pad as a canvas, so that ink past its edge is cut off just as it is on the screen. */
export function asCanvas({ size: [width, height], strokes }) {
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  const pen = canvas.getContext("2d");
  Object.assign(pen, { fillStyle: "#fff", lineWidth: PEN, lineCap: "round", lineJoin: "round" });
  pen.fillRect(0, 0, width, height);
  for (const stroke of strokes) pen.stroke(new Path2D(`${path(stroke)}l0.1,0`));
  return canvas;
}
