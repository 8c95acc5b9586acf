//! Recognises a format by content, and streams its frames.

use std::io::{Read, Seek};

use tlpha_csi::Frame;

use crate::{FormatError, ReadOptions, Report, array::region::Region, context::Context, input::Input, intel, npy, npz};

pub(crate) trait Reader: Send {
    fn next_frame(&mut self, context: &mut Context) -> Result<Option<Frame>, FormatError>;
}

/// The frames of one file or stream, in its order. It ends after the first error.
pub struct Capture {
    format: &'static str,
    reader: Option<Box<dyn Reader>>,
    context: Context,
}

impl Capture {
    pub fn format(&self) -> &'static str {
        self.format
    }

    /// Complete once the last frame has been taken.
    pub fn report(&self) -> &Report {
        &self.context.report
    }
}

impl Iterator for Capture {
    type Item = Result<Frame, FormatError>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut next = self.reader.as_mut()?.next_frame(&mut self.context).transpose();
        match &mut next {
            Some(Ok(frame)) if self.context.options.label_by_file_name => frame.id = self.context.file_id.clone(),
            Some(Ok(_)) => {}
            _ => self.reader = None,
        }
        next
    }
}

/// Opens a capture of any format. Frames with no id of their own get `file_name`, without folder and extension.
pub fn open(
    input: impl Read + Seek + Send + 'static,
    file_name: &str,
    options: &ReadOptions,
) -> Result<Capture, FormatError> {
    let mut context = Context::new(file_name, options);
    let file = Region::whole(input)?;
    let mut input = Input::new(file.cursor(), false);
    let head = input.peek(4096)?;
    let (format, reader): (_, Box<dyn Reader>) = if head.starts_with(b"PK") {
        ("NumPy .npz", npz::open(file, &mut context)?)
    } else if head.starts_with(npy::MAGIC) {
        ("NumPy .npy", npy::open(file, &mut context)?)
    } else if intel::recognises(head) {
        ("Intel 5300", Box::new(intel::IntelReader::new(input)))
    } else {
        return Err(FormatError::NotCsi("its first bytes match no known format".into()));
    };
    Ok(Capture { format, reader: Some(reader), context })
}
