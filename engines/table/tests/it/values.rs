use graven_table::Kind;

use crate::{assert_fails, table, typed, with_x};

fn kind(cells: &[&str]) -> Kind {
    with_x(cells).columns()[0].kind()
}

#[test]
fn numbers_are_read_as_people_write_them() {
    let cases = [
        ("1.234", 1.234),
        ("0,125", 0.125),
        ("1,5E+03", 1500.0),
        ("1,234.5", 1234.5),
        ("1.234,5", 1234.5),
        ("1.234.567", 1_234_567.0),
        ("1\u{202f}234,5", 1234.5),
        ("1'234", 1234.0),
        ("12,34,567", 1_234_567.0),
        ("−3", -3.0),
        ("3-", -3.0),
        ("($1,200.50)", -1200.5),
        ("-9,5 €", -9.5),
        ("1.1%", 0.011),
        ("１．５", 1.5),
        ("-inf", f64::NEG_INFINITY),
    ];
    for (cell, value) in cases {
        assert_eq!(typed(&with_x(&[cell]))[0], format!("x numbers {:?}", [value]), "{cell}");
    }
    for cell in ["1,2,3", "10.0.0.1", "1 2", "1-2", "--1", "10²", "0x10", "1.2.10", "24-01-15", "2023-02-30"]
    {
        assert_eq!(kind(&[cell]), Kind::Text, "{cell}");
    }
}

#[test]
fn gaps_are_read_in_their_usual_spellings() {
    for gap in ["", " ", "NA", "n/a", "NaN", "NULL", "#N/A", "None", "?", "-", "\\N", "#DIV/0!"] {
        assert_eq!(typed(&with_x(&["1", gap]))[0], "x numbers [1.0, NaN]", "{gap}");
        assert_eq!(typed(&with_x(&["1970-01-02", gap]))[0], "x dates [86400.0, NaN]", "{gap}");
    }
}

#[test]
fn dates_are_read_as_people_write_them() {
    const MIDNIGHT: f64 = 1_706_659_200.0;
    let cases = [
        ("2024-01-31", 0.0),
        ("2024/1/31", 0.0),
        ("31/01/2024", 0.0),
        ("1/31/24", 0.0),
        ("31.01.24", 0.0),
        ("31-Jan-24", 0.0),
        ("Wednesday, January 31st, 2024", 0.0),
        ("2024-01-31 01:00", 3600.0),
        ("2024-01-31T01:00:00.25Z", 3600.25),
        ("2024-01-31T01:00:00+05:30", -16200.0),
        ("2024-01-31 00:00:00-02", 7200.0),
        ("1/31/2024 12:05 AM", 300.0),
        ("1/31/2024 1:00:00 PM", 46800.0),
        ("Wed, 31 Jan 2024 00:00:09 GMT", 9.0),
    ];
    for (cell, seconds) in cases {
        assert_eq!(typed(&with_x(&[cell]))[0], format!("x dates {:?}", [MIDNIGHT + seconds]), "{cell}");
    }
}

#[test]
fn other_cells_settle_a_cell_with_two_meanings() {
    let first = |file| typed(&table(file)).remove(0);
    assert_eq!(first("x;y\n1.234;a\n2,5;b\n"), "x numbers [1234.0, 2.5]");
    assert_eq!(first("x;y\n1.234;2,5\n"), "x numbers [1234.0]");
    assert_eq!(first("x,y\n\"1,234\",2.5\n"), "x numbers [1234.0]");
    assert_eq!(first("x,y\n02/01/1970,13/01/1970\n"), "x dates [86400.0]");
    assert_eq!(first("x,y\n01/02/1970,a\n01/13/1970,b\n"), "x dates [86400.0, 1036800.0]");
    assert_eq!(first("x,y\n02.01.1970,a\n"), "x dates [86400.0]");
}

#[test]
fn an_ambiguous_column_fails_only_when_read() {
    for file in ["x;y\n1.234;7\n", "x,y\n\"1,234\",7\n", "x\ty\n1.234\t7,0\n"] {
        let table = table(file);
        assert_fails(table.columns()[0].numbers(), &["234\" in column \"x\", line 2 ", "thousands"]);
        assert_eq!(*table.columns()[1].numbers().unwrap(), [7.0]);
    }
    for cells in [&["01/02/2024"][..], &["01/02/2024", "13/01/2024", "01/13/2024"]] {
        assert_fails(with_x(cells).columns()[0].dates(), &["01/02/2024", "line 2 ", "2024-01-31"]);
    }
    assert_fails(with_x(&["$5", "€6"]).columns()[0].numbers(), &["€6", "currency"]);
}

#[test]
fn stray_words_among_many_numbers_are_reported() {
    let numbers: String = (0..40_000).map(|row| format!("{row},k\n")).collect();
    let table = table(format!("x,y\n{numbers}{}", "unknown,k\n".repeat(20_000)));
    assert_eq!(table.columns()[0].kind(), Kind::Number);
    assert_fails(table.columns()[0].numbers(), &["\"unknown\" in column \"x\", line 40002 "]);
    assert_eq!(kind(&["1", "2", "3+"].repeat(10)), Kind::Text);
}

#[test]
fn a_unit_is_dropped_only_if_all_share_it() {
    assert_eq!(typed(&with_x(&["39.1 mm", "", "40 mm"]))[0], "x numbers [39.1, NaN, 40.0]");
    assert_fails(with_x(&["500", "3 k"]).columns()[0].numbers(), &["3 k"]);
    assert_fails(with_x(&["5 km", "300 m"]).columns()[0].numbers(), &["5 km"]);
    assert_eq!(kind(&["36 months", "60 months"].repeat(10)), Kind::Text);
}

#[test]
fn a_column_is_read_as_any_kind() {
    assert!(with_x(&["None"]).columns()[0].numbers().unwrap()[0].is_nan());
    assert!(with_x(&[""]).columns()[0].dates().unwrap()[0].is_nan());
    assert_fails(with_x(&["12"]).columns()[0].dates(), &["\"12\"", "not a date"]);
}

#[test]
fn day_counts_among_dates_are_named() {
    let table = with_x(&["2024-01-30", "45322", "45323.5", "", "2024-02-03"]);
    assert_eq!(table.columns()[0].kind(), Kind::Date);
    assert_fails(table.columns()[0].dates(), &["\"45322\"", "line 3", "day count"]);
    let table = with_x(&["45322", "45323", "45324", "2024-02-03"]);
    assert_fails(table.columns()[0].numbers(), &["2024-02-03", "line 5", "day counts"]);
    assert_eq!(with_x(&["45322", "45323"]).columns()[0].kind(), Kind::Number);
}
