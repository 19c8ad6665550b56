// Each control shows its node's true value, except while a person is changing it.
export class Controls {
  #inputs;
  #editing = new Set();

  constructor(fieldset, ask) {
    this.#inputs = [...fieldset.querySelectorAll("[name]")];
    for (const input of this.#inputs) {
      const leave = () => this.#editing.delete(input.name);
      input.addEventListener("input", () => this.#edit(input));
      input.addEventListener("change", async () => {
        const value = valueOf(input);
        if (!Number.isNaN(value)) await ask(input.name, value);
        leave();
      });
      // No change follows an edit that ends where it began.
      for (const end of input.type === "range" ? ["pointerup", "pointercancel"] : ["blur"]) {
        input.addEventListener(end, () => input.value === input.dataset.shown && leave());
      }
    }
  }

  offer(choices) {
    for (const input of this.#inputs) {
      if (choices[input.name]) input.replaceChildren(...choices[input.name].map((name) => new Option(name)));
    }
  }

  show(values) {
    for (const input of this.#inputs) {
      if (!this.#editing.has(input.name)) setValue(input, values[input.name] ?? "");
    }
  }

  #edit(input) {
    this.#editing.add(input.name);
    if (input.type === "range") input.nextElementSibling.value = input.value;
  }
}

function valueOf(input) {
  if (input.type === "checkbox") return input.checked;
  return input.options ? input.value : input.valueAsNumber;
}

function setValue(input, value) {
  if (input.type === "checkbox") input.checked = value === true;
  else if (input.value !== String(value) || input.validity.badInput) {
    // A model may have been set from a file, which the page cannot choose.
    if (input.options && value && ![...input.options].some((option) => option.value === value)) {
      input.add(Object.assign(new Option(value, value), { disabled: true }));
    }
    input.value = value;
  }
  input.dataset.shown = input.value;
}
