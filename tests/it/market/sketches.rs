use serde_json::{Value, json};

use super::{Sales, fit, stocked};
use crate::home::Home;

#[test]
fn a_small_table_has_a_small_sketch_and_a_tiny_one_has_none() {
    let home = Home::new();
    let spec = |rows| {
        home.write("t.csv", Sales { rows, ..Sales::at(0) }.csv());
        "market spec --data t.csv --target price"
    };
    let points = |rows| home.json(spec(rows))["shares"].as_array().unwrap().len();
    assert!((1..=6).contains(&points(30)) && points(300) > 6);
    assert!(home.refusal(spec(3), 2).contains("rows"));
}

#[test]
fn a_far_outlier_is_not_in_the_sketch() {
    let home = Home::new();
    home.write("t.csv", Sales { rows: 10_000, ..Sales::at(0) }.csv() + "1000000,20,cottage,100\n");
    let area = home.json("market spec --data t.csv")["features"][1].take();
    assert_eq!(area["name"], "area");
    let mut numbers = ["means", "spreads"].iter().flat_map(|field| area[field].as_array().unwrap());
    assert!(numbers.all(|number| number.as_f64().unwrap() < 70.0), "{area}");
}

#[test]
fn a_sketch_that_is_damaged_or_of_another_kind_is_refused() {
    let home = stocked(&[0], 1.0);
    fit(&home, "other", &Sales::at(9).csv());
    let sound = home.json("market spec --data other.csv");
    let changed = |pointer: &str, value: Value| {
        let mut sketch = sound.clone();
        *sketch.pointer_mut(pointer).unwrap() = value;
        sketch.to_string()
    };
    for (sketch, why) in [
        (changed("/features/0/means/0", json!("?")).replace("\"?\"", "NaN"), "NaN"),
        (changed("/features/0/means/0", Value::Null), "NaN"),
        (changed("/kernel", json!("laplace")), "another kernel"),
        (changed("/features/0/map", json!("date")), "the island's is number"),
    ] {
        home.write("bad.json", sketch);
        for command in ["search", "publish other --data other.csv"] {
            let refusal = home.refusal(&format!("market {command} --spec bad.json"), 2);
            assert!(refusal.contains(why), "{refusal}");
        }
    }
    home.json("market spec --data penguins.csv --target species --output birds.json");
    assert_eq!(home.json("market search --spec birds.json")["island"], Value::Null);
    assert!(
        home.refusal("market publish other --data other.csv --spec birds.json", 2)
            .contains("the island has not")
    );
    home.write("sound.json", sound.to_string());
    home.json("market publish other --data other.csv --spec sound.json");
}
