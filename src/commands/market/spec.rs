//! `graven market spec`, and how every command is told to sketch.

use std::fs;
use std::path::{Path, PathBuf};

use graven_client::Client;
use graven_sketches::Kind;
use graven_table::Table;
use graven_values::{Code, Error, IslandId, OrFail, Result};
use graven_workers::market::{Preview, Recipe, preview};
use serde_json::json;

use crate::commands::Answer;
use crate::context::Context;
use crate::input;
use crate::output::note;

#[derive(clap::Args)]
pub struct Args {
    #[arg(long, value_name = "TABLE")]
    data: PathBuf,
    /// Its column of labels [default: the island's, if the table has it]
    #[arg(long, value_name = "COL")]
    target: Option<String>,
    /// Sketch it for this island [default: the one that suits the table]
    #[arg(long, value_name = "ID")]
    island: Option<IslandId>,
    #[command(flatten)]
    sketching: Sketching,
    /// Write it here, for --spec
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct Sketching {
    /// The kind of sketch: rkme, centres or columns [default: rkme]
    #[arg(long)]
    kind: Option<String>,
    /// Leave these columns out of the sketch
    #[arg(long, value_delimiter = ',', value_name = "COLS")]
    ignore: Vec<String>,
}

impl Sketching {
    /// For the `table` that was read from `path`.
    pub fn recipe(self, path: &Path, table: &Table) -> Result<Recipe> {
        let kind = self.kind.map(|name| input::choice::<Kind>(&name, "kind of sketch")).transpose()?;
        let images = Recipe::images_beside(path, table);
        Ok(Recipe { kind: kind.unwrap_or_default(), ignore: self.ignore, images, threads: input::cores() })
    }
}

impl Args {
    pub fn run(self, context: &Context, market: &Client) -> Result<Answer> {
        let table = super::table(&self.data)?;
        if self
            .output
            .as_ref()
            .is_some_and(|path| fs::canonicalize(path).ok() == fs::canonicalize(&self.data).ok())
        {
            return Err(Error::invalid("--output would overwrite the table").hint("name another file"));
        }
        let recipe = self.sketching.recipe(&self.data, &table)?;
        let Preview { island, sketch } =
            preview(market, &table, self.target.as_deref(), self.island, &recipe)?;
        note(match island {
            Some(island) => format!("sketched for island {island}; nothing of the table was sent"),
            None => "no island fits, so all columns were sketched; nothing of the table was sent".to_owned(),
        });
        let Some(path) = self.output else {
            return context.output.show(&sketch, |sketch| crate::text::printable(&format!("{sketch:#}")));
        };
        fs::write(&path, format!("{sketch:#}\n"))
            .or_fail(Code::InvalidInput, format_args!("cannot write {}", path.display()))?;
        let report = json!({"island": island, "output": path.to_string_lossy()});
        context.output.show(&report, |_| format!("Wrote the sketch to {}.", path.display()))
    }
}
