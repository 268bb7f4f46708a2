// Shows how much of a stream each stage has done.

import { h, redraw } from "./dom.js";
import { clock, counted, length } from "./format.js";

const STAGES = [
  ["searchable", "visual", "Picture"],
  ["heard", "speech", "Speech"],
  ["read", "text", "Text"],
  ["captioned", "caption", "Captions"],
];
const PEOPLE_STAGES = [
  ["faces", "face", "Faces"],
  ["voices", "voice", "Voices"],
];
const MOST_SUMMARIES = 3;
const HOLES = ["gaps", "skipped", "failed", "expired"];
// A bar has no more pixels than this, however many ranges a day has.
const STEPS = 1000;

export const extent = (coverage, expected) => Math.max(coverage.recorded.at(-1)?.[1] ?? 0, expected ?? 0);

/** Returns the recorded ranges. The early part that a long coverage does not list counts as recorded. */
export const mayBeRecorded = (coverage) => (coverage.unlisted ? [[0, coverage.unlisted.until], ...coverage.recorded] : coverage.recorded);

export const keptFrom = (coverage) => coverage.expired.at(-1)?.[1] ?? 0;

export function marks(ranges, start, end, kind) {
  const step = (time) => Math.round((STEPS * (Math.min(Math.max(time, start), end) - start)) / (end - start));
  const joined = [];
  for (const [from, to] of ranges.filter(([from, to]) => to > start && from < end)) {
    if (joined.at(-1)?.[1] >= step(from)) joined.at(-1)[1] = step(to);
    else joined.push([step(from), step(to)]);
  }
  const percent = (steps) => `${(100 * steps) / STEPS}%`;
  return joined.map(([from, to]) => h(`i.${kind}`, { style: { left: percent(from), width: percent(to - from) } }));
}

const seconds = (coverage, list) => length(coverage[list]) + (coverage.unlisted?.seconds[list] ?? 0);

/** Draws the coverage bar and its legend. Leave out `stream` for the coverage of a search or an answer. */
export function drawCoverage(place, coverage, stream) {
  const end = extent(coverage, stream?.expected_seconds) || 1;
  const share = (stage, signal) => {
    if (coverage.off.includes(signal) && !seconds(coverage, stage)) return "off";
    const whole = seconds(coverage, "recorded") - (stage === "heard" || stage === "voices" ? 0 : seconds(coverage, "sound_only"));
    const all = stream?.live || coverage.complete ? whole : Math.max(whole, stream?.expected_seconds ?? 0);
    return all ? `${Math.floor((100 * seconds(coverage, stage)) / all + 0.01)}%` : "–";
  };
  const label = `${clock(seconds(coverage, "searchable"))} searchable of ${clock(end)}`;
  const layer = (kind) => marks(coverage[kind], 0, end, kind);
  const stageEntry = ([stage, signal, name]) => h(`span.${stage}`, name, " ", h("b", share(stage, signal)));
  const holeEntry = (kind) =>
    seconds(coverage, kind) > 0 && h(`span.${kind}`, kind, " ", h("b", clock(Math.max(1, seconds(coverage, kind)))));
  const stages = stream?.people ? [...STAGES, ...PEOPLE_STAGES] : STAGES;
  return redraw(place, [coverage, stages], () => [
    h(".bar", { role: "img", "aria-label": label }, ["recorded", "searchable", "captioned", ...HOLES].map(layer)),
    h(".legend", stages.map(stageEntry), HOLES.map(holeEntry)),
  ]);
}

export const remarks = (coverage) => coverage.remarks.map((remark) => h("span.remark", remark));

/** Shows what a result is based on: a summary of each incomplete stream, with the others folded away. */
export function coverageSummary(coverages) {
  const told = coverages.length > MOST_SUMMARIES ? coverages.filter((coverage) => !coverage.whole).slice(0, MOST_SUMMARIES) : coverages;
  const others = coverages.filter((coverage) => !told.includes(coverage));
  const lacking = others.filter((coverage) => !coverage.whole).length;
  const rest = `${counted(others.length, told.length ? "other stream" : "stream")}, ${lacking ? `${lacking} of them with something missing` : "with nothing missing"}.`;
  const worded = (coverage) => h("span.worded", coverage.summary, remarks(coverage));
  const row = (coverage) => {
    const details = h(".stack", others.includes(coverage) && worded(coverage), drawCoverage(h(".coverage"), coverage));
    return h(".rest", h("span.name", coverage.stream), details);
  };
  const summary = h("summary", told.map(worded), others.length > 0 && h("span.worded", rest));
  return coverages.length > 0 && h("details.rests", summary, coverages.map(row));
}
