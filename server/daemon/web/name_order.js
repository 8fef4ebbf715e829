// Orders file names as the command line does: numbers go by value, so t_0.05 comes before t_0.3.
// Whether 1.10 is a decimal, or a counter that follows 1.9, cannot be told from two names. So that is settled first,
// from all of them, for each place that a number has in a name.

// Such as 12, -0.5, 1e-05 or 1.2.3. In frame-1 the dash is no sign.
const NUMBER = /((?:(?<=^|[_=/ ])-)?\d+(?:\.\d+)*(?:e[-+]\d+)?)/i;

/**
 * Only a decimal has a zero after its point, as in 0.05. A counter shows as v1.2, 1.2.3 or 1.10.
 * @type {(names: string[][], place: number) => boolean}
 */
function areCounters(names, place) {
  const dotted = names.filter((parts) => parts[place]?.includes("."));
  const isCounter = (/** @type {string[]} */ parts) =>
    /(^|[^a-zA-Z])v$/.test(parts[place - 1]) || /\.\d+\.|\.\d+0(?!\d)/.test(parts[place]);
  return dotted.some(isCounter) && !dotted.some((parts) => /^[^.]*\.0\d/.test(parts[place]));
}

/** @type {<Item>(items: Item[], nameOf: (item: Item) => string) => Item[]} */
export function sortByName(items, nameOf) {
  const names = items.map((item) => nameOf(item).split(NUMBER)); // Text at the even places, numbers at the odd ones.
  const places = names.reduce((most, parts) => Math.max(most, parts.length), 0);
  const byValue = Array.from({ length: places }, (_, place) => place % 2 === 1 && !areCounters(names, place));
  const byDigits = new Intl.Collator("en", { numeric: true }).compare;

  /** @type {(a: string[], b: string[]) => number} */
  function compare(a, b) {
    for (let place = 0; place < Math.min(a.length, b.length); place++) {
      if (a[place] === b[place]) continue;
      if (place % 2)
        return (byValue[place] && parseFloat(a[place]) - parseFloat(b[place])) || byDigits(a[place], b[place]);
      const [first, second] = [a, b].map((parts) => parts[place] + (place + 1 < parts.length ? "0" : ""));
      return first < second ? -1 : 1;
    }
    return a.length - b.length;
  }
  return [...items.keys()].sort((a, b) => compare(names[a], names[b])).map((index) => items[index]);
}
