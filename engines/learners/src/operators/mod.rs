//! The operator library: what each operator takes and gives, and the pipelines that they form.

mod library;
pub(crate) mod menu;
mod own;
mod pipeline;
pub(crate) mod settings;

use graven_values::{Params, Space};
use serde::{Deserialize, Serialize};

pub use library::library;
pub(crate) use library::names;
pub use own::{Lesson, Matrix, Own, Program, Runner};
pub use pipeline::{find, names_in};

/// What passes between operators. An operator keeps what earlier ones have achieved.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Form {
    Table,
    /// Numbers, which may have gaps, and categories.
    Features,
    /// Features without gaps.
    Filled,
    /// Features without categories.
    Encoded,
    /// Both filled and encoded.
    Dense,
    /// Dense, and of like size.
    Scaled,
    /// Log odds, or the standardised target.
    Margins,
}

#[derive(Clone, Debug, Serialize)]
pub struct Operator {
    pub name: String,
    pub about: String,
    pub takes: Form,
    pub gives: Form,
    pub space: Space,
    /// The point of the space that is tried first.
    pub usual: Params,
    #[serde(skip)]
    pub own: Option<Own>,
}

impl Operator {
    pub fn learns(&self) -> bool {
        self.gives == Form::Margins
    }
}
