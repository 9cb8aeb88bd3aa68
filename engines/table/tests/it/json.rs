use crate::{assert_fails, gzip, names, parse, table, typed};

#[test]
fn objects_are_the_rows_of_their_csv_file() {
    let objects = [
        r#"{"id": 9007199254740993, "size": {"m2": 1.234, "rooms": 2}, "town": "K\u00f6ln", "sold": true}"#,
        r#"{"town": null, "sold": false, "size": {"m2": 5e1}, "id": 9007199254740992, "on": "2024-01-31"}"#,
    ];
    let csv = table(
        "id,size.m2,size.rooms,town,sold,on\n9007199254740993,1.234,2,Köln,true,\n9007199254740992,50,,,false,2024-01-31\n",
    );
    let (lines, array) = (objects.join("\r\n\r\n"), format!("\u{feff}[\n  {}\n]", objects.join(",\n")));
    for file in [lines.clone().into(), array.into(), gzip(lines)] {
        let read = table(file);
        assert_eq!((typed(&read), read.row_hashes()), (typed(&csv), csv.row_hashes()));
        assert_eq!(read.column("id").unwrap().text(0), "9007199254740993");
    }
}

#[test]
fn a_number_keeps_its_value_beside_strings_with_decimal_commas() {
    let read = table(r#"{"x": 1.234, "y": "2,5", "tags": ["a", 1]}"#);
    assert_eq!(typed(&read)[..2], ["x numbers [1.234]", "y numbers [2.5]"]);
    assert_eq!(read.column("tags").unwrap().text(0), r#"["a", 1]"#);
    assert_eq!(names(&table("[id],{x}\n1,2\n")), ["[id]", "{x}"]);
}

#[test]
fn what_is_no_row_is_named_by_line() {
    let deep = format!("{}1{}", "{\"a\":".repeat(100_000), "}".repeat(100_000));
    let sparse: String = (0..10_000).map(|key| format!("{{\"k{key}\":1}}\n")).collect();
    let cases: [(&str, &[&str]); 11] = [
        ("{\"a\":1}\n\n{\"a\":2\n{\"a\":3}\n", &["line 3 ", "not valid JSON"]),
        ("{\"a\":1}\n{\"a\":NaN}\n", &["line 2 ", "null for a gap"]),
        ("{\"a\":1}\n7\n", &["line 2 ", "not a JSON object"]),
        ("[\n{\"a\":1},\n[2]]", &["line 3 ", "not a JSON object"]),
        ("[\n{\"a\":1},\n{\"a\":2", &["line 3 ", "not valid JSON"]),
        (r#"{"a":{"b":1},"a.b":2}"#, &["line 1 ", "\"a.b\" twice"]),
        (r#"{"a":{"0":1,"1":2},"b":[3,4]}"#, &["one JSON object", "records"]),
        ("[]", &["is empty"]),
        (&deep, &["32 levels"]),
        (&sparse, &["100 gaps"]),
        (&format!("{{\"{}\":1}}", "k".repeat(2000)), &["key past the limit"]),
    ];
    for (file, words) in cases {
        assert_fails(parse(file), words);
    }
}
