//! Logs whose columns were moved or removed in a spreadsheet, which only their header can explain.

use crate::{FormatError, table::Splitter};

/// Every column that is read, in the order that all dialects print them.
const NAMES: [&str; 8] = ["type", "mac", "rssi", "bandwidth", "secondary_channel", "local_timestamp", "len", "data"];

pub(super) struct Rearranged {
    splitter: Splitter,
    /// The column of each of `NAMES`.
    places: [Option<usize>; NAMES.len()],
    counter: Option<usize>,
}

impl Rearranged {
    /// Gives nothing if `header` is as some firmware prints it, give or take columns at either end.
    pub fn from_header(header: &[u8]) -> Result<Option<Self>, FormatError> {
        let mut splitter = Splitter::like(header);
        let names: Vec<_> =
            splitter.split(header)?.iter().map(|name| name.to_lowercase().replace("csi_", "")).collect();
        let find = |wanted: &str| names.iter().position(|name| name == wanted);
        let places = NAMES.map(find);
        let [kind, Some(mac), Some(rssi), bandwidth, secondary, Some(timestamp), Some(length), Some(data)] = places
        else {
            return Ok(None);
        };
        let after_mac = |place: usize| place.wrapping_sub(mac + 1);
        let classic =
            bandwidth.zip(secondary).map(|(bandwidth, secondary)| (after_mac(bandwidth), after_mac(secondary)));
        let as_printed = kind.is_some_and(|kind| kind < mac)
            && after_mac(rssi) == 0
            && super::line::is_dialect(after_mac(data), after_mac(timestamp), after_mac(length), classic);
        Ok((!as_printed).then(|| Self { splitter, places, counter: find("id").or(find("seq")) }))
    }

    /// What would follow the mark in esp-csi's own line.
    pub fn restore(&mut self, line: &[u8]) -> Result<String, FormatError> {
        let cells = self.splitter.split(line)?;
        let cell = |place: Option<usize>| place.and_then(|place| cells.get(place).copied()).unwrap_or_default();
        let [_, mac, rssi, bandwidth, secondary, time, length, data] = self.places.map(cell);
        let status = match secondary {
            "" => format!("0,-1,0,0,1,{time},0,0"),
            _ => format!("0,0,0,{bandwidth},0,0,0,0,0,0,0,0,0,{secondary},{time},0,0,0"),
        };
        Ok(format!(",{},{mac},{rssi},{status},{length},0,{data}", cell(self.counter)))
    }
}
