//! What the user sees on stderr while a command works.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// Drawn only on a terminal, and gone when dropped.
pub fn bar(label: impl Into<String>, length: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{prefix} {bar:30} {percent:>3}% {eta} left {wide_msg}");
    ProgressBar::new(length)
        .with_style(style.expect("the template is well formed"))
        .with_prefix(label.into())
        .with_finish(ProgressFinish::AndClear)
}

pub fn warn(message: &str) {
    eprintln!("warning: {}", printable(message));
}

/// Ids come from files and from the air, and must not steer the terminal.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
}
