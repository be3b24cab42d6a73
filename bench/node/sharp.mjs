// Job 1 of docs/recipes.md through a server, beside sharp with a JavaScript loop. It prints the
// median seconds of each, taken in turn, and the mean difference of their results.
//
//   node sharp.mjs ADDRESS ROUNDS CHAIN PHOTO
import { readFileSync } from 'node:fs';
import { Client } from 'reaxis';
import sharp from 'sharp';

const [address, rounds, chain, path] = process.argv.slice(2);
const photo = readFileSync(path);
const client = new Client(address);
const MEAN = [0.485, 0.456, 0.406];
const STD = [0.229, 0.224, 0.225];
const AREA = 224 * 224;

// A service gets another photo each time.
sharp.cache(false);

async function bySharp() {
  const pixels = await sharp(photo)
    .resize(256, 256, { fit: 'cover', kernel: 'cubic' })
    .extract({ left: 15, top: 16, width: 224, height: 224 })
    .raw()
    .toBuffer();
  const planes = new Float32Array(3 * AREA);
  for (let channel = 0; channel < 3; channel++) {
    for (let at = 0; at < AREA; at++) {
      planes[channel * AREA + at] = (pixels[3 * at + channel] / 255 - MEAN[channel]) / STD[channel];
    }
  }
  return planes;
}

const byReaxis = async () => (await client.apply(photo, chain)).result.data;

const ways = [byReaxis, bySharp].map((run) => ({ run, times: [] }));
for (let round = 0; round < 2 * rounds; round++) {
  for (const way of ways) {
    const start = performance.now();
    way.result = await way.run();
    if (round >= rounds) way.times.push((performance.now() - start) / 1000);
  }
}

const [ours, theirs] = ways.map(({ result }) => result);
const difference = ours.reduce((sum, value, at) => sum + Math.abs(value - theirs[at]), 0);
const medians = ways.map(({ times }) => times.sort((a, b) => a - b)[rounds >> 1]);
console.log(...medians, difference / ours.length);
