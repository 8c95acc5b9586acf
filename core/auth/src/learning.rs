//! Sorts trusted frames by layout and device, and teaches each layout in turn.

use std::{collections::BTreeMap, sync::Arc};

use tlpha_csi::{
    DeviceId, Frame, Layout, UpperLayer,
    protocol::{Progress, Window},
};

use crate::{AuthError, Authenticator, Lesson, Model, Training, methods};

/// A device's second layout needs this many frames. A profile from fewer would be the easy way in.
const FEWEST_IN_RARE_LAYOUT: usize = 20;

/// A model on its way to knowing more devices, or fewer.
pub struct Learning {
    model: Model,
    waiting: Vec<Task>,
    running: Option<(Arc<Layout>, Box<dyn Training>, f32)>,
    /// The share of the work in finished layouts.
    done: f32,
    warnings: Vec<String>,
}

struct Task {
    layout: Arc<Layout>,
    authenticator: Box<dyn Authenticator>,
    lesson: Lesson,
    share: f32,
}

impl Learning {
    /// `frames` may be empty after a removal.
    pub fn new(model: Model, frames: Vec<Frame>) -> Result<Self, AuthError> {
        Self::extending(model, frames, &[])
    }

    /// The devices in `extended` keep the layouts of which `frames` has nothing.
    pub fn extending(mut model: Model, frames: Vec<Frame>, extended: &[DeviceId]) -> Result<Self, AuthError> {
        model.settings.check()?;
        let (mut warnings, only_removal) = (Vec::new(), frames.is_empty());
        let mut lessons = sort_into_lessons(frames, &mut warnings);
        if lessons.is_empty() && (!only_removal || model.parts.is_empty()) {
            return Err(AuthError::TooFewFrames);
        }
        // A device enrolled anew may have moved, so what is known of it in other layouts goes.
        for (layout, part) in &mut model.parts {
            for id in lessons.values().flat_map(Lesson::keys).filter(|id| !extended.contains(id)) {
                if !lessons.get(layout).is_some_and(|lesson| lesson.contains_key(id)) && part.devices.remove(id) {
                    part.authenticator.remove(id);
                    part.stale = true;
                }
            }
        }
        model.parts.retain(|layout, part| !part.devices.is_empty() || lessons.contains_key(layout));
        for (layout, _) in model.parts.iter().filter(|(_, part)| part.stale) {
            lessons.entry(layout.clone()).or_default();
        }

        let size = |lesson: &Lesson| 1.0 + lesson.values().map(Vec::len).sum::<usize>() as f32;
        let total: f32 = lessons.values().map(size).sum();
        let mut waiting = Vec::new();
        for (layout, lesson) in lessons {
            let authenticator = match model.parts.remove(&layout) {
                Some(part) => part.authenticator,
                None => methods::build(model.settings, model.own, &layout, None)?,
            };
            waiting.push(Task { layout, authenticator, share: size(&lesson) / total, lesson });
        }
        Ok(Self { model, waiting, running: None, done: 0.0, warnings })
    }

    /// One short step. `None` when nothing is left to do.
    pub fn step(&mut self) -> Result<Option<Progress>, AuthError> {
        loop {
            if let Some((_, training, share)) = &mut self.running
                && let Some(progress) = training.step()
            {
                return Ok(Some(Progress { done: self.done + progress.done * *share, ..progress }));
            }
            if let Some((layout, training, share)) = self.running.take() {
                let (authenticator, warnings) = training.finish();
                // What could not be read back must not take a good model's place.
                methods::build(self.model.settings, self.model.own, &layout, Some(authenticator.store()))
                    .map_err(|_| AuthError::Diverged)?;
                self.model.parts.insert(layout, authenticator.into());
                self.warnings.extend(warnings);
                self.done += share;
            }
            let Some(Task { layout, authenticator, lesson, share }) = self.waiting.pop() else { return Ok(None) };
            self.running = Some((layout, authenticator.learn(lesson)?, share));
        }
    }

    /// The layout being learned, as it stands: for test curves over the epochs.
    pub fn preview(&self) -> Option<Box<dyn Authenticator>> {
        self.running.as_ref()?.1.preview()
    }

    /// Takes any remaining steps. Returns the model and the warnings for its user.
    pub fn finish(mut self) -> Result<(Model, Vec<String>), AuthError> {
        while self.step()?.is_some() {}
        Ok((self.model, self.warnings))
    }
}

fn sort_into_lessons(frames: Vec<Frame>, warnings: &mut Vec<String>) -> BTreeMap<Arc<Layout>, Lesson> {
    let mut devices: BTreeMap<DeviceId, BTreeMap<Arc<Layout>, Vec<Frame>>> = BTreeMap::new();
    let mut unusable = 0;
    for frame in frames {
        let layouts = devices.entry(frame.id.clone()).or_default();
        if frame.is_usable() && frame.upper != UpperLayer::Failed {
            layouts.entry(frame.layout.clone()).or_default().push(frame);
        } else {
            unusable += 1;
        }
    }
    if unusable > 0 {
        warnings.push(format!("left out {unusable} frames that are all zero, not finite, or failed the upper layer"));
    }
    let mut lessons: BTreeMap<Arc<Layout>, Lesson> = BTreeMap::new();
    let mut strays = 0;
    for (id, layouts) in devices {
        let most = layouts.values().map(Vec::len).max().unwrap_or(0);
        if most < Window::FEWEST_FRAMES as usize {
            warnings.push(format!("{id} is not enrolled: it has {most} usable frames in one layout, and needs 3"));
            continue;
        }
        for (layout, frames) in layouts {
            if frames.len() >= most.min(FEWEST_IN_RARE_LAYOUT) {
                lessons.entry(layout).or_default().insert(id.clone(), frames);
            } else {
                strays += frames.len();
            }
        }
    }
    if strays > 0 {
        warnings.push(format!("left out {strays} frames of layouts too rare to learn; such frames will be unsure"));
    }
    lessons
}
