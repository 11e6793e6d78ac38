//! The HOT template language.
