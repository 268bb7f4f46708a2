// The People view: its heading, its three lists, and the way to one person's page.

import { get, session } from "../shared/api.js";
import { fill, h, icon, listen } from "../shared/dom.js";
import { link } from "../shared/format.js";
import { button, failure, heading, toast } from "../shared/widgets.js";
import { nameFromPhoto } from "./dialogs.js";
import { editList } from "./edits.js";
import { gallery } from "./gallery.js";
import { personPage } from "./person.js";
import { suggestionList } from "./suggestions.js";

const LISTS = { everyone: ["Everyone", gallery], suggestions: ["Suggestions", suggestionList], edits: ["Edits", editList] };
const MOST_COUNTED = 99;

export function peopleView({ query, signal }) {
  if (query.has("person")) return personPage(query, signal);
  const shown = Object.hasOwn(LISTS, query.get("show")) ? query.get("show") : "everyone";
  const waiting = h("span.chip");
  const count = () =>
    get("v1/people/suggestions", { k: MOST_COUNTED }, signal).then(
      ({ suggestions, next }) => fill(waiting, suggestions.length > 0 && `${suggestions.length}${next ? "+" : ""}`),
      (error) => signal.aborted || toast(failure(error)),
    );
  count();
  listen(signal, "people-edited", count);
  const tab = ([show, [title]]) =>
    h("a", { href: link("people", { show }), "aria-current": show === shown && "true" }, title, show === "suggestions" && waiting);
  const about = ["Known by face and voice, in every stream. ", h("a", { href: link("entities") }, "Entities"), " come from captions."];
  return [
    heading("People", session.canEdit && button([icon("image"), "Name from a photo"], nameFromPhoto)),
    h("p.muted.lead", about),
    h(".lists", Object.entries(LISTS).map(tab)),
    LISTS[shown][1](query, signal),
  ];
}
