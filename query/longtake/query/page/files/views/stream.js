// The view of one stream: its player, timeline, outline and transcript, and the keys that control them.

import { outline } from "../player/outline.js";
import { isOnAir, isRunning, LIVE_DELAY_SECONDS, player } from "../player/player.js";
import { timeline } from "../player/timeline.js";
import { transcript } from "../player/transcript.js";
import { get, poll, save, session, streamPath, withQuery } from "../shared/api.js";
import { extent, keptFrom, mayBeRecorded, remarks } from "../shared/coverage.js";
import { fill, h, icon, listen, redraw } from "../shared/dom.js";
import { clock, link, secondsOf, streamLink, zoned } from "../shared/format.js";
import { button, dialog, errorNotice, field, linkButton, load, nothingHere, select } from "../shared/widgets.js";
import { hasPrints, recognitionButtons } from "./recognition.js";
import { status } from "./streams.js";

const CHAPTER_BLOCK_SECONDS = 3600;
// Each refresh may be a call to a paid endpoint.
const CHAPTER_REFRESH_SECONDS = 300;
const EXPORTS = [
  ["mp4", "Video (MP4)"],
  ["srt speech", "Transcript (SRT)"],
  ["vtt speech", "Transcript (WebVTT)"],
  ["txt speech", "Transcript (plain text)"],
  ["srt captions", "Captions (SRT)"],
  ["vtt captions", "Captions (WebVTT)"],
  ["csv", "Scenes (CSV)"],
  ["jsonl", "Scenes (JSON Lines)"],
];

export function streamView({ name, query, signal }) {
  const place = h("div");
  const gone = new AbortController();
  const onGone = () => {
    gone.abort();
    fill(place, nothingHere("streams", `${name} has been removed`, "Nothing of it is kept."));
  };
  load(place, "Opening the stream", signal, async () =>
    workbench(await get(streamPath(name), {}, signal), query, AbortSignal.any([signal, gone.signal]), onGone),
  );
  return place;
}

