//! What an update with no change would do to a tree that has been imported.

use crate::{BoxResult, Effect, Engine, Patch, Policy, Request, ResourcePreview};

impl Engine {
    /// A line for each resource that such an update would touch.
    pub fn rehearse_update<'a>(
        &'a self,
        project: &'a str,
        stack: &'a str,
    ) -> BoxResult<'a, Vec<String>> {
        Box::pin(async move {
            let request =
                Request { project: project.into(), id: "rehearsal".into(), ..Request::default() };
            let preview =
                self.preview_patch(&request, stack, &Patch::default(), &Policy::DEFAULT).await?;
            let mut lines = Vec::new();
            self.note_touched("", &preview.resources, &mut lines);
            Ok(lines)
        })
    }

    fn note_touched(&self, within: &str, resources: &[ResourcePreview], lines: &mut Vec<String>) {
        for resource in resources {
            let kind =
                resource.existing.as_ref().and_then(|it| self.catalog().get(&it.implementation));
            let path = format!("{within}{}", resource.name);
            let verb = match resource.effect {
                Effect::Unchanged => continue,
                Effect::Updated if kind.is_some_and(|it| it.descriptor().holds_stack()) => {
                    self.note_touched(&format!("{path}/"), &resource.nested, lines);
                    continue;
                }
                Effect::Added => "create",
                Effect::Deleted => "delete",
                Effect::Replaced => "replace",
                Effect::Updated => "update",
            };
            let changed = resource.differences.iter().chain(&resource.key_differences);
            let changed =
                changed.filter(|_| resource.effect != Effect::Added).map(|it| it.name.as_str());
            let why = Vec::from_iter(changed.chain(resource.reason)).join(", ");
            lines.push(if why.is_empty() {
                format!("{verb} {path}")
            } else {
                format!("{verb} {path} ({why})")
            });
        }
    }
}
