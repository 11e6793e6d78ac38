//! Parameter groups: they only arrange a form, but a template whose groups are wrong is refused.

use std::collections::HashSet;

use indexmap::IndexMap;

use super::PSEUDO_PARAMETERS;
use crate::document::{Fields, Node};
use crate::error::quoted;
use crate::{Error, Parameter};

/// Parameters that a form shows together.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParameterGroup {
    /// The heading.
    pub label: Option<String>,
    /// The text under the heading.
    pub description: Option<String>,
    /// The members' names, in order.
    pub parameters: Vec<String>,
}

pub(super) fn read(
    section: Option<&Node>,
    declared: &IndexMap<String, Parameter>,
) -> Result<Vec<ParameterGroup>, Error> {
    let Some(section) = section.filter(|node| !node.is_falsy()) else { return Ok(Vec::new()) };
    let mut grouped = HashSet::new();
    let mut groups = Vec::new();
    for group in section.list("parameter_groups")? {
        let fields = Fields(group.map("a parameter group")?);
        let Some(members) = fields.given("parameters") else {
            return Err(Error::invalid("this parameter group has no parameters").at(group.position));
        };
        let mut parameters = Vec::new();
        for member in members.list("the parameters of a group")? {
            let name = member.string("a member of a parameter group")?;
            let refuse = |why| {
                Err(Error::invalid(format!("parameter {} {why}", quoted(name))).at(member.position))
            };
            if !declared.contains_key(name) && !PSEUDO_PARAMETERS.contains(&name) {
                return refuse("is in a group, but is not declared");
            }
            if !grouped.insert(name) {
                return refuse("is in a group already");
            }
            parameters.push(name.to_owned());
        }
        let text = |key| fields.given(key).map(Node::to_text);
        groups.push(ParameterGroup {
            label: text("label"),
            description: text("description"),
            parameters,
        });
    }
    Ok(groups)
}
