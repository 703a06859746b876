//! The budgets that bound a run.
//!
//! Time is counted in *steps*. An instruction costs one step, and work on many values costs a fraction of a step for
//! each value. No clock is read, so every machine gives the same answer.

/// The steps after which nothing more is run.
pub(super) const MAX_STEPS: usize = 2_000_000;

/// The steps that are left for a prediction, once some limit has put everything in doubt.
pub(super) const PREDICTION_STEPS: usize = 50_000;

/// The steps during which every method is run. After them a method is run only if it can shape a server, or is tiny.
pub(super) const EAGER_STEPS: usize = 60_000;

/// The rounds within which code that is repeated must stop changing the abstract state.
pub const MAX_REPEATS: usize = 12;
