//! The model file: safetensors, with versioned metadata. `docs/protocol.md` describes it.

use std::{collections::BTreeMap, sync::Arc};

use safetensors::{Dtype, SafeTensors, tensor::TensorView};
use serde::{Deserialize, Serialize};
use tlpha_csi::{Layout, protocol::Settings};

use crate::{AuthError, Model, OwnMethod, Stored, methods, model::Part};

pub const MODEL_FORMAT_VERSION: u32 = 1;
/// Twice what 5,000 of the largest profiles take.
pub const MAX_MODEL_BYTES: u64 = 2_000_000_000;

const METADATA_KEY: &str = "tlpha";
const CHECKSUM: &str = "checksum";
const STATE: &str = "state";

#[derive(Deserialize)]
struct Versioned {
    version: u32,
}

#[derive(Serialize, Deserialize)]
struct Description {
    version: u32,
    settings: Settings,
    /// The name of a method from outside this library.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    own_method: Option<String>,
    /// The tensors of the part at position N are named `N/...`.
    parts: Vec<PartDescription>,
}

#[derive(Serialize, Deserialize)]
struct PartDescription {
    layout: Arc<Layout>,
    stale: bool,
}

impl Model {
    pub fn to_bytes(&self) -> Vec<u8> {
        let describe =
            |(layout, part): (&Arc<Layout>, &Part)| PartDescription { layout: layout.clone(), stale: part.stale };
        let parts = self.parts.iter().map(describe).collect();
        let own_method = self.own.map(|own| own.name.into());
        let description = Description { version: MODEL_FORMAT_VERSION, settings: self.settings, own_method, parts };
        let description = serde_json::to_string(&description).expect("settings and layouts are plain data");

        let stored: Vec<Stored> = self.parts.values().map(|part| part.authenticator.store()).collect();
        let mut tensors = BTreeMap::new();
        for (position, Stored { state, arrays }) in stored.iter().enumerate() {
            tensors.insert(format!("{position}/{STATE}"), view(Dtype::U8, &[state.len()], state));
            for (name, (shape, values)) in arrays {
                tensors.insert(format!("{position}/{name}"), view(Dtype::F32, shape, bytemuck::cast_slice(values)));
            }
        }
        let checksum = checksum(&description, &tensors);
        tensors.insert(CHECKSUM.into(), view(Dtype::U8, &[checksum.len()], &checksum));
        safetensors::serialize(tensors, Some([(METADATA_KEY.into(), description)].into())).expect("views are whole")
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, AuthError> {
        Self::from_bytes_with(bytes, &[])
    }

    /// Also opens the models of these methods.
    pub fn from_bytes_with(bytes: &[u8], own_methods: &[OwnMethod]) -> Result<Self, AuthError> {
        let not_a_model = |cause| AuthError::NotAModel(format!("it is not a whole safetensors file ({cause})"));
        let (_, header) = SafeTensors::read_metadata(bytes).map_err(not_a_model)?;
        let description = header.metadata().as_ref().and_then(|metadata| metadata.get(METADATA_KEY));
        let description = description.ok_or_else(|| AuthError::NotAModel("it has no tlpha metadata".into()))?;
        let Versioned { version } = serde_json::from_str(description).map_err(AuthError::damaged)?;
        if version > MODEL_FORMAT_VERSION {
            return Err(AuthError::NewerModel { found: version, supported: MODEL_FORMAT_VERSION });
        }

        let mut tensors: BTreeMap<_, _> =
            SafeTensors::deserialize(bytes).map_err(not_a_model)?.tensors().into_iter().collect();
        if tensors.remove(CHECKSUM).is_none_or(|stored| stored.data() != checksum(description, &tensors)) {
            return Err(AuthError::damaged("its checksum does not match"));
        }
        let Description { settings, own_method, parts, .. } =
            serde_json::from_str(description).map_err(AuthError::damaged)?;
        settings.check()?;
        let find =
            |name| own_methods.iter().find(|own| own.name == name).copied().ok_or(AuthError::UnknownMethod(name));
        let mut model = Self { own: own_method.map(find).transpose()?, ..Self::new(settings) };
        for (position, PartDescription { layout, stale }) in parts.into_iter().enumerate() {
            let stored = stored_part(&format!("{position}/"), &tensors)?;
            let authenticator = methods::build(settings, model.own, &layout, Some(stored))?;
            model.parts.insert(layout, Part { stale, ..authenticator.into() });
        }
        Ok(model)
    }
}

fn view<'a>(dtype: Dtype, shape: &[usize], data: &'a [u8]) -> TensorView<'a> {
    TensorView::new(dtype, shape.to_vec(), data).expect("an array fills its shape")
}

fn stored_part(prefix: &str, tensors: &BTreeMap<String, TensorView>) -> Result<Stored, AuthError> {
    let mut stored = Stored::default();
    let named =
        tensors.range(prefix.to_owned()..).map_while(|(name, tensor)| Some((name.strip_prefix(prefix)?, tensor)));
    for (name, tensor) in named {
        match (name, tensor.dtype()) {
            (STATE, Dtype::U8) => stored.state = tensor.data().to_vec(),
            (_, Dtype::F32) => {
                stored
                    .arrays
                    .insert(name.into(), (tensor.shape().to_vec(), bytemuck::pod_collect_to_vec(tensor.data())));
            }
            (_, other) => return Err(AuthError::damaged(format!("{name} has the type {other}"))),
        }
    }
    Ok(stored)
}

/// One flipped bit in a weight would otherwise change verdicts in silence.
fn checksum(description: &str, tensors: &BTreeMap<String, TensorView>) -> [u8; 4] {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(description.as_bytes());
    for (name, tensor) in tensors {
        hasher.update(name.as_bytes());
        hasher.update(tensor.data());
    }
    hasher.finalize().to_le_bytes()
}
