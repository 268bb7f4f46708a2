// The close calls, each with its two sides, to accept or refuse.

import { get, session } from "../shared/api.js";
import { fill, h, icon, keep } from "../shared/dom.js";
import { span } from "../shared/format.js";
import { button, empty, load, onceButton } from "../shared/widgets.js";
import { play } from "./appearances.js";
import { edit } from "./edits.js";
import { called, linkTo, portrait, times } from "./labels.js";

const SHOWN = 12;
const MOST_SHOWN = 1000;
// The longest of this many appearances is played as a person's sample.
const SAMPLES = 50;
const REASONS = {
  face: "The faces are alike.",
  voice: "The voices are alike.",
  together: "The voice is heard with the face.",
  same_name: "They have the same name.",
  introduction: "Someone is introduced by this name.",
};

function side(person, signal) {
  const longest = async (by) => {
    const { appearances } = await get("v1/people/appearances", { person: person.id, by, k: SAMPLES }, signal);
    if (!appearances.length) throw new Error("that appearance has gone; reload the page");
    return appearances.toSorted((one, other) => other.end - other.start - (one.end - one.start))[0];
  };
  const sample = (by, sign, label) =>
    button([icon(sign), label], async ({ currentTarget }) => play(await longest(by), called(person), currentTarget));
  // A voice has no picture to tell it by, so its sample's place is shown.
  const where = !person.picture && h(".muted");
  if (where) {
    load(where, "Loading", signal, async () => {
      const { stream, start, end } = await longest("voice");
      return [h("bdi", stream), ` ${span(start, end)}`];
    });
  }
  const samples = [
    person.screen_seconds > 0 && sample("face", "play", "Play"),
    person.speaking_seconds > 0 && sample("voice", "sound", "Listen"),
  ];
  return h(".side", portrait(person), h("span.name", linkTo(person)), times(person), where, h(".row.wrap", samples));
}

/** Makes a suggestion's card. `onAnswered` is called after an answer, and also after one that came too late. */
export function suggestionCard({ id, reason, person, other, name }, signal, onAnswered) {
  const answer = (verb) => edit(`suggestions/${id}/${verb}`).finally(onAnswered);
  const answers = [onceButton("Accept", () => answer("accept")), onceButton("Refuse", () => answer("refuse"))];
  const question = other ? "The same person?" : "Is this their name?";
  return h(
    "li.card.pad.stack.suggestion",
    { tabindex: -1 },
    h("p", h("b", question), " ", h("span.muted", REASONS[reason])),
    h(".sides", side(person, signal), other ? side(other, signal) : h("h3.title", { dir: "auto" }, name)),
    session.canEdit && h(".row", answers),
  );
}

export function suggestionList(_query, signal) {
  const [place, list, footer] = [h(".stack"), h("ul.suggestions"), h("div")];
  let count = SHOWN;
  // One answer may settle or change the others, so all that are shown are read again.
  async function update() {
    const { suggestions, next } = await get("v1/people/suggestions", { k: count }, signal);
    const focused = [...list.children].findIndex((card) => card.contains(document.activeElement));
    keep(list, suggestions, (each) => suggestionCard(each, signal, update), JSON.stringify);
    if (focused >= 0) (list.children[focused] ?? list.lastChild)?.focus({ preventScroll: true });
    const none = !suggestions.length && !next && empty("people", "No suggestions", "Close calls wait here for you to accept or refuse.");
    fill(footer, next && count < MOST_SHOWN && more, none);
  }
  const more = button("Show more", () => {
    count = Math.min(count * 2, MOST_SHOWN);
    return update();
  });
  load(place, "Loading the suggestions", signal, () => update().then(() => [list, footer]));
  return place;
}
