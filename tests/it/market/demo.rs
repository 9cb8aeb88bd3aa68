use crate::home::{Home, files_in};

#[test]
fn the_demo_tells_the_whole_story_and_leaves_the_users_home_alone() {
    let home = Home::new();
    let story = home.json("demo");
    assert_eq!(story["fit"]["model"], "penguins@1");
    assert!(story["published"].as_array().unwrap().len() >= 3, "{story}");
    for way in ["by_sketch", "by_anchors"] {
        assert!(!super::models(&story[way])[0].starts_with("gentoo"), "{}", story[way]);
    }
    assert!(story["reuse"]["rmse"].as_f64() < story["reuse"]["rmse_alone"].as_f64(), "{}", story["reuse"]);
    assert_eq!(story["log"]["ok"], true);
    assert!(files_in(&home.path(".graven")).is_empty());
}

#[test]
fn the_commands_that_the_demo_suggests_run() {
    let home = Home::new();
    let told = home.run("demo --home 'my demo'").exited(0).out;
    let next: Vec<_> = told.lines().filter_map(|line| line.strip_prefix("  graven ")).collect();
    assert!(next.len() >= 3, "{told}");
    next.iter().for_each(|line| drop(home.run(line).exited(0)));
    assert!(home.refusal("demo --home 'my demo'", 2).contains("a home of its own"));
}
