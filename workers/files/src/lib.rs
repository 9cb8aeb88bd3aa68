//! Reads the TOML files that users write, and fills in the commands that they hold.
//!
//! `document` and `item` know TOML and on which line each value stands, and `template` knows
//! placeholders. Neither knows about studies or pipelines.

mod command;
mod document;
mod duration;
mod item;
mod pipeline;
mod resources;
mod space;
mod study;
mod template;

pub use command::{check_commands, command_for};
pub use duration::duration;
pub use pipeline::{EvaluationData, Folder, PipelineFile, Step, Work, fill_command, read_pipeline};
pub use space::{read_assignment, read_parameter, write_parameter, write_space};
pub use study::{SpaceFile, StudyFile, read_space, read_study};
