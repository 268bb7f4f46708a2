// Plays a stream in a video element through hls.js, so that `currentTime` is a time in the stream.
//
// hls.js expects one playlist that starts at 0 and has no gaps, while a stream may be days long and
// have many. So it is given one window at a time: about a minute of consecutive segments, placed
// at their own time. Each window has its own Hls object, which takes over the last one's buffer.

import { Problem, problemOf, request, sleep, streamPath, unreachable, withQuery } from "../shared/api.js";

const MEDIA_TYPE = 'video/mp4; codecs="avc1.640028, mp4a.40.2"';
const WINDOW_SECONDS = 60;
export const BUFFER_AHEAD_SECONDS = 15;
const BUFFER_KEPT_SECONDS = 120;
// Added to each seek. A frame's exact time may be rounded down, which would show the frame before.
const SEEK_MARGIN = 0.002;
// Two times this close together count as the same, with no gap between them.
const TOLERANCE = 0.1;

const HLS_CONFIG = {
  // The Content-Security-Policy allows no blob: worker, and fragmented MP4 needs no transmuxing.
  enableWorker: false,
  maxBufferLength: BUFFER_AHEAD_SECONDS,
  maxMaxBufferLength: BUFFER_AHEAD_SECONDS,
  // The service may have to encode a segment first, so wait long. `Playback` does the retrying.
  fragLoadPolicy: { default: { maxTimeToFirstByteMs: 300_000, maxLoadTimeMs: 300_000, timeoutRetry: null, errorRetry: null } },
};

const expired = () => new Problem("the video here has expired; its keyframes and words are kept");
const undecodable = () => new Problem("this browser cannot decode the footage here; reload, or export it");

