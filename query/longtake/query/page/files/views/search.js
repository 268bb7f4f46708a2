// The Search view: search by text, by an image, or by who is seen or heard.

import { marked, momentCard } from "../player/moments.js";
import { base64, post, save, session } from "../shared/api.js";
import { coverageSummary } from "../shared/coverage.js";
import { fill, h, icon, listen } from "../shared/dom.js";
import { counted, link } from "../shared/format.js";
import { peopleToChoose, personChoice, scopeFields, scopeOf, submitTo } from "../shared/scope.js";
import { button, empty, heading, iconButton, linkButton, load, nothingHere, pagedGrid, queryInput, tick } from "../shared/widgets.js";

const SIGNALS = { visual: "Picture", speech: "Speech", text: "Text on screen", caption: "Caption" };
const CHIPS = { ...SIGNALS, face: "Face", voice: "Voice" };
const HITS = 24;
// The API gives at most 1,000, and one extra is asked for to learn whether there are more.
const MOST_HITS = 999;
const FORMATS = { mp4: "Reel", otio: "Timeline", csv: "CSV" };

// The image to search by. It does not fit in the URL, so it lasts only until the page is reloaded.
let image = null;

export function searchView({ query, signal }) {
  const text = query.get("q") ?? "";
  const count = Math.min(Number(query.get("k")) || HITS, MOST_HITS);
  if (!query.has("image")) image = null;
  const choose = (file) => {
    image = file && { file, url: URL.createObjectURL(file) };
    usesImage.value = image ? "1" : "";
    form.requestSubmit();
  };
  const usesImage = h("input", { type: "hidden", name: "image", value: image && "1" });
  const picker = h("input", { type: "file", accept: "image/*", hidden: true, onchange: () => choose(picker.files[0]) });
  const removeImage = iconButton("close", "Remove the image", () => choose(null));
  const example = image && h("span.example", h("img", { src: image.url, alt: "The image to search by" }), removeImage);
  const words = queryInput("Search for", text, "Something shown, said or written", { type: "search" });
  const pickImage = iconButton("image", "Search by an image", () => picker.click());
  const signalTick = ([value, label]) => tick(label, { name: "in", value, checked: query.getAll("in").includes(value) });
  const everyTick = tick("Every occurrence", { name: "all", checked: query.has("all") });
  const [person, speaker, isFace] = [query.get("person"), query.get("speaker"), Boolean(image) && query.has("face")];
  const people = peopleToChoose(signal);
  const faceTick = image && tick("The same face", { name: "face", checked: isFace });
  if (faceTick && !isFace) {
    faceTick.hidden = true;
    people.then((all) => Object.assign(faceTick, { hidden: !all.length }));
  }
  const who = [
    !isFace && personChoice("person", "On screen", person, people, (each) => each.screen_seconds),
    personChoice("speaker", "Speaker", speaker, people, (each) => each.speaking_seconds),
    faceTick,
  ];
  const isAsked = text || image || person || speaker;
  const onchange = ({ target }) =>
    target.matches("select, [type=checkbox]") && (isAsked || target.matches("[name=person], [name=speaker]")) && form.requestSubmit();
  const form = h(
    "form.card.query",
    { role: "search", onsubmit: submitTo("search"), onchange },
    h(".row", example, words, pickImage, picker, usesImage, h("button.primary", "Search")),
    h(".row.wrap", scopeFields(query, signal), who, Object.entries(SIGNALS).map(signalTick), everyTick),
  );
  listen(signal, "dragover", (event) => event.preventDefault());
  listen(signal, "drop", (event) => {
    event.preventDefault();
    if (event.dataTransfer.files[0]) choose(event.dataTransfer.files[0]);
  });
  listen(signal, "paste", (event) => event.clipboardData.files[0] && choose(event.clipboardData.files[0]));

  const results = h(".stack", empty("search", "Find a moment", "Describe it, put exact words in “quotes”, or drop an image here."));
  if (query.has("image") && !image) {
    const advice = "A link does not hold it. Choose the image again, or search by the words alone.";
    fill(results, empty("image", "This search used an image", advice));
  } else if (isAsked) {
    load(results, "Searching", signal, async () => {
      const sought = { text: text || null, [isFace ? "face" : "image"]: image && (await base64(image.file)) };
      const whose = { person: isFace ? null : person, speaker };
      // With only a person to go by, every appearance is listed, so that an export has them all.
      const isListing = !(text || sought.image);
      const how = isListing ? { all: query.has("all") } : { signals: query.getAll("in"), all: query.has("all"), k: count + 1 };
      const result = await post("v1/search", { ...sought, ...whose, ...how, ...scopeOf(query) }, signal);
      return found(result, text, query, count, isListing);
    });
  }
  return [heading("Search"), form, results];
}

function found({ hits: given, more, coverage, people, notes }, text, query, count, isListing) {
  if (!coverage.length) return nothingHere("streams", "There is nothing to search yet", "Add a stream first.");
  const hits = query.has("all") || isListing ? given : given.slice(0, count);
  const hasOthers = given[hits.length]?.weak === false;
  const wider = new URLSearchParams(query);
  wider.set("k", count * 2);
  const [sure, weak] = [false, true].map((isWeak) => hits.filter((hit) => hit.weak === isWeak));
  const exportButton = ([format, label]) => button([icon("download"), label], () => save("v1/exports", null, { format, hits: sure }));
  const [whom] = isListing ? people : [];
  const wanted = whom ? { text: whom.id, kind: "person" } : { text, kind: sure[0]?.quote && "phrase" };
  const watchLink = link("watches", { ...wanted, stream: query.get("stream") });
  const watch = session.canEdit && wanted.text && linkButton(watchLink, icon("watches"), whom ? "Watch for them" : "Watch for it");
  const title = sure.length ? counted(sure.length, "moment") + (more || hasOthers ? ", and more" : "") : "No good match";
  const searched = people.length > 0 && h("p.muted", `Searched for ${people.map((each) => each.name ?? each.id).join(", ")}.`);
  const weakTitle = `${counted(weak.length, "weaker hit")}, probably not what you asked for`;
  const card = (hit) => hitCard(hit, text);
  const grid = (some) => h(".stack", pagedGrid(some, Math.max(count, HITS * 2), card));
  return [
    h(".row.apart.wrap", h("h2", title), h(".row.wrap", sure.length > 0 && Object.entries(FORMATS).map(exportButton), watch)),
    searched,
    coverageSummary(coverage),
    sure.length ? grid(sure) : h("p.muted", notes.join(" ") || "Try other words, fewer filters or a wider range."),
    hasOthers && count < MOST_HITS && linkButton(`#/search?${wider}`, "Show more"),
    weak.length > 0 && h("details.weak", { open: !sure.length }, h("summary", weakTitle), grid(weak)),
  ];
}

function hitCard(hit, text) {
  const chips = hit.matched.map((signal) => h(`span.chip.${signal}`, CHIPS[signal].split(" ")[0]));
  const words = hit.quote ? h("span.words.quote", marked(hit.quote, text)) : h("span.words.muted", marked(hit.caption ?? "", text));
  return momentCard(hit, hit.quote ?? hit.caption, h("span.row.apart", h("span.name", hit.stream), h("span.chips", chips)), words);
}
