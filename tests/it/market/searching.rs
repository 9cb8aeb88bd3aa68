use serde_json::{Value, json};

use super::{Sales, fit, id, models, predictions, publish, stocked};
use crate::home::Home;

#[test]
fn each_way_of_searching_finds_the_owner_whose_data_is_alike() {
    let home = stocked(&[0, 20, 40], 1.0);
    home.write("labelled.csv", Sales::at(20).newcomer(60).csv());
    home.write("bare.csv", Sales::at(20).newcomer(200).unlabelled());
    let events = home.event_types();
    for (how, method, tested) in [
        ("labelled.csv", "anchors", 3),
        ("bare.csv --share-spec", "sketch", 0),
        ("labelled.csv --target price --share-spec", "sketch+anchors", 3),
    ] {
        let found = home.json(&format!("market search --data {how}"));
        assert_eq!((&found["method"], &found["tested"]), (&json!(method), &json!(tested)), "{found}");
        assert_eq!((models(&found)[0], &found["good_fit"]), ("p20@1", &json!(true)), "{found}");
        assert_eq!(id(&found["mixture"][0]), id(&found["results"][0]), "{found}");
        let scores: Vec<_> =
            found["results"].as_array().unwrap().iter().map(|hit| hit["score"].as_f64().unwrap()).collect();
        assert!(
            scores.is_sorted_by(|a, b| a >= b) && scores.iter().all(|score| (0.0..=1.0).contains(score)),
            "{found}"
        );
    }
    assert_eq!(models(&home.json("market search --data labelled.csv -n 1")), ["p20@1"]);
    assert!(home.run("market search --data labelled.csv").err.contains("\"price\" as the target"));
    assert!(home.refusal("market search --data bare.csv", 2).contains("--share-spec"));
    assert!(home.refusal("market search --data labelled.csv --target prise", 2).contains("\"price\""));
    home.write("few.csv", Sales::at(20).newcomer(2).csv());
    assert!(home.refusal("market search --data few.csv", 2).contains("2 labelled rows"));
    assert_eq!(home.event_types(), events, "a search stores nothing");

    // A sketch of its own table finds a learnware first. The island was rescaled since, so the two differ a little.
    home.json("market spec --data p40.csv --target price --output p40.json");
    let found = home.json("market search --spec p40.json");
    assert_eq!(models(&found)[0], "p40@1");
    assert!(found["results"][0]["score"].as_f64().unwrap() > 0.5, "{found}");

    // A user unlike every owner.
    home.write("far.csv", Sales::at(500).csv());
    home.write("far-bare.csv", Sales::at(500).unlabelled());
    for how in ["far.csv", "far.csv --share-spec", "far-bare.csv --share-spec"] {
        assert_eq!(home.json(&format!("market search --data {how}"))["good_fit"], false, "{how}");
    }
    assert!(home.run("market search --data far.csv").out.contains("Nothing fits well"));

    // Columns that no island has.
    for how in ["", "--target species", "--share-spec"] {
        let found = home.json(&format!("market search --data penguins.csv {how}"));
        assert_eq!(
            (&found["island"], &found["results"], &found["good_fit"]),
            (&Value::Null, &json!([]), &json!(false))
        );
    }
    home.write("part.csv", "area,colour,weight\n1,red,3\n2,blue,4\n");
    assert!(home.run("market search --data part.csv").err.contains(r#"such as "age", "kind""#));
    let told = home.run("market search --data part.csv").exited(0).out;
    assert!(
        told.starts_with("No match.")
            && told.contains(home.list("market islands")[0]["island"].as_str().unwrap()),
        "{told}"
    );
}

#[test]
fn the_ranking_does_not_depend_on_units() {
    let [plain, tenfold] = [1.0, 10.0].map(|unit| {
        let home = stocked(&[0, 6, 12, 18], unit);
        home.write("mine.csv", Sales { unit, ..Sales::at(8) }.unlabelled());
        models(&home.json("market search --data mine.csv --share-spec")).join(" ")
    });
    assert_eq!(plain, "p6@1 p12@1 p0@1 p18@1");
    assert_eq!(tenfold, plain);
}

#[test]
fn labels_tell_apart_owners_who_saw_the_same_inputs_and_reuse_beats_training_alone() {
    let home = Home::new();
    let [rising, falling] = [3.0, -3.0].map(|slope| Sales { slope, ..Sales::at(0) });
    let first = publish(&home, "rising", &rising.csv(), "");
    let second = publish(&home, "falling", &falling.csv(), "");
    fit(&home, "mine", &falling.newcomer(20).csv());
    for how in ["", "--share-spec"] {
        assert_eq!(models(&home.json(&format!("market search --data mine.csv {how}")))[0], "falling@1");
    }
    let later = Sales { seed: 7, ..falling }.csv();
    home.write("later.csv", &later);
    let truth = || later.lines().skip(1).map(|line| line.rsplit(',').next().unwrap().parse::<f64>().unwrap());
    let error = |model| {
        predictions(&home, model, "later.csv").iter().zip(truth()).map(|(a, b)| (a - b).powi(2)).sum::<f64>()
    };
    let (both, alone) = (format!("{} {}", id(&first), id(&second)), json!("mine"));
    let reused = home.json(&format!("market reuse {both} --data mine.csv"));
    assert!(error(&reused["model"]) < error(&alone));
    let shown = home.json(&format!("model show {}", reused["model"].as_str().unwrap()));
    assert_eq!(shown["metadata"]["reuses"], both.replace(' ', ","));
    assert_eq!(shown["metadata"]["method"], reused["method"]);

    let [a, b] = [&first, &second].map(|one| home.json(&format!("market reuse {}", id(one)))["model"].take());
    let mixed =
        home.json(&format!("market reuse {}=3 {}=1 --name mixed", id(&first), id(&second)))["model"].take();
    assert_eq!(mixed, "mixed@1");
    let [a, b, mixed] = [a, b, mixed].map(|model| predictions(&home, &model, "later.csv"));
    assert!((0..a.len()).all(|row| (0.75 * a[row] + 0.25 * b[row] - mixed[row]).abs() < 1e-3));
    assert!(home.refusal(&format!("market reuse {}=-1", id(&first)), 2).contains("weight"));
    assert!(home.refusal(&format!("market reuse {0} {0}", id(&first)), 2).contains("twice"));
}

#[test]
fn words_and_tags_lead_to_an_island_and_an_admin_keeps_the_library() {
    let home = stocked(&[0], 1.0);
    home.fit("");
    let birds = home.json("market publish penguins --data penguins.csv --tags 'Biology, seabirds' --description 'Tells penguin species'");
    assert_eq!(birds["founded"], true);
    for wanted in ["penguin species", "--tags science", "--tags SEABIRDS"] {
        let found = home.json(&format!("market search {wanted}"));
        assert_eq!((&found["island"], models(&found)[0]), (&birds["island"], "penguins@1"), "{wanted}");
    }
    assert_eq!(home.json("market search --tags aviation")["island"], Value::Null);
    assert!(home.refusal("market anchors", 2).contains("2 islands"));
    assert_eq!(
        id(&home.list(&format!("market anchors {}", birds["island"].as_str().unwrap()))[0]),
        id(&birds)
    );

    home.json("market tags add seabirds --parent biology");
    assert!(home.run("market tags").out.contains("\n      seabirds (1)"));
    home.json("market tags remove seabirds");
    assert!(home.run("market tags").out.contains("not in the library\n  seabirds (1)"));
}

#[test]
fn a_column_that_is_constant_for_the_founder_still_tells_owners_apart() {
    let home = Home::new();
    let table = |sales: Sales, floor: fn(usize) -> usize| {
        sales
            .csv()
            .lines()
            .enumerate()
            .map(|(at, line)| match at {
                0 => format!("{line},floor\n"),
                _ => format!("{line},{}\n", floor(at)),
            })
            .collect::<String>()
    };
    let floors: [fn(usize) -> usize; 3] = [|_| 5, |at| 1000 + at % 50, |at| 5000 + at % 50];
    let published = [0, 1, 2].map(|owner| {
        home.write(
            &format!("o{owner}.csv"),
            table(Sales { seed: owner as u64, ..Sales::at(1) }, floors[owner]),
        );
        home.json(&format!("fit o{owner}.csv --target price --trials 1"));
        home.json(&format!("market publish o{owner} --data o{owner}.csv --tags sales --description sales"))
    });
    for (owner, floor) in published.iter().zip(floors) {
        home.write("user.csv", table(Sales::at(1).newcomer(200), floor).replacen("price", "other", 1));
        let found = home.json("market search --data user.csv --share-spec --tags tabular,boosting");
        assert_eq!(found["results"][0]["learnware"], owner["learnware"]);
    }
}
