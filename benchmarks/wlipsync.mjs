// Runs wLipSync's own audio worklet outside a browser, for benchmarks/visemes.py.
// Arguments: its package's folder, a profile, and a file of 32-bit samples at 16 kHz.
// It prints the vowel that wLipSync gives after each block of 128 samples.
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const [folder, profilePath, soundPath] = process.argv.slice(2);
const BLOCK = 128;
const answers = [];
let Processor;
Object.assign(globalThis, {
  sampleRate: 16000,
  currentTime: 0,
  registerProcessor: (_, processor) => (Processor = processor),
  AudioWorkletProcessor: class {
    port = { postMessage: ({ name }) => answers.push(name) };
  },
});
await import(pathToFileURL(`${folder}/dist/audio-processor.js`));

// As for Mien, only the five vowels compete.
const profile = JSON.parse(readFileSync(profilePath, "utf8"));
profile.mfccs = profile.mfccs.filter(({ name }) => "AIUEO".includes(name));
const wasmModule = await WebAssembly.compile(readFileSync(`${folder}/dist/wlipsync.wasm`));
const processor = new Processor({ processorOptions: { wasmModule, profile } });
while (!processor.exports) await new Promise(setImmediate);

const samples = new Float32Array(new Uint8Array(readFileSync(soundPath)).buffer);
for (let start = 0; start + BLOCK <= samples.length; start += BLOCK) {
  processor.process([[samples.subarray(start, start + BLOCK)]], [], { blockSize: [BLOCK] });
}
console.log(answers.join(""));
