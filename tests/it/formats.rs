//! Models that were made elsewhere: ONNX files, and folders with a predict command.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use graven_domain::market::learnware::Format;
use graven_models::{Hints, Predictor, Trust, export, format_of, score};
use graven_table::Table;
use serde_json::{Value, json};

use crate::home::{Home, Ran, column, files_in};

/// The files that `onnx_models.py` writes, by their paths.
static MADE: LazyLock<Vec<(String, Vec<u8>)>> = LazyLock::new(|| {
    let home = Home::new();
    let mut python = home.program("python3");
    python.env("ORT_DISABLE_TELEMETRY", "1").args(["-c", include_str!("onnx_models.py")]);
    Ran::from(python.output().unwrap()).exited(0);
    let files = ["", "split", "astray"].into_iter().flat_map(|folder| files_in(&home.path(folder)));
    let name = |file: &Path| file.strip_prefix(home.path("")).unwrap().to_str().unwrap().to_owned();
    files.filter(|file| file.is_file()).map(|file| (name(&file), fs::read(file).unwrap())).collect()
});

fn with_onnx_models() -> Home {
    let home = Home::new();
    MADE.iter().for_each(|(name, bytes)| home.write(name, bytes));
    home
}

fn table(home: &Home, name: &str) -> Table {
    Table::parse(home.read(name).as_bytes(), name).unwrap()
}

#[track_caller]
fn assert_predicts(home: &Home, path: &str, table: &str, expected: &str) {
    home.json(&format!("model add m {path}"));
    let rows = home.list(&format!("predict m {table}"));
    let expected: Value = serde_json::from_str(&home.read(&format!("{expected}.json"))).unwrap();
    assert_eq!((rows.len(), rows[0].as_object().unwrap().len()), (200, expected.as_object().unwrap().len()));
    let number = |cell: &Value| cell.as_f64().or(cell.as_bool().map(f64::from));
    for (name, cells) in expected.as_object().unwrap() {
        for (ours, theirs) in column(&rows, &format!("/{name}")).iter().zip(cells.as_array().unwrap()) {
            let near = number(ours).zip(number(theirs)).is_some_and(|(a, b)| (a - b).abs() < 1e-4);
            assert!(near || ours == theirs, "{name} of {path}: {ours}, not {theirs}");
        }
    }
}

#[track_caller]
fn assert_refused(home: &Home, path: &str, arguments: &str, words: &str) {
    home.json(&format!("model add m {path}"));
    let refusal = home.refusal(&format!("predict m {arguments}"), 2);
    assert!(refusal.contains(words), "{refusal}");
}

#[test]
fn onnx_models_predict_what_their_makers_do() {
    let home = with_onnx_models();
    for name in "forest plain numbered binary bayes margins boosted double single named logits".split(' ') {
        assert_predicts(&home, &format!("{name}.onnx"), "table.csv", name);
    }
    assert_predicts(&home, "imputed.onnx", "gaps.csv", "imputed");
    assert_predicts(&home, "split", "table.csv", "split/net");
}

#[test]
fn an_exported_onnx_model_finds_its_columns_by_name() {
    let home = with_onnx_models();
    let data = table(&home, "table.csv");
    let reversed = |line: &str| line.rsplit(',').collect::<Vec<_>>().join(",") + "\n";
    home.write("reversed.csv", home.read("table.csv").lines().map(reversed).collect::<String>());
    let columns = ["a", "b", "child count"].map(String::from);
    for (name, copy) in [("forest", "one"), ("named", "two"), ("split/net", "three")] {
        let hints = Hints { columns: &columns, target: Some("kind") };
        export(&home.path(&format!("{name}.onnx")), &home.path(copy), &data, hints).unwrap();
        assert_eq!(format_of(&home.path(copy)).unwrap(), Format::Onnx);
        assert_predicts(&home, copy, "reversed.csv", name);
    }
    let forest = Predictor::open(&home.path("one"), Trust::default()).unwrap();
    assert_eq!((forest.needs(), forest.target()), (columns.to_vec(), Some("kind")));
    assert!(score(&forest.predict(&data, 1).unwrap(), &data, "kind").unwrap()["skill"].0 > 0.6);
    let many = data.take(&(0..50_000).map(|row| row % 200).collect::<Vec<_>>());
    assert_eq!(forest.predict(&many, 2).unwrap().label(49_999), forest.predict(&data, 1).unwrap().label(199));
}

