// The pad. A drawing is its `size`, which is the pad's at the first stroke, and its `strokes`.

const PEN = 3; // in pixels, as the next two are
const WANDER = 4; // a touch that moves less is a tap, or is resting
const PALM = 100;
const TAP_MS = 400;
const AFTER_PEN_MS = 2000; // so long after a pen was near, a touch is the hand that holds it

const path = (stroke) => `M${stroke[0]}L${stroke.join(" ")}`;

export class Pad {
  #drawing = null;
  #contacts = new Map(); // by pointer: those that may yet turn out to write
  #writer = null;
  #penSeen = -Infinity;

  /** `began` is called when a stroke starts, and `ended` with the drawing that is left after it. */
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
    if (event.button || (touch && (this.#writer || hand))) return;
    this.svg.setPointerCapture(event.pointerId);
    const contact = { id: event.pointerId, since: event.timeStamp, points: [this.#point(event)] };
    this.#contacts.set(contact.id, contact);
    if (!touch) this.#write(contact);
  }

  /** Whatever else touches the pad is resting on it. */
  #write(contact) {
    this.#writer?.line.remove();
    this.#writer = Object.assign(contact, { line: this.#line() });
    this.#contacts = new Map([[contact.id, contact]]);
    this.svg.setAttribute("viewBox", `0 0 ${this.#size.join(" ")}`);
    contact.line.setAttribute("d", path(contact.points));
    this.began();
  }

  #move(event) {
    if (event.pointerType === "pen") this.#penSeen = event.timeStamp;
    const contact = this.#contacts.get(event.pointerId);
    if (!contact) return;
    const [[x, y], [firstX, firstY]] = [this.#point(event), contact.points[0]];
    contact.points.push([x, y]);
    if (this.#writer) contact.line.setAttribute("d", path(contact.points));
    else if (Math.hypot(x - firstX, y - firstY) > WANDER) this.#write(contact);
  }

  #up(event) {
    const contact = this.#contacts.get(event.pointerId);
    if (!this.#contacts.delete(event.pointerId)) return;
    if (event.type === "pointercancel") {
      if (this.#writer) this.ended(this.#drawing);
    } else if (this.#writer || event.timeStamp - contact.since < TAP_MS) {
      this.ended({ size: this.#size, strokes: [...(this.#drawing?.strokes ?? []), contact.points] });
    }
  }
}

/** As a PNG of the pad, so that ink past its edge is cut off just as it is on the screen. */
export async function asFile({ size: [width, height], strokes }) {
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  const pen = canvas.getContext("2d");
  Object.assign(pen, { fillStyle: "#fff", lineWidth: PEN, lineCap: "round", lineJoin: "round" });
  pen.fillRect(0, 0, width, height);
  for (const stroke of strokes) pen.stroke(new Path2D(`${path(stroke)}l0.1,0`));
  return new File([await new Promise((resolve) => canvas.toBlob(resolve))], "The drawing");
}
