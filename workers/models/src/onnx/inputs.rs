//! Gives a table's columns to a model's inputs.

use graven_table::{Categories, Column, Kind, Table};
use graven_values::{Code, Error, OrFail, Result};
use ort::value::{DynValue, Outlet, Tensor, TensorElementType as Element, ValueType};

use crate::manifest::Manifest;

pub struct Input {
    pub name: String,
    element: Element,
    /// The rows that it takes at a time, if that is fixed.
    pub batch: Option<usize>,
    /// `None` if it takes any number of columns.
    width: Option<usize>,
    /// Whether it has a dimension for columns.
    is_matrix: bool,
}

/// An input's columns.
pub enum Cells<'t> {
    Numbers(Vec<Vec<f64>>),
    /// With the code of each row, which tells a gap.
    Texts(Vec<(&'t Column, Vec<u32>)>),
}

impl Input {
    pub fn new(outlet: &Outlet) -> Result<Self> {
        use Element::{Bool, Float32, Float64, Int32, Int64, String};
        match outlet.dtype() {
            ValueType::Tensor {
                ty: ty @ (Float32 | Float64 | Int32 | Int64 | Bool | String), shape, ..
            } if shape.len() <= 2 => {
                let fixed = |at: usize| {
                    shape.get(at).and_then(|size| usize::try_from(*size).ok()).filter(|size| *size > 0)
                };
                let is_matrix = shape.len() != 1;
                let width = if is_matrix { fixed(1) } else { Some(1) };
                Ok(Self { name: outlet.name().to_owned(), element: *ty, batch: fixed(0), width, is_matrix })
            }
            other => {
                Err(Error::invalid(format!("the model's input {:?} is {other}, not a table", outlet.name()))
                    .hint("export it with inputs of the shape [rows, columns], or give it a predict command"))
            }
        }
    }

    pub fn read<'t>(&self, columns: &[&'t Column], table: &Table) -> Result<Cells<'t>> {
        if self.element == Element::String {
            return Ok(Cells::Texts(
                columns.iter().map(|column| (*column, column.categories().codes.clone())).collect(),
            ));
        }
        let whole = !matches!(self.element, Element::Float32 | Element::Float64);
        let read = |column: &&Column| {
            let numbers = numbers(column)?;
            let Some(row) = numbers.iter().position(|number| whole && number.fract() != 0.0) else {
                return Ok(numbers);
            };
            let (name, cell) = (column.name(), column.text(row));
            let place = format!("row {} of {}", row + 1, table.name());
            Err(Error::invalid(format!(
                "the model takes whole numbers for {name:?}, but {place} has {cell:?}"
            ))
            .hint("correct the cell, or export the model with a float input"))
        };
        columns.iter().map(read).collect::<Result<_>>().map(Cells::Numbers)
    }

    pub fn tensor(&self, cells: &Cells, rows: &[usize]) -> Result<DynValue> {
        let shape = |width: usize| if self.is_matrix { vec![rows.len(), width] } else { vec![rows.len()] };
        let tensor = match cells {
            Cells::Texts(columns) => {
                let texts = rows.iter().flat_map(|&row| {
                    let text = move |column: &Column| column.text(row).trim().to_owned();
                    columns.iter().map(move |(column, codes)| match codes[row] {
                        Categories::GAP => String::new(),
                        _ => text(column),
                    })
                });
                Tensor::from_string_array((shape(columns.len()), &*texts.collect::<Vec<_>>()))
                    .map(Tensor::into_dyn)
            }
            Cells::Numbers(columns) => {
                let numbers = rows.iter().flat_map(|&row| columns.iter().map(move |column| column[row]));
                macro_rules! tensor {
                    ($convert:expr) => {
                        Tensor::from_array((shape(columns.len()), numbers.map($convert).collect::<Vec<_>>()))
                            .map(Tensor::into_dyn)
                    };
                }
                match self.element {
                    Element::Float32 => tensor!(|number| number as f32),
                    Element::Int64 => tensor!(|number| number as i64),
                    Element::Int32 => tensor!(|number| number as i32),
                    Element::Bool => tensor!(|number| number != 0.0),
                    _ => tensor!(std::convert::identity),
                }
            }
        };
        tensor.or_fail(Code::InvalidInput, format!("cannot fill the model's input {:?}", self.name))
    }
}

/// As in NumPy, true is 1 and false is 0.
pub fn numbers(column: &Column) -> Result<Vec<f64>> {
    column.numbers().map(|numbers| numbers.into_owned()).or_else(|error| {
        let number = |code| match code {
            Categories::UNSEEN => Err(error.clone()),
            Categories::GAP => Ok(f64::NAN),
            truth => Ok(f64::from(truth)),
        };
        column.codes_among(&["false".to_owned(), "true".to_owned()]).into_iter().map(number).collect()
    })
}

/// Whether each input is one column, after which it is named.
pub fn are_named(inputs: &[Input]) -> bool {
    inputs.len() > 1 && inputs.iter().all(|input| input.width == Some(1))
}

/// The columns for inputs that no manifest describes: by name, or else those of `offered` in order.
pub fn choose<'t>(inputs: &[Input], offered: &[&'t Column], table: &'t Table) -> Result<Vec<&'t Column>> {
    let by_name = inputs.iter().map(|input| named(&input.name, table)).collect::<Result<Vec<_>>>();
    if are_named(inputs) || by_name.as_ref().is_ok_and(|columns| share(inputs, columns).is_some()) {
        return by_name;
    }
    let takes_text = inputs.iter().any(|input| input.element == Element::String);
    let suits = |column: &&Column| takes_text || column.kind() == Kind::Number || numbers(column).is_ok();
    let columns: Vec<_> = offered.iter().copied().filter(suits).collect();
    if share(inputs, &columns).is_some() {
        return Ok(columns);
    }
    let names: Vec<_> = columns.iter().map(|column| column.name()).collect();
    let kind = if takes_text { "" } else { " of numbers" };
    Err(mismatch(inputs, &format!("{} has {}{kind}: {}", table.name(), names.len(), names.join(", "))))
}

/// skl2onnx writes `_` for each character of a name that is neither a letter nor a digit.
pub fn named<'t>(name: &str, table: &'t Table) -> Result<&'t Column> {
    let plain =
        |name: &str| name.replace(|c: char| !c.is_alphanumeric(), "_").trim_start_matches('_').to_lowercase();
    table.column(name).or_else(|error| {
        let alike: Vec<_> =
            table.columns().iter().filter(|column| plain(column.name()) == plain(name)).collect();
        if let [column] = alike[..] { Ok(column) } else { Err(error) }
    })
}

/// Deals the columns out in order, if they are as many as the inputs take.
pub fn share<'c, T>(inputs: &[Input], mut columns: &'c [T]) -> Option<Vec<&'c [T]>> {
    let free = columns.len().checked_sub(fixed_width(inputs))?;
    let take = |input: &Input| columns.split_off(..input.width.unwrap_or(free.max(1)));
    inputs.iter().map(take).collect::<Option<_>>().filter(|_| columns.is_empty())
}

fn fixed_width(inputs: &[Input]) -> usize {
    inputs.iter().filter_map(|input| input.width).fold(0, usize::saturating_add)
}

pub fn mismatch(inputs: &[Input], given: &str) -> Error {
    let least = if inputs.iter().all(|input| input.width.is_some()) { "" } else { "more than " };
    Error::invalid(format!("the model takes {least}{} columns, but {given}", fixed_width(inputs))).hint(
        format!(
            r#"list its columns in order, as in columns = ["age", "income"], in a {} in one folder with it"#,
            Manifest::FILE
        ),
    )
}
