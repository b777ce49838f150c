// The file's first rows, with a control for each column's role. A role is named as the option that gives it.

import { byId, element, keepingFocus } from "./elements.js";

export const ROLES = {
  time: "Time",
  id: "Series id",
  channels: "Channel",
  known: "Known input",
  ignored: "Ignored",
  variable: "Long: names",
  value: "Long: values",
};
const FOUND_ONLY = { static: "Constant", label: "Class", across: "A time step" };
const OF_ONE_COLUMN = ["id", "variable", "value"];
const OF_LONG_FORM = ["variable", "value"];

let columns = [];
let given = {}; // the roles that the user has settled; the server finds the rest

export const roleOptions = () => ({ ...given });
export const roleControls = () => [...byId("columns").querySelectorAll("select")];
export const isColumn = (name) => columns.some((column) => column.name === name);

export function forgetRoles() {
  given = {};
}

// A model may have remembered which column tells the series apart, and the next model does not.
export function keepSeriesApart() {
  for (const role of OF_ONE_COLUMN) {
    if (named(role).length) given[role] = named(role)[0];
  }
}

// With no name, no column has that role.
export function giveRole(role, name) {
  const column = columns.find((each) => each.name === name);
  if (column) changeRole(column, role);
  else given[role] = "";
}

export function showColumns(found, onChange) {
  columns = found;
  byId("preview").hidden = columns.length === 0;
  const header = element("tr", {}, ...columns.map((column) => heading(column, onChange)));
  const rows = (columns[0]?.cells ?? []).map((_, row) =>
    element("tr", {}, ...columns.map(({ role, cells }) => element("td", { className: role }, cells[row]))),
  );
  keepingFocus(byId("columns"), () => {
    byId("columns").replaceChildren(element("thead", {}, header), element("tbody", {}, ...rows));
  });
}

function heading(column, onChange) {
  const isFixed = column.role in FOUND_ONLY;
  const choices = isFixed ? [[column.role, FOUND_ONLY[column.role]]] : Object.entries(ROLES);
  const select = element("select", { ariaLabel: `Role of ${column.name}`, disabled: isFixed });
  select.append(...choices.map(([role, label]) => new Option(label, role)));
  select.value = select.dataset.role = column.role;
  select.dataset.column = column.name;
  select.onchange = () => {
    if (select.value === "ignored" && column.role === "channels" && named("channels").length === 1) {
      select.value = column.role;
      select.setCustomValidity("This is the only channel. Make another column a channel first.");
      select.reportValidity();
      return;
    }
    select.setCustomValidity("");
    changeRole(column, select.value);
    onChange();
  };
  return element("th", { scope: "col", title: column.name }, column.name, select);
}

function changeRole(column, role) {
  const before = column.role;
  for (const other of columns) {
    if (OF_ONE_COLUMN.includes(role) && other.role === role) other.role = "ignored";
  }
  column.role = role;

  for (const changed of [before, role]) {
    if (changed !== "ignored" && changed !== "channels") given[changed] = named(changed).join(",");
  }
  // Every free column of numbers is a channel by default, so they are listed only once that is not what is wanted.
  const needsList = "channels" in given || role === "channels" || role === "ignored";
  const isLongForm = columns.some((each) => OF_LONG_FORM.includes(each.role));
  if (needsList && !isLongForm && named("channels").length) given.channels = named("channels").join(",");
  else delete given.channels;
}

function named(role) {
  return columns.filter((column) => column.role === role).map((column) => column.name);
}
