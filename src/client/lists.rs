//! Listings, with all their pages.

use settle_proto::v1;
use tonic::Status;

use super::{Client, PAGE_SIZE, Stub, all_pages};
use crate::ui::state;

impl Client {
    pub(crate) async fn stacks(
        &self,
        which: v1::ListStacksRequest,
    ) -> Result<Vec<v1::Stack>, Status> {
        all_pages(async |page_token| {
            let request = v1::ListStacksRequest {
                project: self.project(),
                page_size: PAGE_SIZE,
                page_token,
                ..which.clone()
            };
            let page = self.call(request, Stub::list_stacks).await?;
            Ok((page.stacks, page.next_page_token))
        })
        .await
    }

    /// All that are kept, or `only` one.
    pub(crate) async fn revisions(
        &self,
        stack: &str,
        only: Option<u64>,
    ) -> Result<Vec<v1::Revision>, Status> {
        all_pages(async |page_token| {
            let (project, stack, number) = (self.project(), stack.into(), only.unwrap_or(0));
            let request = v1::ListRevisionsRequest { project, stack, number, page_token };
            let page = self.call(request, Stub::list_revisions).await?;
            Ok((page.revisions, page.next_page_token))
        })
        .await
    }

    /// Each resource comes before those of its nested stack, and a group's members are in order.
    pub(crate) async fn resources(
        &self,
        stack: &str,
        show_nested: bool,
    ) -> Result<Vec<v1::Resource>, Status> {
        let mut all = all_pages(async |page_token| {
            let request = v1::ListResourcesRequest {
                project: self.project(),
                stack: stack.into(),
                show_nested,
                page_size: PAGE_SIZE,
                page_token,
                ..Default::default()
            };
            let page = self.call(request, Stub::list_resources).await?;
            Ok((page.resources, page.next_page_token))
        })
        .await?;
        all.sort_by_cached_key(|resource| {
            let path = resource.stack_path.iter().chain([&resource.name]);
            Vec::from_iter(path.map(|name| (name.parse::<u64>().ok(), name.clone())))
        });
        Ok(all)
    }

    pub(crate) async fn outputs(&self, stack: &str) -> Result<Vec<v1::Output>, Status> {
        all_pages(async |page_token| {
            let (project, stack) = (self.project(), stack.into());
            let request =
                v1::ListOutputsRequest { project, stack, page_size: PAGE_SIZE, page_token };
            let page = self.call(request, Stub::list_outputs).await?;
            Ok((page.outputs, page.next_page_token))
        })
        .await
    }

    /// The events since a stack's last operation began, oldest first.
    pub(crate) async fn last_operation(
        &self,
        stack: &v1::Stack,
        show_nested: bool,
    ) -> Result<Vec<v1::Event>, Status> {
        let begins = |event: &v1::Event| {
            event.stack_id == stack.id
                && event.resource_name.is_none()
                && state::status(&event.state) == v1::Status::InProgress
        };
        let mut request = v1::ListEventsRequest {
            project: self.project(),
            stack: stack.id.clone(),
            show_nested,
            newest_first: true,
            page_size: PAGE_SIZE,
            ..Default::default()
        };
        let mut events = Vec::new();
        loop {
            let page = self.call(request.clone(), Stub::list_events).await?;
            let first = page.events.iter().position(begins);
            events.extend(page.events.into_iter().take(first.map_or(usize::MAX, |at| at + 1)));
            if first.is_some() || page.next_page_token.is_empty() {
                events.reverse();
                return Ok(events);
            }
            request.page_token = page.next_page_token;
        }
    }
}