/** Lists a playlist's segments. The service puts each one's start time in its EXTINF title. */
function parseSegments(playlist) {
  const entries = playlist.matchAll(/^#EXT-X-MAP:.*\n#EXTINF:(.*),(.*)\n.*/gm);
  return Array.from(entries, ([text, length, start]) => ({ text, start: Number(start), end: Number(start) + Number(length) }));
}

/** Returns the first segments of a list, up to a gap or to the length of a window. */
function firstWindow(segments) {
  const count = segments.findIndex(
    (segment, at) => at && (segment.start - segments[at - 1].end > 0.0005 || segment.start > segments[0].start + WINDOW_SECONDS),
  );
  return count < 0 ? segments : segments.slice(0, count);
}

/** Makes an hls.js playlist loader that answers with these segments, and sends no request. */
function loaderOf(Hls, segments) {
  const longest = Math.ceil(Math.max(...segments.map(({ start, end }) => end - start)));
  const lines = ["#EXTM3U", `#EXT-X-TARGETDURATION:${longest}`, ...segments.map(({ text }) => text), "#EXT-X-ENDLIST"];
  return class extends Hls.DefaultConfig.loader {
    load(context, _config, callbacks) {
      // An answer within this call would come before hls.js has finished resetting itself.
      queueMicrotask(() => callbacks.onSuccess({ url: context.url, data: lines.join("\n") }, this.stats, context, null));
    }
  };
}

/** Turns an hls.js error into the service's own message, where it sent one. */
function problemOfHls({ type, networkDetails: reply }) {
  if (type !== "networkError") return undecodable();
  return reply?.status >= 400 ? problemOf(reply.status, new TextDecoder().decode(reply.response)) : unreachable();
}

export class Playback {
  #video;
  #path;
  #Hls;
  #hls = null;
  #mediaSource = null;
  /** The times that `#hls` is loading, as `{ start, end }`. Null while it is stopped. */
  #window = null;
  /** The segments of the playlist that was fetched last, and the time from which it lists them. */
  #segments = [];
  #segmentsSince = 0;
  /** A seek that waits for its segment. The element refuses a time that it has no duration for. */
  #pendingSeek = null;
  /** Why the last window failed, until a segment loads again. */
  #failure = null;
  #retryAt = 0;
  #keptFrom = null;
  #end = 0;
  #isGrowing = true;
  #wake = () => {};

  /** Plays from `time` until `signal` aborts. `onProblem` gets each error, and null once all is well. */
  constructor(video, name, time, signal, onProblem) {
    this.#video = video;
    this.#path = streamPath(name);
    video.addEventListener("seeking", () => this.#loadFrom(video.currentTime), { signal });
    video.addEventListener("waiting", () => this.#wake(), { signal });
    video.addEventListener("error", () => onProblem(undecodable()), { signal });
    signal.addEventListener("abort", () => this.#hls?.destroy());
    this.seek(time);
    this.#run(signal, onProblem);
  }

  get time() {
    return this.#pendingSeek ?? this.#video.currentTime;
  }

  /** Sets where the stream's unexpired video starts and ends, and whether more may be recorded. */
  setExtent(keptFrom, end, isGrowing) {
    [this.#keptFrom, this.#end, this.#isGrowing] = [keptFrom, end, isGrowing];
    this.#wake();
  }

  /** Says whether the recording has ended at `end`. The stream may still be being indexed. */
  async endsAt(end, signal) {
    const playlist = await this.#playlist(Math.max(0, end - 1), null, signal);
    return playlist.includes("#EXT-X-ENDLIST") && parseSegments(playlist).every((segment) => segment.end <= end + TOLERANCE);
  }

  async #playlist(since, until, signal) {
    const path = withQuery(`${this.#path}/playlist.m3u8`, { since: since.toFixed(3), until: until?.toFixed(3) });
    return (await request("GET", path, { signal })).text();
  }

  seek(time) {
    const target = Math.max(0, time) + SEEK_MARGIN;
    this.#loadFrom(target);
    if (this.#pendingSeek === null) this.#video.currentTime = target;
  }

  /** Stops the current window unless it holds `time`. hls.js handles a seek within its window. */
  #loadFrom(time) {
    if (this.#pendingSeek === null && this.#isLoading(time)) return;
    this.#pendingSeek = this.#bufferedUntil(time) === null ? time : null;
    this.#stopLoading();
    [this.#failure, this.#retryAt] = [null, 0];
    this.#wake();
  }

  #stopLoading() {
    this.#hls?.stopLoad();
    this.#window = null;
  }

  #isLoading(time) {
    return this.#window !== null && this.#window.start <= time && time < this.#window.end;
  }

  /** Returns the end of the buffered range that holds `time`, or null. */
  #bufferedUntil(time) {
    const { buffered } = this.#video;
    for (let at = 0; at < buffered.length; at++) {
      if (buffered.start(at) <= time && time < buffered.end(at)) return buffered.end(at);
    }
    return null;
  }

  async #run(signal, onProblem) {
    while (!signal.aborted && !this.#video.error) {
      let pause = 0.5;
      const woken = new Promise((wake) => {
        this.#wake = wake;
      });
      try {
        if (performance.now() >= this.#retryAt) await this.#keepLoading(signal);
        if (!this.#video.error) onProblem(this.#failure);
      } catch (error) {
        if (!signal.aborted) onProblem(error);
        pause = 3;
      }
      await Promise.race([sleep(pause), woken]);
    }
  }

  /** Opens the next window if a seek needs it or the buffer is running low, and jumps over gaps. */
  async #keepLoading(signal) {
    this.#Hls ??= (await import("../vendor/hls.js/hls.light.min.mjs").catch(() => Promise.reject(unreachable()))).default;
    if (!this.#Hls.getMediaSource()?.isTypeSupported(MEDIA_TYPE)) {
      throw new Problem("this browser cannot play H.264; use another");
    }
    const [video, seek, keptFrom] = [this.#video, this.#pendingSeek, this.#keptFrom];
    const nextNeeded = () => this.#pendingSeek ?? (this.#bufferedUntil(this.time) ?? this.time) + TOLERANCE;
    const from = nextNeeded();
    if (this.#isLoading(from) || from - this.time > BUFFER_AHEAD_SECONDS) return;
    if (seek !== null && seek < keptFrom) {
      video.pause();
      throw expired();
    }
    const segments = await this.#segmentsFrom(from, signal);
    if (signal.aborted || Math.abs(nextNeeded() - from) > TOLERANCE || this.#pendingSeek !== seek) return;
    if (!segments.length) return this.#handleEnd();
    if (segments[0].start > from) {
      // A gap is jumped, and expired video is not. Only `setExtent` tells them apart.
      if (keptFrom === null) return;
      const isStalled = !video.paused && video.readyState < video.HAVE_FUTURE_DATA && from - this.time < 1;
      if (seek !== null || isStalled) this.seek(segments[0].start);
    } else {
      this.#open(firstWindow(segments));
    }
  }

  /** Returns the known segments that end after `time`, and fetches a playlist if there are none. */
  async #segmentsFrom(time, signal) {
    const later = () => this.#segments.filter((segment) => segment.end > time);
    if (this.#segmentsSince <= time && later().length) return later();
    // The second request reaches across a gap that is longer than a window.
    for (const until of time < this.#end || !this.#end ? [time + WINDOW_SECONDS, null] : []) {
      this.#segments = parseSegments(await this.#playlist(time, until, signal));
      this.#segmentsSince = Math.min(time, this.#segments[0]?.start ?? time);
      if (later().length) return later();
    }
    return [];
  }

  /** Handles a time with no segment after it: throws the reason, or lets the video end. */
  #handleEnd() {
    const [seek, end, source] = [this.#pendingSeek, this.#end, this.#mediaSource];
    const isPastTheEnd = seek !== null && this.#keptFrom !== null && seek >= end;
    if (isPastTheEnd && this.#isGrowing) {
      throw new Problem("this moment is not recorded yet; it will be shown when it is");
    }
    if (isPastTheEnd && !end) throw new Problem("nothing of this stream was recorded");
    if (this.#isGrowing) return;
    if (seek !== null && end) {
      if (seek < end - 1) throw expired();
      this.seek(end - 1 - TOLERANCE);
    } else if (source?.readyState === "open" && !source.sourceBuffers[0]?.updating && this.#video.buffered.length) {
      source.endOfStream();
    }
  }

  /** Hands the element and its buffer to a new Hls object, which loads these segments. */
  #open(segments) {
    const Hls = this.#Hls;
    const [start, end] = [segments[0].start, segments.at(-1).end];
    this.#evictDistantVideo();
    const media = this.#mediaSource ? this.#hls.transferMedia() : { media: this.#video };
    this.#hls?.destroy();
    const hls = new Hls({ ...HLS_CONFIG, timelineOffset: start, pLoader: loaderOf(Hls, segments) });
    [this.#hls, this.#window] = [hls, { start, end }];
    hls.on(Hls.Events.MEDIA_ATTACHED, (_, { mediaSource }) => {
      this.#mediaSource = mediaSource;
    });
    hls.on(Hls.Events.FRAG_BUFFERED, () => this.#onSegmentBuffered());
    hls.on(Hls.Events.ERROR, (_, error) => {
      // Stopping aborts the requests that are in flight, and hls.js reports those as errors too.
      if (this.#window === null || error.details === Hls.ErrorDetails.INTERNAL_ABORTED) return;
      if (!error.fatal && error.type !== Hls.ErrorTypes.NETWORK_ERROR) return;
      this.#stopLoading();
      [this.#failure, this.#retryAt] = [problemOfHls(error), performance.now() + 3000];
      this.#wake();
    });
    hls.attachMedia({ ...media, overrides: { duration: Math.max(this.#end, end) + TOLERANCE, endOfStream: false } });
    hls.loadSource(new URL(`${this.#path}/playlist.m3u8`, document.baseURI).href);
  }

  #onSegmentBuffered() {
    const seek = this.#pendingSeek;
    this.#failure = null;
    if (seek !== null && this.#isLoading(seek)) {
      this.#pendingSeek = null;
      this.#video.currentTime = seek;
    }
    this.#wake();
  }

  /** hls.js evicts only around its own segments, which the playhead of a live stream never reaches. */
  #evictDistantVideo() {
    const [{ buffered }, buffer] = [this.#video, this.#mediaSource?.sourceBuffers[0]];
    if (!buffered.length || !buffer || buffer.updating) return;
    const [first, last] = [this.time - BUFFER_KEPT_SECONDS / 2, this.time + BUFFER_KEPT_SECONDS / 2];
    if (buffered.start(0) < this.time - BUFFER_KEPT_SECONDS) buffer.remove(0, first);
    else if (buffered.end(buffered.length - 1) > this.time + BUFFER_KEPT_SECONDS) buffer.remove(last, Infinity);
  }
}
