//! The real binary, driven as its users drive it.

mod bench;
mod commands;
mod guard;
mod iq;
mod lab;
#[cfg(target_os = "linux")]
mod live;
mod manual;
mod mqtt;
#[cfg(target_os = "linux")]
#[path = "../../agent/uhd/tests/namespace/mod.rs"]
mod namespace;
#[cfg(target_os = "linux")]
mod push;
#[cfg(target_os = "linux")]
mod status;
mod stored;
mod streaming;
mod support;
#[cfg(target_os = "linux")]
mod usrp;
mod watch;
mod watcher;
