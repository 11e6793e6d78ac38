//! Heat's REST API.
