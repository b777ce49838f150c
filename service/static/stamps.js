// A series' time axis. Stamps are ISO 8601 text or integers, and are compared on their own clock, as Plotly draws them.

export const isDated = (stamps) => typeof stamps[0] === "string";

const isMidnight = (stamp) => /T00:00:00(?!\.)/.test(stamp);

export const hasWholeDays = (stamps) => isDated(stamps) && stamps.every(isMidnight);

// The steps from one place on the axis to another, as [first, stop). An end such as a day takes in all of that day.
export function stepsBetween(stamps, start, end) {
  if (!isDated(stamps)) {
    return [firstWhere(stamps, (stamp) => stamp >= Number(start)), firstWhere(stamps, (stamp) => stamp > Number(end))];
  }
  const [from, to] = [start, end].map((place) => place.replace(" ", "T"));
  return [firstWhere(stamps, (stamp) => stamp >= from), firstWhere(stamps, (stamp) => stamp.slice(0, to.length) > to)];
}

// Without the offset, and without seconds that are zero.
export function spell(stamp, wholeDays = false) {
  if (typeof stamp !== "string") return String(stamp);
  if (wholeDays) return stamp.slice(0, 10);
  return stamp.replace(/(Z|[+-]\d\d:\d\d)$/, "").replace(/:00$/, "").replace("T", " ");
}

function firstWhere(stamps, isReached) {
  let [low, high] = [0, stamps.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (isReached(stamps[middle])) high = middle;
    else low = middle + 1;
  }
  return low;
}
