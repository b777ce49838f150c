// Finding and making elements. Children are nodes or plain text, so users' text is never read as markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function linkButton(text, onclick) {
  return element("button", { type: "button", className: "link", onclick }, text);
}

// The first cell of each row heads it.
export function fillTable(table, header, rows) {
  const asRow = ([first, ...others]) =>
    element("tr", {}, element("th", { scope: "row" }, first), ...others.map((cell) => element("td", {}, cell)));
  const head = element("tr", {}, ...header.map((title) => element("th", { scope: "col" }, title)));
  table.replaceChildren(element("thead", {}, head), element("tbody", {}, ...rows.map(asRow)));
}

// Options that are there already are kept, since rebuilding them would close the list in the user's hands.
export function offer(select, values, labelOf = String) {
  const offered = Array.from(select.options, (option) => option.value);
  if (offered.length === values.length && offered.every((value, place) => value === values[place])) return;
  const options = document.createDocumentFragment();
  for (const value of values) options.append(new Option(labelOf(value), value));
  select.replaceChildren(options);
}

// With nothing to say, the paragraph is hidden.
export function say(paragraph, ...parts) {
  paragraph.replaceChildren(...parts);
  paragraph.hidden = parts.length === 0;
}

// Redraws a container, and gives the focus to whatever takes the place of the control that had it.
export function keepingFocus(container, redraw) {
  const controls = () => [...container.querySelectorAll("button, select")];
  const place = controls().indexOf(document.activeElement);
  redraw();
  controls()[place]?.focus();
}
