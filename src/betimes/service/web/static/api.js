export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const useKey = (key) => (key ? localStorage.setItem("token", key) : localStorage.removeItem("token"));
const address = (path, query) => `api/${path}?${new URLSearchParams(Object.entries(query).filter(([, value]) => value))}`;

function inWords({ loc, msg }) {
  const field = loc.findLast((part) => typeof part === "string" && part !== "body");
  const words = msg.replace("Value error, ", "");
  return field ? `${field.replaceAll("_", " ")}: ${words}` : words;
}

async function request(method, path, query = {}, body, key = localStorage.getItem("token")) {
  const isSlow = /clip$|^search/.test(path) || (method !== "GET" && /^(settings|zones|lines)/.test(path));
  const response = await fetch(address(path, query), {
    method,
    headers: { authorization: `Bearer ${encodeURIComponent(key)}`, "content-type": "application/json" },
    body: body && JSON.stringify(body),
    signal: isSlow ? undefined : AbortSignal.timeout(8000),
  }).catch(() => {
    throw new Refusal(0, "Betimes cannot be reached. Try again.");
  });
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({ detail: `the server answers ${response.status}` }));
  throw new Refusal(response.status, Array.isArray(detail) ? detail.map(inWords).join("; ") : detail);
}

export const call = async (...parts) => (await request(...parts)).json();

// It is tried first, so that a wrong one signs nobody out.
export async function tryKey(key) {
  await request("GET", "status", {}, undefined, key).catch((error) => {
    throw error.status === 401 ? new Refusal(401, "That link or token is wrong, or has been changed.") : error;
  });
  useKey(key);
}

// Pictures are fetched with the key too, since an address alone must show nothing.
export const fileAddress = async (path, query) => URL.createObjectURL(await (await request("GET", path, query)).blob());

export async function showPicture(image, path, query) {
  const previous = image.src;
  image.src = await fileAddress(path, query);
  await image.decode().catch(() => {});
  URL.revokeObjectURL(previous);
}

// The browser saves it as it comes, so a large export takes no memory here.
export const ticketed = async (path, query = {}) => address(path, { ...query, ...(await call("POST", "tickets")) });

export async function download(path, query) {
  Object.assign(document.createElement("a"), { href: await ticketed(path, query), download: "" }).click();
}
