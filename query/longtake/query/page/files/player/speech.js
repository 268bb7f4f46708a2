// The transcript's lines of speech: their speakers, the word that is being said, and corrections.

import { get, post, session, streamPath } from "../shared/api.js";
import { fill, h, keep, redraw } from "../shared/dom.js";
import { clock, link } from "../shared/format.js";
import { button, errorNotice, iconButton, toast } from "../shared/widgets.js";
import { isRunning } from "./player.js";
import { wordControls } from "./words.js";

// A word stays marked through a pause this long.
const PAUSE_SECONDS = 0.5;

/** `actions` has `play(time)`, `mark(start, end)`, and `reload()`, which loads the lines again. */
export function speechList(name, stream, actions, signal) {
  const path = `${streamPath(name)}/transcript`;
  const list = h("ol.lines.spoken", { "aria-label": "Lines" });
  const controls = wordControls(list, { ...actions, correct: edit }, signal);
  const speakers = new Map();
  let [said, marks] = [null, {}];
  const isEditing = () => list.querySelector("form") !== null;

  async function load(range) {
    const lines = [];
    for (let page = 0; page !== null; ) {
      const found = await get(path, { ...range, words: true, page }, signal);
      lines.push(...found.lines);
      page = found.next;
    }
    if (isEditing()) return;
    for (const line of lines) if (line.speaker) speakers.set(line.speaker_id, line.speaker);
    const isNewSpeaker = (line, at) => line.speaker_id !== (lines[at - 1]?.speaker_id ?? null);
    const rows = lines.map((line, at) => ({ ...line, isNewSpeaker: isNewSpeaker(line, at) }));
    controls.keepingPlace(() => keep(list, rows, row, (line) => `${line.start} ${line.text}`));
    showMarks(marks);
  }

  function row(first) {
    const element = Object.assign(h("li"), { start: first.start });
    element.update = (line) => redraw(Object.assign(element, { line }), line, () => draw(element));
    return element;
  }

  function draw(element) {
    const { start, speaker, speaker_id, correction, isNewSpeaker, words } = element.line;
    const onclick = () => actions.play(start);
    const time = h("button.at", { type: "button", tabindex: -1, "aria-label": `Play from ${clock(start)}`, onclick }, clock(start));
    const who = speaker
      ? h("a.speaker", { href: link("people", { person: speaker_id }), tabindex: -1 }, speaker)
      : h("span.speaker.muted", "Unknown speaker");
    const word = ({ start, end, text }) => [
      /^\s/.test(text) && " ",
      Object.assign(h("span.word", { role: "button", tabindex: -1 }, text.trim()), { start, end }),
    ];
    const tool = (control) => session.canEdit && Object.assign(control, { tabIndex: -1 });
    const takeBack = () => undo(correction);
    const note = correction && h("small.muted.corrected", "corrected", tool(button("Undo", takeBack, ".tool")));
    const pencil = iconButton("edit", "Correct this line", () => edit(element));
    pencil.classList.add("tool");
    return [time, h("div", isNewSpeaker && who, h("p", { dir: "auto" }, words.map(word)), note), tool(pencil)];
  }

  function edit(element) {
    if (!session.canEdit || element.querySelector("form")) return;
    const { start, text } = element.line;
    const [field, problem] = [h("textarea", { dir: "auto", "aria-label": "What was said", rows: 3, maxlength: 1000 }, text), errorNotice()];
    const close = () => {
      fill(element, draw(element));
      controls.focus(element);
      return actions.reload();
    };
    const save = button("Save", () => store().catch(problem.show), ".primary");
    const store = async () => {
      if (field.value.trim() === text) return close();
      const made = await post(`${path}/correct`, { time: start, text: field.value, was: text }, signal);
      await close();
      const outcome = made.pending
        ? "The correction is stored, and will show shortly."
        : field.value.trim()
          ? "Line corrected."
          : "Line deleted.";
      const shown = toast([h("span", outcome), button("Undo", () => undo(made.number).then(() => shown.remove()))], 12);
    };
    field.addEventListener("keydown", (event) => {
      if (event.isComposing || !["Enter", "Escape"].includes(event.key)) return;
      event.preventDefault();
      (event.key === "Enter" ? save : cancel).click();
    });
    const cancel = button("Cancel", close);
    fill(element, element.firstChild, h("form.stack", field, problem, h(".row.end", cancel, save)));
    field.focus();
  }

  async function undo(correction) {
    await post(`${path}/undo`, { correction });
    await actions.reload();
  }

  function showMarks(range) {
    marks = range;
    const { from, until } = range;
    const isMarked = (time) => (from ?? until) !== undefined && time >= (from ?? 0) && time < (until ?? Infinity);
    for (const word of list.querySelectorAll(".word")) word.classList.toggle("marked", isMarked((word.start + word.end) / 2));
  }

  function tick(line, time) {
    const word = [...(line?.querySelectorAll(".word") ?? [])].findLast((each) => each.start <= time);
    said?.classList.remove("said");
    said = word && time < word.end + PAUSE_SECONDS ? word : null;
    said?.classList.add("said");
  }

  function whyEmpty() {
    if (!stream().speech) return "Speech is not indexed for this stream.";
    return isRunning(stream()) ? "Lines appear here as they are heard." : "No speech was heard near here.";
  }

  return { list, load, tick, whyEmpty, showMarks, speakers, isEditing };
}
