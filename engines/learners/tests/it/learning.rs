use graven_learners::{Metric, Options, Problem, Proposal, Search, Task};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::RngExt;

use crate::fixtures::*;

#[test]
fn a_regression_gets_close_to_its_noise() {
    let problem = problem(&sums(2_000, 1));
    assert_eq!((problem.task(), problem.metric()), (Task::Regression, Metric::Rmse));
    let fit = fit(&problem, 4);
    let fresh = sums(2_000, 2);
    let (held_out, on_fresh) =
        (score(&fit.tested, problem.held_out(), "rmse"), score(&fit.tested, &fresh, "rmse"));
    assert!(on_fresh < 0.05, "{on_fresh}");
    assert!((held_out / on_fresh - 1.0).abs() < 0.2, "{held_out} against {on_fresh}");
    assert!(score(&fit.refitted.unwrap(), &fresh, "rmse") < 0.05);
}

#[test]
fn probabilities_of_two_classes_match_how_often_they_come() {
    let coins = |seed| {
        table("x,y", 4_000, seed, |_, random| {
            let x: f64 = random.random();
            format!("{x:.3},{}", if random.random_bool(x) { "yes" } else { "no" })
        })
    };
    let model = model(&coins(1));
    assert_eq!((model.task(), model.classes()), (Task::Binary, ["no".into(), "yes".into()].as_slice()));
    // The mean entropy of a coin whose bias is uniform is 1/2.
    assert!((score(&model, &coins(2), "log_loss") - 0.5).abs() < 0.02);
}

#[test]
fn several_classes_are_told_apart_by_gaps_too() {
    let rows = |seed| {
        table("x,z,y", 600, seed, |_, random| match random.random_range(0..3) {
            0 => format!(",{:.3},gap", random.random::<f64>()),
            1 => format!("{:.3},0.5,low", random.random_range(0.0..1.0)),
            _ => format!("{:.3},0.5,high", random.random_range(2.0..3.0)),
        })
    };
    let model = model(&rows(1));
    assert_eq!(model.task(), Task::Multiclass);
    assert!(score(&model, &rows(2), "accuracy") > 0.99);
    let predictions = model.predict(&parse("x,z\n,0.2\n2.5,0.5\n"), 1).unwrap();
    assert_eq!(
        (predictions.rows(), predictions.label(0), predictions.label(1)),
        (2, Some("gap"), Some("high"))
    );
}

#[test]
fn weekdays_carry_over_to_another_year() {
    let days = |year| {
        table("day,y", 360, 0, move |row, _| {
            let day = jiff::civil::date(year, 1, 1) + jiff::Span::new().days(row as i64);
            format!("{day},{}", if day.weekday().to_monday_zero_offset() >= 5 { "rest" } else { "work" })
        })
    };
    assert_eq!(score(&model(&days(2021)), &days(2023), "accuracy"), 1.0);
}

#[test]
fn words_are_found_in_texts_never_seen() {
    let reviews = |seed| {
        table("review,y", 400, seed, |_, random| {
            let (word, y) = if random.random() { ("Splendid", "good") } else { ("terrible", "bad") };
            format!("order {} was {word} again,{y}", random.random::<u32>())
        })
    };
    assert_eq!(score(&model(&reviews(1)), &reviews(2), "accuracy"), 1.0);
}

#[test]
fn a_category_of_many_levels_is_learned() {
    let shops = |seed| {
        table("shop,y", 6_000, seed, |_, random| {
            let shop = random.random_range(0..500_u32);
            format!("s{shop},{:.3}", f64::from(shop * 37 % 11) + random.random::<f64>())
        })
    };
    assert!(score(&model(&shops(1)), &shops(2), "r2") > 0.93);
}

#[test]
fn means_of_levels_do_not_leak_the_target_into_the_score() {
    let noise = table("shop,y", 3_000, 1, |_, random| {
        format!("s{},{}", random.random_range(0..1_000), u8::from(random.random::<bool>()))
    });
    for score in fit(&problem(&noise), 4).scores {
        assert!((score.as_ref().unwrap().value - 2.0_f64.ln()).abs() < 0.01, "{score:?}");
    }
}

