use graven_values::{Params, Space};
use serde_json::{Value, json};

fn space(parameters: Value) -> Result<Space, String> {
    serde_json::from_value(parameters).map_err(|error| error.to_string())
}

#[test]
fn an_impossible_space_is_refused_with_its_cause() {
    let choice = |name: &str, parent: &str| json!({"name": name, "type": "choice", "choices": [1], "when": {parent: [1]}});
    for (parameters, cause) in [
        (json!([{"name": "x", "type": "float", "min": 2, "max": 1}]), "above max"),
        (json!([{"name": "x", "type": "float", "min": 0, "max": 1, "log": true}]), "above 0"),
        (json!([{"name": "x", "type": "int", "min": 0, "max": 9, "step": 0}]), "step"),
        (json!([{"name": "x", "type": "choice", "choices": [2, 2.0]}]), "twice"),
        (json!([choice("a", "b"), choice("b", "a")]), "cycle"),
        (json!([choice("a", "z")]), "not in the space"),
    ] {
        assert!(space(parameters).unwrap_err().contains(cause), "{cause}");
    }
}

#[test]
fn a_combination_takes_its_parameters_types_and_loses_those_that_do_not_apply() {
    let space = space(json!([
        {"name": "momentum", "type": "float", "min": 0, "max": 1, "when": {"optimizer": ["sgd"]}},
        {"name": "optimizer", "type": "choice", "choices": ["adam", "sgd"]},
    ]));
    let conform = |given| {
        json!(space.as_ref().unwrap().conform(&serde_json::from_value::<Params>(given).unwrap()).unwrap())
    };
    assert_eq!(
        conform(json!({"optimizer": "sgd", "momentum": 1})),
        json!({"optimizer": "sgd", "momentum": 1.0})
    );
    assert_eq!(conform(json!({"optimizer": "adam", "momentum": 1})), json!({"optimizer": "adam"}));
}
