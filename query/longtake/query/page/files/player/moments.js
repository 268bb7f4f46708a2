// Cards that show a moment of a stream, and the preview pane that plays one.

import { frameUrl } from "../shared/api.js";
import { fill, h, icon } from "../shared/dom.js";
import { clock, streamLink, wallClock } from "../shared/format.js";
import { iconButton, linkButton } from "../shared/widgets.js";
import { player } from "./player.js";

const PAUSE_EARLY_SECONDS = 0.08;
const preview = document.getElementById("preview");
let showing = new AbortController();
let opener = null;

export function closePreview() {
  if (preview.contains(document.activeElement)) opener?.focus();
  showing.abort();
  opener?.removeAttribute("aria-current");
  fill(preview).hidden = true;
}

export function openPreview(moment, note, from) {
  closePreview();
  [showing, opener] = [new AbortController(), from];
  from?.setAttribute("aria-current", "true");
  preview.hidden = false;
  const start = moment.play_from ?? moment.time;
  const title = h(".row.apart", h("h2.name", moment.stream), iconButton("close", "Close the preview", closePreview));
  const when = h("span.muted", `At ${clock(moment.time)}`, moment.wall_clock && `, ${wallClock(moment.wall_clock)}`);
  const footer = h(".row.apart", when, linkButton(streamLink(moment.stream, start), "Open in the timeline"));
  const { element, video } = player(moment.stream, start, showing.signal);
  if (moment.pause_at) pauseOnceAt(video, moment.pause_at, showing.signal);
  fill(preview, title, element, footer, note && h("p.note", note));
}

/** Checks at every frame, since `timeupdate` is so rare that the next shot would show. */
function pauseOnceAt(video, time, signal) {
  if (!video.paused && video.currentTime >= time - PAUSE_EARLY_SECONDS) video.pause();
  else if (!signal.aborted) requestAnimationFrame(() => pauseOnceAt(video, time, signal));
}

/** Makes a thumbnail. If there is no picture at that time, it shows the icon for sound. */
export function picture(source, ...badges) {
  const image = source && h("img", { src: source, alt: "", loading: "lazy", onerror: () => image.remove() });
  return h("span.picture", icon("sound"), image, badges);
}

export function momentCard(moment, note, ...body) {
  const onclick = (event) => openPreview(moment, note, event.currentTarget);
  const source = frameUrl({ name: moment.stream }, moment.shown ?? moment.time, 480);
  const thumbnail = picture(source, h("span.go", icon("play")), h("span.stamp", clock(moment.time)));
  return h("li", h("button.card.moment", { type: "button", onclick }, thumbnail, h("span.body", body)));
}

/** Highlights the words of `text` that start with a word of the query. */
export function marked(text, query) {
  const fold = (word) => word.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
  const asked = (query.match(/[\p{L}\p{N}\p{M}]+/gu) ?? []).map(fold);
  const isExact = /["“]/.test(query) || asked.length <= 2;
  const words = asked.filter((word) => isExact || word.length > 3);
  const matches = (word) => words.some((term) => term === word || (term.length > 3 && word.startsWith(term)));
  return text.split(/([\p{L}\p{N}\p{M}]+)/u).map((part, at) => (at % 2 && matches(fold(part)) ? h("mark", part) : part));
}
