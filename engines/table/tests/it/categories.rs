use graven_table::Categories;

use crate::with_x;

const GAP: u32 = Categories::GAP;

#[track_caller]
fn assert_categories(cells: &[&str], levels: &[&str], codes: &[u32]) {
    let table = with_x(cells);
    let found = table.columns()[0].categories();
    assert_eq!(found.levels, levels);
    assert_eq!(found.codes, codes);
}

#[test]
fn spellings_of_one_value_are_one_level() {
    assert_categories(&["b", " a ", "a", "A"], &["A", "a", "b"], &[2, 1, 1, 0]);
    assert_categories(&["1", "1.0", "1,0", "-0", ""], &["0", "1"], &[1, 1, 1, 0, GAP]);
    assert_categories(&["TRUE", "False", "true"], &["false", "true"], &[1, 0, 1]);
    assert_categories(&["2024-01-31", "31 Jan 2024"], &["2024-01-31"], &[0, 0]);
}

#[test]
fn long_ids_stay_apart() {
    let ids = ["9007199254740992", "9007199254740993"];
    assert_categories(&ids, &ids, &[0, 1]);
}

#[test]
fn real_categories_are_not_gaps() {
    assert_categories(&["None", "Mild", "NA", "null"], &["Mild", "None"], &[1, 0, GAP, GAP]);
    assert_categories(&["EU", "NA", ""], &["EU", "NA"], &[0, 1, GAP]);
    assert_categories(&["APAC", "NA"], &["APAC", "NA"], &[0, 1]);
    assert_categories(&["Na", "K", "-"], &["-", "K", "Na"], &[2, 1, 0]);
}

#[test]
fn new_rows_find_known_levels_whatever_they_look_like_alone() {
    let codes = |cells: &[&str], levels: &[&str]| {
        with_x(cells).columns()[0].codes_among(&levels.iter().map(|&level| level.into()).collect::<Vec<_>>())
    };
    assert_eq!(codes(&["007", "NA", "", "8"], &["007", "NA", "x"]), [0, 1, GAP, Categories::UNSEEN]);
    assert_eq!(
        codes(&["1.0", "a", "b", "TRUE"], &["1", "true"]),
        [0, Categories::UNSEEN, Categories::UNSEEN, 1]
    );
}

#[test]
fn letter_case_counts_in_short_codes_alone() {
    assert_categories(&["BISCOE", "Biscoe", "dream", "Biscoe"], &["Biscoe", "dream"], &[0, 0, 1, 0]);
    assert_categories(&["mW", "MW", "a", "A"], &["A", "MW", "a", "mW"], &[3, 1, 2, 0]);
    let known = ["Biscoe".to_owned(), "Dream".to_owned()];
    assert_eq!(with_x(&["DREAM", "biscoe"]).columns()[0].codes_among(&known), [1, 0]);
    assert_eq!(with_x(&["DREAM"]).row_hashes(), with_x(&["Dream"]).row_hashes());
}

#[test]
fn wide_letters_and_a_last_full_stop_make_no_new_level() {
    let cells = ["Dream", "Ｄｒｅａｍ", "Dream.", "Dream", ">50K.", ">50K", ">50K"];
    assert_categories(&cells, &[">50K", "Dream"], &[1, 1, 1, 1, 0, 0, 0]);
    assert_eq!(with_x(&["ＤＲＥＡＭ", "Dream."]).columns()[0].codes_among(&["Dream".to_owned()]), [0, 0]);
    let apart = ["No", "No.", "m2", "m²", "v1.2", "v1.2.", "wait", "wait..."];
    assert_eq!(with_x(&apart).columns()[0].categories().levels, apart);
}
