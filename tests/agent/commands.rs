//! The commands that work on files.

use std::{fs, os::unix::fs::PermissionsExt};

use tlpha_core::csi::{Complex32, Frame};

use crate::support::{Lab, claiming, of};

#[test]
fn tp_net_reaches_99_percent_on_the_papers_set_up() {
    let lab = Lab::new();
    lab.run("simulate tl-pha --frames 100 -o train.npz");
    lab.run("simulate tl-pha --frames 100 --skip 100 -o test.npz");
    lab.run("train train.npz --net tp-net --epochs 12 --no-align -o model");
    let rate = lab.accepted("test.npz", "model");
    println!("authentication rate {rate}");
    assert!(rate >= 0.99, "{rate}");
}

#[test]
fn a_migrated_model_adds_devices_and_drops_others_only_when_told() {
    for method in ["profile", "tp-net"] {
        let lab = Lab::new();
        lab.run("simulate --devices 4 --frames 100 -o early.npz");
        lab.run("simulate --devices 4 --frames 50 --skip 100 -o late.npz");
        let (early, late) = (lab.read("early.npz"), lab.read("late.npz"));
        lab.write("three.npz", early.iter().filter(|frame| frame.id.as_str() != "node-4").cloned());
        lab.write("fourth.npz", of(&early, "node-4").step_by(20));
        lab.write("spoof.npz", of(&late, "node-4").map(claiming("node-1")));

        lab.run(&format!("enroll three.npz --method {method} -o model"));
        assert_eq!(lab.verdicts("late.npz", "model")[3], "unenrolled");
        lab.run("enroll fourth.npz --from model -o model");
        assert!(lab.accepted("late.npz", "model") > 0.95, "{method}");
        assert!(lab.accepted("spoof.npz", "model") < 0.05, "{method}");

        lab.run("enroll three.npz --from model --only -o fewer");
        assert_eq!(lab.verdicts("late.npz", "fewer")[..4], ["accept", "accept", "accept", "unenrolled"]);
        lab.fails("enroll three.npz --from model --method vgg-7 -o other", &format!("made with {method}"));
    }
}

#[test]
fn verify_gives_one_row_for_each_frame_and_leaves_the_model_alone() {
    let lab = Lab::new();
    lab.run("simulate --devices 2 --frames 60 -o all.npz");
    lab.run("enroll all.npz -o model");
    let (model, frames) = (lab.bytes("model"), lab.read("all.npz"));
    let filled = |value| Frame { values: vec![Complex32::new(value, 0.0); 104], ..frames[0].clone() };
    let odd = [frames[118].clone(), filled(f32::NAN), filled(0.0), claiming("=SUM(1,\"2\")")(frames[0].clone())];
    lab.write("odd.npz", odd);

    let table = lab.run("verify odd.npz --model model");
    let rows: Vec<&str> = table.lines().collect();
    assert_eq!(rows[0], "frame,time,id,verdict,score,reason");
    assert!(rows[1].starts_with("0,0.59,node-1,accept,-"), "{table}");
    assert!(rows[4].starts_with("3,0.0,\"'=SUM(1,\"\"2\"\")\",unenrolled,"), "{table}");
    assert_eq!(lab.verdicts("odd.npz", "model"), ["accept", "unsure", "unsure", "unenrolled"]);
    assert_eq!(lab.bytes("model"), model);
}

#[test]
fn a_private_model_stays_private_and_diverged_training_replaces_nothing() {
    let lab = Lab::new();
    lab.run("simulate --devices 2 --frames 20 -o all.npz");
    lab.run("train all.npz --epochs 1 --no-align -o model");
    fs::set_permissions(lab.path("model"), fs::Permissions::from_mode(0o600)).unwrap();
    lab.run("enroll all.npz --from model -o model");
    assert_eq!(fs::metadata(lab.path("model")).unwrap().permissions().mode() & 0o777, 0o600);

    let (model, huge) =
        (lab.bytes("model"), |it: Frame| Frame { values: it.values.iter().map(|v| v * 1e30).collect(), ..it });
    lab.write("huge.npz", lab.read("all.npz").into_iter().map(huge));
    lab.fails("enroll huge.npz --from model --freeze 0 --epochs 3 -o model", "not finite");
    assert_eq!(lab.bytes("model"), model);
}

#[test]
fn a_budget_holds_for_devices_added_to_a_model_too() {
    let lab = Lab::new();
    lab.run("simulate --devices 2 --snr 3 -o all.npz");
    lab.run("enroll all.npz -o base");
    let tables = ["0.0001", "0.5"].map(|budget| {
        lab.run(&format!("enroll all.npz --from base --false-alarm-budget {budget} -o model"));
        lab.run("verify all.npz --model model")
    });
    assert!(tables[0] != tables[1]);
}

#[test]
fn a_seed_repeats_a_model_exactly() {
    let lab = Lab::new();
    lab.run("simulate --devices 2 --frames 40 -o all.npz");
    for (seed, name) in [(1, "a"), (1, "b"), (2, "c")] {
        lab.run(&format!("train all.npz --epochs 2 --augment swda-normal --seed {seed} -o {name}"));
    }
    assert!(lab.bytes("a") == lab.bytes("b") && lab.bytes("a") != lab.bytes("c"));
}

