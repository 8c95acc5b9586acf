//! What a method must provide.

use std::collections::BTreeMap;

use tlpha_csi::{
    Complex32, DeviceId, Frame,
    protocol::{Judgement, Progress},
};
use tlpha_nets::Weights;

use crate::AuthError;

/// Trusted, usable frames of one layout: at least three for each device, in time order.
pub type Lesson = BTreeMap<DeviceId, Vec<Frame>>;

/// One method's knowledge of the devices of one layout.
pub trait Authenticator: Send {
    fn devices(&self) -> Vec<DeviceId>;

    /// Judges a usable frame that claims one of [`Self::devices`]. It may adapt, from its own verdicts alone.
    fn judge(&mut self, frame: &Frame) -> Judgement;

    /// Starts to add the lesson's devices, in place of any of the same ids. After a removal the lesson may be empty.
    fn learn(self: Box<Self>, lesson: Lesson) -> Result<Box<dyn Training>, AuthError>;

    fn remove(&mut self, id: &DeviceId);

    /// A typical frame of the device, to draw beside a suspect one.
    fn expected(&self, id: &DeviceId) -> Vec<Complex32>;

    fn store(&self) -> Stored;

    /// A new stream begins, after a gap of unknown length.
    fn restart(&mut self) {}

    /// Whether adapting has carried the device's profile far from what was enrolled.
    fn has_drifted(&self, _id: &DeviceId) -> bool {
        false
    }
}

/// Work in short steps, so that it can be shown and cancelled.
pub trait Training: Send {
    /// `None` when nothing is left to do.
    fn step(&mut self) -> Option<Progress>;

    /// The authenticator as it would be if the work ended here, where that makes sense.
    fn preview(&self) -> Option<Box<dyn Authenticator>> {
        None
    }

    /// The result, with any warnings for the user.
    fn finish(self: Box<Self>) -> (Box<dyn Authenticator>, Vec<String>);
}

/// For a method that learns at once: the result, and any warnings.
pub struct Finished(pub Box<dyn Authenticator>, pub Vec<String>);

impl Training for Finished {
    fn step(&mut self) -> Option<Progress> {
        None
    }

    fn finish(self: Box<Self>) -> (Box<dyn Authenticator>, Vec<String>) {
        (self.0, self.1)
    }
}

/// An authenticator as it lies in the model file.
#[derive(Default)]
pub struct Stored {
    /// In the method's own encoding.
    pub state: Vec<u8>,
    pub arrays: Weights,
}

/// Takes out an array that must hold one or more whole rows of `length` values.
pub(crate) fn take_rows(arrays: &mut Weights, name: &str, length: usize) -> Result<Vec<f32>, AuthError> {
    let values = arrays.remove(name).map(|(_, values)| values);
    let whole = values.filter(|values| !values.is_empty() && values.len().is_multiple_of(length));
    whole.ok_or_else(|| AuthError::damaged(format!("{name} is missing or misshapen")))
}
