// A room for the test device to hear: bursts from `tlpha send`, through multipath, written into its file as it plays.
import { closeSync, ftruncateSync, openSync, readFileSync, writeSync } from "node:fs";

const RATE_HZ = 20e6;
export const CARRIER_HZ = 3.5e9;
const ANTENNAS = 2;
const SAMPLE_BYTES = 4;
const DELAY_SPREAD_S = 30e-9;
const TAPS = 6;
const SNR_DB = 25;
/** Noise alone before each burst. Between those stretches the file is a hole, which takes no room on the disk. */
const LEAD_SAMPLES = 1000;
const FILE_S = 3600;

/** Seeded standard normal numbers, from the Park-Miller generator. */
function normals(seed) {
  let state = seed * 104_729;
  const uniform = () => (state = (state * 48_271) % 2_147_483_647) / 2_147_483_647;
  return () => Math.sqrt(-2 * Math.log(uniform())) * Math.cos(2 * Math.PI * uniform());
}

/** A sender's place and crystal: Rayleigh taps for each receive antenna, with an exponential profile and unit gain. */
export function place(seed, offsetPpm) {
  const normal = normals(seed);
  // Powers that fall by `ratio` from one sample to the next have an RMS width of sqrt(ratio) / (1 - ratio) samples.
  const spread = DELAY_SPREAD_S * RATE_HZ;
  const ratio = ((Math.sqrt(1 + 4 * spread ** 2) - 1) / (2 * spread)) ** 2;
  const antennas = Array.from({ length: ANTENNAS }, () =>
    Array.from({ length: TAPS }, (_, delay) => [normal(), normal()].map((part) => part * ratio ** (delay / 2))),
  );
  const gain = Math.hypot(...antennas.flat(2)) / Math.sqrt(ANTENNAS);
  const taps = antennas.map((antenna) => antenna.map((tap) => tap.map((part) => part / gain)));
  return { taps, turn: (2 * Math.PI * CARRIER_HZ * offsetPpm * 1e-6) / RATE_HZ };
}

/** Gives the device's bursts in order, each with a new counter. `home` holds its key. */
export function* bursts(home, id) {
  const count = 400;
  for (let file = 0; ; file++) {
    home.run("send", id, "--interval", "0", "--count", String(count), "-o", `${id}-${file}`);
    const values = new Int16Array(Uint8Array.from(readFileSync(home.path(`${id}-${file}.sigmf-data`))).buffer);
    const length = values.length / count;
    for (let start = 0; start < values.length; start += length) yield values.subarray(start, start + length);
  }
}

export class Air {
  constructor(t, path) {
    this.file = openSync(path, "w");
    this.normal = normals(1);
    ftruncateSync(this.file, FILE_S * RATE_HZ * ANTENNAS * SAMPLE_BYTES);
    t.after(() => closeSync(this.file));
  }

  send(timeS, burst, { taps, turn }) {
    const length = burst.length / 2;
    const noise = Math.sqrt(burst.reduce((sum, value) => sum + value ** 2, 0) / burst.length / 10 ** (SNR_DB / 10));
    const heard = new Int16Array(2 * ANTENNAS * (LEAD_SAMPLES + length));
    const phase = 10 * this.normal();
    for (let sample = -LEAD_SAMPLES, at = 0; sample < length; sample++) {
      const [cos, sin] = [Math.cos(phase + turn * sample), Math.sin(phase + turn * sample)];
      for (const antenna of taps) {
        let [re, im] = [0, 0];
        for (let delay = 0; delay < TAPS && delay <= sample; delay++) {
          const [i, q, tap] = [burst[2 * (sample - delay)], burst[2 * (sample - delay) + 1], antenna[delay]];
          re += tap[0] * i - tap[1] * q;
          im += tap[0] * q + tap[1] * i;
        }
        heard[at++] = (re * cos - im * sin + noise * this.normal()) / 4;
        heard[at++] = (re * sin + im * cos + noise * this.normal()) / 4;
      }
    }
    writeSync(this.file, heard, 0, heard.byteLength, Math.round(timeS * RATE_HZ) * ANTENNAS * SAMPLE_BYTES);
  }
}
