// A picture is a `file` and its `page` for the server, and an `image` with its `size` for the browser.

import { make } from "../web/dom.js";
import * as api from "./api.js";
import { fileOf } from "./files.js";
import { asCanvas } from "./pad.js";

let last = null; // the last file's picture, which a box or a tick needs again

async function ofCanvas(image, name) {
  const file = new File([await new Promise((resolve) => image.toBlob(resolve))], name);
  return { file, image, size: [image.width, image.height] };
}

async function decoded(blob) {
  const image = make("img", { src: URL.createObjectURL(blob) });
  await image.decode();
  return { image, size: [image.naturalWidth, image.naturalHeight] };
}

async function isJpeg(file) {
  return new Uint8Array(await file.slice(0, 2).arrayBuffer()).join() === "255,216";
}

/** The server draws all but a JPEG, since it gives paper to transparent ink, and knows every format. */
async function shownAs(sent, signal, waiting) {
  const own = (await isJpeg(sent.file)) && (await decoded(sent.file).catch(() => null));
  if (own) return own;
  const { png, pages } = await api.picture(sent, "upright", signal, waiting);
  return { ...(await decoded(png)), pages };
}

/** The picture on the sheet. */
export async function pictureOf({ drawing, file, page, picture }, signal, waiting) {
  if (!file) return { id: drawing.id, ...(await ofCanvas(asCanvas(drawing), "The drawing")) };
  if (last?.id === picture) return last;
  const sent = { file: await fileOf(file.id), page };
  if (!sent.file) throw new api.Refusal(`This browser has ${file.name} no longer. Upload it again.`);
  const shown = await shownAs(sent, signal, waiting);
  signal.throwIfAborted();
  if (last) URL.revokeObjectURL(last.image.src);
  return (last = { id: picture, ...sent, ...shown });
}

export function cropped({ image }, [left, top, right, bottom]) {
  const canvas = make("canvas", { width: right - left, height: bottom - top });
  canvas.getContext("2d").drawImage(image, -left, -top);
  return ofCanvas(canvas, "Your box");
}
