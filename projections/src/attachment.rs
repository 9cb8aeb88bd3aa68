//! The files that are kept with each run.

use graven_domain::run::Attachment;
use graven_values::RunId;

use crate::db::{Db, Result, json};

pub(crate) const SCHEMA: &str = "
    CREATE TABLE attachments (run TEXT, path TEXT, doc TEXT NOT NULL, PRIMARY KEY (run, path)) WITHOUT ROWID;";

pub(crate) fn keep(db: &Db, run: RunId, attachment: &Attachment) -> Result<()> {
    let run = run.to_string();
    for path in db.texts("SELECT path FROM attachments WHERE run = ?", [&run])? {
        if attachment.displaces(&path) {
            db.write("DELETE FROM attachments WHERE run = ? AND path = ?", (&run, path))?;
        }
    }
    db.write("INSERT INTO attachments VALUES (?, ?, ?)", (run, &attachment.path, json(attachment)?))
}

impl Db {
    pub fn attachments(&self, run: RunId) -> Result<Vec<Attachment>> {
        self.docs("SELECT doc FROM attachments WHERE run = ? ORDER BY path", [run.to_string()])
    }
}
