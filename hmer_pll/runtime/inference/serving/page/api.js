// The server's routes. A request waits out a lost connection or a full queue, until it is aborted.

const RETRY_MS = 1500;
const OFFLINE = "There is no connection to the server. Nothing is lost, and it goes on once there is.";

/** The server's answer to something that it cannot use, in words for the user. */
export class Refusal extends Error {}

/** `waiting` is told why, each time that the request must be made again. */
async function request(path, options, waiting, read = (response) => response.json()) {
  for (;;) {
    try {
      const response = await fetch(path, options);
      if (response.ok) return await read(response);
      if (response.status < 502) {
        const { error } = await response.json().catch(() => ({}));
        throw new Refusal(error ?? `The server failed, with status ${response.status}.`);
      }
      waiting("The server is busy. Waiting for it…");
    } catch (error) {
      options.signal?.throwIfAborted();
      if (error instanceof Refusal) throw error;
      waiting(OFFLINE);
    }
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

function upload(file, signal) {
  const body = new FormData();
  body.append("file", file);
  return { method: "POST", body, signal };
}

export const health = (waiting) => request("v1/health", {}, waiting);

export const predict = ({ file, page = 1 }, lines, signal, waiting) =>
  request(`v1/predict?top=5&page=${page}&lines=${lines}`, upload(file, signal), waiting);

/** Gives a PNG, and how many pages the file has. */
export function picture({ file, page = 1 }, show, signal, waiting) {
  const read = async (response) => ({ png: await response.blob(), pages: Number(response.headers.get("Page-Count")) });
  return request(`v1/picture?page=${page}&show=${show}`, upload(file, signal), waiting, read);
}

export function typeset(latex, signal, waiting) {
  const headers = { "Content-Type": "application/json" };
  const body = JSON.stringify({ latex });
  return request("v1/typeset", { method: "POST", headers, body, signal }, waiting);
}
