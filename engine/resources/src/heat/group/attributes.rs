//! Reading attributes from a group's members.

use settle_template::{Value, select};

use crate::descriptor::split_member;
use crate::heat::nested;
use crate::{Context, Descriptor, Failure, Query, Result};

/// Some members of a group, in order.
pub(in crate::heat) struct MemberReader<'a> {
    pub(in crate::heat) cx: &'a dyn Context,
    /// The id of the nested stack.
    pub(in crate::heat) child: &'a str,
    pub(in crate::heat) names: Vec<String>,
}

impl MemberReader<'_> {
    /// Each member's answer, in order.
    pub(in crate::heat) async fn list(&self, query: Query) -> Result<Value> {
        Ok(self.cx.members(self.child, &self.names, &query).await?.into())
    }

    /// Each member's answer, by its name.
    pub(in crate::heat) async fn map(&self, query: Query) -> Result<Value> {
        let answers = self.cx.members(self.child, &self.names, &query).await?;
        Ok(self.names.iter().cloned().zip(answers).collect())
    }

    /// `refs`, `attributes`, `resource.NAME`, or else the members' attribute of that name.
    /// The members are named by their `numbers`, of which it takes only those that it needs.
    pub(in crate::heat) async fn attribute(
        cx: &dyn Context,
        child: &str,
        mut numbers: impl Iterator<Item = u64> + Send,
        path: &[Value],
    ) -> Result<Value> {
        let Some((first, rest)) = path.split_first() else { return Ok(Value::Null) };
        let name = nested::attribute_name(first);
        if let Some(member @ (_, attribute)) = split_member(&name) {
            // So a template can read the first member of a group that a count of zero turns off.
            if numbers.next().is_none() && (attribute.is_some() || !rest.is_empty()) {
                return Ok(Value::Null);
            }
            return nested::read_member(cx, child, member, rest).await;
        }
        if let ("refs", [Value::Number(index)]) = (name.as_str(), rest)
            && let Some(index) = index.as_u64()
        {
            let one = Vec::from_iter(numbers.nth(index as usize).map(|it| it.to_string()));
            return Ok(cx.members(child, &one, &Query::Reference).await?.pop().unwrap_or_default());
        }
        let all = MemberReader { cx, child, names: numbers.map(|it| it.to_string()).collect() };
        match name.as_str() {
            "refs" => Ok(select(&all.list(Query::Reference).await?, rest)),
            "attributes" => all.map(Self::following(&name, rest)?).await,
            _ => all.list(Query::Attribute(path.to_vec())).await,
        }
    }

    /// The members' attribute that a path names after one of the group's own.
    pub(in crate::heat) fn following(own: &str, rest: &[Value]) -> Result<Query> {
        if rest.is_empty() {
            let message = format!("{own:?} must be followed by an attribute of the members");
            return Err(Failure::new("InvalidTemplateAttribute", message));
        }
        Ok(Query::Attribute(rest.to_vec()))
    }
}

/// The members' attribute that [`MemberReader::attribute`] reads for this name.
pub(in crate::heat) fn member_attribute<'a>(
    descriptor: &Descriptor,
    name: &'a str,
) -> Option<&'a str> {
    match split_member(name) {
        Some((_, attribute)) => attribute,
        None => descriptor.attributes.iter().all(|own| own.name != name).then_some(name),
    }
}
