mod deadline;
mod fixtures;
mod format;
mod held_out;
mod learning;
mod metrics;
mod prediction;
mod refusals;
