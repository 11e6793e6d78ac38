//! Claims sync points, steps resources and commits the results.
