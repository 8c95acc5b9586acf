//! The thread that writes the samples as SigMF.

use std::{
    sync::mpsc,
    time::{Duration, Instant},
};

use anyhow::Result;

use super::{health::SharedHealth, tap::Samples};
use crate::{iq::IqRecording, progress::warn};

/// A crash loses the notes of gaps from at most this long.
const METADATA_INTERVAL: Duration = Duration::from_secs(1);

pub fn run(mut recording: IqRecording, most_samples: u64, queue: mpsc::Receiver<Samples>, health: &SharedHealth) {
    let written = write(&mut recording, most_samples, queue, health);
    if let Err(error) = written.and(recording.save_metadata()) {
        let problem = format!("The IQ recording has stopped: {error:#}.");
        warn(&problem);
        health.lock().recording_problem = Some(problem);
    }
    health.lock().recording_ended = true;
}

fn write(
    recording: &mut IqRecording,
    most_samples: u64,
    queue: mpsc::Receiver<Samples>,
    health: &SharedHealth,
) -> Result<()> {
    let (mut written, mut metadata_due) = (0, Instant::now());
    for samples in queue {
        let mut channels = samples.channels();
        let length = (channels[0].len() as u64).min(most_samples - written);
        channels.iter_mut().for_each(|channel| *channel = &channel[..length as usize]);
        if let Some(missing_samples) = samples.gap {
            recording.writer.gap(missing_samples);
        }
        recording.writer.retune(samples.frequency_hz);
        recording.writer.write(&channels)?;
        written += length;
        health.lock().recorded_samples = written;
        if written == most_samples {
            break;
        }
        if Instant::now() >= metadata_due {
            recording.save_metadata()?;
            metadata_due = Instant::now() + METADATA_INTERVAL;
        }
    }
    Ok(())
}
