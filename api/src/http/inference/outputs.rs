//! The protocol's inference response.

use axum::http::{HeaderValue, header};
use axum::response::Response;
use graven_app::serving::Served;
use graven_learners::Predictions;
use graven_values::{Error, Result};
use serde::Serialize;

use super::body::JSON_LENGTH;
use super::datatype::Datatype;
use super::json;
use super::tensors::Tensors;

pub const PREDICTION: &str = "prediction";
pub const PROBABILITIES: &str = "probabilities";
/// Before a class's name, for its probability.
pub const PROBA: &str = "proba_";

pub struct Wanted {
    pub name: String,
    pub binary: bool,
}

#[derive(Serialize)]
struct Answer<'a> {
    model_name: &'a str,
    model_version: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<&'a str>,
    outputs: Vec<Output<'a>>,
}

#[derive(Serialize)]
struct Output<'a> {
    name: &'a str,
    datatype: Datatype,
    shape: Vec<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    parameters: Option<Binary>,
    #[serde(skip_serializing_if = "Option::is_none")]
    data: Option<Data<'a>>,
}

#[derive(Serialize)]
struct Binary {
    binary_data_size: usize,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Data<'a> {
    Numbers(Vec<f64>),
    Labels(Vec<&'a str>),
}

pub fn write(asked: Tensors, model: &Served, predictions: &Predictions) -> Result<Response> {
    let usual = &[PREDICTION, PROBABILITIES][..if classes(predictions).is_empty() { 1 } else { 2 }];
    let usual = usual.iter().filter(|_| asked.outputs.is_empty()).map(|name| (*name, asked.binary));
    let (mut outputs, mut bytes) = (Vec::<Output>::new(), Vec::new());
    for (name, binary) in usual.chain(asked.outputs.iter().map(|wanted| (&*wanted.name, wanted.binary))) {
        if outputs.iter().any(|other| other.name == name) {
            return Err(Error::invalid(format!("the output {name:?} is asked for twice")));
        }
        let mut output = Output::of(name, predictions)?;
        output.parameters = output.data.take_if(|_| binary).map(|data| data.append_to(&mut bytes));
        outputs.push(output);
    }
    let (model_version, id) = (model.version.to_string(), asked.id.as_deref());
    let text = json::encode(&Answer { model_name: &model.name, model_version, id, outputs })?;
    if bytes.is_empty() {
        return Ok(json::response(text));
    }
    let length = HeaderValue::from(text.len());
    let mut response = Response::new([text, bytes].concat().into());
    let kind = HeaderValue::from_static("application/octet-stream");
    response.headers_mut().extend([(header::CONTENT_TYPE, kind), (JSON_LENGTH, length)]);
    Ok(response)
}

pub fn classes(predictions: &Predictions) -> &[String] {
    if let Predictions::Classes { classes, .. } = predictions { classes } else { &[] }
}

impl<'a> Output<'a> {
    fn of(name: &'a str, predictions: &'a Predictions) -> Result<Self> {
        let (rows, classes) = (predictions.rows(), classes(predictions));
        let class =
            name.strip_prefix(PROBA).and_then(|class| classes.iter().position(|other| other == class));
        let (shape, data) = match (predictions, name, class) {
            (Predictions::Values(values), PREDICTION, _) => (vec![rows], Data::Numbers(values.clone())),
            (_, PREDICTION, _) => {
                (vec![rows], Data::Labels((0..rows).filter_map(|row| predictions.label(row)).collect()))
            }
            (Predictions::Classes { probabilities, .. }, PROBABILITIES, _) => {
                (vec![rows, classes.len()], Data::Numbers(probabilities.clone()))
            }
            (Predictions::Classes { probabilities, .. }, _, Some(class)) => (
                vec![rows],
                Data::Numbers(probabilities.chunks(classes.len()).map(|row| row[class]).collect()),
            ),
            _ => {
                let all = classes.first().map(|_| PROBABILITIES);
                let known = [PREDICTION].into_iter().chain(all).map(str::to_owned);
                let known = known.chain(classes.iter().map(|class| format!("{PROBA}{class}")));
                return Err(Error::invalid(format!("the model has no output {name:?}")).suggest(name, known));
            }
        };
        let datatype = if matches!(data, Data::Numbers(_)) { Datatype::Fp64 } else { Datatype::Bytes };
        Ok(Self { name, datatype, shape, parameters: None, data: Some(data) })
    }
}

impl Data<'_> {
    fn append_to(self, bytes: &mut Vec<u8>) -> Binary {
        let before = bytes.len();
        match self {
            Self::Numbers(numbers) => bytes.extend(numbers.into_iter().flat_map(f64::to_le_bytes)),
            Self::Labels(labels) => labels.into_iter().for_each(|label| {
                bytes.extend((label.len() as u32).to_le_bytes());
                bytes.extend(label.as_bytes());
            }),
        }
        Binary { binary_data_size: bytes.len() - before }
    }
}
