//! All that the user sees.
//!
//! Names, reasons and values come from templates and clouds. They pass through [`text`] on every
//! way out, so that none can move the cursor, retitle a window or forge a line of a log.

mod difference;
pub(crate) mod graph;
pub(crate) mod history;
pub(crate) mod json;
pub(crate) mod plan;
mod progress;
pub(crate) mod reference;
pub(crate) mod state;
mod terminal;
pub(crate) mod text;
pub(crate) mod views;
pub(crate) mod why;

pub(crate) use progress::{Progress, Running};
pub(crate) use terminal::Terminal;
