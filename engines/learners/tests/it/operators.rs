//! Each operator, the pipelines that they form, and what the search makes of them.

use graven_learners::operators::library;
use graven_learners::{Metric, Model, Options, Problem};
use graven_table::Table;
use rand::RngExt;

use crate::fixtures::*;

const DENSE: &str = "target_encode > one_hot > impute > clip > scale";

fn refusal(table: &Table, options: Options) -> String {
    let error = Problem::new(table, None, &options).err().unwrap();
    format!("{} / {}", error.message, error.hint.unwrap())
}

fn classes(count: usize, rows: usize, seed: u64) -> Table {
    table("x,z,colour,y", rows, seed, |_, random| {
        let (class, (x, z)) = (random.random_range(0..count), random.random::<(f64, f64)>());
        let z = if z < 0.1 { String::new() } else { format!("{z:.3}") };
        format!("{:.3},{z},c{},k{class}", class as f64 + x, random.random_range(0..5))
    })
}

#[test]
fn every_learner_beats_a_constant_on_every_task_and_survives_storing() {
    for learner in library().iter().filter(|operator| operator.learns()) {
        let stored = |table: &Table, metric| {
            let options = Options { operators: vec![learner.name.clone()], metric, ..options() };
            let model = fit(&Problem::new(table, None, &options).unwrap(), 1).refitted.unwrap();
            assert!(model.pipelines()[0].0.contains(&learner.name), "{:?}", model.pipelines());
            Model::decode(&model.encode()).unwrap()
        };
        let scores = [
            score(&stored(&sums(400, 1), None), &sums(400, 2), "r2"),
            score(&stored(&sums(400, 1), Some(Metric::Mae)), &sums(400, 2), "r2"),
            score(&stored(&classes(2, 400, 1), None), &classes(2, 400, 2), "accuracy"),
            score(&stored(&classes(4, 400, 1), None), &classes(4, 400, 2), "accuracy"),
        ];
        assert!(scores.iter().all(|score| *score > 0.7), "{}: {scores:?}", learner.name);
    }
}

#[test]
fn the_search_finds_the_learner_that_suits_the_table() {
    let plane = |seed| {
        table("a,b,c,d,e,f,y", 300, seed, |_, random| {
            let values: [f64; 6] = random.random();
            format!("{},{}", values.map(|value| value.to_string()).join(","), values.iter().sum::<f64>())
        })
    };
    let model = fit(&problem(&plane(1)), 9).refitted.unwrap();
    assert!(score(&model, &plane(2), "r2") > 0.999);
    assert!(model.pipelines()[0].0.contains("linear("), "{:?}", model.pipelines());
    assert!((model.pipelines().iter().map(|member| member.1).sum::<f32>() - 1.0).abs() < 1e-5);
}

#[test]
fn a_written_pipeline_keeps_what_is_given_and_tunes_the_rest() {
    let table = sums(200, 1);
    let problem =
        Problem::new(&table, None, &written("one_hot(levels=8) > impute > scale > linear(l2=1)")).unwrap();
    let names: Vec<_> = problem.space().parameters().iter().map(|one| one.name.clone()).collect();
    assert_eq!(names, ["learner", "scale.method"]);
    let whole = "one_hot(levels=8) > impute > scale(method=range) > linear(l2=1.5)";
    let fit = fit(&Problem::new(&table, None, &written(whole)).unwrap(), 10);
    assert_eq!((fit.scores.len(), fit.tested.pipelines()), (2, vec![(whole.to_owned(), 1.0)]));
    let treatments = fit.tested.treatments();
    assert_eq!(treatments[0].1, ["read as a number", "gaps filled with the mean", "scaled"]);
    assert_eq!(treatments[1].1, ["read as a category of 4 levels", "one-hot encoded"]);
}

#[test]
fn an_invalid_pipeline_is_refused_with_what_it_lacks() {
    let table = sums(50, 1);
    for (pipeline, expected) in [
        ("linear", "it needs one_hot or target_encode, then impute, then scale before it"),
        ("one_hot > scale > impute > linear", "scale takes dense features, but would get gaps"),
        ("impute > scale", "does not end in a learner"),
        ("boosting > impute > linear", "impute takes features, but boosting gives margins"),
        ("impute > ngrams > boosting", "put ngrams before impute"),
        ("impute > impute > boosting", "impute twice"),
        ("liner", "did you mean \"linear\"?"),
        ("boosting(leafs=3)", "did you mean \"leaves\"?"),
        ("boosting(leaves=1.5)", "integers from 2 to 256"),
        ("boosting(leaves", "cannot read"),
        ("> boosting", "cannot read"),
    ] {
        let said = refusal(&table, written(pipeline));
        assert!(said.contains(expected), "{pipeline}: {said}");
    }
    let operators = ["scale", "linear"].map(String::from).into();
    assert!(refusal(&table, Options { operators, ..options() }).contains("impute"));
}

