// The form fields that choose a stream, a person and a time range, and how their values are kept in the URL.

import { get } from "./api.js";
import { h } from "./dom.js";
import { asTyped, zoned } from "./format.js";
import { failure, go, select, toast } from "./widgets.js";

export function streamChoice(chosen, signal) {
  const options = (names) => [["", "All streams"], ...names.map((name) => [name, name])];
  const choice = select({ name: "stream", "aria-label": "Stream" }, options(chosen ? [chosen] : []), chosen);
  get("v1/streams", {}, signal).then(
    ({ streams }) => {
      const others = streams.map((stream) => stream.name).filter((name) => name !== chosen);
      choice.append(...others.map((name) => h("option", { value: name }, name)));
    },
    (error) => signal.aborted || toast(failure(error)),
  );
  return choice;
}

const PEOPLE_OFFERED = 200;

/** Resolves to the people who are seen and heard most, for `personChoice`. */
export const peopleToChoose = (signal) =>
  get("v1/people", { k: PEOPLE_OFFERED, appearances: 0 }, signal).then(
    ({ people }) => people,
    (error) => (signal.aborted || toast(failure(error))) && [],
  );

/** Makes a choice of a person, which stays hidden while there is nobody to choose. */
export function personChoice(name, label, chosen, people, fits) {
  const choice = select(
    { name, "aria-label": label, hidden: !chosen },
    [["", `${label}: anyone`], ...(chosen ? [[chosen, chosen]] : [])],
    chosen,
  );
  people.then((all) => {
    const offered = all.filter(fits).sort((a, b) => !a.name - !b.name);
    for (const person of offered) {
      const option = person.id === chosen ? choice.options[1] : choice.appendChild(h("option", { value: person.id }));
      option.textContent = `${label}: ${person.name ?? person.id}`;
    }
    choice.hidden = choice.options.length < 2;
  });
  return choice;
}

export const scopeFields = (query, signal) => [
  streamChoice(query.get("stream"), signal),
  h("input.time", { name: "from", value: asTyped(query.get("from")), placeholder: "From, as 1:30", "aria-label": "From" }),
  h("input.time", { name: "until", value: asTyped(query.get("until")), placeholder: "Until", "aria-label": "Until" }),
];

export const scopeOf = (query) => ({ streams: query.getAll("stream"), since: zoned(query.get("from")), until: zoned(query.get("until")) });

/** Makes a submit handler that puts a form's values in the URL. That redraws the view, and can be shared. */
export const submitTo = (view) => (event) => {
  event.preventDefault();
  const given = [...new FormData(event.target)].filter(([, value]) => typeof value === "string" && value.trim());
  const shareable = given.map(([name, value]) => [name, name === "from" || name === "until" ? zoned(value) : value]);
  go(`#/${view}?${new URLSearchParams(shareable)}`);
};
