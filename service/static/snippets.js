// A job spelled for a shell or for Python. `job.out` is the file that it writes, and `job.accept` that file's type.

import { urlOf, usesKey } from "./server.js";

const FLAGS = ["like_input", "explain", "across"];
const NUMBERS = ["level", "horizon", "totals", "max_gap"];

export function asCommand({ task, model, file, options, out }) {
  const words = Object.entries(options).flatMap(([name, value]) => {
    const option = name.replaceAll("_", "-");
    if (FLAGS.includes(name)) return [isTrue(value) ? `--${option}` : `--no-${option}`];
    return [`--${option}`, value];
  });
  return inShell("gapcast", task, asPath(model), asPath(file.name), ...words, "--out", asPath(out));
}

export function asCurl(job) {
  const headers = ["-H", `Content-Type: ${job.type}`, "-H", `Accept: ${job.accept}`];
  const files = ["--data-binary", `@${asPath(job.file.name)}`, "--output", asPath(job.out)];
  const authorization = usesKey() ? ' -H "Authorization: Bearer $GAPCAST_API_KEY"' : "";
  return inShell("curl", "--fail-with-body", urlOf(job), ...headers, ...files) + authorization;
}

export function asPython({ task, model, file, options }) {
  const keywords = Object.entries(options).map(([name, value]) => `${name}=${inPython(name, value)}`);
  const address = new URL(".", location).href.replace(/\/$/, "");
  return [
    "import gapcast",
    "",
    ...(usesKey() ? ["# The client reads its key from GAPCAST_API_KEY."] : []),
    `model = gapcast.Client(${JSON.stringify(address)}).model(${JSON.stringify(model)})`,
    `answer = model.${task}(${[JSON.stringify(file.name), ...keywords].join(", ")}).to_frame()`,
    "print(answer)",
  ].join("\n");
}

function isTrue(value) {
  return String(value) === "true";
}

// A name that begins with a dash would be taken for an option.
function asPath(name) {
  return name.startsWith("-") ? `./${name}` : name;
}

// Inside single quotes, a POSIX shell reads nothing but the closing one.
function inShell(...words) {
  return words.map((word) => (/^[\w./,:@+-]+$/.test(word) ? word : `'${word.replaceAll("'", String.raw`'\''`)}'`)).join(" ");
}

function inPython(name, value) {
  if (FLAGS.includes(name)) return isTrue(value) ? "True" : "False";
  return NUMBERS.includes(name) && /^\d+(\.\d+)?$/.test(value) ? String(Number(value)) : JSON.stringify(value);
}
