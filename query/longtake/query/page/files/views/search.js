// The Search view: search by text or by an image.

import { marked, momentCard } from "../player/moments.js";
import { base64, post, save, session } from "../shared/api.js";
import { coverageSummary } from "../shared/coverage.js";
import { fill, h, icon, listen } from "../shared/dom.js";
import { counted, link } from "../shared/format.js";
import { scopeFields, scopeOf, submitTo } from "../shared/scope.js";
import { button, empty, heading, iconButton, linkButton, load, nothingHere, pagedGrid, queryInput, tick } from "../shared/widgets.js";

const SIGNALS = { visual: "Picture", speech: "Speech", text: "Text on screen", caption: "Caption" };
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
  const onchange = (event) => event.target.matches("select, [type=checkbox]") && (text || image) && form.requestSubmit();
  const form = h(
    "form.card.query",
    { role: "search", onsubmit: submitTo("search"), onchange },
    h(".row", example, words, pickImage, picker, usesImage, h("button.primary", "Search")),
    h(".row.wrap", scopeFields(query, signal), Object.entries(SIGNALS).map(signalTick), everyTick),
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
  } else if (text || image) {
    load(results, "Searching", signal, async () => {
      const sought = { text: text || null, image: image && (await base64(image.file)) };
      const request = { ...sought, signals: query.getAll("in"), all: query.has("all"), k: count + 1, ...scopeOf(query) };
      return found(await post("v1/search", request, signal), text, query, count);
    });
  }
  return [heading("Search"), form, results];
}

function found({ hits: given, more, coverage }, text, query, count) {
  if (!coverage.length) return nothingHere("streams", "There is nothing to search yet", "Add a stream first.");
  const hits = query.has("all") ? given : given.slice(0, count);
  const hasOthers = given[hits.length]?.weak === false;
  const wider = new URLSearchParams(query);
  wider.set("k", count * 2);
  const [sure, weak] = [false, true].map((isWeak) => hits.filter((hit) => hit.weak === isWeak));
  const exportButton = ([format, label]) => button([icon("download"), label], () => save("v1/exports", null, { format, hits: sure }));
  const watched = { text, stream: query.get("stream"), kind: sure[0]?.quote && "phrase" };
  const watch = session.canEdit && text && linkButton(link("watches", watched), icon("watches"), "Watch for it");
  const title = sure.length ? counted(sure.length, "moment") + (more || hasOthers ? ", and more" : "") : "No good match";
  const weakTitle = `${counted(weak.length, "weaker hit")}, probably not what you asked for`;
  const card = (hit) => hitCard(hit, text);
  const grid = (some) => h(".stack", pagedGrid(some, Math.max(count, HITS * 2), card));
  return [
    h(".row.apart.wrap", h("h2", title), h(".row.wrap", sure.length > 0 && Object.entries(FORMATS).map(exportButton), watch)),
    coverageSummary(coverage),
    sure.length ? grid(sure) : h("p.muted", "Try other words, fewer filters or a wider range."),
    hasOthers && count < MOST_HITS && linkButton(`#/search?${wider}`, "Show more"),
    weak.length > 0 && h("details.weak", { open: !sure.length }, h("summary", weakTitle), grid(weak)),
  ];
}

function hitCard(hit, text) {
  const chips = hit.matched.map((signal) => h(`span.chip.${signal}`, SIGNALS[signal].split(" ")[0]));
  const words = hit.quote ? h("span.words.quote", marked(hit.quote, text)) : h("span.words.muted", marked(hit.caption ?? "", text));
  return momentCard(hit, hit.quote ?? hit.caption, h("span.row.apart", h("span.name", hit.stream), h("span.chips", chips)), words);
}
