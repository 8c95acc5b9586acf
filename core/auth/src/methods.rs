//! From a method's name to its code.

use std::sync::Arc;

use tlpha_csi::{
    Layout,
    protocol::{Method, Settings},
};
use tlpha_nets::Architecture;

use crate::{AuthError, Authenticator, Stored, classifier::Classifier, profile};

/// The authenticator that `stored` holds, or without it one that knows no device.
pub fn build(
    settings: Settings,
    layout: &Arc<Layout>,
    stored: Option<Stored>,
) -> Result<Box<dyn Authenticator>, AuthError> {
    Ok(match settings.method {
        Method::Profile => Box::new(profile::build(settings, layout, stored)?),
        Method::TpNet => Box::new(Classifier::new(Architecture::TpNet, settings, layout.clone(), stored)?),
        Method::Cnn2 => Box::new(Classifier::new(Architecture::Cnn2, settings, layout.clone(), stored)?),
        Method::GcNet => Box::new(Classifier::new(Architecture::GcNet, settings, layout.clone(), stored)?),
        Method::Vgg7 => Box::new(Classifier::new(Architecture::Vgg7, settings, layout.clone(), stored)?),
    })
}
