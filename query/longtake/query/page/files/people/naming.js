// A person's name, which can be changed in place.

import { session } from "../shared/api.js";
import { fill, h } from "../shared/dom.js";
import { button, failure, iconButton, textInput, toast } from "../shared/widgets.js";
import { edit } from "./edits.js";
import { called } from "./labels.js";

/** Shows a name as `draw` draws it, with a button to change it. It updates `person`, and then calls `onNamed`. */
export function editableName(person, draw, onNamed = () => {}) {
  const place = h(".row.naming");
  const show = () => {
    place.classList.toggle("unnamed", !person.name);
    const label = person.name ? `Rename ${person.name}` : `Name ${person.id}`;
    return fill(place, draw(called(person)), session.canEdit && iconButton("pencil", label, open));
  };
  const close = () => show().lastChild.focus();

  function open() {
    const input = textInput("given", { value: person.name, placeholder: "Name", "aria-label": "Name", dir: "auto" });
    const save = async () => {
      const name = input.value.trim() || null;
      if (name === person.name) return close();
      const made = await edit("name", { person: person.id, name });
      Object.assign(person, made.people.at(-1));
      close();
      onNamed();
    };
    const onsubmit = (event) => {
      event.preventDefault();
      if (input.readOnly) return;
      input.readOnly = true;
      save()
        .catch((error) => toast(failure(error), 12))
        .finally(() => (input.readOnly = false));
    };
    const onkeydown = (event) => event.key === "Escape" && !event.isComposing && close();
    fill(place, h("form.row.wrap", { onsubmit, onkeydown }, input, h("button.primary", "Save"), button("Cancel", close)));
    input.select();
  }

  return show();
}
