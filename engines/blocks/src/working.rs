//! A working folder, with the cache that spares reading the files in it that have not changed.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, thread};

use graven_values::{Hash, Result};
use serde::{Deserialize, Serialize};

use crate::chunk::FILE_BLOCKS;
use crate::listing::Listing;
use crate::restore::unwritable;
use crate::scan::{Scan, Skip, unreadable};
use crate::stamp::{FINE_TICK, Stamp};
use crate::writer::{SMALL_FILE_BYTES, changed, file_of};
use crate::{Entry, File, Tree, parallel};

/// Keys the checksum of a saved cache, so that one in another format counts as damaged.
const FORMAT: &str = "graven working folder 1";
/// Reading this much again takes longer than waiting for its stamps to settle.
const WORTH_WAITING_BYTES: u64 = 16 << 20;

pub struct Working {
    folder: PathBuf,
    /// Only settled stamps, each taken before its file was read.
    known: HashMap<OsString, (Stamp, File)>,
    /// What the folder held when it was last marked, and the caller's note on that.
    marked: Listing,
    note: String,
}

/// A folder whose files have been stamped, and not yet read.
pub(crate) struct Look {
    time: SystemTime,
    entries: Vec<(PathBuf, Entry)>,
    pub unknown: Vec<PathBuf>,
    stamps: Vec<Stamp>,
    skipped: Vec<PathBuf>,
}

#[derive(Serialize, Deserialize)]
struct Saved<'a> {
    identity: Identity,
    note: &'a str,
    marked: &'a [u8],
    known: Vec<Row<'a>>,
}

/// A path, its stamp, and the hashes of the file and of its blocks, end to end.
type Row<'a> = (&'a [u8], Stamp, Vec<[u8; 32]>);
/// A folder's inode and time of birth, which tell it from an earlier one at the same path.
type Identity = Option<(u64, Option<SystemTime>)>;

impl Working {
    pub fn new(folder: &Path) -> Self {
        Self { folder: folder.into(), known: HashMap::new(), marked: Listing::default(), note: String::new() }
    }

    /// A cache that is missing, damaged or another folder's is as good as an empty one.
    pub fn load(folder: &Path, cache: &Path) -> Self {
        let bytes = fs::read(cache).unwrap_or_default();
        let whole = bytes.split_first_chunk().filter(|(sum, rest)| **sum == blake3::derive_key(FORMAT, rest));
        let saved = whole.and_then(|(_, rest)| postcard::from_bytes::<Saved>(rest).ok());
        let Some(saved) = saved.filter(|saved| saved.identity == identity(folder)) else {
            return Self::new(folder);
        };
        let mut known = HashMap::with_capacity(saved.known.len());
        known.extend(saved.known.into_iter().filter_map(|(path, stamp, hashes)| {
            let mut hashes = hashes.into_iter().map(Hash);
            let file = File { hash: hashes.next()?, size: stamp.size, blocks: hashes.collect() };
            Some((OsStr::from_bytes(path).into(), (stamp, file)))
        }));
        Self { folder: folder.into(), known, marked: Listing(saved.marked.into()), note: saved.note.into() }
    }

    /// Replaces the file at once. It is not synced: its checksum shows if a crash has torn it.
    pub fn save(&self, cache: &Path) -> Result<()> {
        let known = self.known.iter().map(|(path, (stamp, file))| {
            let hashes = [&file.hash].into_iter().chain(&file.blocks).map(|hash| hash.0);
            (path.as_bytes(), *stamp, hashes.collect())
        });
        let (identity, known) = (identity(&self.folder), known.collect());
        let saved = Saved { identity, note: &self.note, marked: &self.marked.0, known };
        let write = || -> io::Result<()> {
            let bytes = postcard::to_stdvec(&saved).map_err(io::Error::other)?;
            let folder = cache.parent().unwrap_or(cache);
            fs::create_dir_all(folder)?;
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            file.write_all(&blake3::derive_key(FORMAT, &bytes))?;
            file.write_all(&bytes)?;
            Ok(file.persist(cache).map(drop)?)
        };
        write().map_err(unwritable(cache))
    }

    pub fn path(&self) -> &Path {
        &self.folder
    }

    /// Remembers that the folder held `tree`, with a note such as where that came from.
    pub fn mark(&mut self, tree: &Tree, note: String) {
        (self.marked, self.note) = (Listing::of(tree), note);
    }

    pub fn marked(&self) -> Result<Tree> {
        self.marked.decode()
    }

    pub fn note(&self) -> &str {
        &self.note
    }

    /// What the folder holds now. It reads only what the cache cannot vouch for, and stores nothing.
    pub fn tree(&mut self, skip: Skip) -> Result<Tree> {
        Ok(self.tree_and_skipped(skip)?.0)
    }

