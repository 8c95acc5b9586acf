//! Does the Lab view's work.

use tlpha_core::protocol::lab::LabRequest;

pub fn handle(request: LabRequest) {
    match request {}
}
