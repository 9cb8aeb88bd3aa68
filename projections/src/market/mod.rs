//! The market: islands, learnwares, and the indexes by which they are found.

mod codes;
mod island;
mod learnware;
mod tags;
mod words;

pub use self::island::IslandView;
pub(crate) use self::island::project as project_island;
pub(crate) use self::learnware::project as project_learnware;
pub use self::learnware::{LearnwareView, Scope};
pub(crate) use self::tags::project as project_tags;

/// A learnware is `listed` until it is replaced or withdrawn. Only those are in the indexes, by the
/// position of the event that published them.
pub(crate) const SCHEMA: &str = "
    CREATE TABLE islands (position INTEGER PRIMARY KEY, id TEXT UNIQUE, doc TEXT NOT NULL);
    CREATE TABLE island_coders (id TEXT PRIMARY KEY, coder BLOB NOT NULL);
    CREATE TABLE island_codes (island TEXT, joint INTEGER, chunk INTEGER, ids BLOB NOT NULL, codes BLOB NOT NULL);
    CREATE UNIQUE INDEX codes_by_island ON island_codes (island, joint, chunk);
    CREATE TABLE learnwares (position INTEGER PRIMARY KEY, id TEXT UNIQUE, island TEXT, listed INTEGER,
        chunk INTEGER, line TEXT, skill REAL, doc TEXT NOT NULL);
    CREATE INDEX learnwares_by_island ON learnwares (island, chunk) WHERE listed;
    CREATE INDEX learnwares_by_line ON learnwares (line) WHERE listed;
    CREATE INDEX learnwares_by_skill ON learnwares (skill, island) WHERE listed;
    CREATE TABLE sketches (position INTEGER PRIMARY KEY, sketch BLOB NOT NULL);
    CREATE TABLE learnware_tags (tag TEXT, position INTEGER, PRIMARY KEY (tag, position)) WITHOUT ROWID;
    CREATE TABLE learnware_terms (term TEXT, position INTEGER, weight REAL, PRIMARY KEY (term, position)) WITHOUT ROWID;
    CREATE TABLE tag_library (one INTEGER PRIMARY KEY, doc TEXT NOT NULL);";
