//! Holds a file's parts on disk until all of its classes are known.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{BufReader, BufWriter, Seek, Write};

use graven_learners::Predictions;
use graven_values::{Code, Error, OrFail, Result};

use super::part::Part;
use super::temporary_file;

const MAX_CLASSES: usize = 1_000;
const DOING: &str = "cannot keep the predictions in a temporary file";

pub struct Spool {
    file: File,
    /// The classes that every part lists first, which are those that the model declares.
    first: Option<Vec<String>>,
    classes: BTreeSet<String>,
    /// What the parts of numbers alone held, up to too many. Beside other parts' labels, they are labels too.
    numbers: BTreeSet<u64>,
}

impl Spool {
    pub fn of(parts: impl Iterator<Item = Result<Part>>) -> Result<Self> {
        let mut spool =
            Self { file: temporary_file()?, first: None, classes: BTreeSet::new(), numbers: BTreeSet::new() };
        for part in parts {
            spool.add(&part?)?;
        }
        Ok(spool)
    }

    fn add(&mut self, part: &Part) -> Result<()> {
        match &part.predictions {
            Predictions::Values(values) => {
                for value in values {
                    if self.numbers.len() <= MAX_CLASSES {
                        self.numbers.insert(value.to_bits());
                    }
                }
            }
            Predictions::Classes { classes, .. } => {
                let first = self.first.get_or_insert_with(|| classes.clone());
                first.truncate(first.iter().zip(classes).take_while(|(ours, theirs)| ours == theirs).count());
                self.classes.extend(classes.iter().cloned());
            }
        }
        let undeclared = self.first.as_ref().map(|first| self.classes.len().saturating_sub(first.len()));
        if undeclared.is_some_and(|count| count.max(self.numbers.len()) > MAX_CLASSES) {
            return Err(Error::invalid(
                "the model gave too many different values to be classes, and not only numbers",
            )
            .hint("have it give a number for every row, or one of a few labels"));
        }
        let mut file = BufWriter::new(&self.file);
        serde_json::to_writer(&mut file, part).or_fail(Code::Unavailable, DOING)?;
        file.flush().or_fail(Code::Unavailable, DOING)
    }

    /// In order, and each with the classes of them all.
    pub fn parts(mut self) -> Result<impl Iterator<Item = Result<Part>>> {
        let all = self.first.take().map(|first| self.all_classes(first));
        self.file.rewind().or_fail(Code::Unavailable, DOING)?;
        let parts = serde_json::Deserializer::from_reader(BufReader::new(self.file)).into_iter::<Part>();
        Ok(parts.map(move |part| {
            let part = part.or_fail(Code::Unavailable, DOING)?;
            Ok(match all.as_ref().filter(|all| all[..] != *part.classes()) {
                Some(all) => Part { predictions: among(&part.predictions, all), ..part },
                None => part,
            })
        }))
    }

    fn all_classes(&self, mut first: Vec<String>) -> Vec<String> {
        let mut others = self.classes.clone();
        let numbers = self.numbers.iter().map(|bits| f64::from_bits(*bits));
        let is_new = |number: &f64| !self.classes.iter().any(|class| class.parse() == Ok(*number));
        others.extend(numbers.filter(is_new).map(|number| number.to_string()));
        others.retain(|class| !first.contains(class));
        first.extend(others);
        first
    }
}

fn among(predictions: &Predictions, all: &[String]) -> Predictions {
    let probabilities = match predictions {
        Predictions::Values(values) => {
            let numbers: Vec<_> = all.iter().map(|class| class.parse::<f64>().ok()).collect();
            let places = values.iter().map(|value| numbers.iter().position(|number| *number == Some(*value)));
            places
                .flat_map(|place| (0..all.len()).map(move |class| f64::from(Some(class) == place)))
                .collect()
        }
        Predictions::Classes { classes, probabilities } => {
            let places: Vec<_> =
                all.iter().map(|class| classes.iter().position(|own| own == class)).collect();
            let rows = probabilities.chunks_exact(classes.len());
            rows.flat_map(|row| places.iter().map(move |place| place.map_or(0.0, |at| row[at]))).collect()
        }
    };
    Predictions::Classes { classes: all.to_vec(), probabilities }
}
