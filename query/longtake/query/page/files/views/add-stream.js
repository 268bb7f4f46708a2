// The dialog that adds a stream.

import { isRunning } from "../player/player.js";
import { get, post, request, streamPath, upload } from "../shared/api.js";
import { fill, h } from "../shared/dom.js";
import { confirmed, dialog, field, textInput, tick, toast } from "../shared/widgets.js";
import { PRINTS_NOTICE } from "./recognition.js";

export function addStream() {
  const progress = h("progress", { hidden: true, "aria-label": "Upload" });
  const number = (name) => h("input", { name, type: "number", min: 1, placeholder: "The default" });
  const addressHint = "An HLS, RTSP, RTMP or UDP address, or a path on the service's machine.";
  const termsHint = "How to spell names that are said in it. Put commas or line breaks between them.";
  const stages = { captions: "Captions", speech: "Speech", ocr: "Text on screen" };
  const stageTicks = Object.entries(stages).map(([name, label]) => tick(label, { name, checked: true }));
  const peopleTick = tick("Faces and voices", { name: "people" });
  const people = peopleTick.querySelector("input");
  const [estimate, notice] = [h("p.muted", { hidden: true }), h("p.muted", { hidden: true }, PRINTS_NOTICE)];
  const showNotice = () => (notice.hidden = !people.checked);
  people.addEventListener("change", showNotice);
  const body = [
    field("Address", textInput("source", { placeholder: "rtsp://camera.local/door" }), addressHint),
    field("Or upload a file", h("input", { name: "file", type: "file" })),
    field("Name", textInput("name", { placeholder: "Taken from the source" })),
    h(".row.wrap", stageTicks, peopleTick, tick("Play a file as live", { name: "realtime" })),
    estimate,
    notice,
    h("details", h("summary", "Tracks"), h(".row", field("Sound track", number("audio_track")), field("Programme", number("programme")))),
    h("details", h("summary", "Vocabulary"), field("Names and terms", h("textarea", { name: "vocabulary", rows: 4 }), termsHint)),
    progress,
  ];

  async function send(file, options, signal) {
    box.closingQuestion = `${file.name} is still being uploaded. Stop the upload?`;
    progress.hidden = false;
    try {
      return await upload(file, options, signal, (share) => (progress.value = share));
    } finally {
      box.closingQuestion = null;
    }
  }

  async function submit(form, signal) {
    const [source, file] = [form.get("source").trim(), form.get("file")];
    const options = Object.fromEntries([
      ...[...Object.keys(stages), "realtime"].map((name) => [name, form.has(name)]),
      // Left as it was, it must not switch people off, or on again, for a stream that is added again.
      ["people", people.checked === people.defaultChecked ? null : people.checked],
      ...["name", "audio_track", "programme", "vocabulary"].map((name) => [name, form.get(name).trim() || null]),
    ]);
    if (Boolean(source) === Boolean(file.name)) throw new Error("give either an address or a file");
    const { streams } = await get("v1/streams", {}, signal);
    const added = await (source ? connect({ source, ...options }) : send(file, options, signal));
    if (signal.aborted) await takeBack(added, streams);
    else if (added.already_indexed) toast(h("span", `Already indexed as ${added.name}.`), 12);
    dispatchEvent(new Event("streams-changed"));
  }

  const box = dialog("Add a stream", body, "Add", submit, { cancellable: true });
  const info = get("v1/info").then((found) => {
    people.defaultChecked = found.people;
    showNotice();
    return found;
  });
  showEstimate(estimate, stageTicks[0].querySelector("input"), info);
}

/** Says what an hour's captions will take of an endpoint, for as long as captions are ticked. */
async function showEstimate(place, captions, coming) {
  const text = await coming.then(
    (info) => info.estimate?.summary,
    (error) => `The cost of captions is not known: ${error.message}`,
  );
  const show = () => (fill(place, text).hidden = !(text && captions.checked));
  captions.addEventListener("change", show);
  show();
}

async function connect(wanted) {
  try {
    return await post("v1/streams", wanted);
  } catch (error) {
    if (error.kind !== "NeedsConfirmation") throw error;
    const { source } = await get(streamPath(wanted.name));
    const question = `${wanted.name} was recorded from ${source}. Footage from the new address would follow it in the same stream.`;
    if (!(await confirmed(`Go on with ${wanted.name} from another address?`, question, "Use the new address")))
      throw new Error("choose another name for this address");
    return post("v1/streams", { ...wanted, move: true });
  }
}

/** Undoes an add that was cancelled after the service had accepted it. A stream that was there before stays. */
async function takeBack(added, streamsBefore) {
  const before = streamsBefore.find((stream) => stream.name === added.name);
  if (!before) await request("DELETE", streamPath(added.name));
  else if (!isRunning(before) && isRunning(added)) await post(`${streamPath(added.name)}/stop`);
}
