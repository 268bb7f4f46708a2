// Shows how much of a stream each stage has done.

import { h, redraw } from "./dom.js";
import { clock, counted, length } from "./format.js";

const STAGES = [["searchable", "visual", "Picture"], ["heard", "speech", "Speech"], ["read", "text", "Text"], ["captioned", "caption", "Captions"]];
const TOLD_AT_MOST = 3;
const HOLES = ["gaps", "skipped", "failed", "expired"];
// A bar has no more pixels than this, however many ranges a day has.
const STEPS = 1000;

export const extent = (coverage, expected) => Math.max(coverage.recorded.at(-1)?.[1] ?? 0, expected ?? 0);

/** Where a long coverage lists no ranges, there may be footage anywhere. */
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

/** `stream` is left out for a result's coverage. */
export function drawCoverage(place, coverage, stream) {
  const end = extent(coverage, stream?.expected_seconds) || 1;
  const share = (stage, signal) => {
    if (coverage.off.includes(signal) && !seconds(coverage, stage)) return "off";
    const whole = seconds(coverage, "recorded") - (stage === "heard" ? 0 : seconds(coverage, "sound_only"));
    const all = stream?.live || coverage.complete ? whole : Math.max(whole, stream?.expected_seconds ?? 0);
    return all ? `${Math.floor((100 * seconds(coverage, stage)) / all + 0.01)}%` : "–";
  };
  return redraw(place, coverage, () => [
    h(".bar", { role: "img", "aria-label": `${clock(seconds(coverage, "searchable"))} searchable of ${clock(end)}` },
      ["recorded", "searchable", "captioned", ...HOLES].map((kind) => marks(coverage[kind], 0, end, kind))),
    h(".legend",
      STAGES.map(([stage, signal, name]) => h(`span.${stage}`, name, " ", h("b", share(stage, signal)))),
      HOLES.map((kind) => seconds(coverage, kind) > 0 && h(`span.${kind}`, kind, " ", h("b", clock(Math.max(1, seconds(coverage, kind))))))),
  ]);
}

export const remarks = (coverage) => coverage.remarks.map((each) => h("span.remark", each));

/** Shows the service's own words for each stream that lacks something, and folds away the rest. */
export function restsOn(coverages) {
  const told = coverages.length > TOLD_AT_MOST ? coverages.filter((each) => !each.whole).slice(0, TOLD_AT_MOST) : coverages;
  const others = coverages.filter((each) => !told.includes(each));
  const lacking = others.filter((each) => !each.whole).length;
  const rest = `${counted(others.length, told.length ? "other stream" : "stream")}, ${lacking ? `${lacking} of them with something missing` : "with nothing missing"}.`;
  const worded = (each) => h("span.worded", each.summary, remarks(each));
  return coverages.length > 0 && h("details.rests", h("summary", told.map(worded), others.length > 0 && h("span.worded", rest)),
    coverages.map((each) => h(".rest", h("span.name", each.stream), h(".stack", others.includes(each) && worded(each), drawCoverage(h(".coverage"), each)))));
}
