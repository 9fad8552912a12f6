// Changing rows of a text file. A change is the `start` and `end` of a stretch, and its new `text`.

// A spreadsheet would run what begins with one of these signs. Our readers take the mark away.
const inert = (text) => text.replace(/^(?='*[=+\-@])/, "'");
const quoted = (text) => `"${text.replaceAll('"', '""')}"`;

export const lineStarts = (text) => [0, ...Array.from(text.matchAll(/\r\n?|\n/g), (found) => found.index + found[0].length)];

/** The text's parts, with the changes made. */
export function spliced(text, changes) {
  const sorted = changes.toSorted((one, other) => one.start - other.start);
  const parts = sorted.flatMap((change, at) => [text.slice(sorted[at - 1]?.end ?? 0, change.start), change.text]);
  return [...parts, text.slice(sorted.at(-1)?.end ?? 0)];
}

/** The cells of the row that starts there: each as it is `written`, its `text`, and its `start`. */
export function cellsAt(text, start, separator) {
  const cell = new RegExp(`(?:[\\ufeff ]*"((?:[^"]|"")*)")?[^${separator}\\r\\n]*`, "y");
  const cells = [];
  for (cell.lastIndex = start; !cells.length || text[cell.lastIndex++] === separator; ) {
    const { 0: written, 1: inQuotes, index } = cell.exec(text);
    cells.push({ written, text: (inQuotes?.replaceAll('""', '"') ?? written).trim(), start: index });
  }
  return cells;
}

export function asCell(text, separator, old = "") {
  const needsQuotes = /["\r\n]/.test(text) || text.includes(separator) || old.trimStart().startsWith('"');
  return needsQuotes ? quoted(inert(text)) : inert(text);
}

export function changedRow(cells, texts, separator) {
  const written = cells.map((cell) => cell.written);
  for (const [column, text] of texts) written[column] = asCell(text, separator, written[column]);
  const last = cells.at(-1);
  return { start: cells[0].start, end: last.start + last.written.length, text: written.join(separator) };
}

/** For a row with no header, in which the name ends at #$, else at a tab, else at a space. */
export function plainChange(text, start, name, label) {
  const row = text.slice(start).match(/^[^\r\n]*/)[0].trimEnd();
  const nameEnd = row.match(/^[^\t]*?#\$|^\s*[^\t]+\t/)?.[0].length ?? row.indexOf(name) + name.length;
  const old = row.slice(nameEnd).trimStart();
  return { start: start + row.length - old.length, end: start + row.length, text: /^".*"$/.test(old) ? quoted(inert(label)) : inert(label) };
}
