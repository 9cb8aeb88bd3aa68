//! Models that graven did not train.

use super::{Sales, id, models, predictions, publish};
use crate::home::{Home, Ran};

const TRAIN: &str = r#"
import numpy as np
from skl2onnx import to_onnx
from sklearn.ensemble import RandomForestRegressor

def read(name):
    table = np.loadtxt(name, delimiter=",", skiprows=1, usecols=(0, 1, 3))
    return table[:, :2].astype(np.float32), table[:, 2]

x, y = read("theirs.csv")
forest = RandomForestRegressor(20, random_state=0).fit(x, y)
open("forest.onnx", "wb").write(to_onnx(forest, x[:1]).SerializeToString())
print(forest.predict(read("mine.csv")[0]).tolist())
"#;

#[test]
fn a_scikit_learn_model_is_published_found_and_reused_with_its_own_predictions() {
    let home = Home::new();
    home.write("theirs.csv", Sales::at(20).csv());
    home.write("mine.csv", Sales::at(20).newcomer(50).csv());
    let trained = Ran::from(home.program("python3").args(["-c", TRAIN]).output().unwrap()).exited(0);
    let expected: Vec<f64> = serde_json::from_str(&trained.out).unwrap();
    let own = publish(&home, "p0", &Sales::at(0).csv(), "");
    assert!(home.refusal("market publish forest.onnx --data theirs.csv", 2).contains("--target"));
    let offer = home.json("market publish forest.onnx --data theirs.csv --target price --ignore kind");
    assert_eq!((&offer["island"], &offer["held_out"]), (&own["island"], &false.into()));

    let found = home.json("market search --data mine.csv");
    assert_eq!(models(&found), ["forest", "p0@1"]);
    let reused = home.json(&format!("market reuse {}", id(&found["results"][0])));
    let got = predictions(&home, &reused["model"], "mine.csv");
    assert_eq!(got.len(), expected.len());
    assert!(got.iter().zip(&expected).all(|(got, expected)| (got / expected - 1.0).abs() < 1e-5), "{got:?}");

    let bare = home.with("ORT_DYLIB_PATH", "none.so").json("market search --data mine.csv");
    assert_eq!((models(&bare), &bare["passed_over"]), (vec!["p0@1"], &1.into()));
}

#[test]
fn a_command_runs_only_with_agreement_and_never_sees_the_markets_token() {
    let home = Home::new().with("GRAVEN_MARKET_TOKEN", "secret");
    let script = "awk -F, 'NR == 1 { print \"prediction\"; next } { print 3 * $1 - $2 - 28 }'";
    let ran = home.path("ran");
    home.write("rule/predict.sh", format!("echo \"token=$GRAVEN_MARKET_TOKEN\" > {ran:?}\n{script}\n"));
    home.write("sales.csv", Sales::at(0).csv());
    let agreed = |line: &str| {
        assert!(!ran.exists(), "{line}");
        let answer = home.json(&format!("{line} --allow-commands"));
        assert_eq!(home.read("ran"), "token=\n");
        std::fs::remove_file(&ran).unwrap();
        answer
    };
    let line = "market publish ./rule --data sales.csv --target price";
    assert!(home.refusal(line, 2).contains("--allow-commands"));
    let offer = agreed(line);

    let line = "market search --data sales.csv";
    let wary = home.json(line);
    assert_eq!((models(&wary), &wary["passed_over"]), (vec![], &1.into()));
    assert!(wary["notes"].to_string().contains("--allow-commands"), "{wary}");
    assert_eq!(models(&agreed(line)), ["rule"]);

    let line = format!("market reuse {} --data sales.csv --name mine", id(&offer));
    assert!(home.refusal(&line, 2).contains("--allow-commands"));
    agreed(&line);
    assert!(home.refusal("predict mine sales.csv", 2).contains("--allow-commands"));
    agreed("predict mine sales.csv");
}
