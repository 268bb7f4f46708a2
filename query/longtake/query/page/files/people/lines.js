// What a person says, across streams.

import { streamPath } from "../shared/api.js";
import { h } from "../shared/dom.js";
import { clock } from "../shared/format.js";
import { pagedList, pagesOf } from "../shared/paging.js";
import { appearancesOf, play } from "./appearances.js";

const SHOWN = 20;
const TURNS_FETCHED = 200;
// Turns that begin within this long are read from the transcript together.
const RANGE_SECONDS = 600;

/** Yields the ranges in which a person speaks, so that the hours between them are never read. */
async function* spokenRanges(person, scope, signal) {
  let range = null;
  for await (const { stream, start, end } of appearancesOf(person, "voice", scope, TURNS_FETCHED, signal)) {
    if (range?.stream === stream && start < range.since + RANGE_SECONDS) range.until = Math.max(range.until, end);
    else {
      if (range) yield range;
      range = { stream, since: start, until: end };
    }
  }
  if (range) yield range;
}

async function* lines(person, scope, signal) {
  const [seen, withoutSpeech] = [new Set(), new Set()];
  for await (const { stream, since, until } of spokenRanges(person, scope, signal)) {
    if (withoutSpeech.has(stream)) continue;
    const asked = { speaker: person.id, since: since.toFixed(3), until: until.toFixed(3) };
    for await (const page of pagesOf(`${streamPath(stream)}/transcript`, asked, signal, "page")) {
      if (!page.lines.length && page.coverage.off.includes("speech")) withoutSpeech.add(stream);
      for (const line of page.lines) {
        // A line may reach into two ranges.
        const key = JSON.stringify([stream, line.start, line.text]);
        if (!seen.has(key)) yield { ...line, stream };
        seen.add(key);
      }
    }
  }
}

function row(line) {
  const onclick = (event) => play(line, line.text, event.currentTarget);
  const where = h("span.row.muted", h("span.name.muted", line.stream), h("span.mono", clock(line.start)));
  return h("li", h("button", { type: "button", onclick }, where, h("span", { dir: "auto" }, line.text)));
}

export async function linesOf(person, scope, signal) {
  const none = h("p.muted", "None of their words is in a transcript. Speech may be off, or not indexed yet.");
  return (await pagedList(h("ul.card.rows.said"), lines(person, scope, signal), SHOWN, row)) ?? none;
}
