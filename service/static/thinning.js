// Choosing the few points that a screen can show of a long series.

const MOST_POINTS = 1200; // of one trace in view; zooming in draws the rest

export function range(start, stop) {
  const steps = [];
  for (let step = start; step < stop; step++) steps.push(step);
  return steps;
}

export function inRuns(steps, count) {
  const size = Math.ceil(steps.length / count);
  return range(0, Math.ceil(steps.length / size)).map((run) => steps.slice(run * size, (run + 1) * size));
}

// Of each run of steps, those with the lowest and the highest of each measure, so that no spike is thinned away.
export function thin(steps, ...measures) {
  if (steps.length <= MOST_POINTS) return steps;
  return inRuns(steps, MOST_POINTS / 2 / measures.length).flatMap((run) => {
    const kept = new Set(measures.flatMap((valueAt) => extremes(run, valueAt)));
    return [...kept].sort((one, other) => one - other);
  });
}

function extremes(run, valueAt) {
  let [lowest, highest] = [run[0], run[0]];
  let [least, most] = [Infinity, -Infinity];
  for (const step of run) {
    const value = valueAt(step) ?? NaN;
    if (value < least) [lowest, least] = [step, value];
    if (value > most) [highest, most] = [step, value];
  }
  return [lowest, highest];
}
