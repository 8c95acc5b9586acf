//! Keys, `tlpha send` into files, and IQ files in the commands that read captures.

use std::{fs, process::Command};

use tlpha_core::csi::UpperLayer;

use crate::support::Lab;

/// Each frame's counter, as `convert` exports it.
fn counters(lab: &Lab, file: &str) -> Vec<u64> {
    lab.run(&format!("convert {file} -o table.csv"));
    lab.read("table.csv").iter().map(|frame| frame.sequence.unwrap()).collect()
}

#[test]
fn a_key_is_private_and_is_carried_alone_and_replaced_only_when_asked() {
    let (lab, sender) = (Lab::new(), Lab::new());
    let listed = lab.run("keygen alice bob");
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&fs::metadata(lab.path("keys.json")).unwrap()) & 0o777, 0o600);
    lab.fails("keygen carol alice", "alice has a key already");
    lab.fails(&format!("keygen {}", "x".repeat(41)), "1 to 40 bytes");
    lab.fails("keys export alice -o keys.json", "one of the inputs");
    assert_eq!(lab.run("keys list"), listed);

    sender.fails("send alice -o bursts", "there is no key for alice");
    fs::write(sender.path("carried"), lab.run("keys export alice")).unwrap();
    sender.run("keys import carried");
    assert_eq!(sender.run("keys list").trim_end(), listed.lines().next().unwrap());
    sender.run("keygen alice --replace");
    sender.fails("keys import carried", "--replace");
    fs::write(sender.path("carried"), r#"{"alice": "12"}"#).unwrap();
    sender.fails("keys import carried", "64 hexadecimal digits");
    fs::write(sender.path("carried"), r#"{"version": 2, "keys": []}"#).unwrap();
    sender.fails("keys import carried", "format version 2");
    lab.run("keys remove alice");
    assert_eq!(lab.run("keys list").lines().count(), 1);
}

#[test]
fn a_sender_never_uses_a_counter_twice_even_if_its_clock_is_behind() {
    let lab = Lab::new();
    lab.run("keygen alice");
    lab.run("send alice --count 3 --interval 0 -o first");
    let saved = rusqlite::Connection::open(lab.path("counters.sqlite")).unwrap();
    let unused = saved.query_row("SELECT value FROM counters", [], |row| row.get(0)).unwrap();
    assert!(u64::from_be_bytes(unused) > counters(&lab, "first.sigmf-meta")[2]);
    // The senders cross the largest signed integer.
    let ahead = (1u64 << 63) - 2;
    saved.execute("UPDATE counters SET value = ?", [ahead.to_be_bytes()]).unwrap();

    let start = |name| lab.command(&format!("send alice --count 3 --interval 0 -o {name}")).spawn().unwrap();
    ["a", "b", "c"].map(start).iter_mut().for_each(|sender| assert!(sender.wait().unwrap().success()));
    let mut used = counters(&lab, "a.sigmf-meta b.sigmf-meta c.sigmf-meta");
    used.sort_unstable();
    used.dedup();
    assert!(used.len() == 9 && used[0] == ahead);

    saved.pragma_update(None, "user_version", 2).unwrap();
    lab.fails("send alice -o d", "format version 2");
    for damage in ["", "x", "damaged"] {
        fs::write(lab.path("counters.sqlite"), damage).unwrap();
        lab.fails("send alice -o d", "counters.sqlite");
    }
}

#[test]
fn sigmf_opens_by_either_file_as_a_folder_as_an_archive_and_raw() {
    let lab = Lab::new();
    lab.run("keygen alice");
    fs::create_dir(lab.path("iq")).unwrap();
    lab.run("send alice channels=2 --count 12 --interval 0.0005 -o iq/air");
    lab.fails("send alice -o iq/air.sigmf-meta", "exists");
    assert!(Command::new("tar").args(["cf", "air.sigmf", "iq"]).current_dir(lab.path("")).status().unwrap().success());
    fs::write(lab.path("raw"), [lab.bytes("iq/air.sigmf-data"), vec![0; 3]].concat()).unwrap();
    let raw = "raw --iq ci16_le --sample-rate 20e6 --iq-channels 2";

    let sent = counters(&lab, "iq/air.sigmf-meta");
    // A capture beside a recording, under the same name, is no part of it.
    lab.run("convert iq/air.sigmf-meta -o iq/air.csv");
    assert_eq!(counters(&lab, "iq").len(), 2 * sent.len());
    fs::remove_file(lab.path("iq/air.csv")).unwrap();
    // And the samples are, under whatever name the metadata gives them.
    fs::create_dir(lab.path("named")).unwrap();
    let mut metadata: serde_json::Value = serde_json::from_slice(&lab.bytes("iq/air.sigmf-meta")).unwrap();
    metadata["global"]["core:dataset"] = "samples.dat".into();
    fs::write(lab.path("named/air.sigmf-meta"), metadata.to_string()).unwrap();
    fs::copy(lab.path("iq/air.sigmf-data"), lab.path("named/samples.dat")).unwrap();
    assert_eq!(counters(&lab, "named"), sent);
    assert_eq!(sent, (sent[0]..sent[0] + 12).collect::<Vec<_>>());
    for file in ["iq/air.sigmf-data", "iq", "iq/air.sigmf-data iq/air.sigmf-meta", "air.sigmf", raw] {
        assert_eq!(counters(&lab, file), sent, "{file}");
    }
    assert!(lab.run(&format!("inspect {raw}")).contains("cut-off sample: 3"));
    lab.fails("inspect raw", "raw IQ needs");
    lab.fails("inspect raw --iq ci16_le", "--sample-rate");
    lab.fails("inspect iq --receiver wifi", "no CSI frames");
    lab.fails("inspect iq --receiver wifi --estimator ls", "only the sounder");
    lab.fails("convert iq -o iq/air.sigmf-data", "one of the inputs");

    lab.run("enroll iq --estimator denoised -o model");
    assert_eq!(lab.verdicts("air.sigmf --estimator denoised", "model").len(), 12);
    let replayed = lab.serve("--source replay:raw,iq=ci16_le,sample-rate=20e6,iq-channels=2").client().arrivals(12);
    assert!(replayed.iter().all(|it| it.frame.upper == UpperLayer::Absent && it.frame.layout.chains() == 4));
}

#[test]
fn the_papers_preset_warns_and_is_found_at_its_own_rate() {
    let lab = Lab::new();
    lab.run("keygen alice");
    let sent = lab.command("send alice paper --count 2 -o slow").output().unwrap();
    assert!(String::from_utf8_lossy(&sent.stderr).contains("nearly flat"));
    assert_eq!(counters(&lab, "slow.sigmf-meta"), counters(&lab, "slow.sigmf-meta --receiver paper"));
    lab.fails("inspect slow.sigmf-meta --receiver wifi", "too narrow");
}
