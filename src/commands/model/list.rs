//! `graven model list` and `graven model search`

use std::collections::BTreeMap;

use graven_client::model::{Model, ModelFilter};
use graven_values::{Name, Result};

use crate::commands::Answer;
use crate::context::Context;
use crate::search::SearchArgs;
use crate::text;

#[derive(clap::Args)]
pub struct ListArgs {
    /// Only those with all of these tags
    #[arg(long, value_delimiter = ',')]
    tags: Vec<Name>,
    /// Group by name, study, dataset, or a key of the metadata
    #[arg(long, value_name = "KEY")]
    group_by: Option<String>,
    #[command(flatten)]
    search: SearchArgs,
}

impl ListArgs {
    pub fn run(self, context: &Context, name: Option<Name>, text: String) -> Result<Answer> {
        let models =
            context.client()?.models(&ModelFilter { name, text, tags: self.tags }, &self.search.into())?;
        let Some(key) = self.group_by else { return context.output.show(&*models, table) };
        let mut groups: BTreeMap<String, Vec<Model>> = BTreeMap::new();
        models.into_iter().for_each(|model| groups.entry(group_of(&model, &key)).or_default().push(model));
        let group = |(value, models): (&String, &Vec<Model>)| {
            format!("{}\n{}", text::printable(&format!("{key} = {value}")), table(models))
        };
        context.output.show(&groups, |groups| groups.iter().map(group).collect::<Vec<_>>().join("\n\n"))
    }
}

fn group_of(model: &Model, key: &str) -> String {
    match (model.metadata.get(key), key) {
        (Some(value), _) => value.to_string(),
        (None, "name") => model.name.to_string(),
        (None, "study") => text::or_blank(model.study.as_ref()),
        (None, "dataset") => text::or_blank(model.trained_on.as_ref().map(|data| &data.dataset)),
        (None, _) => String::new(),
    }
}

fn table(models: &[Model]) -> String {
    let row = |model: &Model| {
        let mut metrics = model.metrics.clone();
        metrics.retain(|key, _| model.table.as_ref().is_none_or(|table| table.metric == *key));
        let (aliases, tags) = (text::list(&model.aliases), text::list(&model.tags));
        [
            model.model.clone(),
            aliases,
            text::metrics(&metrics),
            tags,
            data(model),
            text::bytes(model.files.bytes),
            text::time(model.created),
        ]
    };
    text::table(&["model", "aliases", "metrics", "tags", "data", "size", "created"], models.iter().map(row))
}

pub fn data(model: &Model) -> String {
    text::or_blank(
        model
            .trained_on
            .as_ref()
            .map(|data| format!("{}@{}", data.dataset, model.merged_as.unwrap_or(data.commit).short())),
    )
}
