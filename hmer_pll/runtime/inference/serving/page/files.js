// The files that the history's steps name. They are too large for its storage, so IndexedDB has them.

import { warnOfLoss } from "../web/stored.js";

const KEPT_MS = 24 * 60 * 60 * 1000; // a tab cannot know that it is being closed, so a later one tidies up

const inMemory = new Map();
let database;

const outcome = (target, success = "onsuccess") =>
  new Promise((resolve, reject) => {
    target[success] = () => resolve(target.result);
    target.onerror = target.onabort = () => reject(target.error);
  });

async function withFiles(work) {
  database ??= outcome(
    Object.assign(indexedDB.open("hmer_pll"), { onupgradeneeded: ({ target }) => target.result.createObjectStore("files") }),
  );
  const transaction = (await database).transaction("files", "readwrite");
  const request = work(transaction.objectStore("files"));
  await outcome(transaction, "oncomplete");
  return request?.result;
}

export async function keepFile(id, file) {
  inMemory.set(id, file);
  // A copy, since a file on the disk may be moved or changed.
  const copy = async () => new File([await file.arrayBuffer()], file.name);
  await copy()
    .then((own) => withFiles((files) => files.put({ file: own, since: Date.now() }, id)).then(() => inMemory.delete(id)))
    .catch(warnOfLoss);
}

/** It is undefined if the browser has it no longer. */
export const fileOf = async (id) => inMemory.get(id) ?? (await withFiles((files) => files.get(id)).catch(() => null))?.file;

export function dropOldFiles(wanted) {
  const sweep = ({ target: { result: cursor } }) => {
    if (cursor?.value.since < Date.now() - KEPT_MS && !wanted.includes(cursor.key)) cursor.delete();
    cursor?.continue();
  };
  return withFiles((files) => void (files.openCursor().onsuccess = sweep)).catch(warnOfLoss);
}
