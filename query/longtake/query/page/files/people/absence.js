// Says why no people are listed, and offers to switch their recognition on.

import { isRunning } from "../player/player.js";
import { get, poll, post, session, streamPath } from "../shared/api.js";
import { h } from "../shared/dom.js";
import { counted } from "../shared/format.js";
import { button, dialog, empty, errorNotice, nothingHere, reload } from "../shared/widgets.js";
import { PRINTS_NOTICE } from "../views/recognition.js";

export const isRecognising = (stream) => stream.people && isRunning(stream);

const listed = (streams) => (streams.length === 1 ? streams[0].name : counted(streams.length, "stream"));

async function switchOn(off) {
  const { streams } = off.length === 1 ? { streams: [await post(`${streamPath(off[0].name)}/recognise`)] } : await post("v1/recognise");
  if (!streams.some((started) => off.some((stream) => stream.id === started.id))) {
    throw new Error("people were switched off for each of these streams; filter by one, and switch it on by itself");
  }
  reload();
}

/** Makes a notice of the streams whose people are not recognised, if there are any. */
export function offNotice(streams) {
  const off = streams.filter((stream) => !stream.people);
  const ask = () => dialog(`Recognise people in ${listed(off)}?`, h("p", PRINTS_NOTICE), "Recognise", () => switchOn(off));
  return off.length > 0 && h(".notice", `People are off in ${listed(off)}.`, session.canEdit && button("Recognise people", ask));
}

/** Says why these streams have nobody. While they are being recognised, it waits for the first person. */
export function nobodyYet(streams, asked, coverage, signal) {
  if (!streams.length) return nothingHere("people", "No people yet", "Add a stream, with Faces and voices ticked.");
  if (!streams.some((stream) => stream.people)) {
    const advice = session.canEdit ? PRINTS_NOTICE : "Ask whoever runs this service to switch them on.";
    const start = session.canEdit && button("Recognise people", () => switchOn(streams), ".primary");
    return empty("people", `People are off in ${listed(streams)}`, advice, start);
  }
  if (!streams.some(isRecognising)) {
    return [offNotice(streams), empty("people", "Nobody is here", "No face or voice is known in these streams and times."), coverage];
  }
  const problem = errorNotice();
  const look = async () => {
    const all = await get("v1/streams", {}, signal);
    const hasEnded = !all.streams.some((stream) => isRecognising(stream) && streams.some(({ id }) => id === stream.id));
    if (hasEnded || (await get("v1/people", { ...asked, k: 1 }, signal)).total) reload();
  };
  poll(2, signal, look, problem.show);
  return [problem, empty("people", "Looking for people", "They appear here as faces and voices are recognised."), coverage];
}
