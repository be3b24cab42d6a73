// Tensors of each kind and size, through the server of $REAXIS_SERVER, or else through an engine.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Client, Engine } from 'reaxis';
import { assertTransposed, counting } from './samples.mjs';

const runner = process.env.REAXIS_SERVER ? new Client() : new Engine();

test('each typed array is its own dtype, also as a view of a larger one', async () => {
  const arrays = {
    int8: Int8Array,
    int16: Int16Array,
    int32: Int32Array,
    int64: BigInt64Array,
    uint8: Uint8Array,
    uint16: Uint16Array,
    uint32: Uint32Array,
    uint64: BigUint64Array,
    float32: Float32Array,
    float64: Float64Array,
  };
  for (const [dtype, type] of Object.entries(arrays)) {
    const of = (...values) => type.from(values, dtype.endsWith('int64') ? BigInt : Number);
    const results = await runner.apply(of(9, 1, 2, 3, 9).subarray(1, 4), 'slice(::-1)');
    assert.deepEqual(results, { result: { dtype, shape: [3], data: of(3, 2, 1) } });
  }
  const { result } = await runner.apply(Uint8ClampedArray.of(7), '');
  assert.deepEqual(result.data, Uint8Array.of(7));
});

test('dtypes without an array of their own go both ways', async () => {
  const bits = {
    bool: Uint8Array.of(1),
    float16: Uint16Array.of(0x3c00),
    bfloat16: Uint16Array.of(0x3f80),
    float8_e4m3fn: Uint8Array.of(0x38),
    float8_e5m2: Uint8Array.of(0x3c),
  };
  for (const [dtype, data] of Object.entries(bits)) {
    const { result } = await runner.apply(Float32Array.of(1), `cast(${dtype})`);
    assert.deepEqual(result, { dtype, shape: [1], data });
    assert.deepEqual((await runner.apply(result, 'cast(int8)')).result.data, Int8Array.of(1));
  }
  for (const [dtype, type] of [
    ['complex64', Float32Array],
    ['complex128', Float64Array],
  ]) {
    const x = { data: type.of(1, 2, 3, 4), shape: [2], dtype };
    const { result } = await runner.apply(x, 'reduce(sum)');
    assert.deepEqual(result, { dtype, shape: [], data: type.of(4, 6) });
  }
});

test('a Buffer with a shape is raw data, at any alignment', async () => {
  const x = { data: Buffer.from([9, 1, 0, 0, 1]).subarray(1), shape: [2], dtype: 'int16' };
  assert.deepEqual((await runner.apply(x, '')).result.data, Int16Array.of(1, 256));
});

test('a tensor may be empty', async () => {
  const { result } = await runner.apply({ data: new Int8Array(), shape: [0, 3] }, 'permute()');
  assert.deepEqual(result, { dtype: 'int8', shape: [3, 0], data: new Int8Array() });
});

test('sizes on both sides of each change of RPC', async () => {
  for (const rows of [1, 256, 257, 1023, 1025, 3001]) {
    const x = { data: counting(rows * 1024), shape: [rows, 1024] };
    assertTransposed((await runner.apply(x, 'permute()')).result, rows, 1024);
  }
});

test('a small input may have a large result', async () => {
  for (let round = 0; round < 2; round++) {
    const { result } = await runner.apply(counting(1000), "repeat('a -> 2000 a')");
    assert.equal(result.data.length, 2_000_000);
    assert.ok(result.data.every((value, at) => value === at % 1000));
  }
});

test('several inputs and outputs, inline and streamed', async () => {
  const x = { data: counting(600_000), shape: [2, 300_000] };
  const inputs = { axes: Int32Array.of(1, 0), '@y': x };
  const program = 'twice = add(@y); moved = permute(@axes); @twice, @moved';
  const { twice, moved } = await runner.apply(x, program, { inputs });
  assert.ok(twice.data.every((value, at) => value === 2 * at));
  assertTransposed(moved, 2, 300_000);
});

test('many calls at once each get their own result', async () => {
  const calls = Array.from({ length: 20 }, (_, n) => runner.apply(counting(n * 30_000), 'add(1)'));
  for (const [n, { result }] of (await Promise.all(calls)).entries()) {
    assert.equal(result.data.length, n * 30_000);
    assert.ok(result.data.every((value, at) => value === at + 1));
  }
});
