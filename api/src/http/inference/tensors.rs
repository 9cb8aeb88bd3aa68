//! The protocol's inference request: a tensor for each column, or one for them all.

use std::borrow::Cow;

use axum::response::Response;
use graven_app::serving::Served;
use graven_learners::Predictions;
use graven_table::{Table, Value};
use graven_values::{Error, Result};
use serde::Deserialize;

use super::datatype::{Datatype, widen};
use super::json::{self, Elements};
use super::outputs::{self, Wanted};
use super::{Body, Dialect, REQUEST, check_rows};

const EXAMPLE: &str =
    r#"send {"inputs": [{"name": "age", "datatype": "FP64", "shape": [1], "data": [39]}, …]}"#;
/// Of all the tensors. One takes more memory than its byte or two in the body.
const MOST_ELEMENTS: usize = 10_000_000;
/// Of a tensor that holds all the columns.
const WIDEST: usize = 100_000;

#[derive(Deserialize)]
struct Request<'a> {
    id: Option<String>,
    parameters: Option<Parameters>,
    #[serde(borrow)]
    inputs: Vec<Input<'a>>,
    outputs: Option<Vec<Output>>,
}

#[derive(Deserialize)]
struct Input<'a> {
    #[serde(borrow)]
    name: Cow<'a, str>,
    shape: Vec<usize>,
    datatype: Datatype,
    parameters: Option<Parameters>,
    #[serde(borrow)]
    data: Option<Elements<'a>>,
}

#[derive(Deserialize)]
struct Output {
    name: String,
    parameters: Option<Parameters>,
}

/// Those of a request, an input or an output. Others are ignored.
#[derive(Clone, Copy, Deserialize)]
struct Parameters {
    binary_data_output: Option<bool>,
    binary_data_size: Option<usize>,
    binary_data: Option<bool>,
}

type Column<'a> = (Cow<'a, str>, Vec<Value<'a>>);

/// What the request says of its answer.
pub struct Tensors {
    pub id: Option<String>,
    /// With none, the usual ones.
    pub outputs: Vec<Wanted>,
    pub binary: bool,
}

impl Dialect for Tensors {
    fn read(model: &Served, body: &Body) -> Result<(Self, Table)> {
        let (text, mut bytes) = body.parts()?;
        let text = json::strict(text)?;
        let Request { id, parameters, inputs, outputs } = serde_json::from_str(&text)
            .map_err(|cause| Error::invalid(format!("cannot read {REQUEST}: {cause}")).hint(EXAMPLE))?;
        let (is_alone, mut columns) = (inputs.len() == 1, Vec::with_capacity(inputs.len()));
        let mut elements = 0;
        for mut input in inputs {
            let (rows, width) = input.size()?;
            elements += rows * width;
            if elements > MOST_ELEMENTS {
                return Err(Error::invalid(format!("{REQUEST} has more than {MOST_ELEMENTS} elements"))
                    .hint("send fewer rows at a time"));
            }
            let values = input.values(rows * width, &mut bytes)?;
            match width {
                1 if !(is_alone && input.shape.len() == 2 && model.needs.len() == 1) => {
                    columns.push((input.name, values));
                }
                _ if is_alone => columns = split(values, width, model.matrix_columns(width)?),
                _ => return Err(input.fault(format!("has {width} columns, but is not the only input"))),
            }
        }
        if !bytes.is_empty() {
            return Err(Error::invalid(format!(
                "{REQUEST} ends with {} bytes that belong to no input",
                bytes.len()
            )));
        }
        let binary = parameters.and_then(|given| given.binary_data_output).unwrap_or(false);
        let wanted = |Output { name, parameters }| Wanted {
            name,
            binary: parameters.and_then(|given| given.binary_data).unwrap_or(binary),
        };
        let outputs = outputs.into_iter().flatten().map(wanted).collect();
        Ok((Self { id, outputs, binary }, Table::of_values(REQUEST, &columns)?))
    }

    fn write(self, model: &Served, predictions: &Predictions) -> Result<Response> {
        outputs::write(self, model, predictions)
    }
}

impl<'a> Input<'a> {
    fn fault(&self, what: String) -> Error {
        Error::invalid(format!("the input {:?} {what}", self.name))
    }

    /// Its rows and columns.
    fn size(&self) -> Result<(usize, usize)> {
        let (rows, width) = match self.shape[..] {
            [rows] => (rows, 1),
            [rows, width @ 1..=WIDEST] => (rows, width),
            _ => {
                let fault = self.fault(format!("has the shape {:?}", self.shape));
                return Err(fault.hint("give [rows] or [rows, columns]"));
            }
        };
        check_rows(rows).map(|()| (rows, width))
    }

    /// A binary tensor is taken off the front of `bytes`.
    fn values(&mut self, count: usize, bytes: &mut &'a [u8]) -> Result<Vec<Value<'a>>> {
        let mut values = match (self.data.take(), self.parameters.and_then(|given| given.binary_data_size)) {
            (Some(Elements(values)), None) => values,
            (None, Some(size)) => self.decode(size, count, bytes)?,
            _ => {
                return Err(
                    self.fault("must have either `data` or the parameter `binary_data_size`".to_owned())
                );
            }
        };
        if values.len() != count {
            return Err(self.fault(format!("has the shape {:?}, but {} elements", self.shape, values.len())));
        }
        if self.datatype == Datatype::Fp32 {
            values.iter_mut().for_each(widen);
        }
        Ok(values)
    }

    fn decode(&self, size: usize, count: usize, bytes: &mut &'a [u8]) -> Result<Vec<Value<'a>>> {
        let lacking = || self.fault(format!("has {size} bytes, which are not all in the body"));
        let (mut own, mut values) = (bytes.split_off(..size).ok_or_else(lacking)?, Vec::new());
        while !own.is_empty() {
            if values.len() == count {
                return Err(self.fault(format!("has more bytes than the shape {:?} holds", self.shape)));
            }
            let broken =
                || self.fault(format!("has an element that is no whole {}, or no UTF-8", self.datatype));
            values.push(self.datatype.take(&mut own).ok_or_else(broken)?);
        }
        Ok(values)
    }
}

/// The columns of a row-major matrix, numbered if they have no names.
fn split<'a>(values: Vec<Value<'a>>, width: usize, names: Option<&'a [String]>) -> Vec<Column<'a>> {
    let name = |at: usize| names.map_or_else(|| at.to_string().into(), |names| Cow::from(&names[at]));
    let mut columns: Vec<_> =
        (0..width).map(|at| (name(at), Vec::with_capacity(values.len() / width))).collect();
    values.into_iter().enumerate().for_each(|(at, value)| columns[at % width].1.push(value));
    columns
}
