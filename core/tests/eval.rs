//! Metrics against their definitions, and experiments from settings to results.

use rand::RngExt;
use serde_json::Value;
use tlpha_core::{
    channel::Simulation,
    csi::{Frame, random::generator},
    eval::{Captures, Experiment, Judged, Measure, Results, Scores, presets},
    protocol::{
        Scenario,
        lab::{Export, Recipe},
    },
};

fn recipe(text: &str) -> Recipe {
    Recipe { text: text.into(), ..Recipe::default() }
}

fn conduct(recipe: &Recipe, captures: &Captures, backwards: bool) -> Results {
    let experiment = Experiment::new(recipe).unwrap();
    let (mut results, runs) = (Results::new(experiment.clone()), experiment.outline().runs);
    for run in (0..runs).map(|run| if backwards { runs - 1 - run } else { run }) {
        experiment.run(run, captures, &|| 0.0, &mut |finding| results.add(finding)).unwrap();
    }
    results
}

fn json(results: &Results) -> Value {
    serde_json::from_slice(&results.export(Export::Json)).unwrap()
}

/// A measure's value for the whole test, in each case.
fn totals(results: &Results, measure: &str) -> Vec<f64> {
    let file = json(results);
    let rows =
        file["rows"].as_array().unwrap().iter().filter(|row| row["measure"] == measure && row["along"].is_null());
    rows.map(|row| row["value"].as_f64().unwrap()).collect()
}

fn scored(spoofed: bool, score: f32) -> Judged {
    Judged { spoofed, refused: score > 0.0, score }
}

#[test]
fn rates_follow_the_papers_equations() {
    let frames = [(false, -1.0, 90), (false, 1.0, 10), (true, -1.0, 20), (true, 1.0, 30)];
    let scores = Scores::new(&frames.map(|(spoofed, score, count)| vec![scored(spoofed, score); count]).concat());
    for (measure, expected) in Measure::RATES.into_iter().zip([90.0, 80.0, 60.0, 10.0, 25.0]) {
        assert!((scores.value(measure).unwrap() - expected).abs() < 1e-9, "{measure:?}");
    }
    // The ROC runs from (0, 0) through (10, 60) to (100, 100).
    assert!((scores.value(Measure::EqualErrorRate).unwrap() - 400.0 / 13.0).abs() < 1e-9);
    assert!(scores.roc(&[5.0, 55.0]).unwrap().iter().zip([30.0, 80.0]).all(|(got, want)| (got - want).abs() < 1e-9));
    assert_eq!(Scores::new(&[scored(false, -1.0)]).value(Measure::Auc), None);
}

#[test]
fn auc_is_the_chance_that_a_spoofed_frame_scores_higher() {
    for seed in 0..50 {
        let random = &mut generator(seed, 0);
        let frames: Vec<Judged> = (0..40).map(|n| scored(n % 3 == 0, random.random_range(-4..5) as f32)).collect();
        let of = |spoofed| frames.iter().filter(move |frame| frame.spoofed == spoofed).map(|frame| frame.score);
        let wins: Vec<f64> =
            of(true).flat_map(|a| of(false).map(move |b| f64::from(a > b).midpoint(f64::from(a >= b)))).collect();
        let expected = 100.0 * wins.iter().sum::<f64>() / wins.len() as f64;
        assert!((Scores::new(&frames).value(Measure::Auc).unwrap() - expected).abs() < 1e-9);
    }
}

/// Errors come in runs of 50. An interval for independent frames would cover the truth about one time in five.
#[test]
fn intervals_cover_the_true_rate_when_errors_come_in_runs() {
    let covers = |&seed: &u64| {
        let random = &mut generator(seed, 0);
        let frames: Vec<Judged> = (0..100).flat_map(|_| [scored(false, random.random::<f32>() - 0.8); 50]).collect();
        let [low, high] = Scores::new(&frames).interval(Measure::FalsePositiveRate).unwrap();
        assert!(high - low < 40.0);
        (low..high).contains(&20.0)
    };
    assert!((0..200).filter(covers).count() >= 180);
    let [low, high] = Scores::new(&[scored(false, -1.0); 100]).interval(Measure::FalsePositiveRate).unwrap();
    assert!(low < 1e-9 && (high - 3.7).abs() < 0.01);
}

#[test]
fn every_preset_is_valid_at_both_sizes_and_says_what_quick_means() {
    for preset in presets() {
        let [full, quick] = [false, true].map(|quick| {
            let experiment = Experiment::new(&Recipe { quick, ..recipe(&preset.text) });
            experiment.unwrap_or_else(|error| panic!("{}: {error}", preset.name)).outline().clone()
        });
        assert!(quick.runs <= full.runs && (!preset.text.contains("[quick]") || quick.caption.contains("Quick")));
    }
}

#[test]
fn results_do_not_depend_on_the_order_of_runs_and_their_settings_repeat_them() {
    let text = "seeds = 2\nmethods = ['cnn-2', 'threshold']\nspoofers.kind = 'strangers'\nsettings.epochs = 2
        scenario.devices = 4\nframes = { train = 20, test = 20 }\nsweep.snr = { key = 'scenario.snr_db', values = [0, 9] }
        chart = [{ x = 'epoch', y = 'detection-rate' }, { x = 'snr', y = 'auc' }]";
    let changed = Recipe { changes: vec!["seed = 5".into()], ..recipe(text) };
    let results = conduct(&changed, &Captures::default(), false);
    let again = conduct(&recipe(json(&results)["settings"].as_str().unwrap()), &Captures::default(), true);
    assert_eq!((json(&results), results.figures()), (json(&again), again.figures()));
    assert_ne!(totals(&results, "auc"), totals(&conduct(&recipe(text), &Captures::default(), false), "auc"));
    let curve = &results.figures().charts[0].series[0];
    assert_eq!((&*curve.name, curve.marks.len()), ("cnn-2, snr 0", 2));
    let last_epoch = totals(&results, "detection-rate")[..2].iter().sum::<f64>() / 2.0;
    assert!((curve.marks[1].y - last_epoch).abs() < 1e-9);
}

