//! Frames as CSV, safe to open in a spreadsheet.

use std::{
    borrow::Cow,
    io::{self, Write},
};

use tlpha_csi::Frame;

use crate::{FormatError, context::common_layout};

/// Whether a spreadsheet would run `text` as a formula, now or once its leading apostrophes are gone.
fn needs_apostrophe(text: &str) -> bool {
    let bare = text.trim_start_matches('\'');
    let negative_number = bare.strip_prefix('-').is_some_and(|digits| digits.parse::<u64>().is_ok());
    (bare.starts_with(['\t', '\r']) || bare.trim_start().starts_with(['=', '+', '-', '@'])) && !negative_number
}

/// `text` for a CSV cell: with an apostrophe before it if a spreadsheet would run it as a formula.
///
/// Quoting is left to the CSV writer.
pub fn spreadsheet_text(text: &str) -> Cow<'_, str> {
    if needs_apostrophe(text) { format!("'{text}").into() } else { text.into() }
}

/// Undoes [`spreadsheet_text`].
pub(super) fn original_text(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|text| needs_apostrophe(text)).unwrap_or(cell)
}

/// Writes frames of one layout, one to a row: `time,id,rssi,sequence`, then `re_sc-28_rx0_tx0,im_sc-28_rx0_tx0` and so on.
pub fn write_csv(frames: &[Frame], output: impl Write) -> Result<(), FormatError> {
    let layout = common_layout(frames)?;
    let mut table = csv::WriterBuilder::new().has_headers(false).from_writer(output);
    let mut header = ["time", "id", "rssi", "sequence"].map(String::from).to_vec();
    for chain in 0..layout.chains() {
        let (rx, tx) = (chain % layout.rx(), chain / layout.rx());
        for index in layout.subcarriers() {
            header.extend(["re", "im"].map(|part| format!("{part}_sc{index}_rx{rx}_tx{tx}")));
        }
    }
    table.write_record(header).map_err(io::Error::from)?;
    for frame in frames {
        // One frame stays one line.
        let id = frame.id.as_str().replace(['\r', '\n'], " ");
        let row = (frame.time_s, spreadsheet_text(&id), frame.rssi_dbm, frame.sequence, &frame.values);
        table.serialize(row).map_err(io::Error::from)?;
    }
    Ok(table.flush()?)
}
