// Times the code of a job of docs/recipes.md, for bench/recipes/calls.py, which describes the files.
//
//   node call.mjs PROJECT ADDRESS ROUNDS CODE
//
// With an empty ADDRESS it computes in this process.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';

const [project, address, rounds, code] = process.argv.slice(2);
const { Client, Engine } = createRequire(`${project}/`)('reaxis');

const names = { engine: address ? new Client(address) : new Engine() };
for (const [name, spec] of Object.entries(JSON.parse(readFileSync('inputs/specs.json')))) {
  const data = readFileSync(`inputs/${name}`);
  names[name] = spec.dtype ? { ...spec, data } : data;
}
const expression = code.slice(code.indexOf('engine.'));
const call = new Function(...Object.keys(names), `return ${expression}`);

let results;
const times = [];
for (let round = 0; round < 2 * rounds; round++) {
  const start = performance.now();
  results = await call(...Object.values(names));
  times.push(performance.now() - start);
}

mkdirSync('results', { recursive: true });
for (const [name, { data }] of Object.entries(results)) writeFileSync(`results/${name}`, data);
writeFileSync(
  'results/specs.json',
  JSON.stringify(results, [...Object.keys(results), 'dtype', 'shape']),
);
console.log(times.slice(rounds).sort((a, b) => a - b)[rounds >> 1] / 1000);
