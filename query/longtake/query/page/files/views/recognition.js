// The button that switches the recognition of faces and voices on or off for a stream.

import { post, request, streamPath } from "../shared/api.js";
import { h } from "../shared/dom.js";
import { button, dialog } from "../shared/widgets.js";

export const PRINTS_NOTICE = "This stores prints of faces and voices, which are biometric data. They stay in this library.";

export const hasPrints = ({ people, coverage }) => people || coverage.faces.length + coverage.voices.length > 0;

/** Makes the buttons that fit a stream. `onStream` gets the stream as it is after a change. */
export function recognitionButtons(stream, onStream) {
  const path = streamPath(stream.name);
  const start = () => {
    const body = [h("p", "Its faces and voices are indexed from its start. Nothing else is indexed again."), h("p", PRINTS_NOTICE)];
    dialog(`Recognise people in ${stream.name}?`, body, "Recognise", () => post(`${path}/recognise`).then(onStream));
  };
  const stop = () => {
    const body = h("p", "The prints of its faces and voices are erased, and no more are made. Its footage and words stay.");
    const erase = async () => onStream(await (await request("DELETE", `${path}/prints`)).json());
    dialog(`Erase the prints of ${stream.name}?`, body, "Erase", erase, { look: ".danger" });
  };
  return [!stream.people && button("Recognise people", start), hasPrints(stream) && button("Erase prints", stop)];
}
