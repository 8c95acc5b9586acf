//! From a method's name to its code.

use std::sync::Arc;

use tlpha_csi::{
    Layout,
    protocol::{Method, Settings},
};
use tlpha_nets::Architecture;

use crate::{
    AuthError, Authenticator, Stored,
    classifier::{Classifier, Input},
    learner::{Learner, Projection},
    profile,
    threshold::ThresholdTest,
    windowed::Windowed,
};

type Built = Result<Box<dyn Authenticator>, AuthError>;

/// A method from outside this library, for [`crate::Model::with_own_method`].
#[derive(Clone, Copy)]
pub struct OwnMethod {
    /// Saved with the model, so that no other method opens it.
    pub name: &'static str,
    /// The authenticator that was stored for a layout, or with `None` one that knows no device.
    pub build: fn(&Arc<Layout>, Option<Stored>) -> Built,
}

/// The authenticator that `stored` holds, or without it one that knows no device.
pub fn build(settings: Settings, own: Option<OwnMethod>, layout: &Arc<Layout>, stored: Option<Stored>) -> Built {
    if let Some(own) = own {
        return (own.build)(layout, stored);
    }
    // The default method sees for itself whether a layout tells it anything.
    if settings.align && layout.subcarriers().len() < 4 && settings.method != Method::Profile {
        return Err(AuthError::TooFewSubcarriers(settings.method));
    }
    let (learner, input) = match settings.method {
        Method::Profile => return Ok(Box::new(profile::build(settings, layout, stored)?)),
        Method::Threshold => return Ok(Box::new(ThresholdTest::new(settings, layout, stored)?)),
        Method::TpNet => (Learner::Network(Architecture::TpNet), Some(Input::MatrixU)),
        Method::Cnn2 => (Learner::Network(Architecture::Cnn2), Some(Input::MatrixU)),
        Method::GcNet => (Learner::Network(Architecture::GcNet), Some(Input::MatrixU)),
        Method::Vgg7 => (Learner::Network(Architecture::Vgg7), Some(Input::MatrixU)),
        Method::Cnn => (Learner::Network(Architecture::Cnn), Some(Input::Amplitudes)),
        Method::KltGmm => (Learner::Mixtures(Projection::Klt(8)), Some(Input::Amplitudes)),
        // The rest see the 2D-MV.
        Method::ConvLstm => (Learner::Network(Architecture::ConvLstm), None),
        Method::Rnn => (Learner::Network(Architecture::Rnn), None),
        Method::Svm => (Learner::Svm, None),
        Method::Gmm => (Learner::Mixtures(Projection::ColumnMeans), None),
        Method::PcaGmm => (Learner::Mixtures(Projection::Pca(4)), None),
    };
    Ok(match input {
        Some(input) => Box::new(Classifier::new(learner, input, settings, layout.clone(), stored)?),
        None => Box::new(Windowed::new(learner, settings, layout, stored)?),
    })
}
