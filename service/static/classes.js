// Each class's probability as a bar, and what the likeliest rests on.

import { byId, element, fillTable } from "./elements.js";
import { spell } from "./stamps.js";
import { percent } from "./words.js";

const CHANNELS_LISTED = 5;
const STRETCHES_LISTED = 3;

export function showClasses(shown) {
  const classified = shown?.classified;
  byId("classes-card").hidden = !classified;
  if (!classified) return;
  const ranked = Object.entries(classified.probabilities).sort(([, one], [, other]) => other - one);
  fillTable(byId("classes"), [], ranked.map(([name, share]) => [name, bar(share), percent(share)]));
  byId("explanation").hidden = !classified.explanation;
  if (classified.explanation) showExplanation(classified, shown.wholeDays);
}

function showExplanation({ label, explanation }, wholeDays) {
  const channels = Object.entries(explanation.channels).sort(([, one], [, other]) => other - one);
  const stretches = explanation.steps.map((each) => [nameOfStretch(each, wholeDays), each.effect]);
  const effects = [...channels.slice(0, CHANNELS_LISTED), ...stretches.slice(0, STRETCHES_LISTED)];
  // Bars are scaled to the largest effect, unless even that is negligible.
  const scale = Math.max(0.05, ...effects.map(([, effect]) => Math.abs(effect)));
  const points = (effect) => (100 * effect).toFixed(1).replace("-0.0", "0.0");
  byId("explanation-title").textContent = `Why ${label}`;
  fillTable(byId("effects"), [], effects.map(([name, effect]) => [name, bar(effect / scale), points(effect)]));
}

function nameOfStretch({ start, end }, wholeDays) {
  const ends = [...new Set([start, end])].map((stamp) => spell(stamp, wholeDays));
  return typeof start === "string" ? ends.join(" to ") : `${ends.length > 1 ? "steps" : "step"} ${ends.join(" to ")}`;
}

function bar(share) {
  const filling = element("div");
  filling.style.width = `${100 * Math.abs(share)}%`;
  return element("div", { className: share < 0 ? "bar against" : "bar" }, filling);
}
