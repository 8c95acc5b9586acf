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
    formats::{FormatError, write_csv, write_npz},
    protocol::{
        FromWorker,
        data::{DataReply, DataRequest, FileReport, Overview, ReadSettings},
    },
    survey::Survey,
};

use crate::{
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
            let meter = progress_meter();
            let files = dropped::captures().into_iter().map(|file| read(file, settings, &meter, survey)).collect();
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
    Arc::new(move |bytes| {
        let before = read.fetch_add(bytes as u64, Ordering::Relaxed);
        post(&FromWorker::Data(DataReply::Progress((before as f64 / total) as f32)));
    })
}

fn read((position, name): (usize, String), settings: &ReadSettings, meter: &Meter, survey: &mut Survey) -> FileReport {
    let mut report = FileReport { name, ..FileReport::default() };
    let outcome = dropped::open(position, settings, meter).and_then(|mut capture| {
        let outcome = capture.by_ref().try_for_each(|frame| {
            survey.add(frame?);
            report.frames += 1;
            Ok(())
        });
        report.format = capture.format().into();
        report.skipped = capture.report().skipped.clone().into_iter().collect();
        report.notes.clone_from(&capture.report().notes);
        outcome
    });
    if let Err(error) = outcome {
        (report.error, report.choices) = (Some(error.to_string()), choices(error, settings));
    }
    report
}

fn choices(error: FormatError, settings: &ReadSettings) -> Vec<(String, ReadSettings)> {
    let with_axes = |axes: String| (axes.clone(), ReadSettings { axes: Some(axes), ..settings.clone() });
    let with_variable = |name: String| (name.clone(), ReadSettings { variable: Some(name), ..settings.clone() });
    match error {
        FormatError::AmbiguousAxes { choices, .. } => choices.iter().map(ToString::to_string).map(with_axes).collect(),
        FormatError::AmbiguousVariable { choices } => choices.into_iter().map(with_variable).collect(),
        _ => Vec::new(),
    }
}

/// The frames that the overview counted in that layout.
fn export(position: usize, csv: bool, settings: &ReadSettings, survey: &Survey) -> Result<DataReply, FormatError> {
    let wanted = survey.summary().layouts.get(position).ok_or(FormatError::Unwritable("the files have changed"))?;
    if wanted.frames * wanted.layout.values_per_frame() as u64 > MOST_EXPORTED_VALUES {
        return Err(FormatError::Unwritable("they are too many for the page; use tlpha convert"));
    }
    let meter = progress_meter();
    let captures = dropped::captures().into_iter().filter_map(|(file, _)| dropped::open(file, settings, &meter).ok());
    let frames: Vec<_> = captures.flatten().flatten().filter(|frame| frame.layout == wanted.layout).collect();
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
