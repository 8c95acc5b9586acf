//! The commands that the manual shows.

use std::{env, fs, path::Path, process::Command};

use crate::support::Lab;

fn blocks<'a>(text: &'a str, language: &str) -> Vec<&'a str> {
    text.split("```").skip(1).step_by(2).filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
}

#[test]
fn getting_started_runs_as_written() {
    let (lab, binary) = (Lab::new(), Path::new(env!("CARGO_BIN_EXE_tlpha")));
    let path = format!("{}:{}", binary.parent().unwrap().display(), env::var("PATH").unwrap());
    let script = blocks(include_str!("../../docs/getting-started.md"), "sh").concat();
    let output =
        Command::new("sh").args(["-ec", &script]).current_dir(lab.path("")).env("PATH", path).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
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
