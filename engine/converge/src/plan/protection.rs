//! What `protect: true` refuses.

use settle_resources::{Failure, Finding};
use settle_schema::Resource;

use super::{Decision, Target};
use crate::error::PROTECTED;

impl Target<'_> {
    /// Whether a resource of its name may be neither replaced nor erased. The key counts from the
    /// update that adds it until the end of the one that drops it. An object that is gone has nothing to lose.
    pub(crate) fn protects(&self, resource: &Resource) -> bool {
        (resource.options.protect || self.options.protect)
            && resource.is_made()
            && *self.findings.of(resource.id) != Finding::Gone
    }
}

impl Decision<'_> {
    /// Refuses to replace or erase a protected resource.
    pub fn check_protection(&self) -> Result<(), Failure> {
        let replaced = self.replaced().map(|it| (it, "replace"));
        let erased = self.erased().map(|(it, _)| (it.clone(), "erase"));
        let exchanged = self.exchanged().map(|it| (it.clone(), "perhaps exchange"));
        match replaced
            .into_iter()
            .chain(erased)
            .chain(exchanged)
            .find(|(it, _)| self.target.protects(it))
        {
            Some((_, verb)) => Err(refuse_protected(verb)),
            None => Ok(()),
        }
    }
}

pub(crate) fn refuse_protected(verb: &str) -> Failure {
    Failure::new(PROTECTED, format!("it is protected, and the operation would {verb} it"))
}
