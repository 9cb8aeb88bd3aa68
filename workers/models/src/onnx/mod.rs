//! A model in ONNX, as skl2onnx, onnxmltools and PyTorch export one for a table.

mod file;
pub mod inputs;
mod outputs;
mod runtime;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use graven_learners::Predictions;
use graven_table::{Column, Table};
use graven_values::{Error, Result};
use ort::session::Session;

use crate::layout::name;
use crate::manifest::Manifest;
use file::File;
use inputs::Input;
use outputs::{Gathered, Outputs};

/// Bounds the memory of what the model computes on the way.
const BATCH: usize = 4_096;
/// The largest fixed batch that is filled up with copies of a row.
const MAX_FIXED_BATCH: usize = 1 << 20;
/// For so many rows, it pays to load the model again with threads.
const MANY_ROWS: usize = 50_000;

pub struct Onnx {
    path: PathBuf,
    pub manifest: Manifest,
    /// The files of its weights, relative to its folder.
    pub external: BTreeSet<PathBuf>,
    /// It has no threads of its own, so any number of models may be open.
    session: Mutex<Session>,
    inputs: Vec<Input>,
    pub outputs: Outputs,
}

impl Onnx {
    pub fn open(path: &Path, manifest: Manifest) -> Result<Self> {
        let file = File::read(path)?;
        let external = file.external(path)?;
        let session = load(path, 1)?;
        let inputs: Vec<_> = session.inputs().iter().map(Input::new).collect::<Result<_>>()?;
        if inputs.is_empty() || inputs.iter().any(|input| input.batch > Some(MAX_FIXED_BATCH)) {
            return Err(Error::invalid(format!("{} has no input that takes a few rows", name(path))));
        }
        let outputs = Outputs::new(session.outputs(), &file, &manifest)?;
        Ok(Self { path: path.to_owned(), manifest, external, session: Mutex::new(session), inputs, outputs })
    }

    pub fn needs(&self) -> Vec<String> {
        if self.manifest.columns.is_empty() && inputs::are_named(&self.inputs) {
            return self.inputs.iter().map(|input| input.name.clone()).collect();
        }
        self.manifest.columns.clone()
    }

    /// As many as the inputs take, in their order. `offered` counts only if nothing names them.
    pub fn columns<'t>(&self, offered: &[&'t Column], table: &'t Table) -> Result<Vec<&'t Column>> {
        let listed = &self.manifest.columns;
        if listed.is_empty() {
            return inputs::choose(&self.inputs, offered, table);
        }
        if inputs::share(&self.inputs, listed).is_none() {
            return Err(inputs::mismatch(
                &self.inputs,
                &format!("{} lists {}", Manifest::FILE, listed.len()),
            ));
        }
        listed.iter().map(|name| table.column(name)).collect()
    }

    pub fn predict(&self, table: &Table, threads: usize) -> Result<Predictions> {
        if threads > 1 && table.rows() >= MANY_ROWS {
            return self.run(&mut load(&self.path, threads)?, table);
        }
        self.run(&mut self.session.lock().unwrap_or_else(PoisonError::into_inner), table)
    }

    fn run(&self, session: &mut Session, table: &Table) -> Result<Predictions> {
        let columns = self.columns(&self.manifest.all_but_target(table), table)?;
        let shares = self.inputs.iter().zip(inputs::share(&self.inputs, &columns).unwrap_or_default());
        let cells: Vec<_> =
            shares.map(|(input, columns)| Ok((input, input.read(columns, table)?))).collect::<Result<_>>()?;
        let fixed = self.inputs.iter().find_map(|input| input.batch);
        let (size, mut gathered) = (fixed.unwrap_or(BATCH), Gathered::default());
        for first in (0..table.rows()).step_by(size) {
            let mut rows: Vec<usize> = (first..table.rows().min(first + size)).collect();
            let real = rows.len();
            rows.resize(fixed.unwrap_or(real), first);
            let tensors = cells.iter().map(|(input, cells)| Ok((&*input.name, input.tensor(cells, &rows)?)));
            let batch = session.run(tensors.collect::<Result<Vec<_>>>()?).map_err(|cause| {
                Error::invalid(format!("the model fails on {}: {cause}", table.name()))
                    .hint("check that it gets the columns, and the categories, that it was trained on")
            })?;
            let wanted = [&self.outputs.label, &self.outputs.scores].map(|name| batch.get(name.as_ref()?));
            self.outputs.gather(wanted, real, rows.len(), &mut gathered)?;
        }
        self.outputs.predictions(gathered, table.rows())
    }
}

fn load(path: &Path, threads: usize) -> Result<Session> {
    let environment = runtime::environment()?;
    let load = || -> ort::Result<_> {
        Session::builder(environment)?.with_intra_threads(threads)?.commit_from_file(path)
    };
    load().map_err(|cause| {
        let cause = cause.to_string().replace(&*path.to_string_lossy(), &name(path));
        Error::invalid(format!("ONNX Runtime cannot load {}: {}", name(path), cause.trim_end())).hint(
            "export the model again, or run `pip install --upgrade onnxruntime` if it is of a newer ONNX",
        )
    })
}