#[test]
fn each_layout_gets_a_file_and_a_switch_is_no_way_in() {
    let lab = Lab::new();
    let written = lab.run("simulate --devices 2 --frames 50 --attack layout-switch --truth truth.csv -o out.npz");
    let truth = fs::read_to_string(lab.path("truth.csv")).unwrap();
    assert!(truth.lines().skip(1).map(|row| row.ends_with('1')).eq((0..150).map(|row| row >= 100)));
    assert!(written.starts_with("out.npz: 100 frames of 52") && written.contains("out-2.npz: 50 frames of 48"));
    lab.run("enroll out.npz -o model");
    assert_eq!(lab.verdicts("out-2.npz", "model"), ["unsure"; 50]);

    lab.run("convert out-2.npz out.npz -o again.npz");
    assert_eq!([lab.read("again.npz"), lab.read("again-2.npz")], [lab.read("out.npz"), lab.read("out-2.npz")]);
    lab.run("convert out-2.npz out.npz -o again.npz");
    lab.write("day.npz", lab.read("out.npz"));
    lab.write("day-2.npz", lab.read("out-2.npz").into_iter().skip(1));
    lab.fails("convert out-2.npz out.npz -o day.npz", "would replace day-2.npz");
    assert_eq!(lab.read("day-2.npz").len(), 49);
    let report = lab.run("inspect again.npz");
    assert!(
        report.contains("NumPy .npz") && report.contains("node-2: 50 frames in 0.49 s, 100.00 a second"),
        "{report}"
    );
}

#[test]
fn a_failure_names_its_cause_and_harms_no_file() {
    let lab = Lab::new();
    lab.run("simulate --devices 2 --frames 30 -o good.npz");
    lab.run("simulate --devices 2 --frames 2 -o short.npz");
    lab.run("enroll good.npz -o model");
    let (capture, model) = (lab.bytes("good.npz"), lab.bytes("model"));
    fs::write(lab.path("notes.txt"), "no radio here").unwrap();
    fs::write(lab.path("scenario.toml"), "devices = 2\nsnr = 3\n").unwrap();
    fs::write(lab.path("cut"), &model[..model.len() - 1]).unwrap();

    for (line, cause) in [
        ("inspect absent.dat", "absent.dat"),
        ("enroll notes.txt -o model", "not a CSI capture"),
        ("enroll short.npz -o model", "3 usable frames"),
        ("enroll good.npz -o good.npz", "one of the inputs"),
        ("enroll good.npz -o nowhere/model", "cannot write nowhere/model"),
        ("train good.npz --epochs 0 -o model", "the number of epochs is 0"),
        ("convert good.npz -o good.npz", "one of the inputs"),
        ("convert good.npz -o good.mat", "only .npz and .csv"),
        ("verify good.npz --model good.npz", "not a tlpha model"),
        ("verify good.npz --model cut", "not a whole safetensors file"),
        ("simulate scenario.toml -o good.npz", "line 2"),
        ("simulate --frames 4000000000 -o good.npz", "limit"),
    ] {
        lab.fails(line, cause);
    }
    assert_eq!((lab.bytes("good.npz"), lab.bytes("model")), (capture, model));
    assert_eq!(fs::read_dir(lab.path("")).unwrap().count(), 6);
}

#[test]
fn files_of_one_name_are_one_device_only_when_the_user_says_so() {
    let lab = Lab::new();
    lab.run("simulate --devices 2 --frames 30 -o both.npz");
    for (folder, id) in [("a", "node-1"), ("b", "node-2")] {
        fs::create_dir(lab.path(folder)).unwrap();
        lab.write(&format!("{folder}/{id}.npz"), of(&lab.read("both.npz"), id));
        let row = |frame: Frame| frame.values.iter().map(|it| it.norm().to_string()).collect::<Vec<_>>().join(",");
        let rows: Vec<String> = of(&lab.read("both.npz"), id).map(row).collect();
        fs::write(lab.path(&format!("{folder}/log.csv")), rows.join("\n")).unwrap();
    }
    for command in ["enroll", "convert"] {
        lab.fails(&format!("{command} a/log.csv b/log.csv -o out"), "would both be the device log");
    }
    assert!(lab.run("enroll a/log.csv b/log.csv --label-by-folder -o out").ends_with(": a, b\n"));
    assert!(lab.run("enroll a/log.csv b/log.csv --join-namesakes -o out").ends_with(": log\n"));
    for folder in ["a", "b"] {
        fs::create_dir(lab.path(&format!("{folder}/csi"))).unwrap();
        fs::copy(lab.path(&format!("{folder}/log.csv")), lab.path(&format!("{folder}/csi/{folder}.csv"))).unwrap();
    }
    lab.fails("enroll a/csi b/csi --label-by-folder -o out", "would both be the device csi");
    assert!(lab.run("enroll a/csi b/csi --label-by-folder --join-namesakes -o out").ends_with(": csi\n"));
    // These carry their ids, so their names do not matter.
    fs::copy(lab.path("a/node-1.npz"), lab.path("b/node-1.npz")).unwrap();
    assert!(lab.run("enroll a/node-1.npz b/node-1.npz -o out").ends_with(": node-1\n"));
}

#[test]
fn a_column_that_dwarfs_the_channel_is_never_taken_for_a_subcarrier() {
    let lab = Lab::new();
    for (rows, before) in [(1, ""), (15, ""), (100, "-50,")] {
        let amplitudes = |row| (0..52).map(|at| format!("{}", 1 + (7 * at + row) % 9)).collect::<Vec<_>>().join(",");
        let table: String =
            (0..rows).map(|row| format!("{before}{},{}\n", 50_000 + 10 * row, amplitudes(row))).collect();
        fs::write(lab.path("log.csv"), table).unwrap();
        lab.fails("inspect log.csv", "is far larger than the others");
    }
}
