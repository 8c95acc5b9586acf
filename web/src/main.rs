//! The tlpha page. It draws what its workers send, and computes nothing itself.

mod address;
mod app;
mod data;
mod files;
mod lab;
mod live;
mod reading;
mod state;
mod storage;
mod waterfall;
mod widgets;
mod worker;

fn main() {
    console_error_panic_hook::set_once();
    leptos::mount::mount_to_body(app::App);
}
