// Changing values of JSON in place. To parse and print it would respell numbers, keys and spaces.

const JSON_TOKEN = /"(?:\\.|[^"\\])*"|[[\]{}]|[^\s,:"[\]{}]+/g;

/** The values of JSON or JSON Lines, each with its `start` and `end`. An object's `parts` are its keys and values in turn. */
function valuesOf(text) {
  const open = [{ parts: [] }];
  for (const { 0: token, index } of text.matchAll(JSON_TOKEN)) {
    if ("]}".includes(token)) {
      open.pop().end = index + 1;
      continue;
    }
    const value = { token, start: index, end: index + token.length, parts: [] };
    open.at(-1).parts.push(value);
    if ("[{".includes(token)) open.push(value);
  }
  return open[0].parts;
}

const textOf = ({ token }) => (token.startsWith('"') ? JSON.parse(token) : token);
const membersOf = ({ parts }) => new Map(parts.flatMap((key, at) => (at % 2 ? [] : [[textOf(key), parts[at + 1]]])));

/** The file is an object a line, a list of objects, or one object with the names as its keys. */
function labelsByName(values, [nameKey, labelKey]) {
  const records = (values[0].token === "[" ? values[0].parts : values).map(membersOf);
  const named = records.filter((record) => record.has(nameKey)).map((record) => [textOf(record.get(nameKey)), record.get(labelKey)]);
  const keyed = [...records[0]].map(([name, value]) => [name, value.token === "{" ? membersOf(value).get(labelKey) : value]);
  return new Map((named.length ? named : keyed).map(([name, label]) => [name.trim().replace(/^'(?='*[=+\-@])/, ""), label]));
}

export function jsonChanges(text, rows) {
  const values = valuesOf(text);
  const labels = new Map([...new Set(rows.map(({ sheet }) => sheet))].map((sheet) => [sheet, labelsByName(values, sheet.keys)]));
  return rows.map(({ sheet, name, label }) => {
    const { token, start, end } = labels.get(sheet).get(name);
    return { start, end, text: JSON.stringify(token === "[" ? label.split(" ") : label) };
  });
}
