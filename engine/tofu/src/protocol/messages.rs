//! The messages of plug-in protocols 5 and 6, with only the fields that Settle uses. The two
//! differ in the names of methods, and in field 10 of an attribute.

use prost::Message;

#[derive(Clone, Message)]
pub(crate) struct Empty {}

/// A value, as MessagePack.
#[derive(Clone, Message)]
pub(crate) struct Packed {
    #[prost(bytes, tag = 1)]
    pub(crate) bytes: Vec<u8>,
}

#[derive(Clone, Message)]
pub(crate) struct Diagnostic {
    /// 2 is a warning.
    #[prost(int32, tag = 1)]
    pub(crate) severity: i32,
    #[prost(string, tag = 2)]
    pub(crate) summary: String,
    #[prost(string, tag = 3)]
    pub(crate) detail: String,
    #[prost(message, required, tag = 4)]
    pub(crate) path: Path,
}

#[derive(Clone, Message)]
pub(crate) struct Path {
    #[prost(message, repeated, tag = 1)]
    pub(crate) steps: Vec<PathStep>,
}

#[derive(Clone, Message)]
pub(crate) struct PathStep {
    #[prost(string, optional, tag = 1)]
    pub(crate) name: Option<String>,
    #[prost(string, optional, tag = 2)]
    pub(crate) key: Option<String>,
    #[prost(int64, optional, tag = 3)]
    pub(crate) index: Option<i64>,
}

#[derive(Clone, Message)]
pub(crate) struct Schemas {
    #[prost(message, required, tag = 1)]
    pub(crate) configuration: Schema,
    #[prost(message, repeated, tag = 2)]
    pub(crate) resources: Vec<NamedSchema>,
    #[prost(message, repeated, tag = 3)]
    pub(crate) data_sources: Vec<NamedSchema>,
    #[prost(message, repeated, tag = 4)]
    pub(crate) diagnostics: Vec<Diagnostic>,
    #[prost(message, required, tag = 6)]
    pub(crate) capabilities: Capabilities,
}

#[derive(Clone, Message)]
pub(crate) struct Capabilities {
    /// Whether a process works although it has not been asked for its schemas.
    #[prost(bool, tag = 2)]
    pub(crate) is_schema_optional: bool,
}

#[derive(Clone, Message)]
pub(crate) struct NamedSchema {
    #[prost(string, tag = 1)]
    pub(crate) name: String,
    #[prost(message, required, tag = 2)]
    pub(crate) schema: Schema,
}

#[derive(Clone, Message)]
pub(crate) struct Schema {
    #[prost(int64, tag = 1)]
    pub(crate) version: i64,
    #[prost(message, required, tag = 2)]
    pub(crate) block: Block,
}

#[derive(Clone, Message)]
pub(crate) struct Block {
    /// Each is an [`Attribute`], and in protocol 6 also a [`NestedType`].
    #[prost(bytes, repeated, tag = 2)]
    pub(crate) attributes: Vec<Vec<u8>>,
    #[prost(message, repeated, tag = 3)]
    pub(crate) blocks: Vec<NestedBlock>,
    #[prost(string, tag = 4)]
    pub(crate) description: String,
}

#[derive(Clone, Message)]
pub(crate) struct Attribute {
    #[prost(string, tag = 1)]
    pub(crate) name: String,
    #[prost(bytes, tag = 2)]
    pub(crate) type_json: Vec<u8>,
    #[prost(string, tag = 3)]
    pub(crate) description: String,
    #[prost(bool, tag = 4)]
    pub(crate) required: bool,
    #[prost(bool, tag = 5)]
    pub(crate) optional: bool,
    #[prost(bool, tag = 6)]
    pub(crate) computed: bool,
    #[prost(bool, tag = 7)]
    pub(crate) sensitive: bool,
}

#[derive(Clone, Message)]
pub(crate) struct NestedType {
    #[prost(message, optional, tag = 10)]
    pub(crate) object: Option<NestedObject>,
}

#[derive(Clone, Message)]
pub(crate) struct NestedObject {
    #[prost(bytes, repeated, tag = 1)]
    pub(crate) attributes: Vec<Vec<u8>>,
    #[prost(int32, tag = 3)]
    pub(crate) nesting: i32,
}

