// One person's page: who they are, what can be done with them, and where they appear.

import { get, session } from "../shared/api.js";
import { coverageSummary } from "../shared/coverage.js";
import { h, icon } from "../shared/dom.js";
import { link } from "../shared/format.js";
import { scopeFields, scopeOf, submitTo } from "../shared/scope.js";
import { button, empty, linkButton, load, reload } from "../shared/widgets.js";
import { appearanceGrids } from "./appearances.js";
import { forget, merge, splitVoice } from "./dialogs.js";
import { editsOf } from "./edits.js";
import { exportLines, exportShots } from "./exports.js";
import { called, portrait, rangeOf, times } from "./labels.js";
import { linesOf } from "./lines.js";
import { editableName } from "./naming.js";
import { suggestionCard } from "./suggestions.js";

const FEW = 4;
const NAMED_BY = { strap: "Named by text on screen.", speech: "Named by an introduction, and spelt as it was heard." };

export function personPage(query, signal) {
  const [place, id, scope] = [h(".stack"), query.get("person"), scopeOf(query)];
  const onchange = (event) => event.target.matches("select") && form.requestSubmit();
  const form = h(
    "form.row.wrap.filters",
    { onsubmit: submitTo("people"), onchange },
    h("input", { type: "hidden", name: "person", value: id }),
    scopeFields(query, signal),
    h("button", "Filter"),
  );
  load(place, "Loading the person", signal, async () => {
    const read = (within) => get("v1/people/appearances", { person: id, k: 0, ...within }, signal);
    const whole = await read().catch((error) => (error.status === 404 ? null : Promise.reject(error)));
    if (!whole) return empty("people", "There is no such person", "They may have been forgotten, or their footage removed.");
    const isFiltered = scope.streams.length > 0 || scope.since || scope.until;
    const person = isFiltered ? { ...(await read(scope)), picture: whole.picture } : whole;
    const { suggestions } = await get("v1/people/suggestions", { person: person.id, k: FEW }, signal);
    const grids = appearanceGrids(person, scope, signal);
    const section = (title, work) => {
      const body = h(".stack");
      load(body, "Loading", signal, async () => (await work()) ?? h("p.muted", "None."));
      return h("section.stack", { "aria-label": title }, h("h2", title), body);
    };
    const cards = suggestions.map((each) => suggestionCard(each, signal, reload));
    document.title = `${called(person)} · longtake`;
    return [
      header(person, whole, query),
      coverageSummary(person.coverage),
      h(
        ".stack",
        person.screen_seconds > 0 && section("On screen", grids.faces),
        person.speaking_seconds > 0 && section("Speaking", grids.voices),
        grids.selectionBar,
      ),
      person.speaking_seconds > 0 && section("Lines", () => linesOf(person, scope, signal)),
      cards.length > 0 && section("Suggestions", () => h("ul.suggestions", cards)),
      section("Edits", () => editsOf(person.id, FEW, signal)),
    ];
  });
  return [h(".heading", h("a", { href: link("people", rangeOf(query)) }, "← All people"), form), place];
}

/** Makes the top of the page. `person` has the times within the filters, and `whole` those in all the library. */
function header(person, whole, query) {
  const [{ id }, range, scope] = [person, rangeOf(query), scopeOf(query)];
  const [isSeen, isHeard] = [person.screen_seconds > 0, person.speaking_seconds > 0];
  const uses = [
    isSeen && linkButton(link("search", { person: id, ...range }), icon("search"), "Search shots"),
    isHeard && linkButton(link("search", { speaker: id, ...range }), icon("search"), "Search lines"),
    session.canEdit && linkButton(link("watches", { kind: "person", text: id, stream: range.stream }), icon("watches"), "Watch for them"),
    isSeen && button([icon("download"), "Export shots"], () => exportShots(person, scope)),
    isHeard && button([icon("download"), "Export lines"], () => exportLines(person, scope)),
  ];
  const edits = [
    button("Merge into…", () => merge(person)),
    whole.screen_seconds > 0 && whole.speaking_seconds > 0 && button("Split off the voice", () => splitVoice(person)),
    button("Forget…", () => forget(person)),
  ];
  const name = editableName(person, (text) => h("h1", { dir: "auto" }, text), reload);
  const about = h(".stack", name, times(person), NAMED_BY[person.named_by] && h("p.muted", NAMED_BY[person.named_by]));
  return h(
    "section.card.person",
    portrait(person),
    about,
    h(".stack.doings", h(".row.wrap", uses), session.canEdit && h(".row.wrap", edits)),
  );
}
