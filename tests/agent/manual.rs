//! The commands that the manual shows.

use std::{env, fs, path::Path, process::Command};

use crate::support::{Lab, claiming};

fn blocks<'a>(text: &'a str, language: &str) -> Vec<&'a str> {
    text.split("```").skip(1).step_by(2).filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
}

fn run_script(lab: &Lab, script: &str) {
    let binary = Path::new(env!("CARGO_BIN_EXE_tlpha"));
    let path = format!("{}:{}", binary.parent().unwrap().display(), env::var("PATH").unwrap());
    let mut shell = Command::new("bash");
    shell.args(["-ec", script]).current_dir(lab.path("")).env("PATH", path).env("TLPHA_HOME", lab.path(""));
    let output = shell.output().unwrap();
    assert!(output.status.success(), "{script}\n{}", String::from_utf8_lossy(&output.stderr));
}

/// Each one-line `tlpha` command in a page's shell blocks, without what it is piped from or to.
fn commands(page: &str) -> Vec<&str> {
    let lines = ["sh", "console"].into_iter().flat_map(|language| blocks(page, language)).flat_map(str::lines);
    let pieces = lines.flat_map(|line| line.split('#').next().unwrap().split('|'));
    let is_whole = |piece: &&str| piece.starts_with("tlpha ") && piece.matches('\'').count().is_multiple_of(2);
    pieces.map(|piece| piece.trim().trim_start_matches("$ ")).filter(is_whole).collect()
}

/// Those that need a radio, never end, or take minutes are only parsed.
#[test]
fn every_command_of_the_manual_is_understood_and_those_on_files_run() {
    let lab = Lab::new();
    run_script(
        &lab,
        "tlpha simulate --devices 1 --frames 40 -o one.npz
        tlpha record --source replay:one.npz,once,speed=100 -o desk.tlrec
        tlpha keygen sensor && tlpha send sensor --count 3 -o air && cp air.sigmf-data air.dat
        mkdir office monday tuesday
        tlpha simulate --devices 3 --frames 30 -o monday/all.npz
        tlpha simulate --devices 3 --frames 30 --skip 30 -o tuesday/all.npz",
    );
    for desk in 1..=4 {
        lab.run(&format!("simulate --devices 1 --frames 40 --seed {desk} -o desk.npz"));
        lab.write(
            &format!("office/{desk}.npz"),
            lab.read("desk.npz").into_iter().map(claiming(&format!("desk-{desk}"))),
        );
    }
    let (mut ran, mut parsed) = (0, 0);
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs")).unwrap() {
        let page = String::from_utf8_lossy(&fs::read(entry.unwrap().path()).unwrap()).into_owned();
        for command in commands(&page) {
            let on_files = ["simulate", "inspect", "convert", "train", "enroll", "verify", "evaluate", "keygen"];
            let is_short = command.contains("--quick") || command.contains("--print");
            if is_short || on_files.contains(&command.split(' ').nth(1).unwrap()) {
                run_script(&lab, command);
                ran += 1;
            } else {
                run_script(&lab, &format!("{} --help", command.trim_end_matches('\\')));
                parsed += 1;
            }
        }
    }
    assert!(ran >= 15 && parsed >= 15, "{ran} ran and {parsed} were parsed");
}

#[test]
fn getting_started_runs_as_written() {
    let lab = Lab::new();
    run_script(&lab, &blocks(include_str!("../../docs/getting-started.md"), "sh").concat());
    assert_eq!(fs::read_to_string(lab.path("verdicts.csv")).unwrap().lines().count(), 1 + 5 * 300);
    assert!(lab.path("online.tlpha").exists());
}

#[test]
fn the_settings_files_are_read() {
    let lab = Lab::new();
    fs::write(lab.path("scenario.toml"), blocks(include_str!("../../docs/simulator.md"), "toml")[0]).unwrap();
    assert!(lab.run("simulate scenario.toml --frames 2 -o out.npz").contains("24 frames of 128 subcarriers"));
    // It stops at the model, which is the first thing that it opens, so nothing is contacted.
    fs::write(lab.path("watch.toml"), blocks(include_str!("../../docs/unattended.md"), "toml")[0]).unwrap();
    lab.fails("watch --config watch.toml --port 0", "cannot begin with the model office.tlpha");
}

#[test]
fn every_command_has_an_example() {
    let lab = Lab::new();
    let help = lab.run("--help");
    let listed = help.split("Commands:\n").nth(1).unwrap().lines().take_while(|line| !line.is_empty());
    let commands: Vec<&str> = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next()).collect();
    assert!(commands.len() > 12, "{help}");
    for command in commands.into_iter().filter(|command| !["", "help"].contains(command)) {
        assert!(lab.run(&format!("{command} --help")).contains(&format!("  tlpha {command}")), "{command}");
    }
}