#[test]
fn clipping_tames_an_outlier_and_selection_drops_noise() {
    let line = table("x,noise,y", 300, 1, |_, random| {
        let (x, noise): (f64, f64) = random.random();
        format!("{x},{noise},{x}")
    });
    let far = parse("x,noise\n1000,0\n1000,1000\n");
    let plain = values(&piped(&line, "impute > scale > linear"), &far);
    let tamed =
        values(&piped(&line, "impute > clip(deviations=3) > select(share=0.5) > scale > linear"), &far);
    assert!(plain[0] > 900.0 && plain[0] != plain[1], "{plain:?}");
    assert!(tamed[0] < 1.5 && tamed[0] == tamed[1], "{tamed:?}");
}

/// Choosing among many features, or encoding many levels, with the validation rows in view would
/// make noise score far better than chance.
#[test]
fn preprocessing_never_sees_a_folds_validation_rows() {
    let header: String = (0..1_000).map(|at| format!("x{at},")).collect();
    let noise = table(&format!("{header}shop,y"), 150, 1, |row, random| {
        let cells: String = (0..1_000).map(|_| format!("{},", random.random_range(0..100))).collect();
        format!("{cells}s{},{}", row / 2, random.random::<bool>())
    });
    let pipeline = "target_encode > impute > select(share=0.02) > scale > linear(l2=10)";
    let fit = fit(&Problem::new(&noise, None, &written(pipeline)).unwrap(), 2);
    let [constant, selected] = [0, 1].map(|trial| fit.scores[trial].as_ref().unwrap().value);
    assert!(selected > constant && fit.tested.is_constant(), "{selected} against {constant}");
}

#[test]
fn word_pairs_tell_what_words_alone_cannot() {
    let news = |seed| {
        table("headline,y", 300, seed, |_, random| {
            let (text, y) =
                if random.random() { ("Dog bites man", "dull") } else { ("man bites dog", "news") };
            format!("{}: {text},{y}", random.random_range(100_000..999_999))
        })
    };
    assert_eq!(score(&piped(&news(1), "ngrams > boosting"), &news(2), "accuracy"), 1.0);
}

#[test]
fn a_column_that_repeats_another_is_left_out() {
    let twice = table("x,again,nearly,y", 200, 1, |row, _| {
        format!("{0},{0},{1},{2}", row % 9, if row == 101 { 0 } else { row % 9 }, row % 9 % 4)
    });
    assert_eq!(problem(&twice).notes()[1], "column \"again\" was left out: it repeats an earlier column");
    assert_eq!(piped(&twice, "boosting").features(), ["x", "nearly"]);
}

#[test]
fn concurrency_does_not_change_the_model() {
    let bytes = |concurrency| {
        let problem = Problem::new(&sums(200, 1), None, &Options { concurrency, ..options() }).unwrap();
        fit(&problem, 6).refitted.unwrap().encode()
    };
    assert!(bytes(Some(1)) == bytes(None));
}

#[test]
fn a_copy_has_no_member_that_holds_rows() {
    let data = table("a,b,y", 400, 1, |_, random| {
        let (a, b): (f64, f64) = random.random();
        format!("{a},{b},{}", (9.0 * a).sin() * (9.0 * b).sin())
    });
    for learner in ["neighbours", "extra_trees"] {
        let only = |operators: &[&str]| {
            let operators = operators.iter().map(ToString::to_string).collect();
            fit(&Problem::new(&data, None, &Options { operators, ..options() }).unwrap(), 6).refitted.unwrap()
        };
        assert!(only(&[learner]).exported(&data).unwrap_err().message.contains("hold training rows"));
        let model = only(&["linear", learner]);
        let Ok((copy, notes)) = model.exported(&data) else { panic!("{:?}", model.pipelines()) };
        assert!(notes[0].contains("hold training rows"), "{notes:?}");
        assert!(copy.pipelines().iter().all(|member| member.0.contains("linear")));
        assert!(model.encode().len() > 4_000 && copy.encode().len() < 1_000);
        assert!(score(&Model::decode(&copy.encode()).unwrap(), &data, "r2").abs() < 0.2);
    }
}

#[test]
fn a_copy_of_any_other_pipeline_forgets_what_is_rare_and_keeps_the_rest() {
    let data = table("town,bonus,stamp,y", 400, 1, |row, random| {
        let (stamp, rare) = (random.random::<f64>(), row < 8);
        let town = if rare { "hamlet".to_owned() } else { format!("city{}", row % 4) };
        let y = (row % 4) as f64 + 3.0 * stamp + if rare { 5.0 } else { 0.0 };
        format!("{town},{},{},{y}", if row % 50 == 9 { 77 } else { 0 }, 1.7e9 + 1e4 * stamp)
    });
    for learner in ["linear", "network", "boosting"] {
        let model = piped(&data, &format!("{DENSE} > {learner}"));
        let copy = Model::decode(&model.exported(&data).unwrap().0.encode()).unwrap();
        let rows = parse("town,bonus,stamp\nhamlet,77,1700005000\natlantis,0,1700005000\n");
        let (before, after) = (values(&model, &rows), values(&copy, &rows));
        assert!(before[0] != before[1] && after[0] == after[1], "{learner}: {before:?} {after:?}");
        let common = data.take(&(10..400).collect::<Vec<_>>());
        assert!(score(&copy, &common, "r2") > 0.97, "{learner}: {}", score(&copy, &common, "r2"));
    }
}
