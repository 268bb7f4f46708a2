// Makes an edit of people, says what it did, undoes it, and lists them all.

import { post, session } from "../shared/api.js";
import { h } from "../shared/dom.js";
import { span, wallClock } from "../shared/format.js";
import { itemsOf, pagedList } from "../shared/paging.js";
import { empty, load, onceButton, reload, reversibleToast, toast } from "../shared/widgets.js";
import { linkTo, personLink } from "./labels.js";

const SHOWN = 50;
const MOVED_SHOWN = 5;

/** Lists what a split or a rejection moved. All but the first few are folded away. */
function whatMoved({ moved, moved_total }) {
  const listed = (some) =>
    some.map(({ by, stream, start, end }, at) => [at > 0 && ", ", `${by} in `, h("bdi", stream), ` ${span(start, end)}`]);
  const [rest, unlisted] = [moved.slice(MOVED_SHOWN), moved_total - moved.length];
  const more = rest.length > 0 && h("details", h("summary", `${moved_total - MOVED_SHOWN} more`), listed(rest), unlisted > 0 && ", …");
  return moved.length > 0 && [" Moved: ", listed(moved.slice(0, MOVED_SHOWN)), ".", more];
}

/** Says what an edit did. Its people are as they now stand, so two that were merged since are one. */
function described(made) {
  const { action, name, people, merged } = made;
  const [first, last] = [people[0], people.at(-1)];
  const byId = h("a", { href: personLink(first) }, first.id);
  const isPair = people.length > 1;
  switch (action) {
    case "name":
      return name ? ["Named ", byId, " “", h("bdi", name), "”."] : ["Took the name off ", byId, "."];
    case "photo":
      return ["Named ", h("bdi", name), " from a photo."];
    case "merge":
      return ["Merged ", merged ?? (isPair ? linkTo(first) : "someone"), " into ", linkTo(last), "."];
    case "split":
      return ["Split appearances off from ", linkTo(first), isPair && [", as ", linkTo(last)], ".", whatMoved(made)];
    case "reject":
      return ["Marked appearances as not ", linkTo(first), ".", whatMoved(made)];
    default:
      return [
        "Refused that ",
        linkTo(first),
        name ? [" is called ", h("bdi", name)] : [" is ", isPair ? linkTo(last) : "someone else"],
        ".",
      ];
  }
}

/** Posts an edit to a route under `people`, offers to undo it, and resolves to it. */
export async function edit(route, body) {
  const made = await post(`v1/people/${route}`, body);
  reversibleToast(described(made), "Undo", () => undo(made));
  dispatchEvent(new Event("people-edited"));
  return made;
}

async function undo(made) {
  await post("v1/people/undo", { edit: made.edit });
  toast(h("span", made.action === "photo" ? "Undone. The photo is erased." : "Undone."));
  reload();
}

function row(made) {
  const end = made.undone ? h("span.badge", "undone") : session.canEdit && onceButton("Undo", () => undo(made));
  return h("li.row.apart", h("span", described(made), " ", h("span.muted.mono", wallClock(made.made))), end);
}

/** Lists the edits of one person, or of everyone. Resolves to null if there are none. */
export const editsOf = (person, size, signal) =>
  pagedList(h("ul.card.rows.edits"), itemsOf("v1/people/edits", "edits", { person, k: size + 1 }, signal), size, row);

export function editList(_query, signal) {
  const place = h(".stack");
  const none = () => empty("people", "No edits", "Names, merges and splits are listed here, and each can be undone.");
  load(place, "Loading the edits", signal, async () => (await editsOf(null, SHOWN, signal)) ?? none());
  return place;
}
