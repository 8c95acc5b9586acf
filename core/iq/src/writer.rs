//! Records samples as SigMF.

use std::io::Write;

use tlpha_csi::Complex32;

use crate::{
    IqError, IqInfo,
    sigmf::{Capture, Document, Global},
};

/// Streams the `.sigmf-data` file, and keeps what the `.sigmf-meta` file must say about it.
pub struct SigmfWriter<W> {
    dataset: W,
    info: IqInfo,
    document: Document,
    /// The capture that would start at the next sample.
    next: Capture,
    /// Whether it must start there, because the stream broke.
    broken: bool,
    bytes: Vec<u8>,
}

impl<W: Write> SigmfWriter<W> {
    pub fn new(dataset: W, info: IqInfo) -> Result<Self, IqError> {
        info.check()?;
        let global = Global {
            datatype: info.datatype.to_string(),
            version: "1.2.5".into(),
            sample_rate_hz: info.sample_rate_hz,
            channels: Some(info.channels),
            recorder: "tlpha",
            ..Default::default()
        };
        let document = Document { global, captures: Vec::new(), annotations: [] };
        let next = Capture { global_index: Some(0), frequency_hz: info.frequency_hz, ..Default::default() };
        Ok(Self { dataset, info, document, next, broken: true, bytes: Vec::new() })
    }

    /// # Panics
    /// Unless `block` has one slice per channel, all of one length.
    pub fn write(&mut self, block: &[&[Complex32]]) -> Result<(), IqError> {
        assert_eq!(block.len(), self.info.channels, "a block has one slice per channel");
        let length = block[0].len();
        assert!(block.iter().all(|channel| channel.len() == length), "a block's slices have one length");
        if length > 0 && std::mem::take(&mut self.broken) {
            self.document.captures.push(self.next);
        }
        self.info.datatype.encode(block, &mut self.bytes);
        self.dataset.write_all(&self.bytes)?;
        self.next.start += length as u64;
        self.count(length as u64);
        Ok(())
    }

    /// Notes that samples were lost before the next block.
    pub fn gap(&mut self, missing_samples: u64) {
        self.count(missing_samples);
        self.broken = true;
    }

    /// Notes the centre frequency from the next block on.
    pub fn retune(&mut self, frequency_hz: f64) {
        self.broken |= self.next.frequency_hz.replace(frequency_hz) != Some(frequency_hz);
    }

    /// The text of the `.sigmf-meta` file for what was written so far.
    pub fn metadata(&self) -> String {
        serde_json::to_string_pretty(&self.document).expect("the metadata is plain data")
    }

    /// Flushes the dataset, and writes the metadata.
    pub fn finish(mut self, mut metadata: impl Write) -> Result<(), IqError> {
        self.dataset.flush()?;
        writeln!(metadata, "{}", self.metadata())?;
        Ok(metadata.flush()?)
    }

    fn count(&mut self, samples: u64) {
        self.next.global_index = self.next.global_index.map(|index| index.saturating_add(samples));
    }
}
