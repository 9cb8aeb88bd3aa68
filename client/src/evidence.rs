//! A model's story as a file that anyone can check with the log's public key alone.

use std::fs;
use std::path::Path;

use graven_blocks::{Entry, Tree, Working};
use graven_domain::Record;
use graven_domain::reference::{ModelRef, Which};
use graven_domain::story::{Excerpt, Story};
use graven_proofs::{Checkpoint, check_key, later_keys, names_key};
use graven_values::{Code, Error, Hash, OrFail, Result};
use serde::{Deserialize, Serialize};

use crate::Client;
use crate::proof::{Proven, handovers};

const FORMAT: &str = "graven story 1";

/// Nothing in it is believed until [`Evidence::check`] has tied it to the key.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Evidence {
    format: String,
    /// NAME@VERSION.
    pub model: String,
    /// Of a model that is one file. The root hash covers it, so a renamed copy cannot be checked without it.
    file_name: Option<String>,
    checkpoint: String,
    /// For information only.
    pub key: String,
    /// They lead from any earlier key of the log to the one that signed.
    handovers: Vec<String>,
    pub events: Vec<Proven>,
}

pub struct Checked {
    pub checkpoint: Checkpoint,
    pub story: Story,
    /// Of the model's files.
    pub root: Hash,
}

impl Client {
    pub fn evidence(&self, wanted: &ModelRef) -> Result<Evidence> {
        let story = self.story(wanted)?;
        let signed = self.signed_checkpoint()?;
        let positions: Vec<_> = story.positions.iter().map(|position| position.0).collect();
        let evidence = Evidence {
            format: FORMAT.to_owned(),
            file_name: self.only_file(&story.tree.name.parse()?)?,
            model: story.tree.name,
            events: self.prove(&positions, Checkpoint::claimed(&signed.note)?.size)?,
            handovers: handovers(&self.public_keys()?).into_iter().map(str::to_owned).collect(),
            checkpoint: signed.note,
            key: signed.key,
        };
        evidence.check(&evidence.key)?;
        Ok(evidence)
    }

    /// A model whose files are gone can still be proved.
    fn only_file(&self, model: &ModelRef) -> Result<Option<String>> {
        let files = self.model(model).map(|found| Some(found.files).filter(|files| files.files == 1));
        match files.and_then(|files| files.map(|files| self.tree(&files)).transpose()) {
            Ok(tree) => Ok(tree.and_then(|tree| Some(tree.files().next()?.0.to_str()?.to_owned()))),
            Err(error) if matches!(error.code, Code::NotFound | Code::Conflict) => Ok(None),
            Err(error) => Err(error),
        }
    }
}

impl Evidence {
    /// Whatever is wrong with the file is `Code::Rejected`.
    pub fn read(json: &[u8]) -> Result<Self> {
        let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
        let read: Self = serde_json::from_slice(json)
            .or_fail(Code::Rejected, "this is not a proof")
            .map_err(|error| error.hint("give the file that `graven audit prove` wrote"))?;
        if read.format != FORMAT {
            return Err(rejected(format!("the proof's format is {:?}, not {FORMAT:?}", read.format)));
        }
        Ok(read)
    }

    pub fn check(&self, key: &str) -> Result<Checked> {
        check_key(key)?;
        self.verify(key).map_err(|error| Error { code: Code::Rejected, ..error })
    }

    fn verify(&self, key: &str) -> Result<Checked> {
        let keys = later_keys(key, &self.handovers.iter().map(String::as_str).collect::<Vec<_>>());
        let signer = keys.iter().find(|key| names_key(&self.checkpoint, key)).map_or(key, String::as_str);
        let checkpoint = Checkpoint::open(&self.checkpoint, signer)?;
        let records = self.events.iter().map(|event| proven_record(&checkpoint, event));
        let excerpt = Excerpt::of(records.collect::<Result<Vec<_>>>()?)?;
        let ModelRef { name, which: Which::Version(version) } = self.model.parse()? else {
            return Err(rejected(format!("the proof names {:?}, which is not NAME@VERSION", self.model)));
        };
        let story = Story::of_model(&excerpt, &name, version)?;
        // Otherwise the proof of a model would also pass for that of one that it began from.
        if story.positions.len() != self.events.len() {
            return Err(rejected(format!(
                "the proof holds events that are no part of the story of {}",
                self.model
            )));
        }
        Ok(Checked { checkpoint, story, root: excerpt.root_of(&name, version)? })
    }

    /// Refuses a file or folder that is not the one with this root.
    pub fn check_files(&self, root: Hash, path: &Path) -> Result<()> {
        let tree = tree_at(path)?;
        let renamed = match (tree.entries().next(), path.is_dir()) {
            (Some((own, Entry::File { file, .. })), false) => (self.file_name.as_deref().into_iter())
                .chain(own.to_str())
                .filter_map(|name| Tree::single(name, file.clone()).ok())
                .collect(),
            _ => vec![],
        };
        if renamed.iter().chain([&tree]).any(|tree| tree.root() == root) {
            return Ok(());
        }
        Err(rejected(format!("{} is not what was registered as {}", path.display(), self.model))
            .hint("give all that `graven model get` wrote, with no file changed, added or made executable"))
    }
}

fn proven_record(checkpoint: &Checkpoint, Proven { position, body, path }: &Proven) -> Result<Record> {
    if !checkpoint.includes(*position, body.as_bytes(), path) {
        return Err(rejected(format!("event {position} is not in the signed log"))
            .hint("its body or its path was changed; use an untouched copy of the proof"));
    }
    let record: Record =
        serde_json::from_str(body).or_fail(Code::Rejected, format_args!("cannot read event {position}"))?;
    if record.position.0 != *position {
        return Err(rejected(format!("event {position} calls itself event {}", record.position)));
    }
    Ok(record)
}

/// Reads every byte: it keeps no cache, and leaves nothing out.
fn tree_at(path: &Path) -> Result<Tree> {
    let path = fs::canonicalize(path)
        .or_fail(Code::InvalidInput, format_args!("cannot read {}", path.display()))
        .map_err(|error| error.hint("check the path"))?;
    match path.parent().filter(|_| !path.is_dir()) {
        Some(folder) => Working::new(folder).tree(&|other| other != path),
        None => Working::new(&path).tree(&|_| false),
    }
}

fn rejected(message: String) -> Error {
    Error::new(Code::Rejected, message)
}
