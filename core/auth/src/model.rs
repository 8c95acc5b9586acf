//! The enrolled devices in all their layouts, and the rules that hold whatever the method.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use tlpha_csi::{
    Complex32, DeviceId, Frame, Layout, UpperLayer,
    protocol::{Judgement, Reason, Settings},
};

use crate::{AuthError, Authenticator, Learning, OwnMethod, methods};

pub struct Model {
    pub(crate) settings: Settings,
    pub(crate) own: Option<OwnMethod>,
    pub(crate) parts: BTreeMap<Arc<Layout>, Part>,
}

/// What is known in one layout.
pub(crate) struct Part {
    pub authenticator: Box<dyn Authenticator>,
    pub devices: BTreeSet<DeviceId>,
    /// A device was removed since it last learned.
    pub stale: bool,
}

impl From<Box<dyn Authenticator>> for Part {
    fn from(authenticator: Box<dyn Authenticator>) -> Self {
        Self { devices: authenticator.devices().into_iter().collect(), authenticator, stale: false }
    }
}

impl Model {
    /// A model that knows no device.
    pub fn new(settings: Settings) -> Self {
        Self { settings, own: None, parts: BTreeMap::new() }
    }

    /// A model that knows no device, and judges by your method in place of one of [`Settings::method`]'s.
    pub fn with_own_method(method: OwnMethod) -> Self {
        Self { own: Some(method), ..Self::new(Settings::default()) }
    }

    pub fn settings(&self) -> Settings {
        self.settings
    }

    /// The same model, to be taught further under other settings.
    pub fn with_settings(mut self, settings: Settings) -> Result<Self, AuthError> {
        settings.check()?;
        let fixed = |settings: Settings| (settings.method, settings.align, settings.window);
        if fixed(settings) != fixed(self.settings) {
            return Err(AuthError::OtherMethod(self.settings.method));
        }
        for (layout, part) in &mut self.parts {
            part.authenticator = methods::build(settings, self.own, layout, Some(part.authenticator.store()))?;
        }
        Ok(Self { settings, ..self })
    }

    pub fn devices(&self) -> BTreeSet<DeviceId> {
        self.parts.values().flat_map(|part| part.devices.iter().cloned()).collect()
    }

    /// Whether it knows no device.
    pub fn is_empty(&self) -> bool {
        self.layouts().next().is_none()
    }

    pub fn is_enrolled(&self, id: &DeviceId) -> bool {
        self.parts.values().any(|part| part.devices.contains(id))
    }

    pub fn knows(&self, id: &DeviceId, layout: &Layout) -> bool {
        self.parts.get(layout).is_some_and(|part| part.devices.contains(id))
    }

    /// Each layout with the devices enrolled in it.
    pub fn layouts(&self) -> impl Iterator<Item = (&Layout, &BTreeSet<DeviceId>)> {
        self.parts.iter().map(|(layout, part)| (&**layout, &part.devices)).filter(|(_, devices)| !devices.is_empty())
    }

    /// The verdict on a frame's claim. Adaptive methods learn from it.
    pub fn judge(&mut self, frame: &Frame) -> Judgement {
        if frame.upper == UpperLayer::Failed {
            return Judgement::unscored(Reason::TagFailed);
        }
        let Some(part) = self.parts.get_mut(&frame.layout).filter(|part| part.devices.contains(&frame.id)) else {
            let known = self.is_enrolled(&frame.id);
            return Judgement::unscored(if known { Reason::UnknownLayout } else { Reason::NotEnrolled });
        };
        if frame.is_usable() { part.authenticator.judge(frame) } else { Judgement::unscored(Reason::UnusableValues) }
    }

    /// Enrols the devices of trusted `frames`, in place of any of the same ids, and keeps the others.
    /// Returns the warnings too. [`Learning`] does the same in steps.
    pub fn enroll(self, frames: Vec<Frame>) -> Result<(Self, Vec<String>), AuthError> {
        Learning::new(self, frames)?.finish()
    }

    pub fn remove(&mut self, id: &DeviceId) {
        for part in self.parts.values_mut() {
            if part.devices.remove(id) {
                part.authenticator.remove(id);
                part.stale = true;
            }
        }
    }

    /// A new stream begins, after a gap of unknown length.
    pub fn restart(&mut self) {
        self.parts.values_mut().for_each(|part| part.authenticator.restart());
    }

    /// What a frame like this one should look like: in its own layout if the device is enrolled in that.
    pub fn expected(&self, frame: &Frame) -> Option<Frame> {
        let known = self.parts.iter().filter(|(_, part)| part.devices.contains(&frame.id));
        let (layout, part) = known.max_by_key(|(layout, _)| **layout == frame.layout)?;
        let values: Vec<Complex32> = part.authenticator.expected(&frame.id);
        Some(Frame::new(frame.time_s, frame.id.clone(), layout.clone(), values))
    }

    /// Whether adapting has carried the profile behind this frame far from what was enrolled.
    pub fn has_drifted(&self, frame: &Frame) -> bool {
        self.parts.get(&frame.layout).is_some_and(|part| part.authenticator.has_drifted(&frame.id))
    }
}
