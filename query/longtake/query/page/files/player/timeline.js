// The timeline: a bar for the whole stream, and a zoomed window with thumbnails, chapters and gaps.

import { frameUrl } from "../shared/api.js";
import { extent, marks, mayBeRecorded } from "../shared/coverage.js";
import { h, keep, redraw } from "../shared/dom.js";
import { clock } from "../shared/format.js";
import { select } from "../shared/widgets.js";
import { picture } from "./moments.js";
import { chaptersOf, titleOf } from "./outline.js";

const ZOOMS = [
  [60, "1 min"],
  [300, "5 min"],
  [1200, "20 min"],
  [3600, "1 hour"],
];
const THUMBNAIL_PIXELS = 100;
const percent = (share) => `${100 * share}%`;

/** Makes a slider for seeking. `range()` gives its current start and end. */
function scrubber(look, label, range, now, seek, ...children) {
  const head = h(".head");
  const timeAt = (event) => {
    const [box, [start, end]] = [element.getBoundingClientRect(), range()];
    return start + (end - start) * Math.min(1, Math.max(0, (event.clientX - box.left) / box.width));
  };
  const onkeydown = (event) => {
    const [start, end] = range();
    const step = Math.max(1, (end - start) / 60);
    const moves = { ArrowLeft: -step, ArrowRight: step, PageDown: -10 * step, PageUp: 10 * step };
    const to = event.key in moves ? now() + moves[event.key] : { Home: start, End: end }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    seek(to, moves[event.key] < 0);
  };
  const hint = h(".hint");
  const onpointermove = (event) => {
    const [start, end] = range();
    hint.textContent = clock(timeAt(event));
    hint.style.left = percent((timeAt(event) - start) / (end - start));
  };
  const onclick = (event) => seek(timeAt(event));
  const element = h(look, { role: "slider", tabindex: 0, "aria-label": label, onkeydown, onpointermove, onclick }, children, head, hint);
  element.tick = () => {
    const [start, end] = range();
    head.style.left = percent(Math.min(1, (now() - start) / (end - start || 1)));
    Object.assign(element, { ariaValueMin: start, ariaValueMax: end, ariaValueNow: Math.round(now()), ariaValueText: clock(now()) });
  };
  return element;
}

export function timeline(now, seek) {
  let [stream, chapters, selection, seconds] = [null, [], [], 300];
  const end = () => (stream ? extent(stream.coverage) : 0);
  const shown = () => {
    const size = Math.min(seconds, ZOOMS.find(([zoom]) => zoom >= end())?.[0] ?? seconds);
    const start = Math.floor(now() / size) * size;
    return [start, start + size];
  };
  const [bar, frame, strip, holes, lane, ruler] = [h(".bar"), h(".window"), h(".strip"), h(".holes"), h(".chapters"), h(".ruler")];
  const whole = scrubber(".whole", "Position in the whole stream", () => [0, end()], now, seek, bar, frame);
  const near = scrubber(".near", "Position in this window", shown, now, seek, strip, holes);
  const zoom = select({ "aria-label": "Window" }, ZOOMS, seconds);
  zoom.addEventListener("change", () => {
    seconds = Number(zoom.value);
    tick();
  });

  function tick() {
    if (!stream) return;
    const { coverage } = stream;
    const [start, stop] = shown();
    const place = (from, to) => ({
      left: percent((Math.max(from, start) - start) / (stop - start)),
      width: percent((Math.min(to, stop) - Math.max(from, start)) / (stop - start)),
    });
    const count = Math.max(4, Math.round(near.clientWidth / THUMBNAIL_PIXELS));
    const slots = Array.from({ length: count }, (_, at) => [at, at + 1].map((edge) => start + ((stop - start) * edge) / count));
    const recordedIn = ([from, to]) => mayBeRecorded(coverage).find(([first, last]) => first < to && last > from);
    const thumbnail = (slot) => {
      const [first, last] = recordedIn(slot);
      const middle = (Math.max(first, slot[0]) + Math.min(last, slot[1])) / 2;
      return h(".slot", { style: place(...slot) }, picture(frameUrl(stream, middle, 200, false)));
    };
    keep(strip, slots.filter(recordedIn), thumbnail, String);
    redraw(holes, [start, stop, coverage.gaps, coverage.expired, selection, Math.min(end(), stop)], () => [
      marks(coverage.gaps, start, stop, "gaps"),
      marks(coverage.expired, start, stop, "expired"),
      marks([[end(), Infinity]], start, stop, "future"),
      marks(selection, start, stop, "selected"),
    ]);
    const here = chapters.filter((chapter) => chapter.end > start && chapter.start < stop);
    const chapterButton = (chapter) => {
      const { kind, title, text, start: from, end: to } = chapter;
      const attributes = { type: "button", title: `${title}: ${text}`, style: place(from, to), onclick: () => seek(from) };
      return h(`button.${kind}`, attributes, kind === "advert" && title !== "Advert" && "Advert: ", titleOf(chapter));
    };
    redraw(lane, [start, stop, here], () => here.map(chapterButton));
    redraw(ruler, [start, stop], () => [0, 1, 2, 3, 4].map((at) => h("span", clock(start + ((stop - start) * at) / 5))));
    Object.assign(frame.style, { left: percent(start / end()), width: percent((Math.min(stop, end()) - start) / end()) });
    whole.tick();
    near.tick();
  }

  return {
    element: h("section.card.timeline", { "aria-label": "Timeline" }, lane, near, ruler, h(".row", whole, zoom)),
    tick,
    setStream(latest) {
      stream = latest;
      const layer = (kind) => marks(stream.coverage[kind], 0, end() || 1, kind);
      redraw(bar, stream.coverage, () => ["recorded", "searchable", "captioned", "gaps", "expired"].map(layer));
      tick();
    },
    setSummary(summary) {
      chapters = summary.programmes.flatMap((each) =>
        chaptersOf(each, summary.chapters).map((chapter) => ({ ...chapter, kind: each.kind })),
      );
      tick();
    },
    setSelection(ranges) {
      selection = ranges;
      tick();
    },
  };
}
