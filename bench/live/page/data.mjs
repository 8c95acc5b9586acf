// The Data view: opening each format, decoding IQ, and drawing a frame.
import { readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import path from "node:path";
import { bareArray, PCAP_HEADER_BYTES } from "../../../tests/browser/captures.js";
import { TEST_DATA } from "../../../tests/browser/support.js";
import { ownPage } from "./live.mjs";
import { atBothScales, report, timed } from "./table.mjs";

const USUAL_BYTES = 4e6;

/** By name, functions that write a format's files at some scale and give their names. */
function writers(lab) {
  const written = (name, bytes) => (writeFileSync(lab.path(name), bytes), name);
  const made = (name, ...args) => (lab.run(...args, "-o", name), [name]);
  const simulated = (frames) => made("office.npz", "simulate", "--frames", `${frames}`);
  lab.run("keygen", "printer");
  const own = {
    ".npz": (scale) => simulated(4700 * scale),
    ".npy": (scale) => [written("bare.npy", bareArray([8000 * scale, 64]))],
    CSV: (scale) => made("office.csv", "convert", ...simulated(300 * scale)),
    "sounder IQ, as SigMF": (scale) => {
      lab.run("send", "printer", "--interval", "0", "--count", `${300 * scale}`, "-o", "air");
      return ["air.sigmf-meta", "air.sigmf-data"];
    },
  };
  if (!TEST_DATA) {
    console.error("TLPHA_TEST_DATA is not set, so the radios' own formats and Wi-Fi IQ are skipped");
    return own;
  }
  const sample = (name) => readFileSync(path.join(TEST_DATA, name));
  const copies = (bytes, scale) => Array(scale * Math.ceil(USUAL_BYTES / bytes.length)).fill(bytes);
  const repeated = (name, headerBytes = 0) => (scale) => {
    const [header, records] = [sample(name).subarray(0, headerBytes), sample(name).subarray(headerBytes)];
    return [written(path.basename(name), Buffer.concat([header, ...copies(records, scale)]))];
  };
  // A MATLAB file cannot be made longer by repeating it, so there are more of them.
  const many = (name) => (scale) => Array.from({ length: 5 * scale }, (_, at) => written(`${at}.mat`, sample(name)));
  return {
    ...own,
    "Intel 5300": repeated("captures/intel5300/sample_0x1_ap.dat"),
    Atheros: repeated("captures/atheros/ath_csi_1.dat"),
    Nexmon: repeated("captures/nexmon/example_43455c0.pcap", PCAP_HEADER_BYTES),
    ESP32: repeated("captures/esp_csi/data_csi.csv"),
    PicoScenes: repeated("captures/picoscenes/rx_by_qca9300.csi"),
    FeitCSI: repeated("captures/feitcsi/HESU20_5500.csi"),
    "MATLAB 5": many("captures/mat_v5/log.all_csi.6.7.6.mat"),
    "MATLAB 7.3": many("captures/mat_v73/derived_intel.mat"),
    "Wi-Fi IQ, as SigMF": (scale) => {
      const metadata = { global: { "core:datatype": "ci16_le", "core:sample_rate": 20e6, "core:version": "1.2.5" }, captures: [], annotations: [] };
      const samples = Buffer.concat(copies(sample("iq/openofdm/radiated/dot11n_6.5mbps.dat"), scale));
      return [written("wifi.sigmf-meta", JSON.stringify(metadata)), written("wifi.sigmf-data", samples)];
    },
  };
}

export async function open(lab) {
  const view = await lab.open(await ownPage(lab));
  await view.click("Pause");
  await view.show("Data");
  for (const [format, write] of Object.entries(writers(lab))) {
    const both = await atBothScales(async (scale) => {
      const files = write(scale).map((name) => lab.path(name));
      const opened = await timed(view, () => view.chooseFiles(...files), ".frame-charts", /^$/, /Delay profile/);
      const megabytes = files.reduce((sum, file) => sum + statSync(file).size / 1e6, 0);
      const slide = () => view.page.getByLabel("Frame to show").press("End");
      const drawn = format === ".npz" && (await timed(view, slide, ".outcome .axis", /the frame at [1-9]/));
      files.forEach((file) => rmSync(file));
      return { opened: { ...opened, note: `${megabytes.toFixed(1)} MB` }, drawn };
    });
    report(`open ${format}`, both.map((it) => it.opened));
    if (both[0].drawn) report("draw another of its frames", both.map((it) => it.drawn));
  }
}
