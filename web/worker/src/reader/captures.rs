//! The dropped files as frames.

use std::path::Path;

use tlpha_core::{
    OpenOptions,
    csi::Frame,
    formats::{Capture, FormatError, ReadOptions},
    iq::IqInfo,
    phy::{ReceiverChoice, sounder::SounderSettings},
    protocol::data::{FileReport, IqReceiver, RawIq, ReadSettings},
};

use crate::dropped::{self, Meter};

/// Reads a file for each report that is drawn. `take` gets each frame.
pub fn read(settings: &ReadSettings, meter: Meter, mut take: impl FnMut(Frame)) -> impl Iterator<Item = FileReport> {
    dropped::captures().into_iter().map(move |(position, name)| {
        let mut report = FileReport { name, ..FileReport::default() };
        let outcome = open(position, settings, &meter).and_then(|mut capture| {
            let outcome = capture.try_for_each(|frame| frame.map(&mut take).map(|()| report.frames += 1));
            report.format = capture.format().into();
            report.skipped = capture.report().skipped.clone().into_iter().collect();
            report.notes.clone_from(&capture.report().notes);
            outcome
        });
        if let Err(error) = outcome {
            (report.error, report.choices) = (Some(error.to_string()), choices(error, settings));
        }
        report
    })
}

pub fn open(position: usize, settings: &ReadSettings, meter: &Meter) -> Result<Capture, FormatError> {
    let csi = ReadOptions {
        axes: settings.axes.as_deref().map(str::parse).transpose()?,
        variable: settings.variable.clone(),
        fft_order: settings.fft_order,
        nexmon_chip: settings.nexmon_chip.as_deref().map(str::parse).transpose()?,
        label_by_file_name: settings.label_by_file,
        ..ReadOptions::default()
    };
    let raw_iq = settings.raw_iq.as_ref().map(iq_info).transpose()?;
    let options = OpenOptions { csi, raw_iq, receiver: receiver(&settings.receiver)? };
    if dropped::has_earlier_namesake(position, |name| name.file_name().filter(|_| is_sigmf_metadata(name))) {
        return Err(bad_option(
            "another SigMF recording has this name, so their samples would be confused; rename one",
        ));
    }
    // a/log.dat and b/log.dat may be two senders, and under one id each would pass for the other.
    if dropped::has_earlier_namesake(position, Path::file_stem) {
        let mut capture = dropped::open(position, &options, &None)?;
        if let Some(id) = capture.next().and(capture.id_from_name()) {
            return Err(bad_option(format!(
                "another file of this name is the device {id} already; rename one of them"
            )));
        }
    }
    dropped::open(position, &options, meter)
}

fn is_sigmf_metadata(name: &Path) -> bool {
    name.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("sigmf-meta"))
}

fn iq_info(raw: &RawIq) -> Result<IqInfo, FormatError> {
    Ok(IqInfo {
        datatype: raw.datatype.parse().map_err(bad_option)?,
        channels: raw.channels as usize,
        sample_rate_hz: Some(raw.sample_rate_hz),
        frequency_hz: None,
    })
}

fn receiver(chosen: &IqReceiver) -> Result<Option<ReceiverChoice>, FormatError> {
    Ok(match chosen {
        IqReceiver::Any => None,
        IqReceiver::Wifi => Some(ReceiverChoice::Wifi),
        IqReceiver::Sounder { sample_rate_hz, estimator } => {
            let estimator = serde_json::from_value(estimator.as_str().into()).map_err(bad_option)?;
            Some(ReceiverChoice::Sounder(SounderSettings { sample_rate_hz: *sample_rate_hz, estimator }))
        }
    })
}

fn bad_option(error: impl ToString) -> FormatError {
    FormatError::BadOption(error.to_string())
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
