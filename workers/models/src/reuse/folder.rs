//! A composite's files. Their paths are fixed, so a manifest cannot name one outside the folder.

use std::fs;
use std::path::{Path, PathBuf};

use graven_values::{Code, Error, Layout, OrFail, Result};
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::{Composite, MAX_MEMBERS, Method, Recipe, Request, blame};

pub const CORRECTION: &str = "correction.bin";
pub const SCALE: &str = "scale.bin";
const VERSION: u32 = 1;
/// Composites may lie inside one another this deep.
const MAX_NESTING: usize = 8;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    version: u32,
    pub method: Method,
    pub target: Option<String>,
    pub members: Vec<Entry>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub layout: Option<Layout>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    pub name: String,
    pub weight: f64,
}

pub fn member(at: usize) -> String {
    format!("members/{at}")
}

pub fn sketch(at: usize) -> String {
    format!("members/{at}.sketch")
}

impl Manifest {
    pub fn read(folder: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let (bytes, damaged) = (read(folder, Composite::FILE)?, format!("{} is damaged", Composite::FILE));
        let Versioned { version } = serde_json::from_slice(&bytes).or_fail(Code::Corrupt, &damaged)?;
        if version > VERSION {
            let message =
                format!("the model has format version {version}, and this graven reads up to {VERSION}");
            return Err(Error::invalid(message).hint("upgrade graven"));
        }
        let manifest: Self = serde_json::from_slice(&bytes).or_fail(Code::Corrupt, &damaged)?;
        let weights = || manifest.members.iter().map(|member| member.weight);
        if weights().len() > MAX_MEMBERS
            || weights().any(|weight| weight <= 0.0)
            || (weights().sum::<f64>() - 1.0).abs() > 1e-6
        {
            return Err(Error::corrupt(format!(
                "{damaged}: it needs 1 to {MAX_MEMBERS} members, whose weights are above 0 and sum to 1"
            )));
        }
        Ok(manifest)
    }
}

/// The path of a part, which no link may lead elsewhere.
pub fn inside(folder: &Path, part: &str) -> Result<PathBuf> {
    let lacks = format!("the model lacks {part}");
    let path = folder.canonicalize().or_fail(Code::Corrupt, &lacks)?.join(part);
    if path.canonicalize().or_fail(Code::Corrupt, &lacks)? != path {
        return Err(Error::corrupt(format!("{part} of the model is a link")).hint("put a copy in its place"));
    }
    Ok(path)
}

pub fn read(folder: &Path, part: &str) -> Result<Vec<u8>> {
    fs::read(inside(folder, part)?).or_fail(Code::Corrupt, format!("cannot read {part} of the model"))
}

/// Refuses a model that nests too deep, given the composites around it.
pub fn check_nesting(folder: &Path, around: usize) -> Result<()> {
    if !folder.join(Composite::FILE).exists() {
        return Ok(());
    }
    if around >= MAX_NESTING {
        return Err(Error::invalid(format!("reused models lie more than {MAX_NESTING} deep in one another"))
            .hint("reuse the models inside them directly"));
    }
    let members = Manifest::read(folder)?.members.len();
    (0..members).try_for_each(|at| check_nesting(&inside(folder, &member(at))?, around + 1))
}

pub fn check_empty(to: &Path) -> Result<()> {
    match fs::read_dir(to).or_fail(Code::InvalidInput, format!("cannot use {}", to.display()))?.next() {
        Some(_) => Err(Error::invalid(format!("{} is not empty", to.display()))),
        None => Ok(()),
    }
}

pub fn write(request: &Request, recipe: Recipe, target: Option<&str>, to: &Path) -> Result<()> {
    let Recipe { method, weights, correction, .. } = recipe;
    let kept: Vec<_> = request.members.iter().zip(weights).filter(|(_, weight)| *weight > 0.0).collect();
    if method == Method::Single {
        return copy(&kept[0].0.folder, to);
    }
    let put = |part: &str, bytes: &[u8]| {
        fs::write(to.join(part), bytes).or_fail(Code::Unavailable, format!("cannot write {part}"))
    };
    let island = request.island.as_ref().filter(|_| method == Method::Selector);
    for (at, (kept, _)) in kept.iter().enumerate() {
        check_nesting(&kept.folder, 1).map_err(blame(&kept.name))?;
        copy(&kept.folder, &to.join(member(at)))?;
        if let Some(bytes) = island.and(kept.sketch.as_ref()) {
            put(&sketch(at), bytes)?;
        }
    }
    if let Some((_, scale)) = island {
        put(SCALE, scale)?;
    }
    if let Some(mut correction) = correction {
        correction.prune();
        put(CORRECTION, &correction.encode())?;
    }
    let members =
        kept.iter().map(|(kept, weight)| Entry { name: kept.name.clone(), weight: *weight }).collect();
    let (target, layout) = (target.map(str::to_owned), island.map(|(layout, _)| layout.clone()));
    let manifest = Manifest { version: VERSION, method, target, members, layout };
    put(
        Composite::FILE,
        &serde_json::to_vec_pretty(&manifest).or_fail(Code::Internal, "cannot write the manifest")?,
    )
}

fn copy(from: &Path, to: &Path) -> Result<()> {
    let failed = format!("cannot copy {}", from.display());
    if !from.is_dir() {
        return Err(Error::invalid(format!("{failed}: it is not a folder")));
    }
    for entry in WalkDir::new(from) {
        let entry = entry.or_fail(Code::Unavailable, &failed)?;
        let part = entry.path().strip_prefix(from).or_fail(Code::Internal, &failed)?;
        if entry.depth() == 0 || entry.file_type().is_dir() {
            fs::create_dir_all(to.join(part)).or_fail(Code::Unavailable, &failed)?;
        } else if entry.file_type().is_file() {
            fs::copy(entry.path(), to.join(part)).or_fail(Code::Unavailable, &failed)?;
        } else {
            return Err(Error::invalid(format!("{failed}: {} is not a plain file", part.display())));
        }
    }
    Ok(())
}
