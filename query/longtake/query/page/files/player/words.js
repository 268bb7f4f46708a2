// The pointer and the keys on the transcript's words: play one, select several, or correct a line.

/** One word is the list's tab stop, with its line's link and buttons. The arrow keys move it. */
export function wordControls(list, { play, mark, correct }, signal) {
  let [cursor, anchor] = [null, null];
  const words = () => [...list.querySelectorAll(".word")];
  const firstWord = (line) => line?.querySelector(".word");

  function place(word) {
    for (const stop of list.querySelectorAll("[tabindex='0']")) stop.tabIndex = -1;
    cursor = word;
    for (const stop of word ? [word, ...word.closest("li").querySelectorAll("a, .tool")] : []) stop.tabIndex = 0;
  }

  function move(word, isExtending) {
    anchor = isExtending ? (anchor?.isConnected ? anchor : cursor) : null;
    place(word);
    word.focus();
    getSelection().removeAllRanges();
    if (anchor) mark(Math.min(anchor.start, word.start), Math.max(anchor.end, word.end));
  }

  list.addEventListener("click", ({ target }) => {
    if (!target.matches(".word") || !getSelection().isCollapsed) return;
    move(target, false);
    play(target.start);
  });

  list.addEventListener("keydown", (event) => {
    const { target, key } = event;
    if (!target.matches(".word") || event.ctrlKey || event.metaKey || event.altKey) return;
    const [all, line] = [words(), target.closest("li")];
    const forward = getComputedStyle(target).direction === "rtl" ? -1 : 1;
    const moves = {
      ArrowRight: all[all.indexOf(target) + forward],
      ArrowLeft: all[all.indexOf(target) - forward],
      ArrowDown: firstWord(line.nextElementSibling),
      ArrowUp: firstWord(line.previousElementSibling),
      Home: firstWord(line),
      End: [...line.querySelectorAll(".word")].at(-1),
    };
    const acts = { Enter: () => play(target.start), " ": () => play(target.start), e: () => correct(line), Escape: () => mark() };
    if (!(key in moves || key in acts)) return;
    event.preventDefault();
    place(target);
    if (key in acts) acts[key]();
    else move(moves[key] ?? target, event.shiftKey);
  });

  function markSelection() {
    const selection = getSelection();
    if (selection.isCollapsed || !list.contains(selection.anchorNode)) return;
    const range = selection.getRangeAt(0);
    // A selection may start at the very end of a word, or end at the very start of one.
    const onlyTouches = (word) =>
      (word.firstChild === range.startContainer && range.startOffset === word.firstChild.length) ||
      (word.contains(range.endContainer) && range.endOffset === 0);
    const chosen = words().filter((word) => range.intersectsNode(word) && !onlyTouches(word));
    if (chosen.length) mark(Math.min(...chosen.map((word) => word.start)), Math.max(...chosen.map((word) => word.end)));
  }
  document.addEventListener("selectionchange", markSelection, { signal });

  return {
    focus: (line) => move(firstWord(line), false),
    /** Runs `change`, which may redraw any line, and then puts back the tab stop and the focus. */
    keepingPlace(change) {
      const hadFocus = list.contains(document.activeElement);
      change();
      if (cursor?.isConnected) return;
      const all = words();
      place(all.find((word) => word.end > (cursor?.start ?? 0)) ?? all.at(-1));
      if (hadFocus) cursor?.focus({ preventScroll: true });
    },
  };
}
