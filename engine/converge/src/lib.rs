//! Operations on stacks: plans, transitions and their commits.
