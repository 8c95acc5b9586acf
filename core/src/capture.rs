//! Opens a file of CSI or of IQ samples as frames, the same way for the page and the command line.

use std::{
    collections::BTreeSet,
    io::{self, Read, Seek},
    path::{Path, PathBuf},
};

use tlpha_formats::{Capture, FormatError, ReadOptions, Report};
use tlpha_iq::{IqError, IqFrames, IqInfo, IqReader, SigmfMetadata};
use tlpha_phy::ReceiverChoice;

/// What a file cannot say about itself.
#[derive(Clone, Default)]
pub struct OpenOptions {
    pub csi: ReadOptions,
    /// The file is raw IQ of this kind. SigMF needs none.
    pub raw_iq: Option<IqInfo>,
    /// Without it, IQ is searched for both Wi-Fi and the sounder.
    pub receiver: Option<ReceiverChoice>,
}

/// `open` gives a file's bytes. A SigMF recording is named by either of its files, and `open` is asked for both.
pub fn open_capture<R: Read + Seek + Send + 'static>(
    path: &Path,
    options: &OpenOptions,
    mut open: impl FnMut(&Path) -> io::Result<R>,
) -> Result<Capture, FormatError> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let mut open_part = |part: &Path| {
        open(part).map_err(|error| FormatError::Unsupported(format!("SigMF needs {}: {error}", part.display())))
    };
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    let capture = match (options.raw_iq, extension.to_str()) {
        (_, Some("sigmf")) => open_iq(IqReader::sigmf_archive(open_part(path)?).map_err(unreadable)?, options.receiver),
        (_, Some("sigmf-meta")) | (None, Some("sigmf-data")) => {
            let metadata_path = path.with_extension("sigmf-meta");
            let metadata = SigmfMetadata::read(open_part(&metadata_path)?).map_err(unreadable)?;
            let dataset = open_part(&metadata.dataset_path(&metadata_path))?;
            open_iq(IqReader::sigmf(&metadata, dataset).map_err(unreadable)?, options.receiver)
        }
        (Some(info), _) => open_iq(IqReader::raw(open(path)?, info).map_err(unreadable)?, options.receiver),
        (None, _) => return tlpha_formats::open(open(path)?, &name, &options.csi),
    };
    Ok(capture.with_options(&name, &options.csi))
}

/// The samples of each SigMF recording whose metadata is among `paths`. Those are no captures of their own.
pub fn sigmf_datasets<R: Read>(
    paths: &[impl AsRef<Path>],
    mut open: impl FnMut(&Path) -> io::Result<R>,
) -> BTreeSet<PathBuf> {
    let is_metadata = |path: &&Path| path.extension().is_some_and(|it| it.eq_ignore_ascii_case("sigmf-meta"));
    // Metadata that cannot be read is reported when it is opened.
    let dataset = |path: &Path| match open(path).ok().and_then(|file| SigmfMetadata::read(file).ok()) {
        Some(metadata) => metadata.dataset_path(path),
        None => path.with_extension("sigmf-data"),
    };
    paths.iter().map(AsRef::as_ref).filter(is_metadata).map(dataset).collect()
}

/// The frames that a receiver finds in a recording. The report counts the packets that gave none.
fn open_iq<R: Read + Send + 'static>(reader: IqReader<R>, choice: Option<ReceiverChoice>) -> Capture {
    let mut frames = match choice {
        Some(choice) => IqFrames::new(reader, choice),
        None => IqFrames::any(reader),
    };
    Capture::from_fn("IQ samples", move |report| {
        let frames = frames.as_mut().map_err(|error| FormatError::Unsupported(error.to_string()))?;
        let frame = frames.next().transpose().map_err(unreadable)?;
        if frame.is_none() {
            *report = receiver_report(frames);
        }
        Ok(frame)
    })
}

fn receiver_report(frames: &IqFrames<impl Read>) -> Report {
    let health = frames.health();
    let skipped = [
        ("packet with no good checksum", health.checksum_failures),
        ("packet with no sender address", health.unattributed),
        ("packet of a kind that is not decoded, such as two streams or 802.11ac", health.unsupported),
        ("byte of a cut-off sample", frames.reader().leftover_bytes() as u64),
    ];
    let notes = [
        ("values are at full scale, so the gain was too high", health.clipped_values),
        ("values are not finite, and were read as zero", health.invalid_values),
        ("samples are missing", health.missing_samples),
    ];
    Report {
        skipped: skipped.into_iter().filter(|it| it.1 > 0).map(|(reason, count)| (reason.into(), count)).collect(),
        notes: notes.into_iter().filter(|it| it.1 > 0).map(|(what, count)| format!("{count} {what}")).collect(),
    }
}

fn unreadable(error: IqError) -> FormatError {
    match error {
        IqError::Io(error) => FormatError::Io(error),
        other => FormatError::Unsupported(other.to_string()),
    }
}
