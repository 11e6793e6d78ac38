//! All that the user sees.
//!
//! Names, reasons and values come from templates and clouds. They pass through [`text`] on every
//! way out, so that none can move the cursor, retitle a window or forge a line of a log.

pub(crate) mod json;
mod progress;
pub(crate) mod state;
mod terminal;
pub(crate) mod text;
pub(crate) mod views;

pub(crate) use progress::Progress;
pub(crate) use terminal::Terminal;
