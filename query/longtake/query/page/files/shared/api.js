// The client of the HTTP API. Paths are relative, so that a proxy may serve the page under a prefix.

export class Problem extends Error {}

export const session = {
  role: null,
  get canEdit() {
    return this.role !== "viewer";
  },
};

export function withQuery(path, query = {}) {
  const all = Object.entries(query).flatMap(([name, given]) => [given].flat().map((value) => [name, value]));
  const pairs = all.filter(([, value]) => value != null && value !== "");
  return pairs.length ? `${path}?${new URLSearchParams(pairs)}` : path;
}

export const streamPath = (name) => `v1/streams/${encodeURIComponent(name)}`;

let pictures = 0;

/** Makes a picture's URL unique, since a browser reuses old pictures and a name may pass to another stream. */
export const uncached = (url) => `${url}${url.includes("?") ? "&" : "?"}shown=${++pictures}`;

/** Returns the URL of a frame. With the stream's `id` in it, the browser may cache the picture. */
export function frameUrl({ name, id }, time, width, exact = true) {
  const url = withQuery(`${streamPath(name)}/frame`, { time: time.toFixed(3), width, exact, id });
  return id ? url : uncached(url);
}

export const unreachable = () => new Problem("the service cannot be reached; check that it is running");

/** Makes the error for a failed reply. A 401 also signs the page out. */
export function problemOf(status, text) {
  if (status === 401) dispatchEvent(new Event("signed-out"));
  const isOurs = text.startsWith('{"error"');
  const { error, message } = isOurs ? JSON.parse(text) : { message: `the service gave status ${status}; try again` };
  return Object.assign(new Problem(message), { status, kind: error });
}

export async function request(method, path, { body, signal } = {}) {
  const json = body && { body: JSON.stringify(body), headers: { "Content-Type": "application/json" } };
  const response = await fetch(path, { method, signal, ...json }).catch((error) => {
    throw signal?.aborted ? error : unreachable();
  });
  if (!response.ok) throw problemOf(response.status, await response.text());
  return response;
}

export const get = async (path, query, signal) => (await request("GET", withQuery(path, query), { signal })).json();

export const post = async (path, body, signal) => (await request("POST", path, { body, signal })).json();

/** Posts to a route of server-sent events, calls `onProgress` with each, and returns the result. */
export async function follow(path, body, signal, onProgress) {
  const response = await request("POST", path, { body, signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let text = "";
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    const events = (text + read.value).split("\n\n");
    text = events.pop();
    for (const event of events) {
      const lines = event.split("\n");
      const field = (name) => lines.find((line) => line.startsWith(name))?.slice(name.length);
      const [kind, data] = [field("event: "), JSON.parse(field("data: ") ?? "null")];
      if (kind === "problem") throw Object.assign(new Problem(data.message), { kind: data.error });
      if (kind === "progress") onProgress(data);
      else if (kind) return data;
    }
  }
  throw unreachable();
}

/** Sends a file by XMLHttpRequest, since `fetch` gives no progress. `signal` stops it only until all is sent. */
export function upload(file, options, signal, onProgress) {
  return new Promise((resolve, reject) => {
    const sending = new XMLHttpRequest();
    sending.open("POST", withQuery("v1/uploads", { filename: file.name, ...options }));
    sending.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    sending.onerror = () => reject(unreachable());
    sending.onabort = () => reject(signal.reason);
    sending.onload = () =>
      sending.status < 300 ? resolve(JSON.parse(sending.responseText)) : reject(problemOf(sending.status, sending.responseText));
    const abort = () => sending.abort();
    signal.addEventListener("abort", abort);
    sending.upload.onload = () => signal.removeEventListener("abort", abort);
    sending.send(file);
  });
}

/** Downloads what a route gives, under the name that it gives. A failure is thrown, not saved. */
export async function save(path, signal, body) {
  const response = await request(body ? "POST" : "GET", path, { body, signal });
  const named = response.headers.get("Content-Disposition");
  download(await response.blob(), decodeURIComponent(named.match(/filename\*=utf-8''([^;]+)/i)?.[1] ?? named.match(/filename="(.+?)"/)[1]));
}

export function download(blob, name) {
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(blob), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

export const base64 = (file) =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.slice(reader.result.indexOf(",") + 1));
    reader.onerror = () => reject(new Problem("the image cannot be read; choose it again"));
    reader.readAsDataURL(file);
  });

export const sleep = (seconds) => new Promise((wake) => setTimeout(wake, seconds * 1000));

/** Runs `work` at once and then at intervals, until `signal` aborts. `onProblem` gets each error, or null. */
export async function poll(seconds, signal, work, onProblem) {
  while (!signal.aborted) {
    try {
      await work();
      onProblem(null);
    } catch (error) {
      if (!signal.aborted) onProblem(error);
    }
    await sleep(document.hidden ? seconds * 5 : seconds);
  }
}
