//! Runs a test where UHD finds the test device and no network. The agent's tests use this too.

use std::{env, fs, os::unix::fs::MetadataExt, path::Path, process::Command, sync::LazyLock, thread};

const INSIDE: &str = "TLPHA_TEST_IN_NAMESPACE";

static MODULES: LazyLock<String> = LazyLock::new(|| {
    let folder = format!("{}/uhd-modules", env!("CARGO_TARGET_TMPDIR"));
    let mut above = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors();
    let agent = above.find(|folder| folder.ends_with("agent")).unwrap();
    let build = Command::new(agent.join("uhd/test-device/build.sh")).arg(&folder).status();
    assert!(build.unwrap().success(), "the test device needs g++, libuhd-dev and libboost-dev");
    folder
});

/// UHD's discovery broadcasts on every interface. So each test runs itself again in a network namespace that has only
/// loopback, and `body` runs only there.
pub fn isolated_with(variables: &[(&str, &str)], body: impl FnOnce()) {
    if env::var_os(INSIDE).is_some() {
        let table = fs::read_to_string("/proc/self/net/dev").unwrap();
        let interfaces: Vec<_> = table.lines().filter_map(|line| Some(line.split_once(':')?.0.trim())).collect();
        // Some kernels give every namespace idle tunnel devices.
        let is_inert = |name: &&str| ["lo", "tunl0", "sit0", "ip6tnl0", "gre0", "gretap0", "erspan0"].contains(name);
        assert!(interfaces.iter().all(is_inert), "UHD must not see {interfaces:?}");
        return body();
    }
    let is_root = fs::metadata("/proc/self").unwrap().uid() == 0;
    let output = Command::new("unshare")
        .args([
            if is_root { "-n" } else { "-rn" },
            "sh",
            "-c",
            r#"PATH=$PATH:/usr/sbin:/sbin ip link set lo up && exec "$@""#,
            "sh",
        ])
        .arg(env::current_exe().unwrap())
        .args(["--exact", thread::current().name().unwrap()])
        .envs([(INSIDE, "1"), ("UHD_MODULE_PATH", &MODULES)])
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    let report = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && report.contains("1 passed"), "{report}");
}

pub fn isolated(body: impl FnOnce()) {
    isolated_with(&[], body);
}
