// The dialogs that edit people: merge, split, name from a photo, and forget.

import { base64, get, post } from "../shared/api.js";
import { fill, h } from "../shared/dom.js";
import { counted, link } from "../shared/format.js";
import { dialog, field, go, load, reload, textInput, toast } from "../shared/widgets.js";
import { edit } from "./edits.js";
import { called, personLink, portrait } from "./labels.js";

const CHOICES = 24;
const TYPING_MILLISECONDS = 250;

/** Shows a dialog that picks someone other than `person`, and calls `submit` with their id. */
function choose(person, title, action, submit) {
  const choices = h(".choices", { role: "radiogroup", "aria-label": "The other person" });
  const radio = (value) => h("input", { type: "radio", name: "other", value, required: true });
  const choice = (other) =>
    h("label.card", { title: called(other) }, radio(other.id), portrait(other), h("span.name", other.name ?? other.id));
  let [loading, typing] = [new AbortController(), null];
  const show = () => {
    loading.abort();
    loading = new AbortController();
    const { signal } = loading;
    load(choices, "Loading the people", signal, async () => {
      const others = (await matching(filter.value.trim(), signal)).filter((other) => other.id !== person.id);
      return others.length ? others.map(choice) : h("p.muted", "Nobody else matches.");
    });
  };
  const oninput = () => {
    clearTimeout(typing);
    typing = setTimeout(show, TYPING_MILLISECONDS);
  };
  const filter = h("input", { type: "search", autocomplete: "off", oninput });
  show();
  dialog(title, [field("Find by name or id", filter, "Whole words of a name, or an id such as p7."), choices], action, (form) => {
    if (!form.has("other")) throw new Error("pick the other person");
    return submit(form.get("other"));
  });
}

async function matching(typed, signal) {
  if (!/^p\d+$/.test(typed)) return (await get("v1/people", { name: typed, appearances: 0, k: CHOICES }, signal)).people;
  return get("v1/people/appearances", { person: typed, k: 0 }, signal).then(
    (found) => [found],
    (error) => (error.status === 404 ? [] : Promise.reject(error)),
  );
}

export const merge = (person) =>
  choose(person, `Merge ${called(person)} into…`, "Merge", async (into) => {
    await edit("merge", { person: person.id, into });
    go(personLink({ id: into }));
  });

export const giveAway = (person, appearances) =>
  choose(person, `Give ${counted(appearances.length, "appearance")} to…`, "Give", (into) =>
    edit("split", { person: person.id, appearances, into }).then(reload),
  );

function split(title, asked) {
  const name = field(
    "The new person's name",
    textInput("name", { placeholder: "Optional" }),
    "The two are never joined automatically again.",
  );
  dialog(title, name, "Split off", (form) => edit("split", { ...asked, name: form.get("name").trim() || null }).then(reload));
}

export const splitOff = (person, appearances) =>
  split(`Split off ${counted(appearances.length, "appearance")}`, { person: person.id, appearances });

export const splitVoice = (person) => split(`Split off the voice of ${called(person)}`, { person: person.id, by: "voice" });

export function nameFromPhoto() {
  const photo = h("input", { name: "photo", type: "file", accept: "image/*", required: true });
  const body = [
    field("Photo", photo, "With one face, from the front. The face and its print, which is biometric data, are stored in this library."),
    field("Name", textInput("name", { required: true })),
  ];
  dialog("Name someone from a photo", body, "Name them", async (form) => {
    const made = await edit("photo", { name: form.get("name"), photo: await base64(form.get("photo")) });
    go(personLink(made.people.at(-1)));
  });
}

export function forget(person) {
  const body = [
    h(
      "p",
      "This erases the prints of their face and voice, their photos, their name and their edits, in every stream. It cannot be undone.",
    ),
    h(
      "p.muted",
      "The footage and its words stay. Entities, alerts, earlier answers and the title of a watch keep the name. In footage that is recognised later, they will be a new person.",
    ),
  ];
  const erase = async () => {
    await post("v1/people/forget", { person: person.id, confirm: true });
    // These may show the name, and offer to undo an edit that is erased.
    fill(document.getElementById("toasts"));
    toast(h("span", "Forgotten."));
    go(link("people"));
  };
  dialog(`Forget ${called(person)}?`, body, "Forget", erase, { look: ".danger" });
}
