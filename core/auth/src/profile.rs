//! The default method behind the trait. `tlpha-profile` has the method itself.

use std::sync::Arc;

use tlpha_csi::{
    Complex32, DeviceId, Frame, Layout,
    protocol::{Judgement, Reason, Settings},
};
use tlpha_profile::{Outcome, Profiles};

use crate::{AuthError, Authenticator, Lesson, Stored, Training, authenticator::Finished};

pub fn build(settings: Settings, layout: &Arc<Layout>, stored: Option<Stored>) -> Result<Profiles, AuthError> {
    let mut profiles = match stored {
        Some(stored) => Profiles::from_bytes(&stored.state, layout).map_err(AuthError::damaged)?,
        None => Profiles::new(layout.clone(), tlpha_profile::Settings { seed: settings.seed, ..Default::default() }),
    };
    settings.false_alarm_budget.into_iter().for_each(|budget| profiles.set_false_alarm_budget(budget));
    Ok(profiles)
}

impl Authenticator for Profiles {
    fn devices(&self) -> Vec<DeviceId> {
        self.devices()
    }

    fn judge(&mut self, frame: &Frame) -> Judgement {
        let decision = self.judge(frame);
        let refusal = if decision.outcome == Outcome::Unsure { Reason::MayHaveMoved } else { Reason::Mismatch };
        Judgement { suspect: decision.suspect, ..Judgement::from_score(decision.score, refusal) }
    }

    fn learn(mut self: Box<Self>, lesson: Lesson) -> Result<Box<dyn Training>, AuthError> {
        let warnings = self.enroll(&lesson.into_values().flatten().collect::<Vec<_>>());
        Ok(Box::new(Finished(self, warnings)))
    }

    fn remove(&mut self, id: &DeviceId) {
        self.remove(id);
    }

    fn expected(&self, id: &DeviceId) -> Vec<Complex32> {
        self.expected(id)
    }

    fn store(&self) -> Stored {
        Stored { state: self.to_bytes(), ..Stored::default() }
    }

    fn restart(&mut self) {
        self.restart();
    }

    fn has_drifted(&self, id: &DeviceId) -> bool {
        self.drift(id).is_far()
    }
}
