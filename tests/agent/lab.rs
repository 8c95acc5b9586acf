//! `tlpha experiment` and `tlpha evaluate`.

use std::fs;

use serde_json::Value;

use crate::support::Lab;

/// Every row but the measured times.
fn rows(lab: &Lab, name: &str) -> Vec<Value> {
    let file: Value = serde_json::from_slice(&lab.bytes(name)).unwrap();
    let timed = |row: &&Value| row["measure"] == "training-time" || row["measure"] == "time-per-frame";
    file["rows"].as_array().unwrap().iter().filter(|row| !timed(row)).cloned().collect()
}

#[test]
fn a_printed_preset_gives_the_same_files_on_any_number_of_threads() {
    let lab = Lab::new();
    assert!(lab.run("experiment").contains("conv-lstm-table5"));
    fs::write(lab.path("mine.toml"), lab.run("experiment distance --print")).unwrap();
    let options = "--quick --seeds 2 --set methods=['profile'] --set sweep.distance.values=[0,4]";
    lab.run(&format!("experiment distance {options} --jobs 1"));
    lab.run(&format!("experiment mine.toml {options} --jobs 3 -o out"));
    let rows_of_preset = rows(&lab, "distance.json");
    assert_eq!(rows_of_preset, rows(&lab, "out/mine.json"));
    for row in rows_of_preset.iter().filter(|row| row["measure"] == "true-positive-rate") {
        assert_eq!(row["value"].as_f64().unwrap() > 50.0, row["distance"] == 4.0, "{row}");
    }
    assert!(lab.bytes("out/mine.csv").starts_with(b"method,distance,seed,measure,"));
    assert!(String::from_utf8(lab.bytes("out/mine.svg")).unwrap().contains("distance, wavelengths"));
}

#[test]
fn evaluate_compares_methods_on_captures() {
    let lab = Lab::new();
    lab.run("simulate office --devices 3 --frames 200 -o early.npz");
    lab.run("simulate office --devices 3 --frames 50 --skip 200 -o late.npz");
    let report = lab.run("evaluate early.npz --test late.npz --method profile,threshold --strangers node-3 -o out");
    for expected in ["equal error rate", "eq. 28", "time per frame", "Confusion matrix, threshold"] {
        assert!(report.contains(expected), "{report}");
    }
    let rows = rows(&lab, "out/evaluate.json");
    let of_profile =
        |measure: &'static str| rows.iter().filter(move |it| it["method"] == "profile" && it["measure"] == measure);
    assert_eq!(of_profile("confusion").map(|row| row["value"].as_u64().unwrap()).sum::<u64>(), 200);
    assert!(of_profile("auc").next().unwrap()["low"].as_f64().unwrap() > 80.0);

    lab.fails("evaluate early.npz --strangers nobody", "no device 'nobody'");
    lab.fails("evaluate early.npz --test early.npz", "both for learning and for the test");
    lab.fails("experiment attack-relay early.npz", "takes no captures");
    lab.fails("experiment figure-99", "neither a preset nor");
}
