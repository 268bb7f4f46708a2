// A video element that plays one stream, and keeps up with how far it is recorded.

import { frameUrl, get, poll, streamPath } from "../shared/api.js";
import { extent, keptFrom } from "../shared/coverage.js";
import { h } from "../shared/dom.js";
import { errorNotice } from "../shared/widgets.js";
import { BUFFER_AHEAD_SECONDS, Playback } from "./playback.js";

// Footage arrives a clip at a time, so playing any nearer to its end would stall.
export const LIVE_DELAY_SECONDS = 6;

export const isRunning = (stream) => stream.state === "indexing" || stream.state === "waiting";

export const isOnAir = (stream) => stream.behind !== null;

export function player(name, time, outer, { autoplay = true, onStream = () => {}, onGone = () => {} } = {}) {
  const gone = new AbortController();
  const signal = AbortSignal.any([outer, gone.signal]);
  let id = null;
  const video = h("video", { controls: true, playsinline: true, poster: frameUrl({ name }, time), "aria-label": name });
  const [playing, polling] = [errorNotice(), errorNotice()];
  const playback = new Playback(video, name, time, signal, (error) => {
    playing.show(error);
    // Hide the controls after an error with no video, or their spinner would suggest that it is loading.
    video.controls = !error || video.readyState > video.HAVE_NOTHING;
  });
  const update = async () => {
    const stream = await get(streamPath(name), {}, signal).catch((error) => (error.status === 404 ? null : Promise.reject(error)));
    id ??= stream?.id;
    // Another stream may have taken the name.
    if (!stream || stream.id !== id) {
      gone.abort();
      element.replaceWith(h(".notice", `${name} has been removed.`));
      return onGone();
    }
    onStream(stream);
    const end = extent(stream.coverage);
    const isNearTheEnd = end > 0 && playback.time > end - BUFFER_AHEAD_SECONDS;
    const isGrowing = isRunning(stream) && !(isNearTheEnd && (await playback.endsAt(end, signal)));
    playback.setExtent(keptFrom(stream.coverage), end, isGrowing);
  };
  // A browser may refuse to play with sound before the user has touched the page.
  const play = () =>
    video.play().catch((error) => {
      if (error.name !== "NotAllowedError" || video.muted) return;
      video.muted = true;
      return play();
    });
  if (autoplay) video.addEventListener("seeked", play, { once: true });
  const element = h(".screen", video, h(".over", playing, polling));
  poll(1.5, signal, update, polling.show);
  return { element, video, playback, play };
}
