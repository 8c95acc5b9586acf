//! Counters, in Prometheus's text format.

use std::{collections::BTreeMap, fmt::Write, time::Duration};

use tlpha_core::{csi::DeviceId, engine::Engine, protocol::Verdict};

const LATENCY_BOUNDS_S: [f64; 9] = [0.0005, 0.001, 0.002, 0.005, 0.01, 0.05, 0.25, 1.0, f64::INFINITY];

#[derive(Default)]
pub struct Metrics {
    frames: [u64; 4],
    /// Of enrolled ids only, so that a flood of others cannot grow it.
    by_device: BTreeMap<DeviceId, [u64; 4]>,
    latencies: [u64; LATENCY_BOUNDS_S.len()],
    latency_sum_s: f64,
    pub dropped: u64,
    pub alerts: u64,
}

impl Metrics {
    pub fn count(&mut self, id: &DeviceId, verdict: Verdict, latency: Duration) {
        self.frames[verdict as usize] += 1;
        if let Some(counts) = self.by_device.get_mut(id) {
            counts[verdict as usize] += 1;
        }
        self.latencies[LATENCY_BOUNDS_S.partition_point(|&bound| bound < latency.as_secs_f64())] += 1;
        self.latency_sum_s += latency.as_secs_f64();
    }

    pub fn follow_devices(&mut self, engine: &Engine) {
        let carry_over = |id: DeviceId| self.by_device.remove_entry(&id).unwrap_or((id, [0; 4]));
        self.by_device = engine.model().devices().into_iter().map(carry_over).collect();
    }

    pub fn text(&self, engine: &Engine, lines_dropped: u64) -> String {
        let by_verdict = |labels: &str, counts: &[u64; 4]| {
            Verdict::ALL
                .map(|verdict| (format!("{{{labels}verdict=\"{}\"}}", verdict.name()), counts[verdict as usize] as f64))
        };
        let one = |value: u64| vec![(String::new(), value as f64)];
        let devices =
            self.by_device.iter().flat_map(|(id, counts)| by_verdict(&format!("device=\"{}\",", label(id)), counts));
        let open = engine.alerts().filter(|alert| alert.open).count();
        let families = [
            ("frames_total", "counter", "Frames judged", by_verdict("", &self.frames).to_vec()),
            ("device_frames_total", "counter", "Frames judged under each enrolled id", devices.collect()),
            ("frames_dropped_total", "counter", "Frames that came faster than they could be judged", one(self.dropped)),
            ("lines_dropped_total", "counter", "Lines that the reader of stdout did not take", one(lines_dropped)),
            ("alerts_total", "counter", "Alerts raised", one(self.alerts)),
            ("alerts_open", "gauge", "Incidents going on", one(open as u64)),
            ("devices", "gauge", "Enrolled devices", one(self.by_device.len() as u64)),
            (
                "verdict_latency_seconds",
                "histogram",
                "From a frame leaving its source to its verdict",
                self.histogram(),
            ),
        ];
        let mut text = String::new();
        for (name, kind, help, samples) in families {
            _ = writeln!(text, "# HELP tlpha_{name} {help}.\n# TYPE tlpha_{name} {kind}");
            samples.iter().for_each(|(suffix, value)| _ = writeln!(text, "tlpha_{name}{suffix} {value}"));
        }
        text
    }

    fn histogram(&self) -> Vec<(String, f64)> {
        let mut total = 0.0;
        let bucket = |(bound, &count): (f64, &u64)| {
            total += count as f64;
            (format!("_bucket{{le=\"{}\"}}", bound.to_string().replace("inf", "+Inf")), total)
        };
        let buckets: Vec<_> = LATENCY_BOUNDS_S.into_iter().zip(&self.latencies).map(bucket).collect();
        buckets.into_iter().chain([("_sum".into(), self.latency_sum_s), ("_count".into(), total)]).collect()
    }
}

/// The three escapes that the format has.
fn label(id: &DeviceId) -> String {
    id.as_str().replace('\\', r"\\").replace('"', r#"\""#).replace('\n', r"\n")
}
