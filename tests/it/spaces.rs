use serde_json::json;

use crate::home::{Home, column};

fn defined() -> Home {
    let home = Home::new();
    home.write("net.toml", "[space]\nx = { min = 0.0, max = 1.0 }\nkind = ['a', 'b']\n");
    home.json("space define net.toml");
    home
}

#[test]
fn a_space_has_a_version_for_each_change() {
    let home = defined();
    assert_eq!(home.json("space define net net.toml")["version"], 1);
    assert_eq!(
        home.json("space edit net --set 'x = { min = 0.0, max = 2.0 }' --set 'y = [1, 2]' --remove kind")["version"],
        2
    );
    let diff = home.json("space diff net@1 net");
    let names = |part: &str| column(diff[part].as_array().unwrap(), "/name");
    assert_eq!(
        (names("added"), names("removed"), names("modified")),
        (vec![json!("y")], vec![json!("kind")], vec![json!("x")])
    );
    home.write("shown.toml", home.run("space show net@1").exited(0).out);
    assert_eq!(
        home.json("space define copy shown.toml")["parameters"],
        home.json("space show net@1")["parameters"]
    );
    assert!(home.refusal("space edit net --remove z", 2).contains("not in the space"));
    assert!(home.refusal("space show net@9", 2).contains("net@2"));
}

#[test]
fn combinations_are_found_across_studies_and_can_be_written_by_hand() {
    let home = defined();
    for name in ["one", "two"] {
        home.study(name, "report $x", "space = 'net@1'\nstop.trials = 3");
        home.json(&format!("tune {name}.toml"));
    }
    home.json("study edit one --set 'x = { min = 0.0, max = 0.5 }'");
    assert_eq!(home.list("space list net").len(), 1);
    assert_eq!(column(&home.list("space tried net"), "/study"), ["one", "one", "one", "two", "two", "two"]);

    assert!(home.refusal("space combination net hunch x=0.25", 2).contains("\"kind\" has no value"));
    home.json("space combination net hunch x=0.25 kind=a");
    home.json("space combination net hunch kind=b");
    home.json("study enqueue one --combination hunch");
    assert!(home.refusal("study enqueue one --combination hunch x=0.9", 2).contains("0.9"));
    home.json("study resume one");
    assert_eq!(home.trials("one")[3]["params"], json!({"x": 0.25, "kind": "b"}));
}