    pub(crate) fn tree_and_skipped(&mut self, skip: Skip) -> Result<(Tree, Vec<PathBuf>)> {
        let mut look = self.look(skip, |_| true)?;
        let files =
            || look.unknown.iter().zip(&look.stamps).map(|(path, stamp)| (self.folder.join(path), stamp));
        let small = parallel::map(files(), |(path, stamp)| {
            (stamp.size <= SMALL_FILE_BYTES).then(|| hashed(&path, stamp)).transpose()
        })?;
        let read =
            files().zip(small).map(|((path, stamp), entry)| entry.map_or_else(|| hashed(&path, stamp), Ok));
        let read = read.collect::<Result<_>>()?;
        let skipped = std::mem::take(&mut look.skipped);
        Ok((self.learn(look, read)?, skipped))
    }

    /// Takes a file from the cache only if it is also `usable`. Forgets all the others.
    pub(crate) fn look(&mut self, skip: Skip, usable: impl Fn(&File) -> bool) -> Result<Look> {
        let time = SystemTime::now();
        let Scan { files, others, skipped } = Scan::of(&self.folder, &[PathBuf::new()], skip)?;
        let stamps = Stamp::all(&self.folder, &files)?;
        let mut look = Look { time, entries: others, unknown: Vec::new(), stamps: Vec::new(), skipped };
        let mut before = std::mem::replace(&mut self.known, HashMap::with_capacity(files.len()));
        for (path, stamp) in files.into_iter().zip(stamps) {
            match before.remove_entry(path.as_os_str()) {
                Some((key, (was, file))) if was == stamp && usable(&file) => {
                    look.entries
                        .push((path, Entry::File { file: file.clone(), executable: stamp.executable }));
                    self.known.insert(key, (stamp, file));
                }
                _ => {
                    look.unknown.push(path);
                    look.stamps.push(stamp);
                }
            }
        }
        Ok(look)
    }

    /// Completes a look with what its unknown files turned out to hold.
    pub(crate) fn learn(&mut self, mut look: Look, read: Vec<Entry>) -> Result<Tree> {
        for ((path, stamp), entry) in look.unknown.into_iter().zip(look.stamps).zip(read) {
            if let Entry::File { file, .. } = &entry {
                self.remember(&path, stamp, file, look.time);
            }
            look.entries.push((path, entry));
        }
        Tree::from_valid_paths(look.entries).map_err(|_| changed(&self.folder))
    }

    /// Takes these entries as just written by graven. The stamps only save time, so none is an error.
    pub(crate) fn learn_written(&mut self, written: &Tree) {
        let paths: Vec<_> = written.files().map(|(path, _)| path.to_owned()).collect();
        let stamps = Stamp::all(&self.folder, &paths).unwrap_or_default();
        let now = SystemTime::now();
        let fresh: u64 = stamps.iter().filter(|stamp| !stamp.is_settled(now)).map(|stamp| stamp.size).sum();
        if fresh > WORTH_WAITING_BYTES {
            thread::sleep(FINE_TICK);
        }
        let now = SystemTime::now();
        for ((path, file), stamp) in written.files().zip(stamps) {
            self.remember(path, stamp, file, now);
        }
    }

    fn remember(&mut self, path: &Path, stamp: Stamp, file: &File, time: SystemTime) {
        if stamp.is_settled(time) && stamp.size == file.size {
            self.known.insert(path.into(), (stamp, file.clone()));
        }
    }
}

fn identity(folder: &Path) -> Identity {
    fs::metadata(folder).ok().map(|about| (about.ino(), about.created().ok()))
}

/// The entry that storing a file would give. A large one takes all cores.
fn hashed(path: &Path, stamp: &Stamp) -> Result<Entry> {
    let mut source = fs::File::open(path).map_err(unreadable(path))?.take(stamp.size + 1);
    let file = if stamp.size <= SMALL_FILE_BYTES {
        let mut bytes = Vec::with_capacity(stamp.size as usize + 1);
        source.read_to_end(&mut bytes).map_err(unreadable(path))?;
        file_of(&bytes, FILE_BLOCKS.cut(&bytes).map(Hash::of).collect())
    } else {
        let mut whole = blake3::Hasher::new();
        let chunks = FILE_BLOCKS.stream(source);
        let chunks = chunks.inspect(|chunk| _ = whole.update(chunk.as_deref().unwrap_or_default()));
        let blocks = parallel::map(chunks, |chunk| Ok(Hash::of(&chunk.map_err(unreadable(path))?)))?;
        File { hash: whole.finalize().into(), size: whole.count(), blocks }
    };
    Ok(Entry::File { file, executable: stamp.executable })
}
