export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const signIn = (token) => localStorage.setItem("token", token);

async function request(method, path, query = {}, body) {
  const given = Object.entries(query).filter(([, value]) => value);
  const response = await fetch(`api/${path}?${new URLSearchParams(given)}`, {
    method,
    headers: {
      authorization: `Bearer ${encodeURIComponent(localStorage.getItem("token"))}`,
      "content-type": "application/json",
    },
    body: body && JSON.stringify(body),
    signal: /(export|clip)$/.test(path) ? undefined : AbortSignal.timeout(8000),
  });
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({ detail: response.statusText }));
  const text = Array.isArray(detail) ? detail.map((each) => each.msg.replace("Value error, ", "")).join("; ") : detail;
  throw new Refusal(response.status, text);
}

export const call = async (...parts) => (await request(...parts)).json();

// Pictures are fetched with the token too, since an address alone must show nothing.
export const fileAddress = async (path, query) => URL.createObjectURL(await (await request("GET", path, query)).blob());

export async function showPicture(image, path, query) {
  const previous = image.src;
  image.src = await fileAddress(path, query);
  await image.decode().catch(() => {});
  URL.revokeObjectURL(previous);
}
