//! The copy that gets published, and the scores that the market compares.

use graven_learners::{Model, Predictions, score_against};
use graven_table::Table;
use rand::RngExt;

use crate::fixtures::{boosted, fit, model, parse, problem, score, sums, table, values};

fn holds(bytes: &[u8], part: &[u8]) -> bool {
    bytes.windows(part.len()).any(|window| window == part)
}

fn exported(model: &Model, data: &Table) -> Model {
    Model::decode(&model.exported(data).unwrap().0.encode()).unwrap()
}

/// Eight common towns, and `rare` that have four rows each and a target far from the others.
fn towns(rare: usize) -> Table {
    table("town,note,y", 600, 3, |row, random| {
        let (town, effect) = match row / 4 {
            at if at < rare => (format!("hamlet{at}"), 20.0),
            _ => (format!("city{}", row % 8), (row % 8) as f64),
        };
        let word = if row % 75 == 1 { "leprosy" } else { ["cough", "fever"][row / 8 % 2] };
        let y = effect + 3.0 * f64::from(word == "fever") + random.random::<f64>();
        format!("{town},{word} case{row},{y:.3}")
    })
}

#[test]
fn rare_levels_and_words_are_gone_and_predict_as_unseen_ones_do() {
    for rare in [3, 70] {
        let data = towns(rare);
        let model = boosted(&data);
        let (copy, notes) = model.exported(&data).unwrap();
        for secret in ["hamlet", "leprosy"] {
            assert!(holds(&model.encode(), secret.as_bytes()), "{secret}");
            assert!(!holds(&copy.encode(), secret.as_bytes()), "{secret}");
        }
        let known = model.encode().windows(6).filter(|text| text == b"hamlet").count();
        assert!(notes[0].contains(&format!("{known} of the values of \"town\"")), "{notes:?}");
        let copy = Model::decode(&copy.encode()).unwrap();
        let rows = parse("town,note\nhamlet1,leprosy case1\natlantis,malaria case1\ncity7,fever case999\n");
        let (before, after) = (values(&model, &rows), values(&copy, &rows));
        assert_eq!(after[0], after[1]);
        assert!((after[2] - before[2]).abs() < 0.5 && after[2] > 8.0, "{before:?} {after:?}");
    }
}

#[test]
fn a_model_with_nothing_rare_predicts_exactly_as_before() {
    let rows = |seed| {
        table("size,kind,shop,day,y", 4_000, seed, |_, random| {
            let [size, kind, shop, day] = [9, 7, 80, 20].map(|count| random.random_range(0..count));
            let y = f64::from(size + kind % 3 + shop % 5 + day % 7) + random.random::<f64>();
            format!("{size},k{kind},s{shop},2024-03-{:02},{y}", day + 1)
        })
    };
    let model = boosted(&rows(1));
    assert_eq!(model.exported(&rows(1)).unwrap().1, [""; 0]);
    assert_eq!(values(&exported(&model, &rows(1)), &rows(2)), values(&model, &rows(2)));
}

#[test]
fn no_number_of_one_row_is_kept() {
    let data = table("income,stamp,y", 3_000, 5, |_, random| {
        let (a, b): (f64, f64) = random.random();
        format!("{:.5},{:.3},{}", (1.0 / (a + 1e-4)).powi(2), 1.7e9 + 1e4 * b, a + b)
    });
    let model = boosted(&data);
    let copy = exported(&model, &data);
    let numbers = |name| data.column(name).unwrap().numbers().unwrap().into_owned();
    let (incomes, first) = (numbers("income"), numbers("stamp").into_iter().fold(f64::MAX, f64::min));
    let kept = |model: &Model| {
        let bytes = model.encode();
        let stored: std::collections::HashSet<_> = bytes.windows(4).collect();
        let incomes = incomes.iter().filter(|income| stored.contains(&(**income as f32).to_le_bytes()[..]));
        (incomes.count(), holds(&bytes, &first.to_le_bytes()))
    };
    assert!(kept(&model).0 > 50, "{:?}", kept(&model));
    // Four bytes of a large file may match by chance.
    assert!(kept(&copy).0 <= 2 && !kept(&copy).1, "{:?}", kept(&copy));
    let same = values(&model, &data).into_iter().zip(values(&copy, &data)).filter(|(a, b)| a == b).count();
    assert!(same >= 3_000 - 4 * 9, "only the outermost rows may change, but {same} stayed");
    assert!(score(&copy, &data, "r2") > 0.99);
}

#[test]
fn a_rare_class_is_left_out_unless_its_name_says_nothing() {
    let diagnoses = |names: [&str; 3]| {
        table("x,y", 300, 1, |row, random| {
            let class = if row < 6 { 1 } else { row % 2 * 2 };
            format!("{},{}", class as f64 + random.random::<f64>(), names[class])
        })
    };
    let data = diagnoses(["cold", "kuru", "pox"]);
    let copy = exported(&model(&data), &data);
    assert_eq!(copy.classes(), ["cold", "pox"]);
    assert_eq!(score(&copy, &data, "accuracy"), 0.98);
    let data = diagnoses(["0", "1", "2"]);
    assert_eq!(exported(&model(&data), &data).classes(), ["0", "1", "2"]);
    let data = diagnoses(["cold", "kuru", "cold"]);
    assert!(model(&data).exported(&data).unwrap_err().message.contains("fewer than two classes"));
}

#[test]
fn the_tested_model_knows_its_held_out_rows() {
    let data = sums(500, 1);
    let problem = problem(&data);
    let fit = fit(&problem, 2);
    assert_eq!(
        data.take(&fit.tested.unseen_rows(&data).unwrap()).row_hashes(),
        problem.held_out().row_hashes()
    );
    assert_eq!(fit.refitted.unwrap().unseen_rows(&data).unwrap(), [0; 0]);
}

#[track_caller]
fn assert_scores(predictions: &Predictions, labels: &str, expected: [f64; 5]) {
    let rows: String = labels.split(',').map(|label| format!("a,{label}\n")).collect();
    let scores = score_against(predictions, &parse(&format!("x,y\n{rows}")), "y").unwrap();
    assert!(scores.iter().zip(expected).all(|((_, a), b)| (a - b).abs() < 1e-12), "{scores:?}");
}

#[test]
fn scores_leave_gaps_out_and_count_an_unknown_class_as_a_mistake() {
    let probabilities = vec![0.8, 0.2, 0.0, 1.0, 0.5, 0.5, 0.0, 1.0];
    let classes = Predictions::Classes { classes: vec!["0".into(), "1".into()], probabilities };
    let brier = (0.08 + 0.0 + 2.0) / 3.0;
    assert_scores(&classes, "0.0,1.0,,2", [brier, 1.0 - 1.5 * brier, 2.0 / 3.0, 0.5, 2.0 / 3.0]);
    assert_scores(&classes, "False,True,,", [0.04, 0.92, 1.0, 1.0, 1.0]);
    assert_scores(&classes, ",1,,1", [0.0, 1.0, 1.0, 1.0, 1.0]);
    let values = Predictions::Values(vec![1.0, 9.0, 5.0]);
    assert_scores(&values, "0,,4", [1.0, 0.75, 1.0, 1.0, 0.75]);
    assert_scores(&values, "3,,3", [2.0, 0.0, 2.0, 2.0, 0.0]);
    assert!(score_against(&values, &parse("x,y\na,\nb,\nc,\n"), "y").is_err());
}
