//! Queries of the log as it stood earlier.

use serde_json::json;

use crate::home::Home;

#[test]
fn a_query_is_answered_as_of_a_position_or_a_time() {
    for home in Home::on_each_back_end() {
        home.json("model add m penguins.csv");
        let first = home.list("audit log --type ModelRegistered").remove(0);
        home.json("model add m penguins.csv");
        let query = r#"'{ model(key: "m") { version } log { size } }'"#;
        let position = first["position"].as_u64().unwrap();
        // The event before is the same append's, and the log never stood between the two.
        for moment in
            [position.to_string(), (position - 1).to_string(), first["time"].as_str().unwrap().to_owned()]
        {
            let answer = home.json(&format!("audit replay --as-of {moment} {query}"));
            assert_eq!(
                answer,
                json!({"position": position, "data": {"model": {"version": 1}, "log": {"size": position}}})
            );
        }
        assert!(home.refusal(&format!("audit replay --as-of 1 {query}"), 2).contains("no model"));
        assert!(home.refusal(&format!("audit replay --as-of 1999-01-01 {query}"), 2).contains("began after"));
        assert!(home.refusal(&format!("audit replay --as-of 999 {query}"), 2).contains("no position"));
        let write = r#"'mutation { setAlias(model: "m", alias: "old") { position } }'"#;
        assert!(
            home.refusal(&format!("audit replay --as-of {position} {write}"), 2).contains("only be queried")
        );
        assert_eq!(home.json("model show m")["version"], 2);
    }
}
