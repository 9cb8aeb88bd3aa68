use serde_json::json;

use super::{Sales, fit, id, models, publish, stocked};
use crate::home::Home;

#[test]
fn a_new_version_replaces_the_old_and_withdrawal_can_empty_an_island() {
    let home = Home::new();
    let first = publish(&home, "homes", &Sales::at(0).csv(), "");
    assert_eq!((&first["founded"], &first["held_out"]), (&json!(true), &json!(true)));
    assert!(home.refusal("market publish homes --data homes.csv", 1).contains("duplicate"));

    let second = publish(&home, "homes", &Sales::at(1).csv(), "");
    assert_eq!((&second["version"], &second["replaced"]), (&json!(2), &first["learnware"]));
    assert_eq!(home.json(&format!("market show {}", id(&first)))["replaced_by"], second["learnware"]);
    home.json(&format!("market get {} old", id(&first)));
    assert!(!crate::home::files_in(&home.path("old")).is_empty());
    assert_eq!(models(&home.json("market search")), ["homes@2"]);

    let beside = publish(&home, "homes", &Sales::at(2).csv(), "--new");
    let renamed = publish(&home, "houses", &Sales::at(3).csv(), &format!("--replaces {}", id(&second)));
    assert_eq!((&beside["version"], &renamed["version"]), (&json!(1), &json!(3)));

    for one in [&beside, &renamed] {
        home.json(&format!("market withdraw {} -m 'out of date'", id(one)));
    }
    assert!(home.refusal(&format!("market reuse {}", id(&beside)), 2).contains("withdrawn"));
    for how in ["", "--share-spec"] {
        let told = home.run(&format!("market search --data homes.csv {how}")).exited(0);
        assert!(told.out.starts_with("No match.") && told.err.contains("has no learnwares"), "{}", told.err);
    }
}

#[test]
fn a_model_that_fails_the_quality_check_never_leaves() {
    let home = stocked(&[0], 1.0);
    let island = home.list("market islands")[0]["island"].as_str().unwrap().to_owned();
    fit(&home, "other", &Sales::at(9).csv());
    home.write("broken/model.graven", "not a model");
    home.write("broken.onnx", "not a model");
    home.write("elsewhere.csv", Sales::at(90).csv());
    home.json(&format!("market islands {island} --require 'skill > 0.99999'"));
    let packs = home.packs();
    for (offer, why) in [
        ("broken --target price", "quality check"),
        ("broken.onnx --target price", "quality check"),
        ("other", "skill > 0.99999"),
    ] {
        let refusal = home.refusal(&format!("market publish {offer} --data other.csv"), 1);
        assert!(refusal.contains(why), "{refusal}");
    }
    home.json(&format!("market islands {island} --require 'skill > 0'"));
    assert!(
        home.refusal("market publish other --data other.csv --validation elsewhere.csv", 1)
            .contains("skill > 0")
    );
    assert!(home.refusal("market publish other --data penguins.csv", 2).contains("is not in penguins.csv"));
    assert!(home.refusal("market publish other --data other.csv --ignore aera", 2).contains("\"area\""));
    assert!(home.refusal("market publish ./none.onnx --data other.csv", 2).contains("no file"));
    assert_eq!(home.packs(), packs);
}

#[test]
fn the_score_is_on_rows_that_the_model_has_not_learned_from() {
    let home = Home::new();
    let sales = Sales::at(0);
    let more = |rows| sales.csv() + sales.newcomer(rows).csv().split_once('\n').unwrap().1;
    home.write("more.csv", more(70));
    fit(&home, "homes", &sales.csv());
    home.json("model get homes copy");
    let scored = |offer: &str| {
        let offer = home.json(&format!("market publish {offer}"));
        home.json(&format!("market withdraw {}", id(&offer)));
        (
            offer["scored_rows"].as_u64().unwrap(),
            offer["held_out"] == true,
            offer["scores"]["skill"].as_f64().unwrap(),
        )
    };
    let (rows, held_out, honest) = scored("homes --data homes.csv");
    assert!(held_out && (40..80).contains(&rows), "{rows}");
    let (rows, held_out, flattering) = scored("./copy --data homes.csv");
    assert!(!held_out && rows == 300 && flattering > honest, "{flattering} {honest}");
    for offer in ["homes --data more.csv", "homes --data homes.csv --validation more.csv"] {
        assert!(matches!(scored(offer), (70, true, _)), "{offer}");
    }
    assert!(
        home.refusal("market publish homes --data homes.csv --validation homes.csv", 2)
            .contains("learned from")
    );
}
