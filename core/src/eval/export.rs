//! Results as files, with every seed's own values.

use serde_json::{Map, Value, json};
use tlpha_csi::{DeviceId, protocol::lab::Export};
use tlpha_formats::spreadsheet_text;

use super::{Results, figures::NOBODY};

const COLUMNS: [&str; 9] = ["seed", "measure", "unit", "part", "along", "at", "value", "low", "high"];

impl Results {
    pub fn export(&self, format: Export) -> Vec<u8> {
        let sweeps = self.experiment.sweeps.iter().map(|sweep| match COLUMNS.contains(&sweep.name.as_str()) {
            true => format!("sweep.{}", sweep.name),
            false => sweep.name.clone(),
        });
        let header: Vec<String> = sweeps.chain(COLUMNS.map(String::from)).collect();
        match format {
            Export::Csv => self.csv(header),
            Export::Json => self.json(&header),
        }
    }

    /// A cell for each sweep, and then [`COLUMNS`].
    fn rows(&self) -> Vec<Vec<Value>> {
        let mut rows = Vec::new();
        for (case, records) in self.experiment.cases.iter().zip(&self.records) {
            let steps = self.experiment.sweeps.iter().zip(&case.steps).map(|(sweep, &step)| &sweep.steps[step]);
            let steps: Vec<Value> = steps.map(|step| step.number.map_or(json!(step.name), Value::from)).collect();
            for (seed, record) in (self.experiment.outline().seed..).zip(records) {
                let points = record.points.iter().map(|point| {
                    let (along, at) = point.along.unzip();
                    let (low, high) = point.interval.map(|[low, high]| (low, high)).unzip();
                    json!([seed, point.measure, point.measure.unit(), point.part, along, at, point.value, low, high])
                });
                let confusion = record.confusion.iter().map(|cell| {
                    let taken_for = cell.taken_for.as_ref().map_or(NOBODY, DeviceId::as_str);
                    json!([seed, "confusion", "frames", cell.sender, "taken-for", taken_for, cell.frames, null, null])
                });
                let with_steps = |row: Value| [&steps[..], row.as_array().expect("a row is an array")].concat();
                rows.extend(points.chain(confusion).map(with_steps));
            }
        }
        rows
    }

    fn csv(&self, header: Vec<String>) -> Vec<u8> {
        let text = |cell: &Value| match cell {
            Value::Null => String::new(),
            Value::String(text) => spreadsheet_text(text).into(),
            number => number.to_string(),
        };
        let mut table = csv::Writer::from_writer(Vec::new());
        for row in [header.into_iter().map(Value::from).collect()].into_iter().chain(self.rows()) {
            table.write_record(row.iter().map(text)).expect("rows are of one length");
        }
        table.into_inner().expect("memory takes any bytes")
    }

    fn json(&self, header: &[String]) -> Vec<u8> {
        let outline = self.experiment.outline();
        let named = |row: Vec<Value>| header.iter().cloned().zip(row).collect::<Map<_, _>>();
        let file = json!({
            "tlpha": env!("CARGO_PKG_VERSION"),
            "title": outline.title,
            "settings": self.experiment.settings,
            "seed": outline.seed,
            "seeds": outline.seeds,
            "complete": self.finished_runs == outline.runs,
            "notes": self.notes(),
            "rows": self.rows().into_iter().map(named).collect::<Vec<_>>(),
        });
        serde_json::to_vec_pretty(&file).expect("JSON values can be written")
    }
}
