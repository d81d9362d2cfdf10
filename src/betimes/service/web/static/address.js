// The address holds the view, as in #incidents&status=open or #incident=ID, so that Back and reload keep it.
export function currentView() {
  const values = new URLSearchParams(location.hash.slice(1));
  return { name: [...values.keys()][0], values: Object.fromEntries(values) };
}

export function addressOf(name, values = {}) {
  const given = `${new URLSearchParams(Object.entries(values).filter(([, value]) => value))}`;
  return `#${name}${given && "&"}${given}`;
}

export const go = (name, values) => (location.hash = addressOf(name, values));
