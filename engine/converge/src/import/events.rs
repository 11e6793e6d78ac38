//! A tree's history.

use std::collections::HashMap;

use settle_schema::{Event, Position};

use super::stacks::Conversion;
use super::state::time;
use crate::text::path;

/// The type in a stack's own events.
const STACK: &str = "OS::Heat::Stack";

impl Conversion<'_> {
    /// Heat's events, and then one for each stack that it has left in progress.
    pub(super) fn events(&mut self) {
        let stacks = self.records.stacks.iter().filter(|it| it.snapshot.is_none());
        let stacks: HashMap<_, _> = stacks.map(|it| (it.id.to_string(), it)).collect();
        let event = |row: &settle_schema::heat::Event| {
            let stack = stacks.get(&row.stack_id)?;
            // A keypair's id is its name, which may be made from the stack's id.
            let is_own = row.physical_resource_id.as_ref() == Some(&row.stack_id)
                && row.resource_type == STACK;
            Some(Event {
                root: stack.root,
                position: Position::default(),
                stack: stack.id,
                stack_path: path(stack).to_vec(),
                resource: (!is_own).then(|| row.resource_name.clone()),
                type_name: (!is_own).then(|| row.resource_type.clone()),
                physical_id: row.physical_resource_id.clone(),
                action: row.resource_action.parse().ok()?,
                phase: row.resource_status.parse().ok()?,
                reason: row.resource_status_reason.clone(),
                abandons: false,
                requester: None,
                heat_id: row.uuid.parse().ok(),
                time: time(row.created_at),
            })
        };
        let mut events = Vec::from_iter(self.heat.events.iter().filter_map(event));
        let last = self.heat.events.last().and_then(|it| it.created_at);
        for row in self.heat.stacks.iter().rev().filter(|it| it.status == "IN_PROGRESS") {
            let Some(stack) = stacks.get(&row.id) else { continue };
            events.extend(event(&settle_schema::heat::Event {
                stack_id: row.id.clone(),
                physical_resource_id: Some(row.id.clone()),
                resource_type: STACK.to_owned(),
                resource_action: row.action.clone(),
                resource_status: stack.state.status.phase().as_str().to_owned(),
                resource_status_reason: stack.reason(),
                created_at: last.max(row.updated_at).max(row.created_at),
                ..Default::default()
            }));
        }
        self.records.events = events;
    }
}
