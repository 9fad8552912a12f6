// The user's own label file, with the corrected cells changed and all else as it was.

import { make } from "../../../web/dom.js";
import { namesIn } from "../classes.js";
import { jsonChanges } from "./json.js";
import { asCell, cellsAt, changedRow, lineStarts, plainChange, spliced } from "./text.js";
import { changedWorkbook } from "./workbook.js";

/** The new texts of a row's cells, by column. A labeller who gave no answer is given none. */
function newCells({ answers, marks = {} }, cells, label) {
  const old = (column) => cells[column]?.text ?? "";
  const written = answers.filter(old).map((column) => [column, label]);
  const marked = Object.entries(marks).map(([name, column]) => [column, namesIn(label).includes(name) ? "1" : old(column) && "0"]);
  return new Map([...written, ...marked].filter(([column, text]) => text !== old(column)));
}

/** Each row that has a decision. */
function rowsOf({ sheets }, labels) {
  return [...labels].flatMap(([name, label]) =>
    sheets.flatMap((sheet) => (Object.hasOwn(sheet.lines, name) ? sheet.lines[name] : []).map((line) => ({ sheet, name, label, line }))),
  );
}

async function corrected(file, labels) {
  const { text, sheets } = file;
  if (!sheets.length) return [text, ...[...labels].map((row) => `${row.map((cell) => asCell(cell, ",")).join(",")}\n`)];
  const [rows, starts] = [rowsOf(file, labels), lineStarts(text)];
  if (sheets[0].keys) return spliced(text, jsonChanges(text, rows));
  const separator = file.workbook ? "\t" : sheets[0].separator;
  if (!separator) return spliced(text, rows.map(({ line, name, label }) => plainChange(text, starts[line - 1], name, label)));
  const changes = rows.map(({ sheet, line, label }) => {
    const cells = cellsAt(text, starts[line - 1], separator);
    return { line, cells, texts: newCells(sheet, cells, label) };
  });
  if (file.workbook) return changedWorkbook(file, changes);
  return spliced(text, changes.map(({ cells, texts }) => changedRow(cells, texts, separator)));
}

/** `labels` has the right ones by name. */
export async function saveFile(file, labels, { written = (label) => label }) {
  const parts = await corrected(file, new Map([...labels].map(([name, label]) => [name, written(label)])));
  make("a", { href: URL.createObjectURL(new Blob(parts)), download: file.name }).click();
}