#[test]
fn large_offsets_lose_no_digits() {
    let rows = |seed| {
        table("x,y", 500, seed, |_, random| {
            let step = random.random_range(0..10);
            format!("{},{}", 1e12 + f64::from(step), 1e12 + f64::from(step) / 2.0)
        })
    };
    assert!(score(&model(&rows(1)), &rows(2), "rmse") < 0.05);
}

#[test]
fn mae_predicts_the_median() {
    let skewed = table("x,y", 1_000, 1, |_, random| {
        let x: f64 = random.random();
        format!("{x:.4},{:.4}", x + if random.random_bool(0.1) { 20.0 } else { 0.0 })
    });
    let problem = Problem::new(&skewed, None, &Options { metric: Some(Metric::Mae), ..options() }).unwrap();
    let predicted = values(&fit(&problem, 3).refitted.unwrap(), &parse("x\n0.1\n0.9\n"));
    assert!((predicted[0] - 0.1).abs() < 0.2 && (predicted[1] - 0.9).abs() < 0.2, "{predicted:?}");
}

#[test]
fn noise_scores_as_a_constant_however_long_the_search() {
    let noise = |rows, seed| {
        table("a,b,c,y", rows, seed, |_, random| {
            let (a, b, c, y): (f32, f32, f32, bool) = random.random();
            format!("{a},{b},{c},{y}")
        })
    };
    // A sample of noise now and then has a real pattern, so the bound on one is looser than on all.
    let excess = [(1, 3), (2, 40), (3, 40), (4, 9), (5, 9), (6, 9)].map(|(seed, trials)| {
        let model = fit(&problem(&noise(200, seed)), trials).refitted.unwrap();
        score(&model, &noise(5_000, 9), "log_loss") / 2.0_f64.ln() - 1.0
    });
    assert!(excess.iter().all(|excess| *excess < 0.1), "{excess:?}");
    assert!(excess.iter().sum::<f64>() / 6.0 < 0.02, "{excess:?}");
}

#[test]
fn a_class_of_one_row_trains() {
    for (labels, classes) in [(["a", "b", "c"], 3), (["a", "a", "b"], 2)] {
        let rare = table("x,y", 41, 1, |row, _| format!("{}.5,{}", row, labels[row / 20]));
        let model = fit(&problem(&rare), 12).refitted.unwrap();
        assert_eq!(model.classes().len(), classes);
        assert_eq!(model.predict(&parse("x\n3.5\n"), 1).unwrap().label(0), Some("a"));
    }
}

#[test]
fn many_classes_converge_at_the_highest_learning_rate() {
    let grid = |seed| {
        table("a,b,y", 2_000, seed, |_, random| {
            let (a, b) = (random.random_range(0..10), random.random_range(0..8));
            format!("{a},{b},k{a}{b}")
        })
    };
    let problem = problem(&grid(1));
    let mut search = Search::new(&problem, ample(), Some(1), Default::default());
    let Some(Proposal::Fixed(mut params)) = search.next() else { panic!("no booster was proposed") };
    params.insert("learning_rate".into(), 0.5.into());
    assert!(search.run(&params).unwrap().unwrap().value < 0.2);
    search.finish().unwrap();
    assert!(score(&search.refit().unwrap().unwrap(), &grid(2), "log_loss") < 0.2);
}

#[test]
fn odd_column_names_train() {
    let odd = table("\"a,b\",x[0],k:v,y", 100, 1, |row, _| {
        format!("{},{},{},{}", row % 2, row % 3, row % 7, row % 2)
    });
    let model = model(&odd);
    assert_eq!(model.features(), ["a,b", "x[0]", "k:v"]);
    assert_eq!(score(&model, &odd, "accuracy"), 1.0);
}

#[test]
fn a_heavy_tail_is_not_merged_into_one_bin() {
    let delays = |seed| {
        table("x,y", 20_000, seed, |row, random| {
            let x = random.random::<f64>() * if row % 250 == 0 { 1_000.0 } else { 10.0 };
            format!("{x:.3},{x:.3}")
        })
    };
    let r2 = score(&model(&delays(1)), &delays(2), "r2");
    assert!(r2 > 0.97, "{r2}");
}