#[derive(Clone, Message)]
pub(crate) struct NestedBlock {
    #[prost(string, tag = 1)]
    pub(crate) name: String,
    #[prost(message, required, tag = 2)]
    pub(crate) block: Block,
    #[prost(int32, tag = 3)]
    pub(crate) nesting: i32,
    #[prost(int64, tag = 4)]
    pub(crate) min_items: i64,
    #[prost(int64, tag = 5)]
    pub(crate) max_items: i64,
}

#[derive(Clone, Message)]
pub(crate) struct ValidateConfiguration {
    #[prost(message, required, tag = 1)]
    pub(crate) config: Packed,
}

/// A name, a value, and perhaps the bytes that a plug-in keeps beside a state. Several calls have
/// this form: to configure, validate and read. So has an object that is imported.
#[derive(Clone, Message)]
pub(crate) struct Named {
    #[prost(string, tag = 1)]
    pub(crate) name: String,
    #[prost(message, required, tag = 2)]
    pub(crate) value: Packed,
    #[prost(bytes, tag = 3)]
    pub(crate) private: Vec<u8>,
}

#[derive(Clone, Message)]
pub(crate) struct Verdict {
    #[prost(message, repeated, tag = 1)]
    pub(crate) diagnostics: Vec<Diagnostic>,
}

/// The answer to a read, an upgrade, and the validation of a configuration.
#[derive(Clone, Message)]
pub(crate) struct Found {
    #[prost(message, optional, tag = 1)]
    pub(crate) value: Option<Packed>,
    #[prost(message, repeated, tag = 2)]
    pub(crate) diagnostics: Vec<Diagnostic>,
    #[prost(bytes, tag = 3)]
    pub(crate) private: Vec<u8>,
}

#[derive(Clone, Message)]
pub(crate) struct Upgrade {
    #[prost(string, tag = 1)]
    pub(crate) name: String,
    #[prost(int64, tag = 2)]
    pub(crate) version: i64,
    #[prost(message, required, tag = 3)]
    pub(crate) state: RawState,
}

#[derive(Clone, Message)]
pub(crate) struct RawState {
    #[prost(string, tag = 1)]
    pub(crate) json: String,
}

/// A request to plan a change, or to apply one.
#[derive(Clone, Message)]
pub(crate) struct Change {
    #[prost(string, tag = 1)]
    pub(crate) name: String,
    #[prost(message, required, tag = 2)]
    pub(crate) prior: Packed,
    /// The state that is proposed, or that has been planned.
    #[prost(message, required, tag = 3)]
    pub(crate) next: Packed,
    #[prost(message, required, tag = 4)]
    pub(crate) config: Packed,
    #[prost(bytes, tag = 5)]
    pub(crate) private: Vec<u8>,
}

#[derive(Clone, Message)]
pub(crate) struct Planned {
    #[prost(message, required, tag = 1)]
    pub(crate) state: Packed,
    #[prost(message, repeated, tag = 2)]
    pub(crate) requires_replace: Vec<Path>,
    #[prost(bytes, tag = 3)]
    pub(crate) private: Vec<u8>,
    #[prost(message, repeated, tag = 4)]
    pub(crate) diagnostics: Vec<Diagnostic>,
}

#[derive(Clone, Message)]
pub(crate) struct Applied {
    #[prost(message, optional, tag = 1)]
    pub(crate) state: Option<Packed>,
    #[prost(bytes, tag = 2)]
    pub(crate) private: Vec<u8>,
    #[prost(message, repeated, tag = 3)]
    pub(crate) diagnostics: Vec<Diagnostic>,
    /// Whether the plug-in is built on the older SDK, whose first read fills in what a create has left null.
    #[prost(bool, tag = 4)]
    pub(crate) is_legacy: bool,
}

#[derive(Clone, Message)]
pub(crate) struct Import {
    #[prost(string, tag = 1)]
    pub(crate) name: String,
    #[prost(string, tag = 2)]
    pub(crate) id: String,
}

#[derive(Clone, Message)]
pub(crate) struct Imported {
    #[prost(message, repeated, tag = 1)]
    pub(crate) objects: Vec<Named>,
    #[prost(message, repeated, tag = 2)]
    pub(crate) diagnostics: Vec<Diagnostic>,
}
