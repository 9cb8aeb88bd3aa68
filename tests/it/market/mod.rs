//! The learnware market, as owners and users meet it.

mod demo;
mod foreign;
mod privacy;
mod proxy;
mod publishing;
mod searching;
mod sketches;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::Value;

use crate::home::Home;

/// Sales around one place. A model that learned elsewhere does badly on them.
#[derive(Clone, Copy)]
struct Sales {
    place: f64,
    rows: usize,
    seed: u64,
    /// What all numbers are multiplied by.
    unit: f64,
    /// How the price follows the area.
    slope: f64,
}

impl Sales {
    fn at(place: u32) -> Self {
        Self { place: place.into(), rows: 300, seed: place.into(), unit: 1.0, slope: 3.0 }
    }

    /// Other rows from the same place.
    fn newcomer(self, rows: usize) -> Self {
        Self { rows, seed: self.seed + 1000, ..self }
    }

    fn csv(self) -> String {
        let mut rng = StdRng::seed_from_u64(self.seed);
        let row = |_| {
            let [area, age, noise] = [(); 3].map(|()| rng.random_range(-5.0..5.0));
            let (kind, extra) = [("cottage", 0.0), ("terrace", 4.0)][rng.random_range(0..2)];
            let price = 100.0 + 3.0 * self.place + self.slope * area - age + extra + noise / 5.0;
            let [area, age, price] =
                [50.0 + self.place + area, 20.0 + age, price].map(|value| value * self.unit);
            format!("{area:.5},{age:.5},{kind},{price:.5}\n")
        };
        format!("area,age,kind,price\n{}", (0..self.rows).map(row).collect::<String>())
    }

    fn unlabelled(self) -> String {
        self.csv().lines().flat_map(|line| [line.rsplit_once(',').unwrap().0, "\n"]).collect()
    }
}

fn fit(home: &Home, name: &str, table: &str) {
    home.write(&format!("{name}.csv"), table);
    home.json(&format!("fit {name}.csv --target price --trials 2 --budget 60s"));
}

#[track_caller]
fn publish(home: &Home, name: &str, table: &str, more: &str) -> Value {
    fit(home, name, table);
    home.json(&format!("market publish {name} --data {name}.csv {more}"))
}

/// A market with an owner `pN` at each place.
fn stocked(places: &[u32], unit: f64) -> Home {
    let home = Home::new();
    for place in places {
        let sales = Sales { unit, ..Sales::at(*place) };
        publish(&home, &format!("p{place}"), &sales.csv(), "--tags pricing --description 'House prices'");
    }
    home
}

fn id(answer: &Value) -> &str {
    answer["learnware"].as_str().unwrap()
}

fn models(found: &Value) -> Vec<&str> {
    found["results"].as_array().unwrap().iter().map(|hit| hit["model"].as_str().unwrap()).collect()
}

fn predictions(home: &Home, model: &Value, table: &str) -> Vec<f64> {
    let rows = home.list(&format!("predict {} {table}", model.as_str().unwrap()));
    rows.iter().map(|row| row["prediction"].as_f64().unwrap()).collect()
}
