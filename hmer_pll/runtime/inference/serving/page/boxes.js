// A box is its left, top, right and bottom.

const area = ([left, top, right, bottom]) => Math.max(right - left, 0) * Math.max(bottom - top, 0);

/** Whether most of one lies within the other. */
export function coincide(one, other) {
  const common = one.map((side, at) => (at < 2 ? Math.max : Math.min)(side, other[at]));
  return area(common) > Math.min(area(one), area(other)) / 2;
}

export const isBelow = (one, other) => one[1] + one[3] > other[1] + other[3];
