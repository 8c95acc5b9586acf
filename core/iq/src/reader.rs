//! Samples from a dataset, a block at a time.

use std::{
    collections::VecDeque,
    io::{self, Read},
};

use tlpha_csi::Complex32;
use tlpha_phy::{MAX_RECEIVE_ANTENNAS, resample::checked_rate};

use crate::{Datatype, IqError};

const BLOCK_SAMPLES: u64 = 8192;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct IqInfo {
    pub datatype: Datatype,
    /// Interleaved sample by sample. Each is one receive antenna.
    pub channels: usize,
    pub sample_rate_hz: Option<f64>,
    /// The centre frequency at the start.
    pub frequency_hz: Option<f64>,
}

impl IqInfo {
    pub(crate) fn check(&self) -> Result<(), IqError> {
        if !(1..=MAX_RECEIVE_ANTENNAS).contains(&self.channels) {
            return Err(IqError::Channels(self.channels));
        }
        self.sample_rate_hz.map(checked_rate).transpose()?;
        Ok(())
    }
}

pub struct Block<'a> {
    /// Set if the stream broke before these samples: how many were lost, or zero if that is not known.
    pub gap: Option<u64>,
    pub channels: &'a [Vec<Complex32>],
}

/// What happens in the dataset before sample number `start`.
pub(crate) struct Boundary {
    pub start: u64,
    pub header_bytes: u64,
    pub gap: Option<u64>,
}

pub struct IqReader<R> {
    source: R,
    info: IqInfo,
    pub(crate) boundaries: VecDeque<Boundary>,
    /// This many bytes are always held back, so that the source need not seek.
    pub(crate) trailing_bytes: usize,
    bytes: VecDeque<u8>,
    channels: Vec<Vec<Complex32>>,
    position: u64,
}

impl<R: Read> IqReader<R> {
    /// For a source that holds samples and nothing else.
    pub fn raw(source: R, info: IqInfo) -> Result<Self, IqError> {
        info.check()?;
        let channels = vec![Vec::new(); info.channels];
        Ok(Self {
            source,
            info,
            boundaries: VecDeque::new(),
            trailing_bytes: 0,
            bytes: VecDeque::new(),
            channels,
            position: 0,
        })
    }

    pub fn info(&self) -> IqInfo {
        self.info
    }

    /// After the last block: the bytes that did not make a whole sample. Any mean a cut file or a wrong datatype.
    pub fn leftover_bytes(&self) -> usize {
        self.bytes.len().saturating_sub(self.trailing_bytes)
    }

    /// `None` at the end.
    pub fn next_block(&mut self) -> Result<Option<Block<'_>>, IqError> {
        let mut gap = None;
        while let Some(boundary) = self.boundaries.pop_front_if(|boundary| boundary.start == self.position) {
            io::copy(&mut (&mut self.bytes).chain(&mut self.source).take(boundary.header_bytes), &mut io::sink())?;
            gap = [gap, boundary.gap].into_iter().flatten().reduce(u64::saturating_add);
        }
        let to_boundary = self.boundaries.front().map_or(u64::MAX, |boundary| boundary.start - self.position);
        let stride = self.info.datatype.sample_bytes() * self.info.channels;
        let wanted = BLOCK_SAMPLES.min(to_boundary) as usize * stride;
        let lacking = (wanted + self.trailing_bytes).saturating_sub(self.bytes.len());
        io::copy(&mut (&mut self.source).take(lacking as u64), &mut self.bytes)?;

        let samples = self.leftover_bytes().min(wanted) / stride;
        let mut block = vec![0; samples * stride];
        self.bytes.read_exact(&mut block)?;
        self.info.datatype.decode(&block, &mut self.channels);
        self.position += samples as u64;
        Ok((samples > 0).then_some(Block { gap, channels: &self.channels }))
    }
}
