//! `tlpha bench`. Its figures are not asserted, only that it measures what it names.

use crate::support::Lab;

fn rows(table: &str) -> Vec<Vec<&str>> {
    table.lines().skip(2).map(|line| line.trim_matches('|').split('|').map(str::trim).collect()).collect()
}

#[test]
fn each_kind_of_row_is_measured_and_the_users_home_is_left_alone() {
    let lab = Lab::new();
    let table = lab.run("bench --quick tlrec receive library: fine-tune THRESHOLD");
    let rows = rows(&table);
    for name in ["read tlrec", "verify threshold", "fine-tune tp-net", "receive paper", "library: align"] {
        assert!(rows.iter().any(|row| row[0] == name), "{table}");
    }
    assert!(rows.iter().all(|row| row[3].parse::<f64>().unwrap() > 0.0), "{table}");
    assert_eq!(std::fs::read_dir(lab.path("")).unwrap().count(), 0);
    lab.fails("bench nothing", "no row has such a name");
}

#[test]
fn a_row_runs_at_ten_times_its_size_and_a_users_capture_can_be_timed() {
    let lab = Lab::new();
    assert!(rows(&lab.run("bench chart"))[0][7].ends_with('x'));
    lab.run("simulate --frames 5 -o mine.npz");
    assert_eq!(rows(&lab.run("bench --read mine.npz"))[0][0], "mine.npz");
    std::fs::write(lab.path("broken.npz"), "PK").unwrap();
    lab.fails("bench --read broken.npz", "broken.npz");
}
