//! What earlier releases stored must still open. `scripts/make-fixtures.sh` made these files; never make them again.

use std::{fs, path::Path};

use crate::{support::Lab, watcher::Watcher};

fn lab_with(version: &str) -> Lab {
    let lab = Lab::new();
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/fixtures").join(version)).unwrap() {
        let entry = entry.unwrap();
        fs::copy(entry.path(), lab.path(entry.file_name().to_str().unwrap())).unwrap();
    }
    lab
}

#[test]
fn models_of_version_1_give_the_verdicts_that_they_gave() {
    let lab = lab_with("v1");
    let expected = fs::read_to_string(lab.path("verdicts.txt")).unwrap();
    assert_eq!(expected.lines().count(), 7);
    for (method, verdicts) in expected.lines().map(|line| line.split_once(' ').unwrap()) {
        assert_eq!(lab.verdicts("later.npz", &format!("{method}.tlpha")).join(" "), verdicts.trim(), "{method}");
        lab.run(&format!("enroll later.npz --from {method}.tlpha -o migrated"));
    }
}

#[test]
fn state_of_version_1_has_its_devices_its_alerts_and_its_way_back() {
    let lab = lab_with("v1");
    fs::write(lab.path("settings.toml"), "retention_days = 100000").unwrap();
    let watcher = Watcher::start(&lab, "--source sim,paused --config settings.toml");
    assert_eq!(watcher.enrolled(), ["node-1"]);
    let alerts = watcher.get("/api/alerts");
    assert!(alerts.as_array().unwrap().iter().any(|alert| alert["kind"] == "moved-or-relayed"));
    assert_eq!(watcher.get("/api/status")["move_unsettled"], true);
    assert_eq!(watcher.call("POST /api/move", r#"{"keep":false}"#).0, 204);
}

/// Each folder has a key made for this test, and two bursts that were sent and verified under it.
#[cfg(target_os = "linux")]
#[test]
fn keys_and_counters_of_every_version_readmit_no_burst_and_reuse_no_counter() {
    crate::namespace::isolated(|| {
        for version in ["counters-v0", "counters-v1"] {
            let lab = lab_with(version);
            fs::set_permissions(lab.path("keys.json"), std::os::unix::fs::PermissionsExt::from_mode(0o600)).unwrap();
            assert_eq!(lab.run("keys list"), "4469904008d1bf40  alice\n");
            let finding = || lab.serve(&crate::usrp::sounder("air")).client().arrivals(2).remove(0).frame.upper;
            assert_eq!(finding(), tlpha_core::csi::UpperLayer::Failed, "{version}");

            let saved = rusqlite::Connection::open(lab.path("counters.sqlite")).unwrap();
            let counter =
                |kind: &str| saved.query_row("SELECT value FROM counters WHERE kind = ?", [kind], |it| it.get(0));
            assert_eq!(u64::from_be_bytes(counter("sent").unwrap()), 1_798_911_351_019_743);
            assert_eq!(u64::from_be_bytes(counter("verified").unwrap()), 1_798_911_350_954_208);
            assert!(!lab.path("counters-sent.json").exists() && !lab.path("counters-verified.json").exists());
        }
    });
}
