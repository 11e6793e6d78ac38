//! What the types that hold a nested stack have in common.
//!
//! Each action is two steps: ask the engine for an operation on the child, then finish once that
//! has completed.

use settle_template::Value;

use crate::{Child, Context, Query, Result, Run, Step};

pub(super) fn converge(run: &Run, child: impl FnOnce() -> Result<Child>) -> Result<Step> {
    if run.child_complete { Ok(Step::Done) } else { child().map(Step::Converge) }
}

/// Reads one resource of the child: its reference, or an attribute if the name or the path has one.
pub(super) async fn read_member(
    cx: &dyn Context,
    child: &str,
    (name, attribute): (&str, Option<&str>),
    path: &[Value],
) -> Result<Value> {
    let path: Vec<_> = attribute.map(Value::from).into_iter().chain(path.iter().cloned()).collect();
    let query = if path.is_empty() { Query::Reference } else { Query::Attribute(path) };
    Ok(cx.members(child, &[name.to_owned()], &query).await?.pop().unwrap_or_default())
}

/// An attribute's name. YAML may have read it as a number.
pub(super) fn attribute_name(first: &Value) -> String {
    settle_template::python::to_text(first)
}
