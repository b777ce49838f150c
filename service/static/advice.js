// The server's refusals and notes name command-line options. Here each becomes a button for the page's own control.

import { giveRole, isColumn, roleControls, ROLES } from "./columns.js";
import { linkButton } from "./elements.js";
import { controlFor, labelOf } from "./options.js";
import { asSentence } from "./words.js";

const QUOTED = String.raw`(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")`;
const VALUE = String.raw`${QUOTED}|%[\w%/.-]*\w|DATE,[A-Z]+|-?\d+(?:\.\d+)?(?:e[+-]\d+)?|(?:sum|none|excel)\b|[\p{L}\p{N}_]+(?=, or )`;
// Quoted text is the user's own. It is matched first so that nothing inside it is taken for an option.
const MENTION = new RegExp(String.raw`${QUOTED}|--(?<option>[a-z][a-z-]*)(?: (?<value>${VALUE}))?`, "gu");
const SECOND_FORMAT = /(--time-format ('[^']*'|%\S+) or) (?='?%)/;
const LEADING_FIELD = /^([a-z_]+)(?:\[\d+\])?(?=[:.])/;
const OPTION_OF_CODE = {
  unknown_channel: "model",
  wrong_task: "model",
  missing_known_input: "known",
  no_channels: "channels",
};

// Gives the message as text and buttons, and the controls that it speaks of. `onChange` follows a button that sets one.
export function advise({ message, code }, onChange) {
  const text = asSentence(message.replace(LEADING_FIELD, asOption).replace(SECOND_FORMAT, "$1 --time-format "));
  const quoted = Array.from(text.matchAll(new RegExp(QUOTED, "g")), ([match]) => unquoted(match));
  const parts = [];
  const options = code in OPTION_OF_CODE ? [OPTION_OF_CODE[code]] : [];
  let done = 0;
  for (const match of text.matchAll(MENTION)) {
    const option = match.groups.option?.replaceAll("-", "_");
    if (!option || !(option in ROLES || controlFor(option))) continue;
    const button = buttonFor(option, match.groups.value, quoted, onChange);
    if (match.index === 0 && option in ROLES) button.textContent = ROLES[option];
    parts.push(text.slice(done, match.index), button);
    options.push(option);
    done = match.index + match[0].length;
  }
  parts.push(text.slice(done));
  // The first option that is named is the likeliest cure.
  return { parts, controls: options.length ? controlsFor(options[0], quoted) : [] };
}

export function pointAt(controls) {
  for (const control of document.querySelectorAll("[data-pointed-at]")) {
    for (const name of ["data-pointed-at", "aria-invalid", "aria-errormessage"]) control.removeAttribute(name);
  }
  for (const control of controls) {
    control.toggleAttribute("data-pointed-at", true);
    control.setAttribute("aria-invalid", "true");
    control.setAttribute("aria-errormessage", "error");
    reveal(control);
  }
}

function asOption(whole, field) {
  return field in ROLES || controlFor(field) ? `--${field.replaceAll("_", "-")}` : whole;
}

// A button with a value sets it, and one without leads to the control.
function buttonFor(option, written, quoted, onChange) {
  const leadTo = (text) => linkButton(text, () => focus(controlsFor(option, quoted)[0]));
  const setting = (text, set) => linkButton(text, () => (set(), onChange()));
  const value = written && unquoted(written);
  if (option in ROLES) {
    const role = ROLES[option];
    if (value === "") return setting(`no ${role.toLowerCase()}`, () => giveRole(option));
    if (isColumn(value)) return setting(`${value} the role ${role}`, () => giveRole(option, value));
    return leadTo(`${value?.startsWith("DATE,") ? "both columns " : ""}the role ${role}`);
  }
  const control = controlFor(option);
  if (value === undefined) return leadTo(labelOf(control));
  return setting(`${labelOf(control)}: ${written}`, () => (control.value = value));
}

// For a role, those of the columns that the message names; if it names none, those that have the role, or else all.
function controlsFor(option, quoted) {
  if (!(option in ROLES)) return [controlFor(option)];
  const every = roleControls();
  const mentioned = quoted.flatMap((name) => every.filter((select) => select.dataset.column === name));
  const holders = every.filter((select) => select.value === option);
  return [mentioned, holders].find((found) => found.length) ?? every;
}

function unquoted(text) {
  return /^['"]/.test(text) ? text.slice(1, -1).replace(/\\(.)/g, "$1") : text;
}

function reveal(control) {
  control.closest("details")?.toggleAttribute("open", true);
}

function focus(control) {
  if (!control) return;
  reveal(control);
  control.focus();
}