#[test]
fn an_id_is_left_out_unless_asked_for() {
    let sorted = table("id,CustomerID,x,y", 100, 1, |row, random| {
        format!("{},{},{},{}", row + 1, 900 + 7 * row, random.random::<f32>(), row / 50)
    });
    let notes = problem(&sorted).notes().join("\n");
    assert!(
        notes.contains("column \"id\" was left out") && notes.contains("\"CustomerID\" was left out"),
        "{notes}"
    );
    let named = Problem::new(&sorted, None, &Options { features: vec!["id".into()], ..options() }).unwrap();
    assert_eq!(fit(&named, 2).tested.features(), ["id"]);
}

#[test]
fn rows_without_a_target_are_left_out_and_counted() {
    for task in [None, Some(Task::Regression)] {
        let table = parse("x,y\n5,1\n6,\n7,inf\n8,2\n");
        let problem = Problem::new(&table, None, &Options { task, ..options() }).unwrap();
        assert!(problem.notes()[0].starts_with("2 rows have no usable target"), "{:?}", problem.notes());
        assert_eq!((problem.training_rows(), problem.held_out_rows()), (1, 1));
        assert_eq!(fit(&problem, 3).tested.evaluate(&table, 1).unwrap().rows, 2);
    }
}

#[test]
fn the_same_seed_gives_the_same_model_on_any_threads() {
    let table = sums(300, 1);
    let bytes = |seed, threads| {
        let fit = fit(&Problem::new(&table, None, &Options { seed, threads, ..options() }).unwrap(), 11);
        assert_eq!(fit.scores.len(), 11);
        (fit.tested.encode(), fit.refitted.unwrap().encode())
    };
    assert!(bytes(1, 1) == bytes(1, 3));
    assert!(bytes(1, 2) != bytes(2, 2));
}

const CELLS: [&str; 10] = ["", "0", "1", "2.5", "-1e300", "inf", "a", "b c", "2020-01-01", "NA"];

proptest! {
    #![proptest_config(ProptestConfig { cases: 120, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn an_accepted_problem_always_gives_a_model(
        pools in prop::array::uniform3(prop::collection::vec(prop::sample::select(&CELLS[..]), 1..4)),
        rows in 2..40_usize,
        seed: u64,
    ) {
        let mut random = <Random as rand::SeedableRng>::seed_from_u64(seed);
        let mut line = || pools.each_ref().map(|pool| pool[random.random_range(0..pool.len())]).join(",");
        let text = format!("a,b,y\n{}\n", (0..rows).map(|_| line()).collect::<Vec<_>>().join("\n"));
        let accepted = graven_table::Table::parse(text.as_bytes(), "table.csv")
            .and_then(|table| Ok((Problem::new(&table, None, &options())?, table)));
        match accepted {
            Err(error) => prop_assert_eq!(error.code, graven_values::Code::InvalidInput),
            Ok((problem, table)) => {
                let fit = fit(&problem, 4);
                prop_assert!(fit.tested.evaluate(problem.held_out(), 1).unwrap().rows > 0);
                let model = graven_learners::Model::decode(&fit.refitted.unwrap().encode()).unwrap();
                prop_assert!(values(&model, &table).iter().all(|value| value.is_finite()));
            }
        }
    }
}

#[test]
fn noise_that_was_pasted_several_times_is_not_taken_for_a_pattern() {
    let coin = |row: usize| graven_values::Hash::of(&row.to_le_bytes()).0[0] % 2;
    let rows = |count, of: fn(usize) -> usize| {
        table("x,y", count, 1, |row, _| format!("{}.5,{}", of(row) % 300, coin(of(row))))
    };
    let model = fit(&problem(&rows(900, |row| row % 300)), 4).refitted.unwrap();
    let loss = score(&model, &rows(3_000, |row| row + 300), "log_loss");
    assert!(loss < 1.1 * 2.0_f64.ln(), "{loss}");
}
