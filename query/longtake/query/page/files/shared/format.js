// Formats and parses times, counts and links.

import { withQuery } from "./api.js";

export function clock(seconds) {
  const whole = Math.max(0, Math.floor(seconds));
  const two = (number) => String(number).padStart(2, "0");
  const [hours, minutes] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60];
  return `${hours ? `${hours}:${two(minutes)}` : minutes}:${two(whole % 60)}`;
}

export const span = (start, end) => `${clock(start)}–${clock(end)}`;

/** Formats a time in the browser's zone, in a form that the From and Until fields accept. */
export function wallClock(iso) {
  const date = new Date(iso);
  return new Date(date - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 19).replace("T", " ");
}

const isWallClock = (text) => /^\d{4}-\d\d-\d\d/.test(text ?? "");

/** Converts a typed wall-clock time from the browser's zone to UTC, since the service may be in another. */
export function zoned(typed) {
  const text = typed?.trim() || null;
  // A bare date would be read as UTC.
  const date = isWallClock(text) && new Date(text.length === 10 ? `${text}T00:00` : text.replace(/,? +/, "T"));
  return date && !Number.isNaN(date.getTime()) ? date.toISOString() : text;
}

export const asTyped = (time) => (isWallClock(time) && Date.parse(time) ? wallClock(zoned(time)) : time);

/** Reads 90, 1:30 or 1:02:03. Anything else gives NaN. */
export const secondsOf = (text) => (text ? text.split(":").reduce((total, part) => total * 60 + Number(part), 0) : NaN);

export const counted = (count, thing) => `${count.toLocaleString()} ${thing}${count === 1 ? "" : "s"}`;

/** Capitalises a message and adds a full stop. A leading file name or address keeps its case. */
export const sentence = (text) => text.replace(/^\p{Ll}(?=\p{L}*[,;:]?( |$))/u, (first) => first.toUpperCase()).replace(/([^.?!])$/, "$1.");

export const length = (ranges) => ranges.reduce((sum, [start, end]) => sum + end - start, 0);

export const link = (view, query) => withQuery(`#/${view}`, query);

export const streamLink = (name, time) => link(`streams/${encodeURIComponent(name)}`, { t: time?.toFixed(3) });