#[test]
fn a_classifier_refuses_trained_spoofers_but_lets_a_stranger_in_under_one_name() {
    let text = "methods = ['cnn-2']\nscenario = { base = 'tl-pha', devices = 4, antennas = 2, snr_db = 20 }
        settings = { align = false, epochs = 60 }\nframes = { train = 20, test = 20 }
        sweep.who = { key = 'spoofers.kind', values = ['trained', 'strangers'] }";
    let refused = totals(&conduct(&recipe(text), &Captures::default(), false), "true-positive-rate");
    assert!(refused[0] > 95.0 && (refused[1] - 50.0).abs() < 15.0, "{refused:?}");
}

#[test]
fn depths_of_freezing_share_one_offline_model_and_agree_with_a_run_of_their_own() {
    let text = |depths| {
        recipe(&format!(
            "methods = ['cnn-2']\nscenario = {{ devices = 6, snr_db = 0 }}\nsettings.epochs = 3
            frames = {{ train = 20, test = 30 }}\nspoofers.kind = 'insiders'
            transfer = {{ offline_devices = 4, online_devices = 3, epochs = 3 }}
            sweep.depth = {{ key = 'transfer.frozen_layers', values = {depths} }}"
        ))
    };
    let [all, alone] = ["[0, 1, 2, 3]", "[2]"].map(|depths| conduct(&text(depths), &Captures::default(), false));
    assert_eq!((all.figures().outline.runs, totals(&all, "auc").len()), (1, 3));
    assert_eq!(totals(&all, "auc")[2..], totals(&alone, "auc"));
}

#[test]
fn captures_are_split_by_time_or_by_file_and_names_stay_text() {
    let mut room = Simulation::new(&Scenario { devices: 3, ..Scenario::office() }).unwrap();
    let named = |frame: Frame| Frame { id: format!("={}", frame.id).as_str().into(), ..frame };
    let [early, late] = [100, 40].map(|rounds| room.frames(rounds).into_iter().map(named).collect::<Vec<_>>());
    let text = "methods = ['profile']\ncaptures = ['a']\nconfusion = true\nframes.train_share = 0.7
        spoofers = { kind = 'strangers', ids = ['=node-2'] }";
    for (test_frames, each) in [(Vec::new(), 30), (late, 40)] {
        let results = conduct(&recipe(text), &Captures { frames: early.clone(), test_frames }, false);
        let matrix = &results.figures().tables[1];
        let sent = matrix.rows.iter().map(|row| row[1..].iter().map(|cell| cell.parse::<u32>().unwrap()).sum());
        assert_eq!(sent.collect::<Vec<u32>>(), [each, 2 * each, each]);
        assert!(!matrix.header.contains(&"=node-2".into()) && totals(&results, "auc")[0] > 95.0);
        let table = String::from_utf8(results.export(Export::Csv)).unwrap();
        assert!(table.contains(",'=node-1,") && !table.contains(",="));
    }
}

#[test]
fn bad_settings_are_refused_by_name() {
    for (text, cause) in [
        ("sedes = 2", "unknown field `sedes`"),
        ("methods = ['svn']", "no method 'svn'"),
        ("scenario.base = 'moon'", "one of office"),
        ("scenario.seed = 3", "top of the file"),
        ("frames.train = 0", "frames.train is 0"),
        ("sweep.a = { key = 'scenario.snr', values = [1] }", "unknown field `snr`"),
        ("sweep.a = { values = [1] }", "needs a key"),
        ("chart = [{ x = 'nodes', y = 'auc' }]", "no such sweep"),
        ("chart = [{ x = 'epoch', y = 'auc' }]", "cannot be drawn against"),
        ("captures = ['a']\nattack.kind = 'relay'", "takes no captures"),
        ("captures = ['a']\nsweep.a = { key = 'scenario.devices', values = [2, 3] }", "come to the same"),
    ] {
        let error = Experiment::new(&recipe(text)).err().expect(text).to_string();
        assert!(error.contains(cause), "{text}: {error}");
    }
}

#[test]
fn a_spoofer_in_another_layout_does_not_count_as_caught() {
    let frames =
        |antennas| Simulation::new(&Scenario { devices: 1, antennas, ..Scenario::office() }).unwrap().frames(40);
    let other = frames(1).into_iter().map(|frame| Frame { id: "other".into(), ..frame });
    let captures = Captures { frames: frames(2).into_iter().chain(other).collect(), ..Captures::default() };
    let evaluate = presets().into_iter().find(|preset| preset.name == "evaluate").unwrap().text;
    let results = conduct(
        &Recipe { changes: vec!["methods = ['threshold']".into()], captures: vec!["file".into()], ..recipe(&evaluate) },
        &captures,
        false,
    );
    assert_eq!((totals(&results, "true-positive-rate").len(), totals(&results, "false-positive-rate").len()), (0, 1));
    assert!(results.figures().notes.iter().any(|note| note.contains("no spoofer has: node-1")));
}
