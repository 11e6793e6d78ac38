//! Every function of every version.

use super::Action::{self, Connect, If, Not, Pure, Read, Unsupported};
use super::Shape::{self, Any, AtLeast, Map, Tuple, Word};
use super::{Function, Input, digest, legacy, lists, maps, repeat, replace, strings, url, yaql};
use crate::Version::{self, Icehouse, Juno, Kilo, Liberty, Mitaka, Newton, Ocata, Pike};

const REPLACE: Shape = Map(&["template", "params"]);
const REPLACE_USAGE: &str = "{template: TEXT, params: {PLACEHOLDER: VALUE, ...}}";

#[rustfmt::skip]
pub(super) static FUNCTIONS: &[Function] = &[
    value("get_param", Icehouse, Read(Input::Parameter), Any, "NAME or [NAME, KEY, ...]").in_conditions(Newton),
    value("get_resource", Icehouse, Read(Input::Resource), Any, "the name of a resource"),
    value("get_attr", Icehouse, Read(Input::Attribute), AtLeast(1), "[RESOURCE, ATTRIBUTE, KEY, ...]"),
    value("get_file", Icehouse, Read(Input::File), Any, "the name of a file"),
    value("resource_facade", Icehouse, Read(Input::Facade), Word(&["metadata", "deletion_policy", "update_policy"]), "metadata, deletion_policy or update_policy"),

    value("list_join", Icehouse, Pure(strings::join), AtLeast(2), "[DELIMITER, LIST], and more lists from version 2015-10-15"),
    value("str_split", Liberty, Pure(strings::split), Any, "[DELIMITER, TEXT] or [DELIMITER, TEXT, INDEX]"),
    value("str_replace", Icehouse, Pure(replace::lenient), REPLACE, REPLACE_USAGE),
    value("str_replace_strict", Ocata, Pure(replace::strict), REPLACE, REPLACE_USAGE),
    value("str_replace_vstrict", Pike, Pure(replace::very_strict), REPLACE, REPLACE_USAGE),
    value("digest", Kilo, Pure(digest::digest), Any, "[ALGORITHM, TEXT]"),
    value("make_url", Pike, Pure(url::make_url), Map(&[]), "a map of scheme, username, password, host, port, path, query and fragment"),

    value("repeat", Kilo, Pure(repeat::repeat), Map(&["template", "for_each"]), "{template: VALUE, for_each: {PLACEHOLDER: LIST, ...}}"),
    value("map_merge", Mitaka, Pure(maps::merge), Any, "[MAP, ...]"),
    value("map_replace", Newton, Pure(maps::replace), Any, "[MAP, {keys: {OLD: NEW, ...}, values: {OLD: NEW, ...}}]"),
    value("filter", Ocata, Pure(lists::filter), Tuple(2), "[UNWANTED_VALUES, LIST]"),
    value("list_concat", Pike, Pure(lists::concat), Any, "[LIST, ...]"),
    value("list_concat_unique", Pike, Pure(lists::concat_unique), Any, "[LIST, ...]"),
    value("contains", Pike, Pure(lists::contains), Tuple(2), "[VALUE, LIST]").in_conditions(Pike),

    value("if", Newton, If, AtLeast(2), "[CONDITION, THEN, ELSE], where ELSE is optional from version 2021-04-16"),
    condition("equals", Pure(lists::equals), Tuple(2), "[VALUE, VALUE]"),
    condition("not", Not, Any, "a condition"),
    condition("and", Connect { until: false }, AtLeast(2), "[CONDITION, CONDITION, ...]"),
    condition("or", Connect { until: true }, AtLeast(2), "[CONDITION, CONDITION, ...]"),

    value("Ref", Icehouse, Read(Input::Either), Any, "the name of a resource or a parameter").removed(Juno),
    value("Fn::Join", Icehouse, Pure(strings::join), Tuple(2), "[DELIMITER, LIST]").removed(Juno),
    value("Fn::Split", Icehouse, Pure(strings::split), Tuple(2), "[DELIMITER, TEXT]").removed(Juno),
    value("Fn::Replace", Icehouse, Pure(replace::positional), Tuple(2), "[{PLACEHOLDER: VALUE, ...}, TEXT]").removed(Juno),
    value("Fn::Base64", Icehouse, Pure(legacy::base64), Any, "a string").removed(Juno),
    value("Fn::MemberListToMap", Icehouse, Pure(legacy::member_list_to_map), Tuple(3), "[KEY_NAME, VALUE_NAME, LIST]").removed(Juno),
    value("Fn::Select", Icehouse, Pure(legacy::select), Tuple(2), "[INDEX, LIST] or [KEY, MAP]").removed(Liberty),
    value("Fn::ResourceFacade", Icehouse, Read(Input::Facade), Word(&["Metadata", "DeletionPolicy", "UpdatePolicy"]), "Metadata, DeletionPolicy or UpdatePolicy").removed(Juno),

    value("yaql", Newton, Pure(yaql::yaql), Shape::Yaql, "{expression: TEXT, data: VALUE}").in_conditions(Pike),
    unsupported("Fn::GetAZs", Icehouse).removed(Juno),
];

const fn value(
    name: &'static str,
    since: Version,
    action: Action,
    shape: Shape,
    usage: &'static str,
) -> Function {
    Function {
        name,
        in_values: Some(since),
        in_conditions: None,
        removed: None,
        shape,
        usage,
        action,
    }
}

const fn condition(
    name: &'static str,
    action: Action,
    shape: Shape,
    usage: &'static str,
) -> Function {
    Function {
        name,
        in_values: None,
        in_conditions: Some(Newton),
        removed: None,
        shape,
        usage,
        action,
    }
}

const fn unsupported(name: &'static str, since: Version) -> Function {
    value(name, since, Unsupported, Any, "")
}

impl Function {
    const fn in_conditions(self, since: Version) -> Self {
        Self { in_conditions: Some(since), ..self }
    }

    const fn removed(self, version: Version) -> Self {
        Self { removed: Some(version), ..self }
    }
}
