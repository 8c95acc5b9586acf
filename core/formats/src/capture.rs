//! Recognises a format by content, and streams its frames.

use std::io::{ErrorKind, Read, Seek};

use encoding_rs_io::DecodeReaderBytesBuilder;
use tlpha_csi::{DeviceId, Frame};

use crate::{
    FormatError, ReadOptions, Report,
    array::region::Region,
    atheros::{self, AtherosReader},
    context::Context,
    esp32::{self, Esp32Reader},
    feitcsi::{self, FeitReader},
    input::Input,
    intel::{self, IntelReader},
    mat,
    nexmon::pcap::{self, PcapReader},
    npy, npz,
    picoscenes::{self, PicoScenesReader},
    recording::{self, RecordingReader},
    table::TableReader,
};

/// How far into a file a format without a signature is looked for: past damage, or a long run of log lines.
const BINARY_SEARCH_BYTES: usize = 64 << 10;
const TEXT_SEARCH_BYTES: usize = 1 << 20;
const SIGNATURE_BYTES: usize = 12;
const ESP32: &str = "ESP32 log";

pub(crate) trait Reader: Send {
    fn next_frame(&mut self, context: &mut Context) -> Result<Option<Frame>, FormatError>;
}

type Recognised = (&'static str, Box<dyn Reader>);

enum State {
    /// A stream whose first bytes have not come yet.
    Waiting(Input),
    Reading(Box<dyn Reader>),
    Ended,
}

/// The frames of one file or stream, in its order.
///
/// It ends after the first error that is not [transient](FormatError::is_transient), and gives an error
/// rather than end without a single frame.
pub struct Capture {
    format: &'static str,
    state: State,
    context: Context,
    gave_frame: bool,
}

impl<F: FnMut(&mut Report) -> Result<Option<Frame>, FormatError> + Send> Reader for F {
    fn next_frame(&mut self, context: &mut Context) -> Result<Option<Frame>, FormatError> {
        self(&mut context.report)
    }
}

impl Capture {
    /// Frames that come from elsewhere, such as a receiver. `next` gives `None` at the end.
    pub fn from_fn(
        format: &'static str,
        next: impl FnMut(&mut Report) -> Result<Option<Frame>, FormatError> + Send + 'static,
    ) -> Self {
        let context = Context::new("", &ReadOptions::default());
        Self { format, state: State::Reading(Box::new(next)), context, gave_frame: false }
    }

    /// Gives a capture from [`Self::from_fn`] the name and options that [`open`] takes.
    pub fn with_options(self, file_name: &str, options: &ReadOptions) -> Self {
        Self { context: Context::new(file_name, options), ..self }
    }

    /// Every frame claims `id`, whatever the file says.
    pub fn labelled(mut self, id: DeviceId) -> Self {
        (self.context.options.label_by_file_name, self.context.file_id) = (true, id);
        self
    }

    /// A stream's format is `"stream"` until its first bytes have been read.
    pub fn format(&self) -> &'static str {
        self.format
    }

    /// Complete once the last frame has been taken.
    pub fn report(&self) -> &Report {
        &self.context.report
    }

    /// The id that was made from the file's name, if any frame so far has needed it.
    pub fn id_from_name(&self) -> Option<&DeviceId> {
        self.context.gave_file_id.then_some(&self.context.file_id)
    }

    fn next_frame(&mut self) -> Result<Option<Frame>, FormatError> {
        if let State::Waiting(input) = &mut self.state {
            let open = by_signature(input.peek(SIGNATURE_BYTES)?)?;
            if let State::Waiting(input) = std::mem::replace(&mut self.state, State::Ended) {
                let (format, reader) = open.unwrap_or(|input| (ESP32, Box::new(Esp32Reader::new(input))))(input);
                (self.format, self.state) = (format, State::Reading(reader));
            }
        }
        let State::Reading(reader) = &mut self.state else { return Ok(None) };
        let Some(mut frame) = reader.next_frame(&mut self.context)? else {
            let skipped = self.context.report.skipped_text();
            let detail = if skipped.is_empty() { skipped } else { format!("; skipped: {skipped}") };
            return if self.gave_frame { Ok(None) } else { Err(FormatError::NoFrames(detail)) };
        };
        self.gave_frame = true;
        if !frame.time_s.is_finite() {
            self.context.report.note("some frames' times are missing or infinite");
        }
        if self.context.options.label_by_file_name {
            frame.id = self.context.file_id();
        }
        Ok(Some(frame))
    }
}

impl Iterator for Capture {
    type Item = Result<Frame, FormatError>;

