/** `make`, which runs once for each key. */
export function once<Key, Value>(make: (key: Key) => Value) {
  const known = new Map<Key, Value>();
  return (key: Key) => known.get(key) ?? known.set(key, make(key)).get(key)!;
}
