//! What was erased, when and why, and what was built on it.

use std::collections::HashSet;

use graven_domain::Record;
use graven_domain::erasure::{Erasable, ErasureEvent};
use graven_values::{Error, Hash, Name, PackId, Stored};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::db::{Db, Result, int, json, number_at};
use crate::market::LearnwareView;
use crate::model::ModelView;

pub(crate) const SCHEMA: &str = "
    CREATE TABLE erasures (subject TEXT PRIMARY KEY, doc TEXT NOT NULL) WITHOUT ROWID;
    CREATE TABLE erased_packs (id TEXT PRIMARY KEY, subject TEXT NOT NULL) WITHOUT ROWID;
    CREATE TABLE file_erasures (position INTEGER PRIMARY KEY, dataset TEXT NOT NULL, doc TEXT NOT NULL);
    CREATE TABLE replaced_packs (position INTEGER PRIMARY KEY, id TEXT NOT NULL, heirs TEXT NOT NULL, doc TEXT NOT NULL);
    CREATE INDEX replaced_packs_by_id ON replaced_packs (id);";

#[derive(Clone, Serialize, Deserialize)]
pub struct Notice {
    pub reason: String,
    pub time: Timestamp,
    pub actor: String,
}

#[derive(Serialize, Deserialize)]
pub struct FileErasure {
    pub files: Vec<Hash>,
    pub notice: Notice,
}

impl Notice {
    fn of(record: &Record, reason: String) -> Self {
        Self { reason, time: record.time, actor: record.actor.clone() }
    }

    /// What whoever asks for the bytes is told.
    pub fn refusal(&self, subject: &Erasable) -> Error {
        let subject = match subject {
            Erasable::Model(name, version) => format!("model {name}@{version}"),
            Erasable::Output(run) => format!("the output of run {run}"),
        };
        let Self { reason, time, actor } = self;
        Error::not_found(format!("{subject} was erased at {time:.0} by {actor}: {reason}"))
            .hint("its bytes are gone for good; its hashes and metrics stay in the log")
    }
}

pub(crate) fn project(db: &Db, record: &Record, subject: &Erasable, event: ErasureEvent) -> Result<()> {
    let (ErasureEvent::BytesErased { reason, trees }, subject) = (event, subject.to_string());
    db.write("INSERT INTO erasures VALUES (?, ?)", (&subject, json(&Notice::of(record, reason))?))?;
    let mut packs = trees.iter().flat_map(|tree| &tree.packs);
    packs.try_for_each(|id| {
        db.write("INSERT OR IGNORE INTO erased_packs VALUES (?, ?)", (json(id)?, &subject))
    })
}

pub(crate) fn project_files(
    db: &Db,
    record: &Record,
    dataset: &Name,
    reason: String,
    files: Vec<Hash>,
) -> Result<()> {
    let erasure = FileErasure { files, notice: Notice::of(record, reason) };
    db.write(
        "INSERT INTO file_erasures VALUES (?, ?, ?)",
        (int(record.position.0), &**dataset, json(&erasure)?),
    )
}

pub(crate) fn project_replacement(
    db: &Db,
    record: &Record,
    (pack, heirs): (PackId, &[PackId]),
    reason: String,
    files: Vec<Hash>,
) -> Result<()> {
    let erasure = FileErasure { files, notice: Notice::of(record, reason) };
    let row = (int(record.position.0), pack.to_string(), json(&heirs)?, json(&erasure)?);
    db.write("INSERT INTO replaced_packs VALUES (?, ?, ?, ?)", row)
}

impl Db {
    pub(crate) fn replacements_of(&self, pack: PackId) -> Result<Vec<PackId>> {
        Ok(self.doc("SELECT heirs FROM replaced_packs WHERE id = ?", [pack.to_string()])?.unwrap_or_default())
    }

    /// The erasures that replaced these packs, or their heirs at any remove.
    fn erasures_replacing(&self, packs: &[PackId]) -> Result<Vec<FileErasure>> {
        let sql = "
            WITH RECURSIVE line (id) AS (
                SELECT value FROM json_each(?)
                UNION SELECT heir.value FROM line JOIN replaced_packs AS old ON old.id = line.id, json_each(old.heirs) AS heir)
            SELECT doc FROM replaced_packs WHERE id IN line ORDER BY position";
        self.docs(sql, [json(&packs)?])
    }

    pub fn erasure(&self, subject: &Erasable) -> Result<Option<Notice>> {
        self.doc("SELECT doc FROM erasures WHERE subject = ?", [subject.to_string()])
    }

    /// Every erased model and output.
    pub fn erased(&self) -> Result<Vec<Erasable>> {
        self.texts("SELECT subject FROM erasures", [])?.iter().map(|text| Ok(text.parse()?)).collect()
    }

    /// The erased model or output that this pack held.
    pub fn erased_with(&self, pack: PackId) -> Result<Option<Erasable>> {
        let subject = self.texts("SELECT subject FROM erased_packs WHERE id = ?", [json(&pack)?])?.pop();
        Ok(subject.map(|text| text.parse()).transpose()?)
    }

    /// How many `DatasetErased` events the dataset has had.
    pub fn erasure_count(&self, dataset: &Name) -> Result<u64> {
        let sql = "SELECT count(*) FROM file_erasures WHERE dataset = ?";
        Ok(self.rows(sql, [&**dataset], |row| number_at(row, 0))?.pop().unwrap_or(0))
    }

    /// The positions of the erasures that apply to a tree in these packs: those of its dataset that came
    /// after them all. A later commit of an erased file has stored it in a newer pack, and so keeps it.
    pub(crate) fn erasures_after(&self, packs: &[PackId]) -> Result<Vec<u64>> {
        let sql = "
            SELECT erasure.position FROM file_erasures AS erasure, (
                SELECT dataset, max(position) AS newest, count(*) AS known FROM dataset_packs
                WHERE id IN (SELECT value FROM json_each(?))) AS tree
            WHERE erasure.dataset = tree.dataset AND erasure.position > newest AND known = ? ORDER BY 1";
        self.rows(sql, (json(&packs)?, int(packs.len() as u64)), |row| number_at(row, 0))
    }

    /// The erasures that apply to a tree in these packs, oldest first.
    pub fn file_erasures(&self, packs: &[PackId]) -> Result<Vec<FileErasure>> {
        let sql = "SELECT doc FROM file_erasures WHERE position IN (SELECT value FROM json_each(?)) ORDER BY position";
        // A tree is a dataset's or it is not, so one of the two lists is empty.
        let mut erasures = self.docs(sql, [json(&self.erasures_after(packs)?)?])?;
        erasures.extend(self.erasures_replacing(packs)?);
        Ok(erasures)
    }

    /// The hashes of the files that count as absent from this tree.
    pub fn erased_in(&self, tree: &Stored) -> Result<HashSet<Hash>> {
        Ok(self.file_erasures(&tree.packs)?.into_iter().flat_map(|erasure| erasure.files).collect())
    }

    pub fn all_models(&self) -> Result<Vec<ModelView>> {
        self.docs("SELECT doc FROM models ORDER BY position", [])
    }

    /// Those that are not withdrawn, and that their owners call by one of these NAME@VERSION.
    pub fn learnwares_called(&self, models: &[String]) -> Result<Vec<LearnwareView>> {
        let sql = "SELECT doc FROM learnwares WHERE NOT doc ->> 'withdrawn'
            AND doc ->> '$.listing.model' IN (SELECT value FROM json_each(?)) ORDER BY position";
        self.docs(sql, [json(&models)?])
    }
}
