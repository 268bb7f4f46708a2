// The grid of people, and its filters.

import { get } from "../shared/api.js";
import { coverageSummary } from "../shared/coverage.js";
import { h } from "../shared/dom.js";
import { itemsOf, pagedList } from "../shared/paging.js";
import { scopeFields, scopeOf, submitTo } from "../shared/scope.js";
import { button, empty, load, reload, textInput } from "../shared/widgets.js";
import { isRecognising, nobodyYet, offNotice } from "./absence.js";
import { personLink, portrait, rangeOf, times } from "./labels.js";
import { editableName } from "./naming.js";

const SHOWN = 48;
const FETCHED = 200;

export function gallery(query, signal) {
  const [place, name] = [h(".stack"), query.get("name")?.trim()];
  const filter = textInput("name", { type: "search", value: name, placeholder: "Name", "aria-label": "Filter by name" });
  const onchange = (event) => event.target.matches("select") && form.requestSubmit();
  const form = h(
    "form.row.wrap.filters",
    { onsubmit: submitTo("people"), onchange },
    filter,
    scopeFields(query, signal),
    h("button", "Filter"),
  );
  const asked = { name, named_first: true, appearances: 0, k: FETCHED, ...scopeOf(query) };
  load(place, "Loading the people", signal, async () => {
    const [first, all] = await Promise.all([get("v1/people", asked, signal), get("v1/streams", {}, signal)]);
    const streams = all.streams.filter((stream) => !asked.streams.length || asked.streams.includes(stream.name));
    const coverage = coverageSummary(first.coverage);
    if (!first.total && name) return [empty("people", "Nobody has that name", "Type whole words of it, or widen the range."), coverage];
    if (!first.total) return nobodyYet(streams, asked, coverage, signal);
    const isGrowing = first.behind.length > 0 || streams.some(isRecognising);
    return [
      offNotice(streams),
      isGrowing && h(".notice", "Faces and voices are still being recognised.", button("Refresh", reload)),
      h("h2", `${first.total.toLocaleString()} ${first.total === 1 ? "person" : "people"}`),
      coverage,
      await pagedList(h("ul.grid.people"), everyone(first, asked, signal), SHOWN, (person) => card(person, rangeOf(query))),
    ];
  });
  return [form, place];
}

async function* everyone({ people, next }, asked, signal) {
  yield* people;
  if (next) yield* itemsOf("v1/people", "people", { ...asked, after: next }, signal);
}

function card(person, range) {
  const face = h("a", { href: personLink(person, range), tabindex: -1, "aria-hidden": "true" }, portrait(person));
  const name = editableName(person, (text) => h("a.name", { href: personLink(person, range), title: text, dir: "auto" }, text));
  return h("li.card", face, h(".body", name, times(person)));
}
