// Calls to the server of $REAXIS_SERVER. test_package.py runs this where the package is installed.
import assert from 'node:assert/strict';
import { getEventListeners } from 'node:events';
import { createReadStream, createWriteStream } from 'node:fs';
import { createRequire } from 'node:module';
import { PassThrough, Readable, Writable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { test } from 'node:test';
import { Client, DeadlineExceededError, InvalidArgumentError } from 'reaxis';
import { assertTransposed, counting, matrix } from './samples.mjs';

const client = new Client();
/** An input whose data never comes, so that its call lasts. */
const stalled = () => ({ data: new PassThrough(), dtype: 'uint8', shape: [8] });

test('require gives the same classes as import', () => {
  assert.equal(createRequire(import.meta.url)('reaxis').Client, Client);
});

test('streams in and out', async () => {
  const bytes = Buffer.from(counting(700 * 1000).buffer);
  const data = Readable.from([bytes.subarray(0, 7), bytes.subarray(7)]);
  const moved = new PassThrough();
  const [results, written] = await Promise.all([
    client.apply(
      { data, dtype: 'int32', shape: [700, 1000] },
      'moved = permute(); most = reduce(max); @moved, @most',
      { out: { moved } },
    ),
    buffer(moved),
  ]);
  assert.deepEqual(results, { most: { dtype: 'int32', shape: [], data: Int32Array.of(699_999) } });
  const values = new Int32Array(Uint8Array.from(written).buffer);
  assertTransposed({ data: values, shape: [1000, 700] }, 700, 1000);
});

test("a stream's own error reaches the caller", async () => {
  const x = { ...stalled(), data: createReadStream('absent/x') };
  await assert.rejects(client.apply(x, ''), { code: 'ENOENT' });
  const out = { result: createWriteStream('absent/y') };
  await assert.rejects(client.apply(matrix, '', { out }), { code: 'ENOENT' });
});

test('a stream must hold exactly its tensor', async () => {
  for (const part of [new Uint8Array(7), new Uint8Array(9), 'eight ch']) {
    const x = { ...stalled(), data: Readable.from([part]) };
    await assert.rejects(client.apply(x, ''), InvalidArgumentError);
  }
});

test("the server's refusal comes with its request id, before a large upload ends", async () => {
  for (const x of [matrix, { data: counting(8_000_000), shape: [2, 4_000_000] }]) {
    await assert.rejects(client.apply(x, 'permute(1,2)', { requestId: 'mine-1' }), {
      name: 'InvalidArgumentError',
      message: /^step 1 \(permute\).*axis 2 is out of range/,
      code: 'INVALID_ARGUMENT',
      retryable: false,
      requestId: 'mine-1',
    });
  }
});

test('mistakes are named', async () => {
  const mistakes = [
    [/the chain follows the input/, () => client.apply('permute()', matrix)],
    [/name comes before the input/, () => client.run(matrix, 'name')],
    [/name comes before the input/, () => client.run('', matrix)],
    [/must be { data, shape }/, () => client.apply([1, 2], '')],
    [/dims as the shape/, () => client.apply({ data: matrix.data, dims: [2, 3] }, '')],
    [/readFile/, () => client.apply('photo.jpg', '')],
    [/await it first/, () => client.apply(Promise.resolve(matrix), '')],
    [/such as .result/, () => client.apply({ result: matrix }, '')],
    [/a chain or a { pipeline }/, () => client.describe(matrix)],
    [/illegal characters/, () => client.apply(matrix, '', { metadata: { 'two words': '' } })],
    [/Float32Array.from/, () => client.apply({ data: [1, 2], shape: [2] }, '')],
    [
      /24 bytes, but float32 \[2,2\] takes 16/,
      () => client.apply({ ...matrix, shape: [2, 2] }, ''),
    ],
    [/whole numbers/, () => client.apply({ ...matrix, shape: [-1, 3] }, '')],
    [/not a Float32Array/, () => client.apply({ ...matrix, dtype: 'int32' }, '')],
    [/float is no dtype/, () => client.apply({ ...matrix, dtype: 'float' }, '')],
    [/has no data/, () => client.apply({ dtype: 'int8', shape: [1] }, '')],
    [/input "y" must be/, () => client.apply(matrix, 'add(@y)', { inputs: { y: 1 } })],
    [/"timeout" is no option/, () => client.apply(matrix, '', { timeout: 1 })],
    [/request id/, () => client.apply(matrix, '', { requestId: 'two words' })],
    [/writable streams/, () => client.apply(matrix, '', { out: { result: matrix.data } })],
    [/out names "y"/, () => client.apply(matrix, '', { out: { y: new PassThrough() } })],
    [/no URL/, async () => new Client('http://localhost:50051')],
    [/first argument/, async () => new Client({ address: 'localhost:50051' })],
    [/go together/, async () => new Client(undefined, { tlsKey: 'key.pem' })],
    [/one line/, async () => new Client(undefined, { token: '' })],
  ];
  for (const [message, make] of mistakes) {
    await assert.rejects(make, { name: 'InvalidArgumentError', message });
  }
});

test('a timeout or a deadline ends a call, wherever it waits', async () => {
  const blocked = { result: new Writable({ write() {} }) };
  await assert.rejects(client.apply(stalled(), '', { timeoutMs: 50 }), DeadlineExceededError);
  await assert.rejects(client.apply(matrix, '', { timeoutMs: 0 }), DeadlineExceededError);
  const deadline = new Date(Date.now() + 100);
  await assert.rejects(client.apply(matrix, '', { deadline, out: blocked }), DeadlineExceededError);
  assert.ok(blocked.result.destroyed);
  assert.ok(await client.apply(matrix, '', { timeoutMs: 1e18 }));
});

test('a signal cancels a call, and is let go when one ends', async () => {
  const controller = new AbortController();
  const { signal } = controller;
  await client.apply(matrix, '', { signal });
  assert.deepEqual(getEventListeners(signal, 'abort'), []);
  setTimeout(() => controller.abort(), 50);
  await assert.rejects(client.apply(stalled(), '', { signal }), { name: 'AbortError' });
  await assert.rejects(client.apply(matrix, '', { signal }), { name: 'AbortError' });
});

test('closing ends the calls that run, and refuses new ones', async () => {
  const own = new Client();
  const running = own.apply(stalled(), '');
  await own.serverInfo();
  own.close();
  await assert.rejects(running, /the client is closed/);
  await assert.rejects(own.apply(matrix, ''), /the client is closed/);
});

test('timings come by every RPC', async () => {
  for (const x of [matrix, counting(1_000_000)]) {
    const seen = [];
    await client.apply(x, 'add(1)', { requestId: 'mine-2', onTimings: (one) => seen.push(one) });
    assert.equal(seen.length, 1);
    assert.equal(seen[0].requestId, 'mine-2');
    assert.ok(seen[0].computeMs > 0 && seen[0].totalMs > seen[0].computeMs);
  }
});

test('describe and serverInfo', async () => {
  const spec = { dtype: 'float32', shape: [100_000, 50_000] };
  const inputs = { axes: Int32Array.of(1, 0) };
  const { outputs, bytesMoved } = await client.describe(spec, 'permute(@axes)', { inputs });
  assert.deepEqual(outputs, { result: { dtype: 'float32', shape: [50_000, 100_000] } });
  assert.ok(bytesMoved >= 4e10);
  assert.equal((await client.serverInfo()).limits.maxMessageBytes, 4 << 20);
});
