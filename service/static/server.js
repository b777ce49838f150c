// Talking to the server, and spelling a request for others to send.

let key = ""; // held only for as long as the page is open

export async function call(path, options = {}, askForKey) {
  const headers = { ...options.headers, ...(key && { Authorization: `Bearer ${key}` }) };
  const response = await fetch(path, { ...options, headers }).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  if (response.ok) return response;
  if (response.status === 401 && (key = await askForKey(Boolean(key)))) return call(path, options, askForKey);
  const error = await response.json().catch(() => ({}));
  throw new Error(error.detail ?? `The server answered with status ${response.status}.`);
}

export function asCurl(task, body) {
  const authorization = key ? ' -H "Authorization: Bearer $GAPCAST_API_KEY"' : "";
  const command = `curl ${new URL(task, location)} -H 'content-type: application/json'${authorization}`;
  // A quoted here-document passes any text as it is, and at any length.
  return `${command} --data-binary @- <<'JSON'\n${JSON.stringify(body)}\nJSON\n`;
}

export function asPython(task, body) {
  const headers = key ? ', headers={"Authorization": "Bearer " + os.environ["GAPCAST_API_KEY"]}' : "";
  return `${key ? "import os\n" : ""}import httpx

request = ${literal(body)}
answer = httpx.post("${new URL(task, location)}", json=request${headers}, timeout=60).json()
print(answer)
`;
}

function literal(value) {
  if (value === null) return "None";
  if (typeof value === "boolean") return value ? "True" : "False";
  if (Array.isArray(value)) return `[${value.map(literal).join(", ")}]`;
  if (typeof value !== "object") return JSON.stringify(value);
  const fields = Object.entries(value).filter(([, each]) => each !== undefined);
  return `{${fields.map((pair) => pair.map(literal).join(": ")).join(", ")}}`;
}
