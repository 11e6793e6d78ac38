//! Shared parts of the dependencies that templates leave unsaid.
//!
//! Where the template cannot tell whether two properties name the same object, we take it that
//! they do: a needless dependency costs a little time, and a missing one fails the stack.

use settle_resources::{Sibling, Siblings, Target};

/// Whether any of `these` may be the same object as any of `those`.
pub(crate) fn may_meet(
    these: &[Target<'_>],
    those: &[Target<'_>],
    siblings: &Siblings<'_>,
) -> bool {
    let may_be_same = |a: Target<'_>, b: Target<'_>| match (a, b) {
        (Target::Unknown, _) | (_, Target::Unknown) => true,
        (Target::Resource(a), Target::Resource(b)) => a == b,
        (Target::Text(a), Target::Text(b)) => a == b,
        (Target::Resource(resource), Target::Text(text))
        | (Target::Text(text), Target::Resource(resource)) => {
            siblings.get(resource).is_some_and(|it| it.targets(&["name"]) == [Target::Text(text)])
        }
    };
    these.iter().any(|&a| those.iter().any(|&b| may_be_same(a, b)))
}

/// The siblings of one type that may point, along `path`, at one of `targets`.
pub(crate) fn pointing_at(
    targets: &[Target<'_>],
    implementation: &str,
    path: &[&str],
    siblings: &Siblings<'_>,
) -> Vec<String> {
    if targets.is_empty() {
        return Vec::new();
    }
    siblings
        .of(implementation)
        .filter(|sibling| may_meet(targets, &sibling.targets(path), siblings))
        .map(|sibling| sibling.name().to_owned())
        .collect()
}

/// The subnets of the networks that `me` names along `path`. Without them there is no address to
/// take, and they cannot be deleted while one is taken.
pub(crate) fn subnets_of(me: Sibling<'_>, path: &[&str], siblings: &Siblings<'_>) -> Vec<String> {
    pointing_at(&me.targets(path), "OS::Neutron::Subnet", &["network"], siblings)
}
