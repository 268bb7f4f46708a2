// The Search view: search by text or by an image.

import { marked, momentCard } from "../player/moments.js";
import { base64, post, save, session } from "../shared/api.js";
import { coverageSummary } from "../shared/coverage.js";
import { fill, h, icon } from "../shared/dom.js";
import { counted, link } from "../shared/format.js";
import { button, empty, heading, iconButton, load, scopeFields, scopeOf, submitTo, tick } from "../shared/widgets.js";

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
  const isImageLost = query.has("image") && !image;
  const choose = (file) => {
    image = file && { file, url: URL.createObjectURL(file) };
    usesImage.value = image ? "1" : "";
    form.requestSubmit();
  };
  const usesImage = h("input", { type: "hidden", name: "image", value: image && "1" });
  const picker = h("input", { type: "file", accept: "image/*", hidden: true, onchange: () => choose(picker.files[0]) });
  const form = h(
    "form.card.query",
    {
      role: "search",
      onsubmit: submitTo("search"),
      onchange: (event) => event.target.matches("select, [type=checkbox]") && (text || image) && form.requestSubmit(),
    },
    h(
      ".row",
      image &&
        h(
          "span.example",
          h("img", { src: image.url, alt: "The image to search by" }),
          iconButton("close", "Remove the image", () => choose(null)),
        ),
      h("input.big", {
        name: "q",
        type: "search",
        value: text,
        placeholder: "Something shown, said or written",
        "aria-label": "Search for",
        autocomplete: "off",
        autofocus: !text,
      }),
      iconButton("image", "Search by an image", () => picker.click()),
      picker,
      usesImage,
      h("button.primary", "Search"),
    ),
    h(
      ".row.wrap",
      scopeFields(query, signal),
      Object.entries(SIGNALS).map(([value, label]) => tick(label, { name: "in", value, checked: query.getAll("in").includes(value) })),
      tick("Every occurrence", { name: "all", checked: query.has("all") }),
    ),
  );
  addEventListener("dragover", (event) => event.preventDefault(), { signal });
  addEventListener(
    "drop",
    (event) => {
      event.preventDefault();
      if (event.dataTransfer.files[0]) choose(event.dataTransfer.files[0]);
    },
    { signal },
  );
  addEventListener("paste", (event) => event.clipboardData.files[0] && choose(event.clipboardData.files[0]), { signal });

  const results = h(".stack", empty("search", "Find a moment", "Describe it, put exact words in “quotes”, or drop an image here."));
  if (isImageLost)
    fill(
      results,
      empty("image", "This search used an image", "A link does not hold it. Choose the image again, or search by the words alone."),
    );
  else if (text || image) {
    load(results, "Searching", signal, async () => {
      const request = {
        text: text || null,
        image: image && (await base64(image.file)),
        signals: query.getAll("in"),
        all: query.has("all"),
        k: count + 1,
        ...scopeOf(query),
      };
      return found(await post("v1/search", request, signal), text, query, count);
    });
  }
  return [heading("Search"), form, results];
}

function found({ hits: given, more, coverage }, text, query, count) {
  if (!coverage.length)
    return empty(
      "streams",
      "There is nothing to search yet",
      "Add a stream first.",
      h("a.button", { href: link("streams") }, "Go to the streams"),
    );
  const hits = query.has("all") ? given : given.slice(0, count);
  const hasOthers = given[hits.length]?.weak === false;
  const wider = new URLSearchParams(query);
  wider.set("k", count * 2);
  const [sure, weak] = [false, true].map((isWeak) => hits.filter((hit) => hit.weak === isWeak));
  const exports = Object.entries(FORMATS).map(([format, label]) =>
    button([icon("download"), label], () => save("v1/exports", null, { format, hits: sure })),
  );
  const watched = { text, stream: query.get("stream"), kind: sure[0]?.quote && "phrase" };
  const watch = session.canEdit && text && h("a.button", { href: link("watches", watched) }, icon("watches"), "Watch for it");
  return [
    h(
      ".row.apart.wrap",
      h("h2", sure.length ? counted(sure.length, "moment") + (more || hasOthers ? ", and more" : "") : "No good match"),
      h(".row.wrap", sure.length > 0 && exports, watch),
    ),
    coverageSummary(coverage),
    !sure.length && h("p.muted", "Try other words, fewer filters or a wider range."),
    grid(sure, text, count),
    hasOthers && count < MOST_HITS && h("a.button", { href: `#/search?${wider}` }, "Show more"),
    weak.length > 0 &&
      h(
        "details.weak",
        { open: !sure.length },
        h("summary", `${counted(weak.length, "weaker hit")}, probably not what you asked for`),
        grid(weak, text, count),
      ),
  ];
}

function grid(hits, text, count) {
  const card = (hit) =>
    momentCard(
      hit,
      hit.quote ?? hit.caption,
      h(
        "span.row.apart",
        h("span.name", hit.stream),
        h(
          "span.chips",
          hit.matched.map((signal) => h(`span.chip.${signal}`, SIGNALS[signal].split(" ")[0])),
        ),
      ),
      hit.quote ? h("span.words.quote", marked(hit.quote, text)) : h("span.words.muted", marked(hit.caption ?? "", text)),
    );
  const list = h("ul.grid");
  const showMore = () => {
    list.append(...hits.slice(list.children.length, list.children.length + Math.max(count, HITS * 2)).map(card));
    more.hidden = list.children.length === hits.length;
  };
  const more = button("Show more", showMore);
  showMore();
  return hits.length > 0 && h(".stack", list, more);
}
