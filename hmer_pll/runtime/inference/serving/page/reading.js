// What a picture says: the lines that the server finds, and those of the boxes that were drawn.

import * as api from "./api.js";
import { coincide, isBelow } from "./boxes.js";
import { cropped } from "./pictures.js";

const answers = new Map(); // so that undo and redo need no server

function inPicture(line, box) {
  const moved = (point) => point && point.map((offset, at) => offset + box[at % 2]);
  const symbols = line.symbols.map((symbol) => ({ ...symbol, at: moved(symbol.at) }));
  return { ...line, symbols, box, drawn: true };
}

/** A drawn line takes the place of those that it lies in or around. */
function withLine(lines, drawn) {
  const others = lines.filter(({ box }) => !coincide(box, drawn.box));
  const below = others.findIndex(({ box }) => isBelow(box, drawn.box));
  return others.toSpliced(below < 0 ? others.length : below, 0, drawn);
}

/** Gives the `predictions`, and the `problems` of the parts that have none. */
export async function readingOf(picture, { lines, boxes }, signal, waiting) {
  const problems = [];
  async function read(part, sent, byLine) {
    const key = `${picture.id} ${part}`;
    try {
      if (!answers.has(key)) answers.set(key, await api.predict(await sent(), byLine, signal, waiting));
      return answers.get(key).predictions;
    } catch (error) {
      if (!(error instanceof api.Refusal)) throw error;
      problems.push(error.message);
      return [];
    }
  }

  let predictions = await read(lines, () => picture, lines);
  for (const box of boxes) {
    const [line] = await read(box, () => cropped(picture, box), false);
    if (line) predictions = withLine(predictions, inPicture(line, box));
  }
  return { predictions, problems };
}
