//! The page's recording of whatever arrives.

use tlpha_csi::{Frame, UpperLayer, protocol::Event};
use tlpha_formats::{FormatError, Recorder};

/// It is held in memory until it is saved, and is saved by itself at this size.
const MOST_BYTES: usize = 300_000_000;

pub struct Recording {
    recorder: Recorder<Vec<u8>>,
    pub frames: u64,
}

impl Recording {
    pub fn new() -> Self {
        Self { recorder: Recorder::new(Vec::new()).expect("writing to memory cannot fail"), frames: 0 }
    }

    /// An error means that the recording must end here.
    pub fn add(&mut self, frame: &Frame) -> Result<(), FormatError> {
        // A file keeps no finding of the upper layer, so such a frame would come back fit to be enrolled.
        if frame.upper == UpperLayer::Failed {
            return Ok(());
        }
        self.recorder.write(frame)?;
        self.frames += 1;
        let full = self.recorder.get_mut().len() > MOST_BYTES;
        if full {
            Err(FormatError::Unsupported("the page holds 300 MB; tlpha record has no limit".into()))
        } else {
            Ok(())
        }
    }

    pub fn finish(self) -> Event {
        Event::Recording(self.recorder.finish().expect("writing to memory cannot fail").into())
    }
}
