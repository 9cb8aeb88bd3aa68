//! The format of a backup: a tar file of events, packs and, last, a manifest.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use graven_blocks::MAX_PACK_BYTES;
use graven_domain::Position;
use graven_store::{Edge, MAX_EVENT_BYTES};
use graven_values::{Code, Error, Hash, OrFail, PackId, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Identity;

pub(super) const FORMAT: u32 = 1;
const MANIFEST: &str = "manifest.json";
const EVENTS: &str = "events/";
/// An entry of events ends once it passes this. Tar needs an entry's size before its bytes.
const CHUNK_BYTES: usize = 4 << 20;
/// Room for ten million packs.
const MAX_MANIFEST_BYTES: u64 = 1 << 30;

#[derive(Serialize, Deserialize)]
pub(super) struct Manifest {
    pub format: u32,
    #[serde(flatten)]
    pub identity: Identity,
    pub first: Position,
    pub last: Position,
    pub root_before: String,
    /// The peaks under `root_before`, so that an increment can be checked on its own.
    pub edge_before: String,
    pub root: String,
    pub packs: BTreeMap<PackId, Hash>,
}

impl Manifest {
    /// How many events a log must have to take the archive.
    pub fn since(&self) -> Position {
        Position(self.first.0.saturating_sub(1))
    }
}

fn pack_name(id: PackId) -> String {
    format!("packs/{id}")
}

pub(super) struct Archiver<W: Write> {
    tar: tar::Builder<W>,
    lines: Vec<u8>,
    /// That of the first event in `lines`.
    first: Position,
}

const WRITING: &str = "cannot write the archive";

impl<W: Write> Archiver<W> {
    pub fn new(out: W) -> Self {
        Self { tar: tar::Builder::new(out), lines: Vec::new(), first: Position(0) }
    }

    pub fn event(&mut self, position: Position, body: &[u8]) -> Result<()> {
        if body.contains(&b'\n') {
            return Err(Error::corrupt(format!("the event at position {position} is not one line")));
        }
        if self.lines.is_empty() {
            self.first = position;
        }
        self.lines.extend_from_slice(body);
        self.lines.push(b'\n');
        if self.lines.len() >= CHUNK_BYTES { self.end_chunk() } else { Ok(()) }
    }

    pub fn pack(&mut self, id: PackId, bytes: &[u8]) -> Result<()> {
        self.entry(&pack_name(id), bytes)
    }

    pub fn finish(mut self, manifest: &Manifest) -> Result<()> {
        self.end_chunk()?;
        self.entry(MANIFEST, &serde_json::to_vec_pretty(manifest).or_fail(Code::Internal, WRITING)?)?;
        self.tar.into_inner().and_then(|mut out| out.flush()).or_fail(Code::Unavailable, WRITING)
    }

    fn end_chunk(&mut self) -> Result<()> {
        let lines = std::mem::take(&mut self.lines);
        if lines.is_empty() {
            Ok(())
        } else {
            self.entry(&format!("{EVENTS}{:020}.jsonl", self.first.0), &lines)
        }
    }

    fn entry(&mut self, name: &str, bytes: &[u8]) -> Result<()> {
        let mut header = tar::Header::new_ustar();
        header.set_size(bytes.len() as u64);
        header.set_mode(0o600);
        header.set_uid(0);
        header.set_gid(0);
        header.set_mtime(Timestamp::now().as_second().unsigned_abs());
        self.tar.append_data(&mut header, name, bytes).or_fail(Code::Unavailable, WRITING)
    }
}

/// Entries are looked up by name and read in place. No name is ever used as a path.
struct Entries {
    path: PathBuf,
    file: File,
    /// Each entry's offset and size.
    places: BTreeMap<String, (u64, u64)>,
}

impl Entries {
    fn open(path: &Path) -> Result<Self> {
        let doing = format!("cannot read {}", path.display());
        if !fs::metadata(path).or_fail(Code::InvalidInput, &doing)?.is_file() {
            return Err(Error::invalid(format!("{doing}: it is not a file")).hint(
                "name the file that `graven audit export` wrote; it is read twice, so a pipe will not do",
            ));
        }
        let file = File::open(path).or_fail(Code::InvalidInput, &doing)?;
        // The cause is left out, since it quotes whatever bytes stood in place of a header.
        let places = Self::list(&file).map_err(|_| unsound(path, "it is not a whole tar file"))?;
        Ok(Self { path: path.to_owned(), file, places })
    }

    fn list(file: &File) -> io::Result<BTreeMap<String, (u64, u64)>> {
        let mut tar = tar::Archive::new(file);
        let place = |entry: tar::Entry<_>| {
            (
                String::from_utf8_lossy(&entry.path_bytes()).into_owned(),
                (entry.raw_file_position(), entry.size()),
            )
        };
        tar.entries_with_seek()?.raw(true).map(|entry| entry.map(place)).collect()
    }

    fn read(&self, name: &str, limit: u64) -> Result<Vec<u8>> {
        let place = self.places.get(name).filter(|(_, size)| *size <= limit);
        let (offset, size) = place.ok_or_else(|| unsound(&self.path, format!("it lacks {name}")))?;
        let mut bytes = vec![0; *size as usize];
        let read = self.file.read_exact_at(&mut bytes, *offset);
        read.map(|()| bytes).map_err(|cause| unsound(&self.path, format!("{name}: {cause}")))
    }
}

fn unsound(path: &Path, how: impl Display) -> Error {
    Error::invalid(format!("{} is damaged, cut short or not a backup: {how}", path.display())).hint(
        "use a whole copy of what `graven audit export` wrote; if it was compressed since, decompress it",
    )
}

pub(super) struct Archive {
    entries: Entries,
    pub manifest: Manifest,
}

impl Archive {
    pub fn open(path: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        let entries = Entries::open(path)?;
        let json = entries.read(MANIFEST, MAX_MANIFEST_BYTES)?;
        let unreadable = |cause| unsound(path, format!("{MANIFEST}: {cause}"));
        let Versioned { format } = serde_json::from_slice(&json).map_err(unreadable)?;
        if format != FORMAT {
            return Err(Error::invalid(format!("{} has format {format}, not {FORMAT}", path.display()))
                .hint("upgrade graven"));
        }
        Ok(Self { manifest: serde_json::from_slice(&json).map_err(unreadable)?, entries })
    }

    pub fn name(&self) -> impl Display {
        self.entries.path.display()
    }

    pub fn unsound(&self, how: impl Display) -> Error {
        unsound(&self.entries.path, how)
    }

    pub fn edge_before(&self) -> Result<Edge> {
        let Manifest { first, edge_before, root_before, .. } = &self.manifest;
        let edge = hex::decode(edge_before).ok().and_then(|peaks| Edge::new(self.manifest.since(), &peaks));
        edge.filter(|edge| (1..1 << 62).contains(&first.0) && edge.head().root.to_string() == *root_before)
            .ok_or_else(|| self.unsound("its manifest contradicts itself"))
    }

    /// Shows the events' bodies in order.
    pub fn bodies(&self, mut visit: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        for name in self.entries.places.keys().filter(|name| name.starts_with(EVENTS)) {
            let lines = self.entries.read(name, (CHUNK_BYTES + MAX_EVENT_BYTES) as u64)?;
            lines.split(|byte| *byte == b'\n').filter(|line| !line.is_empty()).try_for_each(&mut visit)?;
        }
        Ok(())
    }

    /// A pack's bytes, if they have the hash that the manifest gives.
    pub fn pack(&self, id: PackId) -> Result<Vec<u8>> {
        let bytes = self.entries.read(&pack_name(id), MAX_PACK_BYTES as u64)?;
        if self.manifest.packs.get(&id) != Some(&Hash::of(&bytes)) {
            return Err(self.unsound(format!("pack {id} does not match the manifest")));
        }
        Ok(bytes)
    }
}
