// How a person is shown: their face, their name, their times, and the link to their page.

import { uncached } from "../shared/api.js";
import { h, icon } from "../shared/dom.js";
import { clock, link } from "../shared/format.js";

export const called = ({ id, name }) => name ?? `Unnamed ${id}`;

/** Returns the stream and range in a view's URL, which its links keep. */
export const rangeOf = (query) => ({ stream: query.getAll("stream"), from: query.get("from"), until: query.get("until") });

export const personLink = (person, range) => link("people", { person: person.id, ...range });

/** Makes a link to a person. `bdi` keeps a name in a right-to-left script from reordering the words around it. */
export const linkTo = (person, range) => h("a", { href: personLink(person, range) }, h("bdi", called(person)));

/** Shows the face of a person or of an appearance, or the sign for a voice if there is none. */
export function portrait({ picture }, ...badges) {
  const image = picture && h("img", { src: uncached(picture.slice(1)), alt: "", loading: "lazy", onerror: () => image.remove() });
  return h("span.picture.portrait", icon(picture ? "entities" : "sound"), image, badges);
}

export const duration = (seconds) => clock(Math.max(1, Math.round(seconds)));

export function times({ screen_seconds, speaking_seconds }) {
  const parts = [
    screen_seconds > 0 && h("span", `${duration(screen_seconds)} on screen`),
    speaking_seconds > 0 && h("span", `${duration(speaking_seconds)} speaking`),
  ];
  return h("span.times.muted", parts.some(Boolean) ? parts : "Not seen or heard");
}
