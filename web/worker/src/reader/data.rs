//! Does the Data view's work.

use std::{
    cell::RefCell,
    io::Cursor,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use tlpha_core::{
    csi::Frame,
    formats::{FormatError, write_csv, write_npz},
    protocol::{
        FromWorker,
        data::{DataReply, DataRequest, Overview, ReadSettings},
    },
    survey::Survey,
};

use crate::{
    captures,
    dropped::{self, Meter},
    scope::post,
};

/// An export is built in memory, as frames and again as the file.
const MOST_EXPORTED_VALUES: u64 = 30_000_000;

thread_local! {
    static OPENED: RefCell<(ReadSettings, Survey)> = RefCell::default();
}

pub fn handle(request: DataRequest) {
    let reply = OPENED.with_borrow_mut(|(settings, survey)| match request {
        DataRequest::Open(chosen) => {
            (*settings, *survey) = (chosen, Survey::default());
            let files = captures::read(settings, progress_meter(), |frame| survey.add(frame)).collect();
            DataReply::Overview(Overview { files, ..survey.overview() })
        }
        DataRequest::Show { id, column } => {
            survey.detail(&id, column).map_or(DataReply::Error(format!("{id} has no frame to draw")), DataReply::Detail)
        }
        DataRequest::Export { layout, csv } => {
            export(layout, csv, settings, survey).unwrap_or_else(|error| DataReply::Error(error.to_string()))
        }
    });
    post(&FromWorker::Data(reply));
}

fn progress_meter() -> Meter {
    let (total, read) = (dropped::total_bytes(), AtomicU64::new(0));
    Some(Arc::new(move |bytes| {
        let before = read.fetch_add(bytes as u64, Ordering::Relaxed);
        post(&FromWorker::Data(DataReply::Progress((before as f64 / total) as f32)));
    }))
}

/// The frames that the overview counted in that layout.
fn export(position: usize, csv: bool, settings: &ReadSettings, survey: &Survey) -> Result<DataReply, FormatError> {
    let wanted = survey.summary().layouts.get(position).ok_or(FormatError::Unwritable("the files have changed"))?;
    if wanted.frames * wanted.layout.values_per_frame() as u64 > MOST_EXPORTED_VALUES {
        return Err(FormatError::Unwritable("they are too many for the page; use tlpha convert"));
    }
    let mut frames = Vec::new();
    let take = |frame: Frame| frames.extend((frame.layout == wanted.layout).then_some(frame));
    // The overview has told of each file's faults.
    captures::read(settings, progress_meter(), take).for_each(drop);
    if frames.len() as u64 != wanted.frames {
        return Err(FormatError::Unwritable("the files have changed since they were opened"));
    }
    let mut bytes = Cursor::new(Vec::new());
    if csv { write_csv(&frames, &mut bytes) } else { write_npz(&frames, &mut bytes) }?;
    Ok(DataReply::File {
        name: format!("capture.{}", if csv { "csv" } else { "npz" }),
        bytes: bytes.into_inner().into(),
    })
}
