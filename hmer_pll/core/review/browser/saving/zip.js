// As much of the zip format as it takes to change one entry of a workbook. Offsets are those of
// the format's local header, its central directory's records, and that directory's end.

const DIRECTORY_END = 0x06054b50;
const viewOf = (bytes) => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);

/** By name: each entry's `record` in the central directory, and its packed `data`. */
export function entriesOf(bytes) {
  const view = viewOf(bytes);
  const [short, long] = [(at) => view.getUint16(at, true), (at) => view.getUint32(at, true)];
  let end = bytes.length - 22;
  while (long(end) !== DIRECTORY_END) end--;
  const found = new Map();
  for (let at = long(end + 16), left = short(end + 10); left; left--) {
    const [record, local] = [bytes.slice(at, at + 46 + short(at + 28)), long(at + 42)];
    const start = local + 30 + short(local + 26) + short(local + 28);
    found.set(new TextDecoder().decode(record.subarray(46)), { record, data: bytes.subarray(start, start + long(at + 20)) });
    at += record.length + short(at + 30) + short(at + 32);
  }
  return found;
}

const through = (data, stream) => new Response(new Blob([data]).stream().pipeThrough(stream));

export function unpacked({ record, data }) {
  return (record[10] ? through(data, new DecompressionStream("deflate-raw")) : new Response(data)).text();
}

/** Gzip has the same packed data within it, and ends in the checksum and the size that zip wants. */
export async function repack(entry, text) {
  const gzip = new Uint8Array(await through(text, new CompressionStream("gzip")).arrayBuffer());
  entry.data = gzip.subarray(10, -8);
  entry.record[10] = 8; // deflated
  entry.record.set(gzip.subarray(-8, -4), 16);
  viewOf(entry.record).setUint32(20, entry.data.length, true);
  entry.record.set(gzip.subarray(-4), 24);
}

/** The archive's parts. */
export function zipped(entries) {
  const [files, records] = [[], []];
  const length = (parts) => parts.reduce((sum, part) => sum + part.length, 0);
  for (const { record, data } of entries.values()) {
    record[8] &= ~8; // its sizes stand before its data
    record.fill(0, 30, 34); // it has no extra field and no comment
    viewOf(record).setUint32(42, length(files), true);
    files.push(Uint8Array.of(0x50, 0x4b, 3, 4), record.subarray(6, 32), record.subarray(46), data);
    records.push(record);
  }
  const end = new DataView(new ArrayBuffer(22));
  end.setUint32(0, DIRECTORY_END, true);
  for (const at of [8, 10]) end.setUint16(at, records.length, true);
  end.setUint32(12, length(records), true);
  end.setUint32(16, length(files), true);
  return [...files, ...records, end];
}
