//! A sweep is a list of changes to the settings. An experiment tries every combination of its sweeps.

use serde::Deserialize;
use toml::{Table, Value};

use super::{EvalError, error::require};

/// As a settings file has it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SweepSettings {
    pub label: Option<String>,
    /// The setting that takes each value. Without it, each value is a table of settings with a `name`.
    pub key: Option<String>,
    pub values: Vec<Value>,
}

#[derive(Clone)]
pub struct Sweep {
    pub name: String,
    pub label: String,
    pub steps: Vec<Step>,
}

#[derive(Clone)]
pub struct Step {
    pub name: String,
    pub number: Option<f64>,
    pub change: Table,
}

impl Sweep {
    pub fn new(name: String, SweepSettings { label, key, values }: SweepSettings) -> Result<Self, EvalError> {
        require(!values.is_empty(), format!("the sweep '{name}' has no values"))?;
        let unnamed = || EvalError::Unfit(format!("the sweep '{name}' needs a key, or a name in each of its values"));
        let step = |value| match &key {
            Some(key) => Ok(Step::setting(key, value)),
            None => Step::named(value).ok_or_else(unnamed),
        };
        let steps = values.into_iter().map(step).collect::<Result<_, _>>()?;
        Ok(Self { label: label.unwrap_or_else(|| name.clone()), name, steps })
    }

    /// A step as a legend shows it. A bare number would say nothing there.
    pub fn describe(&self, step: usize) -> String {
        let Step { name, number, .. } = &self.steps[step];
        match (number, self.label.split_once(", ")) {
            (None, _) => name.clone(),
            (Some(_), Some((quantity, unit))) => format!("{quantity} {name} {unit}"),
            (Some(_), None) => format!("{} {name}", self.label),
        }
    }
}

impl Step {
    fn setting(key: &str, value: Value) -> Self {
        let number = value.as_float().or(value.as_integer().map(|whole| whole as f64));
        let name = value.as_str().map_or_else(|| number.map_or(value.to_string(), |it| it.to_string()), String::from);
        let mut parts = key.rsplit('.');
        let inmost = Table::from_iter([(parts.next().unwrap_or(key).into(), value)]);
        let change = parts.fold(inmost, |inner, part| Table::from_iter([(part.into(), inner.into())]));
        Self { name, number, change }
    }

    fn named(value: Value) -> Option<Self> {
        let Value::Table(mut change) = value else { return None };
        Some(Self { name: change.remove("name")?.as_str()?.into(), number: None, change })
    }
}

/// Tables are merged key by key. Anything else is replaced.
pub fn merge(base: &mut Table, change: &Table) {
    for (key, value) in change {
        match (base.get_mut(key), value) {
            (Some(Value::Table(base)), Value::Table(change)) => merge(base, change),
            _ => _ = base.insert(key.clone(), value.clone()),
        }
    }
}

/// One step of each sweep, in every way, the last sweep changing fastest.
pub fn combinations<'a>(sweeps: impl IntoIterator<Item = &'a Sweep>) -> Vec<Vec<usize>> {
    sweeps.into_iter().fold(vec![Vec::new()], |heads, sweep| {
        heads.iter().flat_map(|head| (0..sweep.steps.len()).map(move |step| [head, &[step][..]].concat())).collect()
    })
}
