// What the history's steps come to: a drawing, perhaps a file that covers it, and the boxes and
// corrections of each `picture`, which is the drawing or a page of a file.

import { coincide } from "./boxes.js";

const BLANK = { drawing: null, file: null, page: 1, lines: false, boxes: [], corrections: [] };
const DRAWING = "drawing";

const AFTER = {
  stroke: ({ drawing }, { id, size, points }) => ({
    drawing: { id, size, strokes: [...(drawing?.strokes ?? []), points] },
    file: null,
  }),
  clear({ boxes, corrections }) {
    const stays = ({ picture }) => picture !== DRAWING;
    return { drawing: null, boxes: boxes.filter(stays), corrections: corrections.filter(stays) };
  },
  file: (_, { file }) => ({ file, page: 1 }),
  page: (_, { page }) => ({ page }),
  lines: (_, { lines }) => ({ lines }),
  box: ({ boxes }, step) => ({ boxes: [...boxes, step] }),
  correction: ({ corrections }, step) => ({
    corrections: [...corrections.filter((old) => old.picture !== step.picture || !corrects(old, step.line)), step],
  }),
};

export const newId = () => crypto.getRandomValues(new Uint32Array(2)).join("-");

/** Its `boxes` and `corrections` are those of the picture on the sheet. */
export function stateAfter(steps) {
  const state = steps.reduce((before, step) => ({ ...before, ...AFTER[step.kind](before, step) }), BLANK);
  const picture = state.file ? `${state.file.id}#${state.page}` : DRAWING;
  const own = (step) => step.picture === picture;
  const corrections = state.corrections.filter((step) => own(step) && step.latex !== step.line.latex);
  return { ...state, picture, corrections, boxes: state.boxes.filter(own).map(({ box }) => box) };
}

/** A correction holds as long as the same is read in its place, whatever is written elsewhere. */
export const corrects = ({ line }, { box, latex }) => latex === line.latex && coincide(box, line.box);
