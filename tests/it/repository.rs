//! The model repository.

use serde_json::json;

use crate::home::{Home, column};

fn stocked() -> Home {
    let home = Home::new();
    for (depth, accuracy, tags) in [(10, 0.8, "trees"), (2, 0.9, "trees,small"), (5, 0.7, "linear")] {
        home.write("model.bin", format!("depth {depth}"));
        home.json(&format!("model add churn model.bin --metric accuracy={accuracy} --meta depth={depth} --meta team=Risk --tags {tags}"));
    }
    home
}

#[test]
fn a_bare_name_is_production_or_else_the_newest_and_moves_are_remembered() {
    let home = stocked();
    let in_use = || home.json("model show churn")["model"].take();
    assert_eq!(in_use(), "churn@3");
    home.json("model alias churn@1 production");
    home.json("model alias churn@2 production --reason 'more accurate'");
    assert_eq!(in_use(), "churn@2");
    assert!(home.run("model get churn got").exited(0).err.contains("using churn@2"));
    assert_eq!(home.read("got/model.bin"), "depth 2");
    assert!(home.refusal("model get churn@1 got", 2).contains("not an empty folder"));
    let history = home.json("model alias churn production --remove")["alias_history"].take();
    assert_eq!(json!(column(history.as_array().unwrap(), "/to")), json!([1, 2, null]));
    assert_eq!((&history[1]["reason"], &in_use()), (&json!("more accurate"), &json!("churn@3")));
    assert!(home.refusal("model alias churn 7", 2).contains("read as a version"));
}

#[test]
fn models_are_sorted_searched_grouped_and_compared() {
    let home = stocked();
    let versions = |line: &str| column(&home.list(line), "/version");
    assert_eq!(versions("model list --sort accuracy --desc"), [2, 1, 3]);
    assert_eq!(versions("model list --sort depth --tags trees"), [2, 1]);
    assert_eq!(versions("model search risk SMALL"), [2]);
    assert_eq!(versions("model search --where 'accuracy >= 0.8' --where depth>2"), [1]);
    home.json("model edit churn@3 --tags small --remove-tags linear --meta team=Growth");
    assert_eq!((versions("model search small").len(), versions("model search linear").len()), (2, 0));
    let groups = home.json("model list --group-by team");
    assert_eq!(["Risk", "Growth"].map(|team| groups[team].as_array().unwrap().len()), [2, 1]);
    let differences = json!({"items": ["churn@1", "churn@2"], "params": {"depth": [10, 2]}, "metrics": {"accuracy": [0.8, 0.9]}});
    assert_eq!(home.json("model compare churn@1 churn@2"), differences);
}

#[test]
fn a_name_is_the_same_however_its_accents_are_encoded() {
    let home = Home::new();
    home.json("model add cafe\u{301} penguins.csv");
    assert_eq!(home.json("model show caf\u{e9}")["version"], 1);
}
