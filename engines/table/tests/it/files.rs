use graven_table::{Kind, spreadsheet_safe};

use crate::{assert_fails, gzip, names, table, typed};

const CLEAN: &str =
    "city,price,day\nZürich,1234.5,2024-01-31\nSão Paulo,-2,2024-02-01\nOrléans,,2024-02-02\n";

#[test]
fn penguins_are_typed() {
    let penguins = table(include_bytes!("../../../../examples/penguins.csv"));
    assert_eq!(penguins.rows(), 344);
    assert_eq!(penguins.column("species").unwrap().categories().levels, ["Adelie", "Chinstrap", "Gentoo"]);
    assert_eq!(penguins.column("body_mass_g").unwrap().numbers().unwrap()[..2], [3750.0, 3800.0]);
}

#[test]
fn every_way_of_saving_gives_the_same_table() {
    let padded: String = CLEAN.lines().map(|line| format!("{line},,\n")).collect();
    let german = CLEAN.replace(',', ";").replace("1234.5", "1.234,5").replace("2024-01-31", "31.01.2024");
    let indexed = CLEAN.lines().zip(["", "7", "0", "3"]).map(|(line, index)| format!("{index},{line}\n"));
    let texts = [
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', " | "),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', "\n\n,,\n"),
        CLEAN.replace(',', ", ").replace("-2,", "\"-2\","),
        CLEAN.replace('ü', "u\u{308}").replace(' ', "\u{a0}"),
        CLEAN.trim_end().to_owned(),
        format!("\u{feff}{CLEAN}"),
        format!("sep=:\n{}", CLEAN.replace(',', ":")),
        format!("Prices\nSource: us, 2024\n\n{CLEAN}"),
        format!("# made by a script, today\n{CLEAN}"),
        format!("Prices,,,,\n,,,,\n{padded}"),
        format!("Prices, 2024\n{german}"),
        indexed.collect(),
        padded,
        german,
    ];
    let utf16 = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin = CLEAN.chars().map(|c| c as u8).collect();
    let two_members = [gzip(&CLEAN[..10]), gzip(&CLEAN[10..])].concat();
    let clean = table(CLEAN);
    assert_eq!(typed(&clean)[1], "price numbers [1234.5, -2.0, NaN]");
    for file in texts.map(String::into_bytes).into_iter().chain([utf16, latin, gzip(CLEAN), two_members]) {
        let (saved, shown) = (table(&file), String::from_utf8_lossy(&file));
        assert_eq!(typed(&saved), typed(&clean), "{shown}");
        assert_eq!(saved.row_hashes(), clean.row_hashes(), "{shown}");
    }
}

#[test]
fn one_column_is_a_table() {
    for file in
        ["x\n1.5\n\"\"\n2\n", "x\n1,5\nNA\n2,0", "Report\n\nx\n1.5\nNA\n\n2\n", "x,,\n1.5,,\nNA,,\n2,,\n"]
    {
        assert_eq!(typed(&table(file)), ["x numbers [1.5, NaN, 2.0]"], "{file}");
    }
    assert_eq!(table("note\nfine\ngood, really\nbad\nso so\n").columns()[0].text(1), "good, really");
}

#[test]
fn separators_inside_names_and_cells_do_not_count() {
    assert_eq!(names(&table("\"a,b\",x[0],k:v,y\n1,2,3,4\n")), ["a,b", "x[0]", "k:v", "y"]);
    assert_eq!(names(&table("Price, EUR;size\n1,5;2\n2,5;3\n")), ["Price, EUR", "size"]);
    assert_eq!(names(&table("id,tags\n1,a|b|c\n2,d|e|f\n3,g|h|i\n")), ["id", "tags"]);
    assert_eq!(names(&table("id,\"a;b\"\n1,\"c;d\"\n")), ["id", "a;b"]);
}

#[test]
fn every_column_gets_a_name_of_its_own() {
    assert_eq!(names(&table(",x,x,x_2,,y\na,1,2,3,4,5\n")), ["unnamed", "x", "x_3", "x_2", "unnamed_2", "y"]);
    assert_eq!(names(&table("0,1,2\n5,3,1\n")), ["0", "1", "2"]);
}

#[test]
fn columns_are_found_by_name() {
    let houses = table("price, Size ,ab,AB\n1,2,3,4\n");
    assert_eq!(houses.column(" size").unwrap().name(), "Size");
    assert_eq!(houses.column("AB").unwrap().text(0), "4");
    assert_fails(houses.column("Ab"), &["\"ab\" or \"AB\""]);
    assert_fails(houses.column("prise"), &["column \"prise\" is not in t.csv", "did you mean \"price\"?"]);
}

#[test]
fn taken_rows_keep_kinds_and_text() {
    let taken = table("x,y\n 1.50,a\n2,7\n3,b\n").take(&[1, 0, 1]);
    assert_eq!(taken.rows(), 3);
    assert_eq!(taken.columns()[0].text(1), " 1.50");
    assert_eq!(taken.columns()[1].kind(), Kind::Text);
    assert_eq!(taken.columns()[1].categories().levels, ["7", "a"]);
    assert_eq!(taken.take(&[]).rows(), 0);
}

#[test]
fn a_file_read_in_parts_keeps_its_rows_and_lines() {
    for note in ["plain and rather long", "\"two\nlines,\nor\nmany\nmore\""] {
        let rows: String = (0..80_000).map(|row| format!("{row}.5,{note},{}\n", row % 7)).collect();
        let big = table(format!("x,note,y\n{rows}0,z,oops\n"));
        let x = big.columns()[0].numbers().unwrap();
        assert!((0..80_000).all(|row| x[row] == row as f64 + 0.5));
        assert!((0..80_000).all(|row| big.columns()[2].text(row) == (row % 7).to_string()));
        assert_eq!(big.columns()[1].categories().levels, [note.trim_matches('"'), "z"]);
        let line = format!("line {} ", rows.lines().count() + 2);
        assert_fails(big.columns()[2].numbers(), &[&line]);
        assert_fails(crate::parse(format!("x,note,y\n{rows}0,z\n")), &[&line]);
    }
}

#[test]
fn formulas_stay_text_and_numbers_stay_numbers() {
    for formula in
        ["=1+1", "=A1", " =1", "+1+1", "-2+3", "@SUM(A1)", "-cmd|x!y", "\t=1", "\tx", "\rx", "+1234567+f(1)"]
    {
        assert_eq!(spreadsheet_safe(formula), format!("'{formula}"));
    }
    let labels = ["+ve", "-ve", "@ada", "+44 20 7946 0000", "+1 (555) 010-0000", "-0044-03-15", "+05:30"];
    for harmless in ["-1.5", "-1,5", "-1e-7", "+3", "-", "a=b", ""].into_iter().chain(labels) {
        assert_eq!(spreadsheet_safe(harmless), harmless);
    }
}
