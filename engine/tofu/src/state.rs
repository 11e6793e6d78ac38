//! What a record keeps of a plug-in's object. These keys of its data are stored.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use semver::Version;
use settle_resources::{Descriptor, Failure, Fields, Instance, Result, is_unknown};
use settle_template::{MASK, Map, Marks, Value, select};

/// The state, as JSON text.
pub(crate) const STATE: &str = "state";
const PRIVATE: &str = "private";
const SCHEMA_VERSION: &str = "schema_version";
const PROVIDER_VERSION: &str = "provider_version";
/// Set if the create failed after it had made something.
const TAINTED: &str = "tainted";
/// Set from before a create is sent until its answer is stored. True once the user has been told
/// that the answer was lost.
const UNANSWERED: &str = "unanswered";

/// An attribute and its new value, from before a rename is sent until its answer is stored.
pub(crate) const RENAMING: &str = "renaming";
/// The id of the record that this one has replaced, if that one's object was gone by then.
pub(crate) const GONE_BEFORE: &str = "gone_before";

/// An object, as its plug-in describes it.
#[derive(Clone, Default)]
pub(crate) struct Object {
    pub(crate) state: Value,
    /// Bytes that only the plug-in understands.
    pub(crate) private: Vec<u8>,
}

/// What is on record.
pub(crate) enum Stored {
    /// Only the id, by which the object is to be imported.
    Id,
    /// A create has been sent, and nothing more is known.
    Unanswered {
        is_told: bool,
    },
    Deleted,
    Known(Known),
}

pub(crate) struct Known {
    pub(crate) object: Object,
    pub(crate) schema_version: i64,
    pub(crate) provider_version: Option<Version>,
    pub(crate) is_tainted: bool,
}

impl Stored {
    pub(crate) fn read(data: &Map) -> Result<Self> {
        if let Some(told) = data.get(UNANSWERED) {
            return Ok(Self::Unanswered { is_told: *told == true });
        } else if data.contains_key(Descriptor::DELETED) {
            return Ok(Self::Deleted);
        }
        let Some(state) = data.get(STATE) else { return Ok(Self::Id) };
        let state = state.as_str().and_then(|it| serde_json::from_str(it).ok());
        let parts = state.zip(STANDARD.decode(data.field(PRIVATE).str()).ok());
        let unreadable = || Failure::invalid("its stored state cannot be read");
        let (state, private) = parts.ok_or_else(unreadable)?;
        Ok(Self::Known(Known {
            object: Object { state, private },
            schema_version: data.field(SCHEMA_VERSION).value().as_i64().unwrap_or_default(),
            provider_version: data.field(PROVIDER_VERSION).str().parse().ok(),
            is_tainted: data.contains_key(TAINTED),
        }))
    }

    pub(crate) fn into_data(self) -> Map {
        let entries: Vec<(_, Value)> = match self {
            Self::Id => Vec::new(),
            Self::Unanswered { is_told } => vec![(UNANSWERED, is_told.into())],
            Self::Deleted => vec![(Descriptor::DELETED, true.into())],
            Self::Known(it) => vec![
                (STATE, it.object.state.to_string().into()),
                (PRIVATE, STANDARD.encode(it.object.private).into()),
                (SCHEMA_VERSION, it.schema_version.into()),
                (PROVIDER_VERSION, it.provider_version.map(|it| it.to_string()).into()),
                (TAINTED, it.is_tainted.then_some(true).into()),
            ],
        };
        entries
            .into_iter()
            .filter(|it| !it.1.is_null())
            .map(|(key, it)| (key.to_owned(), it))
            .collect()
    }
}

/// The stored state, or null.
pub(crate) fn state_of(instance: &Instance) -> Result<Value> {
    Ok(if let Stored::Known(it) = Stored::read(&instance.data)? {
        it.object.state
    } else {
        Value::Null
    })
}

/// A record's data for an export. What is masked in its properties is masked in its state.
pub(crate) fn exported(instance: &Instance) -> Map {
    let mut data = instance.data.clone();
    if data.contains_key(Descriptor::MASKED)
        && let Ok(Value::Object(mut state)) = state_of(instance)
    {
        for (name, _) in instance.properties.iter().filter(|it| has_mask(it.1)) {
            state.get_mut(name).into_iter().for_each(|it| Marks::Whole.mask(it));
        }
        data.insert(STATE.into(), Value::Object(state).to_string().into());
    }
    data
}

pub(crate) fn has_mask(value: &Value) -> bool {
    value.to_string().contains(MASK)
}

/// The value of `get_attr` among these attributes, which in a preview may be unknown at any depth.
pub(crate) fn attribute(all: &Value, mut path: &[Value]) -> Value {
    if path.first().is_some_and(|it| it == "show") && all.get("show").is_none() {
        path = &path[1..];
    }
    let mut found = all.clone();
    for step in path.chunks(1) {
        found = if is_unknown(&found) { found } else { select(&found, step) };
    }
    found
}

/// The value of `get_resource`.
pub(crate) fn reference(instance: &Instance) -> Result<Value> {
    Ok(match &state_of(instance)?["id"] {
        Value::Null => instance.physical_id.as_deref().unwrap_or(&instance.name).into(),
        id => id.clone(),
    })
}
