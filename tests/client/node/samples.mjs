// What the tests of this folder share.
import assert from 'node:assert/strict';

export const matrix = { data: Float32Array.of(0, 1, 2, 3, 4, 5), shape: [2, 3] };
export const counting = (length) => new Int32Array(length).map((_, index) => index);

export function assertTransposed({ data, shape }, rows, columns) {
  assert.deepEqual(shape, [columns, rows]);
  assert.equal(data.length, rows * columns);
  assert.ok(data.every((value, at) => value === (at % rows) * columns + Math.floor(at / rows)));
}
