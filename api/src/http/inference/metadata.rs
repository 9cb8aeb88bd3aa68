//! What the protocol tells of the server and of a model.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use graven_app::serving::Served;
use graven_domain::market::learnware::Format;
use serde_json::{Value, json};

use super::Failure;
use super::datatype::Datatype;
use super::finder::{Admitted, Found};
use super::outputs::{PREDICTION, PROBA, PROBABILITIES};
use crate::http::reply::blocking;
use crate::http::{Shared, health};

pub async fn live() -> Json<Value> {
    Json(json!({"live": true}))
}

pub async fn ready(shared: State<Arc<Shared>>) -> (StatusCode, Json<Value>) {
    let (status, _) = health::ready(shared).await;
    (status, Json(json!({"ready": status.is_success()})))
}

pub async fn server(_: Admitted) -> Json<Value> {
    Json(
        json!({"name": "graven", "version": env!("CARGO_PKG_VERSION"), "extensions": ["binary_tensor_data"]}),
    )
}

pub async fn model_ready(Found(model): Found) -> Json<Value> {
    Json(json!({"name": model.name, "ready": true}))
}

pub async fn model(
    State(shared): State<Arc<Shared>>,
    Admitted(principal): Admitted,
    Found(model): Found,
) -> Result<Json<Value>, Failure> {
    let describe = move || {
        let versions = shared.session(principal).model_versions(&model.name)?;
        Ok(Json(json!({
            "name": model.name,
            "versions": Vec::from_iter(versions.iter().map(u32::to_string)),
            "platform": if model.format == Format::Onnx { "onnx_onnxv1" } else { "graven" },
            "inputs": inputs(&model),
            "outputs": outputs(&model),
        })))
    };
    Ok(blocking(describe).await?)
}

/// -1 is any size.
fn tensor(name: &str, datatype: Datatype, shape: &[i64]) -> Value {
    json!({"name": name, "datatype": datatype, "shape": shape})
}

fn inputs(model: &Served) -> Vec<Value> {
    let numeric = &model.signature().numeric;
    let datatype = |at: usize| if numeric.get(at) == Some(&true) { Datatype::Fp64 } else { Datatype::Bytes };
    if model.is_positional() {
        let width = if numeric.is_empty() { -1 } else { numeric.len() as i64 };
        return vec![tensor("input", datatype(0), &[-1, width])];
    }
    model.needs.iter().enumerate().map(|(at, name)| tensor(name, datatype(at), &[-1])).collect()
}

fn outputs(model: &Served) -> Vec<Value> {
    match model.signature().classes.as_deref() {
        None => Vec::new(),
        Some([]) => vec![tensor(PREDICTION, Datatype::Fp64, &[-1])],
        Some(classes) => {
            let each = classes.iter().map(|class| tensor(&format!("{PROBA}{class}"), Datatype::Fp64, &[-1]));
            let all = tensor(PROBABILITIES, Datatype::Fp64, &[-1, classes.len() as i64]);
            [tensor(PREDICTION, Datatype::Bytes, &[-1]), all].into_iter().chain(each).collect()
        }
    }
}
