// What only an engine has. $PIPELINES is the project's folder of them, and $PHOTO its sample.
import assert from 'node:assert/strict';
import { getEventListeners, once } from 'node:events';
import { readFileSync } from 'node:fs';
import { PassThrough } from 'node:stream';
import { test } from 'node:test';
import { setImmediate, setTimeout } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { Worker } from 'node:worker_threads';
import { DeadlineExceededError, Engine } from 'reaxis';
import { counting, matrix } from './samples.mjs';

setFlagsFromString('--expose-gc');
const collect = runInNewContext('gc');

const engine = new Engine({ pipelines: process.env.PIPELINES });
const photo = readFileSync(process.env.PHOTO);
/** Hours of work. */
const endless = [new Float32Array(1e6), "repeat('a -> 100000000 a') | exp() | reduce(sum)"];

test('pipelines, images and descriptions', async () => {
  const { result } = await engine.run('classify', photo);
  const chain = readFileSync(`${process.env.PIPELINES}/classify.chain`, 'utf8');
  assert.deepEqual(await engine.apply(photo, chain), { result });
  const { outputs } = await engine.describe(photo, { pipeline: 'classify' });
  assert.deepEqual(outputs, { result: { dtype: 'float32', shape: [1, 3, 224, 224] } });

  const spec = { dtype: 'float32', shape: [100_000, 50_000] };
  const inputs = { axes: Int32Array.of(1, 0) };
  const described = await engine.describe(spec, 'permute(@axes)', { inputs });
  assert.deepEqual(described.outputs.result.shape, [50_000, 100_000]);
  assert.equal(described.bytesMoved, 4e10);
  assert.equal(described.passes, 1);
});

test('inputs and results outlive every other reference to them', async () => {
  const own = new Engine();
  const calls = [0, 1, 2, 3].map((n) => own.apply(counting(1e6), `add(${n})`));
  collect();
  const kept = await Promise.all(calls);
  for (let round = 0; round < 8; round++) {
    await own.apply(counting(1e6), 'mul(0)');
    collect();
    await setImmediate();
  }
  own.close();
  for (const [n, { result }] of kept.entries()) {
    assert.ok(result.data.every((value, at) => value === at + n));
  }
});

test('the memory of dropped results comes back', async () => {
  const x = counting(2e6);
  const before = process.memoryUsage.rss();
  for (let round = 0; round < 200; round++) await engine.apply(x, 'add(1)');
  assert.ok(process.memoryUsage.rss() - before < 400e6);
});

test('a result is never the input itself', async () => {
  const x = counting(1e6);
  (await engine.apply(x, '')).result.data.fill(7);
  assert.equal(x[3], 3);
});

test('a timeout, a signal or closing ends a call, and the event loop runs meanwhile', async () => {
  await assert.rejects(engine.apply(...endless, { timeoutMs: 30 }), DeadlineExceededError);
  await assert.rejects(engine.apply(matrix, '', { timeoutMs: 0 }), DeadlineExceededError);

  const signal = AbortSignal.timeout(30);
  await assert.rejects(engine.apply(...endless, { signal }), { name: 'TimeoutError' });
  await assert.rejects(engine.apply(matrix, '', { signal }), { name: 'TimeoutError' });
  assert.deepEqual(getEventListeners(signal, 'abort'), []);

  const own = new Engine();
  const running = own.apply(...endless);
  await setTimeout(30);
  own.close();
  await assert.rejects(running, { code: 'CANCELLED', message: /closed during the call/ });
  await assert.rejects(own.apply(matrix, ''), /the engine is closed/);
});

test('a worker has an engine of its own, and may exit during a call', async () => {
  const code = `
    const engine = new (require('reaxis').Engine)();
    engine.apply(new Float32Array(1e6), ${JSON.stringify(endless[1])});
    engine.apply(Int8Array.of(4), 'add(1)').then(({ result }) => process.exit(result.data[0]));`;
  assert.deepEqual(await once(new Worker(code, { eval: true }), 'exit'), [5]);
});

test('limits hold', async () => {
  const small = new Engine({ memoryLimit: '1MiB', spillLimit: 1000, maxPixels: 100 });
  await assert.rejects(small.apply(photo, ''), { message: /pixels/ });
  const stored = 'sort() | cumsum() | slice(::-1) | sort()';
  await assert.rejects(small.apply(counting(4e6), stored), { name: 'ResourceExhaustedError' });
  const huge = "repeat('a -> 1000000000000 a')";
  await assert.rejects(engine.apply(counting(1e6), huge), { name: 'ResourceExhaustedError' });
});

test('mistakes are named', async () => {
  const stream = { data: new PassThrough(), dtype: 'uint8', shape: [8] };
  const mistakes = [
    [/^step 1 \(permute\).*axis 2 is out of range/, () => engine.apply(matrix, 'permute(1,2)')],
    [/the chain follows the input/, () => engine.apply('permute()', matrix)],
    [/JPEG/, () => engine.apply(Buffer.from('no image at all'), '')],
    [/a Client takes streams/, () => engine.apply(stream, '')],
    [/has no data/, () => engine.apply({ dtype: 'int8', shape: [1] }, '')],
    [/"out" is no option/, () => engine.apply(matrix, '', { out: {} })],
    [/timeoutMs is a number/, () => engine.apply(matrix, '', { timeoutMs: 'long' })],
    [/threads must be/, async () => new Engine({ threads: -1 })],
    [/memoryLimit: 'lots' is not a size/, async () => new Engine({ memoryLimit: 'lots' })],
    [/absent/, async () => new Engine({ pipelines: 'absent' })],
    [/takes no address/, async () => new Engine('localhost:50051')],
  ];
  for (const [message, make] of mistakes) {
    await assert.rejects(make, { name: 'InvalidArgumentError', message });
  }
  await assert.rejects(engine.run('clasify', photo), { message: /classify/ });
});
