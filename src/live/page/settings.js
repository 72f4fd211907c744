// A form for exposure and gain.

import { post } from "./api.js";
import { $, copyOf, round, say } from "./text.js";

// `cameraName` returns undefined for all cameras. Returns the function that keeps the form current.
export function settingsForm(holder, cameraName) {
  const form = holder.appendChild(copyOf("#settings"));
  const inputs = [...form.querySelectorAll("input")];
  const note = $(".note", form);
  let outcome = "";
  let shownFor;

  form.onsubmit = async (event) => {
    event.preventDefault();
    const given = inputs.filter((input) => input.value !== "");
    const values = Object.fromEntries(given.map((input) => [input.name, input.valueAsNumber]));
    try {
      await post("settings", { camera: cameraName(), ...values });
      form.reset();
      outcome = "";
    } catch (error) {
      outcome = error.message;
    }
  };

  return (status, cameras) => {
    if (shownFor !== cameraName()) {
      shownFor = cameraName();
      form.reset();
      outcome = "";
    }
    holder.hidden = !status.armed;
    $("fieldset", form).disabled = status.state !== "armed";
    say(note, status.state === "recording" ? "These change only between takes." : outcome);
    note.classList.toggle("bad", status.state !== "recording");
    // The present value stands behind what is being typed, and so never overwrites it.
    for (const input of inputs) {
      const known = cameras.map((camera) => camera[input.name]).filter((value) => value !== null);
      const values = [...new Set(known.map(round))];
      input.placeholder = values.length > 1 ? "mixed" : (values[0] ?? "");
    }
  };
}
