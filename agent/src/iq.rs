//! The options for reading IQ files, and the making of SigMF recordings.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
};

use anyhow::{Result, ensure};
use tlpha_core::{
    OpenOptions,
    formats::ReadOptions,
    iq::{Datatype, IqInfo, SigmfWriter},
    phy::sounder::Estimator,
};

use crate::{
    files::{self, Output},
    radio::{Waveform, parse_estimator},
};

const METADATA: &str = "sigmf-meta";
const DATASET: &str = "sigmf-data";
const ARCHIVE: &str = "sigmf";

#[derive(Clone, clap::Args)]
pub struct IqArgs {
    /// Read raw IQ samples of this SigMF datatype, such as ci16_le, cf32_le or cu8
    #[arg(long, value_name = "DATATYPE", requires = "sample_rate")]
    iq: Option<Datatype>,
    /// Of raw IQ, such as 20e6
    #[arg(long, value_name = "HZ", requires = "iq")]
    sample_rate: Option<f64>,
    /// Antennas in raw IQ, interleaved sample by sample [default: 1]
    #[arg(long, value_name = "COUNT", requires = "iq")]
    iq_channels: Option<usize>,
    /// What to look for in IQ [default: Wi-Fi, and the sounder at the recording's rate]
    #[arg(long, ignore_case = true)]
    receiver: Option<Waveform>,
    /// The rate that the sounder sent at [default: 20e6, or 2e6 for paper]
    #[arg(long, value_name = "HZ")]
    sounder_rate: Option<f64>,
    /// The sounder's channel estimate
    #[arg(long, value_name = "ls|scaled-ls|denoised", value_parser = parse_estimator)]
    estimator: Option<Estimator>,
}

impl IqArgs {
    pub fn open_options(&self, csi: ReadOptions) -> Result<OpenOptions> {
        let (channels, sample_rate_hz) = (self.iq_channels.unwrap_or(1), self.sample_rate);
        let raw_iq = self.iq.map(|datatype| IqInfo { datatype, channels, sample_rate_hz, frequency_hz: None });
        let implied = (self.sounder_rate.is_some() || self.estimator.is_some()).then_some(Waveform::Sounder);
        let receiver = self.receiver.or(implied).map(|waveform| waveform.receiver(self.sounder_rate, self.estimator));
        Ok(OpenOptions { csi, raw_iq, receiver: receiver.transpose()? })
    }
}

/// A SigMF recording in the making. It can be opened at any moment, so a crash loses only its end.
pub struct IqRecording {
    pub writer: SigmfWriter<File>,
    pub metadata_path: PathBuf,
    saved_metadata: String,
}

impl IqRecording {
    /// `name` is that of either file, or of both without their extension. Neither may exist.
    pub fn create(name: &Path, channels: usize, sample_rate_hz: f64, frequency_hz: Option<f64>) -> Result<Self> {
        let named =
            name.extension().is_some_and(|extension| [METADATA, DATASET, ARCHIVE].iter().any(|it| extension == *it));
        let stem = if named { name.with_extension("") } else { name.into() };
        ensure!(stem.file_name().is_some(), "'{}' is not a name for a recording", name.display());
        let [metadata_path, dataset_path] = [METADATA, DATASET].map(|extension| stem.with_added_extension(extension));
        let dataset = files::create_new(&dataset_path)?;
        files::create_new(&metadata_path).inspect_err(|_| _ = fs::remove_file(&dataset_path))?;
        let info = IqInfo { datatype: Datatype::CI16_LE, channels, sample_rate_hz: Some(sample_rate_hz), frequency_hz };
        let writer = SigmfWriter::new(dataset, info)?;
        let mut recording = Self { writer, metadata_path, saved_metadata: String::new() };
        recording.save_metadata()?;
        Ok(recording)
    }

    /// Brings the metadata up to date with the samples.
    pub fn save_metadata(&mut self) -> Result<()> {
        let metadata = self.writer.metadata() + "\n";
        if metadata != self.saved_metadata {
            Output::create(&self.metadata_path)?.write(metadata.as_bytes())?;
            self.saved_metadata = metadata;
        }
        Ok(())
    }
}