    fn next(&mut self) -> Option<Self::Item> {
        let next = self.next_frame().transpose();
        if next.as_ref().is_none_or(|next| next.as_ref().is_err_and(|error| !error.is_transient())) {
            self.state = State::Ended;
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
    let file = Region::whole(input).map_err(|error| match error.kind() {
        ErrorKind::NotSeekable => FormatError::Unsupported("it is a pipe; save it to a file first".into()),
        _ => error.into(),
    })?;
    let (format, reader) = recognise(file, &mut context)?;
    Ok(Capture { format, state: State::Reading(reader), context, gave_frame: false })
}

/// Reads a pipe or a serial port: pcap, pcapng, a recording, or else an ESP32's output, joined at any point.
///
/// Nothing is read before the first frame is asked for, and each frame is given without waiting for later bytes.
/// A read that times out gives a [transient](FormatError::is_transient) error and loses nothing.
pub fn open_stream(input: impl Read + Send + 'static, name: &str, options: &ReadOptions) -> Capture {
    let state = State::Waiting(Input::new(input, true));
    Capture { format: "stream", state, context: Context::new(name, options), gave_frame: false }
}

type Opener = fn(Input) -> Recognised;

/// The formats that start with a signature and need no seeking.
fn by_signature(head: &[u8]) -> Result<Option<Opener>, FormatError> {
    Ok(if head.starts_with(recording::MAGIC) {
        recording::check_version(head)?;
        Some(|input| ("tlpha recording", Box::new(RecordingReader::new(input))))
    } else if pcap::is_pcap(head) {
        Some(|input| ("Nexmon pcap", Box::new(PcapReader::new(input, false))))
    } else if pcap::is_pcapng(head) {
        Some(|input| ("Nexmon pcapng", Box::new(PcapReader::new(input, true))))
    } else {
        None
    })
}

fn recognise(file: Region, context: &mut Context) -> Result<Recognised, FormatError> {
    let mut input = Input::new(file.stored(), false);
    let head = input.peek(BINARY_SEARCH_BYTES)?;
    let head = &head[..head.len().min(BINARY_SEARCH_BYTES)];
    Ok(if let Some(open) = by_signature(head)? {
        open(input)
    } else if head.starts_with(b"PK\x03\x04") || head.starts_with(b"PK\x05\x06") {
        ("NumPy .npz", npz::open(file, context)?)
    } else if head.starts_with(npy::MAGIC) {
        ("NumPy .npy", npy::open(file, context)?)
    } else if let Some(version) = mat::Version::of(head) {
        ("MATLAB .mat", mat::open(file, version, context)?)
    } else if let Some(kind) = other_kind(head) {
        return Err(FormatError::NotCsi(kind.into()));
    } else if picoscenes::recognises(head) {
        ("PicoScenes", Box::new(PicoScenesReader::new(input)))
    } else if let Some(endian) = atheros::byte_order(head) {
        ("Atheros", Box::new(AtherosReader::new(input, endian)?))
    } else if feitcsi::recognises(head) {
        ("FeitCSI", Box::new(FeitReader::new(input)))
    } else if intel::recognises(head) {
        ("Intel 5300", Box::new(IntelReader::new(input)))
    } else {
        recognise_text(file, context)?
    })
}

fn recognise_text(file: Region, context: &mut Context) -> Result<Recognised, FormatError> {
    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file.stored());
    let mut input = Input::new(text, false);
    let head = input.peek(TEXT_SEARCH_BYTES)?;
    if esp32::recognises(head) {
        Ok((ESP32, Box::new(Esp32Reader::new(input))))
    } else if head.iter().take(1024).any(|byte| *byte < b'\t') {
        Err(FormatError::NotCsi(
            "it is binary, and matches no known format; raw IQ needs its sample type and rate".into(),
        ))
    } else {
        Ok(("CSV", Box::new(TableReader::new(input, context)?)))
    }
}

/// What else people drop in, and what to do about it.
fn other_kind(head: &[u8]) -> Option<&'static str> {
    let compressed = "it is compressed; unpack it first";
    Some(match head {
        [] => "the file is empty",
        [0x1F, 0x8B, 8, ..] | [0xFD, b'7', b'z', ..] | [b'7', b'z', 0xBC, ..] | [0x28, 0xB5, 0x2F, 0xFD, ..] => {
            compressed
        }
        [b'B', b'Z', b'h', _, b'1', ..] | [b'R', b'a', b'r', b'!', ..] => compressed,
        [0x80, 4 | 5, 0x95, ..] | [0x80, 2 | 3, b'c' | b'}' | b']', ..] => {
            "it is a Python pickle, which is never loaded; save the array with numpy.savez"
        }
        [0x89, b'H', b'D', b'F', ..] => "it is plain HDF5; save the array with numpy.savez",
        [0x89, b'P', b'N', b'G', ..] | [0xFF, 0xD8, 0xFF, ..] => "it is an image",
        [b'%', b'P', b'D', b'F', ..] => "it is a PDF document",
        [0xD0, 0xCF, 0x11, 0xE0, ..] => "it is an Office document; save a spreadsheet as CSV",
        _ if head.starts_with(b"version https://git-lfs") => {
            "it is a Git LFS pointer; fetch the data with git lfs pull"
        }
        _ => return None,
    })
}
