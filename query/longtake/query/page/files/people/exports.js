// The dialogs that export a person's shots and their lines, within the page's filters.

import { download, request, streamPath, withQuery } from "../shared/api.js";
import { h } from "../shared/dom.js";
import { sentence } from "../shared/format.js";
import { dialog, field, select } from "../shared/widgets.js";
import { appearancesOf } from "./appearances.js";
import { called } from "./labels.js";

const FETCHED = 1000;
const MOST_SHOTS = 10_000;
const SHOT_FORMATS = [
  ["mp4", "Reel (MP4)"],
  ["otio", "Timeline (OpenTimelineIO)"],
  ["csv", "Table (CSV)"],
];
const LINE_FORMATS = [
  ["txt", "Plain text"],
  ["srt", "Subtitles (SRT), of one stream"],
  ["vtt", "Subtitles (WebVTT), of one stream"],
];

export function exportShots(person, scope) {
  const submit = async (form, signal) => {
    const [format, hits] = [form.get("format"), []];
    const unmatched = { wall_clock: null, score: 1, matched: [], caption: null, quote: null, weak: false };
    for await (const { stream, start, end } of appearancesOf(person, "face", scope, FETCHED, signal)) {
      hits.push({ stream, start, end, time: start, ...unmatched });
      if (hits.length > MOST_SHOTS) throw new Error(`they have over ${MOST_SHOTS.toLocaleString()} shots; filter by a stream or a range`);
    }
    const response = await request("POST", "v1/exports", { body: { format, hits }, signal });
    download(await response.blob(), `${called(person)} shots.${format}`);
  };
  dialog("Export their shots", field("As", select({ name: "format" }, SHOT_FORMATS)), "Download", submit, { cancellable: true });
}

export async function exportLines(person, scope) {
  const spoken = new Set();
  for await (const { stream } of appearancesOf(person, "voice", scope, FETCHED)) spoken.add(stream);
  const choices = [...(spoken.size > 1 ? [["", "All streams"]] : []), ...[...spoken].map((name) => [name, name])];
  const body = h(".row", field("From", select({ name: "stream" }, choices)), field("As", select({ name: "format" }, LINE_FORMATS)));
  const submit = async (form, signal) => {
    const [chosen, format] = [form.get("stream"), form.get("format")];
    const asked = { format, speaker: person.id, since: scope.since, until: scope.until };
    const read = async (stream) => (await request("GET", withQuery(`${streamPath(stream)}/export`, asked), { signal })).blob();
    if (!chosen && format !== "txt") throw new Error("subtitles are timed for one stream; choose it");
    download(chosen ? await read(chosen) : await joined(spoken, read), `${called(person)} lines.${format}`);
  };
  dialog("Export their lines", body, "Download", submit, { cancellable: true });
}

/** Joins each stream's lines under its name. A stream that has none gives the reason instead. */
async function joined(streams, read) {
  const [parts, refusals] = [[], []];
  for (const stream of streams) {
    const lines = await read(stream).catch((error) => {
      if (error.status !== 400) throw error;
      refusals.push(error);
      return `(${sentence(error.message)})\n`;
    });
    parts.push(parts.length ? "\n" : "", `# ${stream}\n`, lines);
  }
  if (refusals.length === streams.size) throw refusals[0];
  return new Blob(parts, { type: "text/plain" });
}
