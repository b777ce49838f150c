// Asks for the server's API key.

import { byId, say } from "./elements.js";

let pending = null; // requests that are refused together share one question

// Gives the key, or "" if the user cancels. `refused` is the key that was tried, if any.
export function askForKey(refused) {
  pending ??= ask(refused).finally(() => (pending = null));
  return pending;
}

function ask(refused) {
  const dialog = byId("login");
  dialog.returnValue = "";
  byId("key").value = "";
  say(byId("key-error"), ...whyRefused(refused));
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => resolve(dialog.returnValue ? byId("key").value.trim() : "");
  });
}

function whyRefused(key) {
  if (!key) return [];
  const oddity = key.match(/[^ -~]/u);
  const hint = oddity ? ` It holds the character ${oddity[0]}, which may have come in with pasting.` : "";
  return [`That key was refused.${hint}`];
}
