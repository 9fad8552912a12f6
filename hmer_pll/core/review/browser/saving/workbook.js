// Changing cells of an Excel workbook. Its other cells, styles and worksheets stay as they are.

import { parseXml } from "../../../web/dom.js";
import { entriesOf, repack, unpacked, zipped } from "./zip.js";

const tagged = (parent, name) => [...parent.getElementsByTagNameNS("*", name)];
const columnOf = (reference) => [...reference.replace(/\d+/, "")].reduce((sum, letter) => 26 * sum + parseInt(letter, 36) - 9, 0);
const lettersOf = (column) => (column ? lettersOf(Math.floor((column - 1) / 26)) + String.fromCharCode(65 + ((column - 1) % 26)) : "");

/** Rows or cells by their number, from 1. One that does not state it follows the one before. */
function numbered(elements, numberOf) {
  let last = 0;
  return new Map(elements.map((one) => [(last = one.hasAttribute("r") ? numberOf(one.getAttribute("r")) : last + 1), one]));
}

function setCell(row, line, column, text) {
  const added = (parent, name) => parent.appendChild(row.ownerDocument.createElementNS(row.namespaceURI, name));
  const cells = numbered(tagged(row, "c"), columnOf);
  const later = [...cells].find(([number]) => number > column)?.[1] ?? null;
  const cell = cells.get(column) ?? row.insertBefore(added(row, "c"), later);
  cell.setAttribute("r", lettersOf(column) + line);
  cell.replaceChildren();
  const isNumber = /^[01]$/.test(text); // as a class's mark is
  cell.setAttribute("t", isNumber ? "n" : "inlineStr");
  (isNumber ? added(cell, "v") : added(added(cell, "is"), "t")).append(text);
}

/** Each change has its row's `line`, and the new `texts` by column. Gives the file's parts. */
export async function changedWorkbook({ workbook, worksheet }, changes) {
  const parts = entriesOf(Uint8Array.from(atob(workbook), (byte) => byte.charCodeAt(0)));
  const xmlOf = async (name) => parseXml(await unpacked(parts.get(name)));
  const listed = tagged(await xmlOf("xl/workbook.xml"), "sheet").find((sheet) => sheet.getAttribute("name") === worksheet);
  const id = [...listed.attributes].find(({ localName }) => localName === "id").value;
  const link = tagged(await xmlOf("xl/_rels/workbook.xml.rels"), "Relationship").find((one) => one.getAttribute("Id") === id);
  const path = new URL(link.getAttribute("Target"), "file:///xl/").pathname.slice(1);

  const sheet = await xmlOf(path);
  const rows = numbered(tagged(sheet, "row"), Number);
  for (const { line, texts } of changes) {
    for (const [column, text] of texts) setCell(rows.get(line), line, column + 1, text);
  }
  await repack(parts.get(path), new XMLSerializer().serializeToString(sheet));
  return zipped(parts);
}
