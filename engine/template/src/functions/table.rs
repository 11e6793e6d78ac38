//! Every function of every version.

use super::Kind::{self, AndOr, If, Not, Pure, Read};
use super::shape::Shape::{self, Any, AtLeast, Word};
use super::shape::{self, STR_REPLACE};
use super::{
    Function, Input, Skips, digest, legacy, lists, maps, repeat, replace, strings, url, yaql,
};
use crate::Version::{
    self, AwsFormat, HeatFormat, Icehouse, Juno, Kilo, Liberty, Mitaka, Newton, Ocata, Pike,
};

const PAIR: Shape = Shape::tuple(2);
const REPLACE_KEYS: Skips = Skips::AllBut(&["template", "params"]);
const REPLACE_USAGE: &str = "{template: TEXT, params: {PLACEHOLDER: VALUE, ...}}";

#[rustfmt::skip]
pub(super) static FUNCTIONS: &[Function] = &[
    value("get_param", Icehouse, Read(Input::Parameter), Any, "NAME or [NAME, KEY, ...]").in_conditions(Newton),
    value("get_resource", Icehouse, Read(Input::Resource), Any, "the name of a resource"),
    value("get_attr", Icehouse, Read(Input::Attribute), shape::GET_ATTR, "[RESOURCE, ATTRIBUTE, KEY, ...]"),
    value("get_file", Icehouse, Read(Input::File), Any, "the name of a file"),
    value("resource_facade", Icehouse, Read(Input::Facade), Word(&["metadata", "deletion_policy", "update_policy"]), "metadata, deletion_policy or update_policy"),

    value("list_join", Icehouse, Pure(strings::join), shape::LIST_JOIN, "[DELIMITER, LIST], and more lists from version 2015-10-15"),
    value("str_split", Liberty, Pure(strings::split), shape::STR_SPLIT, "[DELIMITER, TEXT] or [DELIMITER, TEXT, INDEX]"),
    value("str_replace", Icehouse, Pure(replace::lenient), STR_REPLACE, REPLACE_USAGE).skips(REPLACE_KEYS),
    value("str_replace_strict", Ocata, Pure(replace::strict), STR_REPLACE, REPLACE_USAGE).skips(REPLACE_KEYS),
    value("str_replace_vstrict", Pike, Pure(replace::very_strict), STR_REPLACE, REPLACE_USAGE).skips(REPLACE_KEYS),
    value("digest", Kilo, Pure(digest::digest), Any, "[ALGORITHM, TEXT]"),
    value("make_url", Pike, Pure(url::make_url), Any, "a map of the strings scheme, username, password, host, path and fragment, a port from 1 to 65535, and the map query").when_enabled(shape::URL_PARTS),

    value("repeat", Kilo, Pure(repeat::repeat), shape::REPEAT, "{template: VALUE, for_each: {PLACEHOLDER: LIST, ...}}, and permutations: BOOLEAN from version 2017-09-01").when_enabled(shape::FOR_EACH).skips(Skips::AllBut(&["template", "for_each", "permutations"])),
    value("map_merge", Mitaka, Pure(maps::merge), Any, "[MAP, ...]").keeps_items(),
    value("map_replace", Newton, Pure(maps::replace), Any, "[MAP, {keys: {OLD: NEW, ...}, values: {OLD: NEW, ...}}]"),
    value("filter", Ocata, Pure(lists::filter), PAIR, "[UNWANTED_VALUES, LIST]").skips(Skips::FirstForEmpty),
    value("list_concat", Pike, Pure(lists::concat), Any, "[LIST, ...]").keeps_items(),
    value("list_concat_unique", Pike, Pure(lists::concat_unique), Any, "[LIST, ...]"),
    value("contains", Pike, Pure(lists::contains), PAIR, "[VALUE, LIST]").in_conditions(Pike),

    value("if", Newton, If, AtLeast(2), "[CONDITION, THEN, ELSE], where ELSE is optional from version 2021-04-16"),
    condition("equals", Pure(lists::equals), PAIR, "[VALUE, VALUE]"),
    condition("not", Not, shape::NOT_NULL, "a condition"),
    condition("and", AndOr { until: false }, AtLeast(2), "[CONDITION, CONDITION, ...]"),
    condition("or", AndOr { until: true }, AtLeast(2), "[CONDITION, CONDITION, ...]"),

    value("Ref", HeatFormat, Read(Input::ResourceOrParameter), shape::SCALAR, "the name of a resource or a parameter").removed(Juno),
    value("Fn::Join", HeatFormat, Pure(strings::join), PAIR, "[DELIMITER, LIST]").removed(Juno),
    value("Fn::Split", HeatFormat, Pure(legacy::split), PAIR, "[DELIMITER, TEXT]").removed(Juno),
    value("Fn::Replace", HeatFormat, Pure(replace::positional), shape::FN_REPLACE, "[{PLACEHOLDER: VALUE, ...}, TEXT]").removed(Juno),
    value("Fn::Base64", HeatFormat, Pure(legacy::base64), Any, "a string").removed(Juno),
    value("Fn::MemberListToMap", HeatFormat, Pure(legacy::member_list_to_map), shape::MEMBER_LIST, "[KEY_NAME, VALUE_NAME, LIST]").removed(Juno),
    value("Fn::Select", HeatFormat, Pure(legacy::select), PAIR, "[INDEX, LIST] or [KEY, MAP]").removed(Liberty),
    value("Fn::GetAZs", HeatFormat, Read(Input::Zones), Any, "the name of a region, which it ignores").removed(Juno),
    value("Fn::ResourceFacade", HeatFormat, Read(Input::Facade), Word(&["Metadata", "DeletionPolicy", "UpdatePolicy"]), "Metadata, DeletionPolicy or UpdatePolicy").removed(Juno),

    value("Fn::GetAtt", HeatFormat, Read(Input::Attribute), PAIR, "[RESOURCE, ATTRIBUTE]").cloudformation(),
    value("Fn::FindInMap", HeatFormat, Read(Input::Mapping), Shape::tuple(3), "[MAPPING, KEY, KEY]").in_conditions(AwsFormat).cloudformation(),
    value("Fn::If", AwsFormat, If, Shape::tuple(3), "[CONDITION, THEN, ELSE]").cloudformation(),
    condition("Ref", Read(Input::Parameter), shape::SCALAR, "the name of a parameter").in_conditions(AwsFormat).cloudformation(),
    condition("Fn::Equals", Pure(lists::equals), PAIR, "[VALUE, VALUE]").in_conditions(AwsFormat).cloudformation(),
    condition("Fn::Not", Not, Shape::tuple(1), "[CONDITION]").in_conditions(AwsFormat).cloudformation(),
    condition("Fn::And", AndOr { until: false }, AtLeast(2), "[CONDITION, CONDITION, ...]").in_conditions(AwsFormat).cloudformation(),
    condition("Fn::Or", AndOr { until: true }, AtLeast(2), "[CONDITION, CONDITION, ...]").in_conditions(AwsFormat).cloudformation(),

    value("yaql", Newton, Pure(yaql::yaql), shape::YAQL, "{expression: TEXT, data: VALUE}").when_enabled(Shape::Checked(yaql::check)).in_conditions(Pike),
];

const fn value(
    name: &'static str,
    since: Version,
    kind: Kind,
    shape: Shape,
    usage: &'static str,
) -> Function {
    Function {
        name,
        in_values: Some(since),
        in_conditions: None,
        removed: None,
        cloudformation: false,
        shape,
        enabled_shape: Any,
        usage,
        skips: Skips::Nothing,
        keeps_items: false,
        kind,
    }
}

const fn condition(name: &'static str, kind: Kind, shape: Shape, usage: &'static str) -> Function {
    Function { in_values: None, ..value(name, Newton, kind, shape, usage).in_conditions(Newton) }
}

impl Function {
    const fn in_conditions(self, since: Version) -> Self {
        Self { in_conditions: Some(since), ..self }
    }

    const fn cloudformation(self) -> Self {
        Self { cloudformation: true, ..self }
    }

    const fn keeps_items(self) -> Self {
        Self { keeps_items: true, ..self }
    }

    const fn skips(self, skips: Skips) -> Self {
        Self { skips, ..self }
    }

    const fn when_enabled(self, enabled_shape: Shape) -> Self {
        Self { enabled_shape, ..self }
    }

    const fn removed(self, version: Version) -> Self {
        Self { removed: Some(version), ..self }
    }
}