function workbench(stream, query, signal, onGone) {
  const { name } = stream;
  const edge = () => Math.max(0, extent(stream.coverage) - LIVE_DELAY_SECONDS);
  const asked = secondsOf(query.get("t"));
  const start =
    asked >= 0 ? asked : isOnAir(stream) ? edge() : Math.max(mayBeRecorded(stream.coverage)[0]?.[0] ?? 0, keptFrom(stream.coverage));
  const [state, problem, position, chapterError, range] = [h(".row"), h("p.problem"), h("span.position"), errorNotice(), {}];
  const [cost, recognition] = [h("p.muted"), h(".row")];
  const onStream = (latest) => {
    stream = latest;
    fill(state, status(stream));
    redraw(problem, stream.coverage.remarks, () => remarks(stream.coverage));
    fill(cost, stream.cost?.summary).hidden = !stream.cost;
    redraw(recognition, [stream.people, hasPrints(stream)], () => session.canEdit && recognitionButtons(stream, onStream));
    live.hidden = !isOnAir(stream);
    line.setStream(stream);
    tick();
  };
  const { element, video, playback, play } = player(name, start, signal, { autoplay: asked >= 0 || isOnAir(stream), onStream, onGone });
  const now = () => playback.time;
  const seek = (time, isStepBack = false) => {
    playback.seek(Math.max(0, Math.min(isStepBack ? outOfGap(time) : time, extent(stream.coverage) - 0.1)));
    tick();
  };
  // A seek into a gap lands after it, so a step back must land before it instead.
  const outOfGap = (time) => {
    const gap = stream.coverage.gaps.find(([from, to]) => from <= time && time < to);
    return gap ? gap[0] - (gap[1] - time) : time;
  };
  const line = timeline(now, seek);
  const setMarks = (from, until) => {
    Object.assign(range, { from, until });
    line.setSelection((from ?? until) === undefined ? [] : [[from ?? 0, until ?? extent(stream.coverage)]]);
    words.setMarks(range);
  };
  const exportMarked = () => exportRange(name, range, words.speakers);
  const playFrom = (time) => {
    seek(time);
    return play();
  };
  // A word may have no length.
  const markWords = (from, until) => setMarks(from, from === undefined ? until : Math.max(until, from + 0.01));
  const words = transcript(name, now, () => stream, { seek, play: playFrom, mark: markWords, exportMarked }, signal);
  const contents = outline(now, (time) => {
    seek(time);
    element.scrollIntoView({ block: "center" });
  });
  const onSummary = (summary) => {
    line.setSummary(summary);
    contents.setSummary(summary);
  };
  const live = button("Live", () => playFrom(edge()), ".golive");
  const mark = (end) => {
    range[end] = now();
    if (range.from >= range.until) delete range[end === "from" ? "until" : "from"];
    setMarks(range.from, range.until);
  };
  const keys = {
    k: () => (video.paused ? play() : video.pause()),
    j: () => seek(now() - 10, true),
    l: () => seek(now() + 10),
    i: () => mark("from"),
    o: () => mark("until"),
  };
  const keyed = (label, key) =>
    Object.assign(button([label, h("kbd", { "aria-hidden": "true" }, key.toUpperCase())], keys[key]), { ariaKeyShortcuts: key });

  function tick() {
    position.textContent = clock(now());
    live.ariaPressed = String(!video.paused && now() > edge() - LIVE_DELAY_SECONDS);
    line.tick();
    words.tick();
    contents.tick();
  }

  video.addEventListener("timeupdate", tick);
  // That event comes only four times a second, which would pass over short words.
  const wordTimer = setInterval(() => video.paused || words.tick(), 80);
  signal.addEventListener("abort", () => clearInterval(wordTimer));
  let address = location.hash;
  const keepPlace = () => {
    // A followed link changes the URL just before this view closes. Do not overwrite it.
    if (location.hash !== address) return;
    history.replaceState(null, "", streamLink(name, live.ariaPressed === "true" && !live.hidden ? undefined : now()));
    address = location.hash;
  };
  for (const event of ["pause", "seeked"]) video.addEventListener(event, keepPlace, { signal });
  listen(signal, "sharing", () => {
    address = streamLink(name, now());
    history.replaceState(null, "", address);
  });
  listen(signal, "keydown", (event) => {
    const isTyping = event.target.closest("input, select, textarea, dialog");
    if (!(isTyping || event.ctrlKey || event.metaKey || event.altKey)) keys[event.key.toLowerCase()]?.();
  });
  followChapters(name, now, () => isRunning(stream), signal, onSummary, chapterError.show);
  onStream(stream);
  const title = h(".row.wrap", h("h1.name", name), state, h("span.muted.name", { title: stream.source }, stream.source));
  const viewButton = (view, label) => linkButton(link(view, { stream: name }), icon(view), label);
  const exportButton = button([icon("download"), "Export"], exportMarked);
  const controls = [position, keyed("−10 s", "j"), keyed("+10 s", "l"), keyed("Mark in", "i"), keyed("Mark out", "o"), live];
  return [
    h(".heading", title, h(".row.wrap", viewButton("search", "Search"), viewButton("ask", "Ask"), recognition, exportButton)),
    h(".bench", h(".stack", problem, element, h(".row.wrap.transport", controls), line.element, chapterError, cost), words.element),
    contents.element,
  ];
}

function followChapters(name, now, isGrowing, signal, onSummary, onProblem) {
  let [block, loadedAt, wasGrowing] = [null, 0, true];
  const update = async () => {
    const [wanted, growing] = [Math.floor(now() / CHAPTER_BLOCK_SECONDS), isGrowing()];
    const isStale = growing !== wasGrowing || (growing && performance.now() - loadedAt > CHAPTER_REFRESH_SECONDS * 1000);
    if (document.hidden || (wanted === block && !isStale)) return;
    const range = { since: wanted * CHAPTER_BLOCK_SECONDS, until: (wanted + 1) * CHAPTER_BLOCK_SECONDS };
    onSummary(await get(`${streamPath(name)}/summary`, range, signal));
    [block, loadedAt, wasGrowing] = [wanted, performance.now(), growing];
  };
  poll(2, signal, update, onProblem);
}

function exportRange(name, range, speakers) {
  const time = (end, placeholder) => h("input", { name: end, value: range[end]?.toFixed(3), placeholder });
  const kind = select({ name: "kind" }, EXPORTS);
  const speaker = select({ name: "speaker", disabled: true }, [["", "Everyone"], ...speakers]);
  kind.addEventListener("change", () => (speaker.disabled = !kind.value.endsWith("speech")));
  const body = [
    field("What", kind),
    speakers.size > 0 && field("Speaker", speaker),
    h(".row", field("From", time("from", "The start")), field("Until", time("until", "The end"))),
  ];
  const download = (form, signal) => {
    const [format, what] = form.get("kind").split(" ");
    const query = { format, what, speaker: form.get("speaker"), since: zoned(form.get("from")), until: zoned(form.get("until")) };
    return save(withQuery(`${streamPath(name)}/export`, query), signal);
  };
  dialog("Export", body, "Download", download, { cancellable: true });
}
