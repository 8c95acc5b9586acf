//! SigMF 1.2 metadata, and the archives that hold it with its dataset.

use std::{
    io::{ErrorKind, Read, Seek, SeekFrom, Take},
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use crate::{IqError, IqInfo, IqReader, reader::Boundary};

const MAX_METADATA_BYTES: u64 = 256 << 20;
const MAX_TRAILING_BYTES: u64 = 64 << 20;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Global {
    #[serde(rename = "core:datatype")]
    pub datatype: String,
    #[serde(rename = "core:version", default)]
    pub version: String,
    #[serde(rename = "core:sample_rate", skip_serializing_if = "Option::is_none")]
    pub sample_rate_hz: Option<f64>,
    #[serde(rename = "core:num_channels")]
    pub channels: Option<usize>,
    #[serde(rename = "core:recorder", skip_deserializing)]
    pub recorder: &'static str,
    #[serde(rename = "core:dataset", skip_serializing)]
    pub dataset: Option<String>,
    #[serde(rename = "core:offset", default, skip_serializing)]
    pub offset: u64,
    #[serde(rename = "core:trailing_bytes", default, skip_serializing)]
    pub trailing_bytes: u64,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Capture {
    #[serde(rename = "core:sample_start")]
    pub start: u64,
    #[serde(rename = "core:global_index")]
    pub global_index: Option<u64>,
    #[serde(rename = "core:frequency", skip_serializing_if = "Option::is_none")]
    pub frequency_hz: Option<f64>,
    #[serde(rename = "core:header_bytes", default, skip_serializing)]
    pub header_bytes: u64,
}

impl Capture {
    /// How many samples were lost before this capture.
    fn lost(&self) -> i128 {
        i128::from(self.global_index.unwrap_or(self.start)) - i128::from(self.start)
    }

    /// A retune or a step back in the count is a gap of unknown length.
    fn gap_since(&self, previous: &Self) -> Option<u64> {
        let missing = self.lost() - previous.lost();
        let retuned = self.frequency_hz.zip(previous.frequency_hz).is_some_and(|(now, before)| now != before);
        (missing != 0 || retuned).then(|| missing.try_into().unwrap_or(0))
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Document {
    pub global: Global,
    #[serde(default)]
    pub captures: Vec<Capture>,
    #[serde(skip_deserializing)]
    pub annotations: [(); 0],
}

/// A `.sigmf-meta` file.
pub struct SigmfMetadata {
    /// Set the sample rate here if the recording lacks it.
    pub info: IqInfo,
    document: Document,
}

impl SigmfMetadata {
    pub fn read(source: impl Read) -> Result<Self, IqError> {
        let mut json = Vec::new();
        source.take(MAX_METADATA_BYTES + 1).read_to_end(&mut json)?;
        IqError::check_length("SigMF metadata", json.len() as u64, MAX_METADATA_BYTES)?;
        let document: Document = serde_json::from_slice(&json)?;
        let info = IqInfo {
            datatype: document.global.datatype.parse()?,
            channels: document.global.channels.unwrap_or(1),
            sample_rate_hz: document.global.sample_rate_hz,
            frequency_hz: document.captures.first().and_then(|capture| capture.frequency_hz),
        };
        info.check()?;
        IqError::check_length("dataset's trailer", document.global.trailing_bytes, MAX_TRAILING_BYTES)?;
        if !document.captures.is_sorted_by_key(|capture| capture.start) {
            return Err(IqError::CaptureOrder);
        }
        Ok(Self { info, document })
    }

    /// Where the samples are, given where this metadata is. That is always in the same folder.
    pub fn dataset_path(&self, metadata_path: &Path) -> PathBuf {
        match self.document.global.dataset.as_deref().and_then(|name| Path::new(name).file_name()) {
            Some(name) => metadata_path.with_file_name(name),
            None => metadata_path.with_extension("sigmf-data"),
        }
    }

    fn boundaries(&self) -> impl Iterator<Item = Boundary> {
        let Document { global, captures, .. } = &self.document;
        // Indices should include the offset, but some writers count from the start of the file.
        let offset = if captures.first().is_some_and(|first| first.start >= global.offset) { global.offset } else { 0 };
        let previous = captures.first().into_iter().chain(captures);
        captures.iter().zip(previous).map(move |(capture, previous)| Boundary {
            start: capture.start - offset,
            header_bytes: capture.header_bytes,
            gap: capture.gap_since(previous),
        })
    }
}

impl<R: Read> IqReader<R> {
    pub fn sigmf(metadata: &SigmfMetadata, dataset: R) -> Result<Self, IqError> {
        let mut reader = Self::raw(dataset, metadata.info)?;
        reader.boundaries = metadata.boundaries().collect();
        reader.trailing_bytes = metadata.document.global.trailing_bytes as usize;
        Ok(reader)
    }
}

impl<R: Read + Seek> IqReader<Take<R>> {
    /// For an uncompressed `.sigmf` archive with one recording.
    pub fn sigmf_archive(source: R) -> Result<Self, IqError> {
        let mut archive = tar::Archive::new(source);
        let (mut recordings, mut last, mut others) = (0, None, Vec::new());
        for entry in archive.entries_with_seek()? {
            // The tar crate gives its own findings this kind, and quotes the file's raw bytes in them.
            let entry = entry
                .map_err(|error| if error.kind() == ErrorKind::Other { IqError::Archive } else { error.into() })?;
            let path = PathBuf::from(String::from_utf8_lossy(&entry.path_bytes()).as_ref());
            // The tar of macOS stores each file's attributes under its name with this prefix.
            if path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"._")) {
                continue;
            }
            if path.extension().is_some_and(|extension| extension == "sigmf-meta") {
                recordings += 1;
                last = Some((path, SigmfMetadata::read(entry)?));
            } else {
                others.push((path, entry.raw_file_position(), entry.size()));
            }
        }
        let (path, metadata) = last.filter(|_| recordings == 1).ok_or(IqError::RecordingCount(recordings))?;
        let wanted = metadata.dataset_path(&path);
        let dataset = others.into_iter().find(|(path, ..)| *path == wanted);
        let (_, position, bytes) = dataset.ok_or_else(|| IqError::MissingDataset(wanted.display().to_string()))?;
        let mut source = archive.into_inner();
        source.seek(SeekFrom::Start(position))?;
        Self::sigmf(&metadata, source.take(bytes))
    }
}