#[test]
fn a_broken_or_mismatched_onnx_model_gets_a_clear_message() {
    let home = with_onnx_models();
    home.write("cut.onnx", &fs::read(home.path("forest.onnx")).unwrap()[..900]);
    home.write("half.csv", "colour,b,child count\nred,1,2.5\n");
    assert_refused(&home, "cut.onnx", "table.csv", "cut.onnx is not an ONNX model, or is damaged");
    assert_refused(&home, "forest.onnx", "penguins.csv", "takes 3 columns, but penguins.csv has");
    assert_refused(&home, "named.onnx", "gaps.csv", "column \"colour\" is not in gaps.csv");
    assert_refused(&home, "named.onnx", "half.csv", "takes whole numbers for \"child count\"");
    assert_refused(&home, "double.onnx", "gaps.csv", "predicts NaN for row 1 of gaps.csv");
    assert_refused(&home, "split/net.onnx", "table.csv", "not a file in the model's folder");
    assert_refused(&home, "table.csv", "table.csv", "no .onnx file and no predict command");
    let astray = Predictor::open(&home.path("astray"), Trust::default()).err().unwrap();
    assert!(astray.message.contains("\"../split/net.data\", which is not a file in"), "{astray}");
}

#[test]
fn without_the_runtime_only_onnx_fails_and_says_how_to_get_it() {
    let home = with_onnx_models().with("ORT_DYLIB_PATH", "penguins.csv");
    assert_refused(&home, "forest.onnx", "table.csv", "pip install --upgrade onnxruntime");
    home.fit("");
    assert_eq!(home.list("predict penguins penguins.csv").len(), 344);
}

#[test]
fn a_command_runs_only_when_allowed_and_sees_no_token_or_target() {
    let home = Home::new().with("GRAVEN_MARKET_TOKEN", "secret");
    home.write("t.csv", "y;x\n1;1.234,5\n2;-\n");
    home.write("m/predict.toml", "command = ['sh', 'run.sh', '{input}', '{output}']\ntarget = 'y'");
    home.write("m/run.sh", r#"sed "1s/x/prediction/; 2s/^/$GRAVEN_MARKET_TOKEN/; s/\"\"/7/" "$1" >"$2""#);
    assert_refused(&home, "m", "t.csv", r#"["sh", "run.sh", "{input}", "{output}"] | pass --allow-commands"#);
    let rows = home.list("predict m t.csv --allow-commands");
    assert_eq!(column(&rows, "/prediction"), [1234.5, 7.0]);
}

fn with_script(home: &Home, script: &str) {
    home.write("t.csv", "x\n1\n2\n");
    home.write("m/predict.sh", script);
}

#[test]
fn a_script_needs_no_manifest() {
    let home = Home::new();
    for (output, second) in [
        ("3\n4.5", json!({"prediction": 4.5})),
        ("prediction\nb\na", json!({"prediction": "a", "proba_a": 1.0, "proba_b": 0.0})),
        ("proba_0,proba_1\n1,0\n.2,.8", json!({"prediction": "1", "proba_0": 0.2, "proba_1": 0.8})),
    ] {
        with_script(&home, &format!("grep -q 2 && echo '{output}'"));
        home.json("model add m m");
        assert_eq!(home.list("predict m t.csv --allow-commands")[1], second);
    }
}

#[test]
fn a_command_that_misbehaves_gets_a_clear_message() {
    let home = Home::new();
    let refused = |script, words| {
        with_script(&home, script);
        assert_refused(&home, "m", "t.csv --allow-commands", words);
    };
    refused("echo prediction; echo 1", "wrote 1 predictions for 2 rows");
    refused("echo no weights >&2; exit 3", "exited with status 3: no weights");
    refused("true", "wrote nothing");
    refused("echo 1; echo nan", "predicts NaN for row 2");
    refused("echo proba_a,proba_b; echo 1,1; echo 0,1", "row 1 that do not sum to 1");
    home.write("m/predict.toml", "seconds = 1");
    refused("sleep 60", "did not finish in 1 s");
    home.write("m/predict.toml", "colums = ['x']");
    refused("true", "unknown field `colums`");
}

#[test]
fn an_exported_command_names_its_columns_and_carries_no_rows() {
    let home = Home::new();
    home.write("t.csv", "a,b,y\n1,5,0\n2,6,1\n");
    home.write("m/predict.sh", "head -1 | grep -qx a,b && echo 0 && echo 1");
    home.write("m/.env", "KEY=secret");
    let (data, hints) = (table(&home, "t.csv"), Hints { columns: &[], target: Some("y") });
    export(&home.path("m"), &home.path("copy"), &data, hints).unwrap();
    assert_eq!(files_in(&home.path("copy")), ["copy/predict.sh", "copy/predict.toml"].map(|f| home.path(f)));
    let copy = Predictor::open(&home.path("copy"), Trust { commands: true }).unwrap();
    assert_eq!(copy.needs(), ["a", "b"]);
    assert_eq!(score(&copy.predict(&data, 1).unwrap(), &data, "y").unwrap()["accuracy"].0, 1.0);
    home.write("m/data/train.csv", "y,b,a\n1,6,2\n");
    let refusal = export(&home.path("m"), &home.path("other"), &data, hints).unwrap_err();
    assert_eq!(refusal.message, "train.csv in the model's folder holds rows of t.csv");
}
