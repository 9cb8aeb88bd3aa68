use graven_table::diff::{Grid, Renamed, TableDiff, compare};

use crate::gzip;

pub fn keyed(old: impl AsRef<[u8]>, new: impl AsRef<[u8]>, key: &[&str]) -> TableDiff {
    let grid = |bytes: &[u8]| Grid::parse(bytes, "t.csv").unwrap();
    let key: Vec<String> = key.iter().map(|&name| name.into()).collect();
    compare(&grid(old.as_ref()), &grid(new.as_ref()), &key, 3).unwrap()
}

pub fn diff(old: impl AsRef<[u8]>, new: impl AsRef<[u8]>) -> TableDiff {
    keyed(old, new, &[])
}

/// Added, removed, changed and the same.
pub fn counts(diff: &TableDiff) -> [usize; 4] {
    [diff.rows.added, diff.rows.removed, diff.rows.changed, diff.rows.same].map(|count| count as usize)
}

#[test]
fn another_way_of_saving_changes_nothing() {
    let plain = "town,n\nZürich,1\n\"a,b\",2\n";
    let utf16: Vec<u8> = format!("\u{feff}{plain}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = ["town;n\r\nZürich;1\r\na,b;2", "sep=|\n\"town\"|n|\nZürich|\"1\"|\n\na,b|2|\n"];
    for saved in texts.map(Vec::from).into_iter().chain([utf16, gzip(plain)]) {
        assert_eq!(diff(plain, saved), diff(plain, plain));
    }
    assert_eq!(counts(&diff(plain, plain)), [0, 0, 0, 2]);
}

#[test]
fn cells_that_the_reader_takes_as_one_value_still_differ() {
    let pairs = [
        ("1", "1.0000000001"),
        ("007", "7"),
        ("1.0", "1"),
        ("9007199254740992", "9007199254740993"),
        ("Dream", "dream"),
        ("NA", ""),
        ("a", "a "),
        ("é", "e\u{301}"),
        ("2024-01-31", "2024/1/31"),
    ];
    for ((old, new), first) in pairs.into_iter().flat_map(|pair| [(pair, "id"), (pair, "name")]) {
        let [before, after] = [old, new].map(|cell| format!("{first},x\np,{cell}\nq,5\n"));
        let found = diff(before, after);
        assert_eq!(counts(&found), [0, 0, 1, 1], "{old} {new}");
        let cell = found.samples[0].cells.last().unwrap();
        assert_eq!((cell.old.as_deref(), cell.new.as_deref()), (Some(old), Some(new)));
    }
}

#[test]
fn what_the_reader_leaves_out_or_refuses_is_compared() {
    assert_eq!(counts(&diff(",a,b\n0,x,y\n1,z,w\n", ",a,b\n0,x,y\n7,z,w\n")), [0, 0, 1, 1]);
    assert_eq!(counts(&diff("a,b\n", "a,b\nx,1\ny,2\nTotal,3\n")), [3, 0, 0, 0]);
    assert_eq!(counts(&diff("a,b\nx,1\n", "a,b\n")), [0, 1, 0, 0]);
    assert!(diff("# in kg\na,b\nx,1\n", "# in lb\na,b\nx,1\n").titles_changed);
    assert!(!diff("# in kg\na,b\nx,1\n", "# in kg;\r\na;b\r\nx;1\r\n").titles_changed);
}

#[test]
fn copies_are_counted_and_order_is_noticed() {
    assert_eq!(counts(&diff("a\nx\nx\nx\ny\n", "a\nx\ny\ny\n")), [1, 2, 0, 2]);
    assert!(diff("a\nx\nx\ny\n", "a\nx\ny\nx\n").reordered);
    assert!(!diff("a\nx\nx\ny\n", "a\nx\nx\ny\n").reordered);
}

#[test]
fn columns_are_followed_by_name_and_then_by_cells() {
    let columns =
        diff("a,b,c,d,Old Name\n1,2,3,4,5\n6,7,8,9,0\n", "old_name,a,x,c,y\n5,1,2,3,k\n1,6,7,8,k\n").columns;
    let renamed = |from: &str, to: &str| Renamed { from: from.into(), to: to.into() };
    assert_eq!(columns.renamed, [renamed("Old Name", "old_name"), renamed("b", "x")]);
    assert_eq!([columns.added, columns.removed, columns.moved], [["y"], ["d"], ["old_name"]]);
    assert_eq!(counts(&diff("a,b\nx,y\n", "c,d\nz,w\n")), [1, 1, 0, 0]);
    let found = diff("a,b\np,1\nq,2\nr,3\n", "a,c\np,1\nq,2\n");
    assert_eq!((counts(&found), found.columns.renamed), ([0, 1, 0, 2], vec![renamed("b", "c")]));
}

#[test]
fn a_key_may_have_several_columns_and_may_repeat() {
    let found = keyed("a,b,v\nx,1,p\nx,2,q\nx,2,r\n", "a,b,v\nx,2,r\nx,2,s\nx,3,p\n", &["a", "b"]);
    assert_eq!(counts(&found), [1, 1, 1, 1]);
}

#[test]
fn ids_that_were_numbered_anew_are_no_key() {
    let found = diff("id,a,b\n1,p,5\n2,q,6\n3,r,7\n4,s,8\n", "id,a,b\n1,q,6\n2,r,7\n3,s,8\n");
    assert_eq!((counts(&found), found.key.len(), found.columns.changed.len()), ([0, 1, 3, 0], 0, 1));
}

#[test]
fn texts_that_share_only_a_label_are_different_rows() {
    let table = |from: usize| {
        (from..from + 200).fold("text,label\n".to_owned(), |all, n| format!("{all}text {n},{}\n", n % 2))
    };
    assert_eq!(counts(&diff(table(0), table(20))), [20, 20, 0, 180]);
}

#[test]
fn a_long_cell_is_cut_around_its_difference() {
    let [old, new] = ["x", "y"].map(|end| format!("id,t\n1,{}{end}\n", "é".repeat(500)));
    assert_eq!(diff(old, new).samples[0].cells[1].new, Some(format!("…{}y", "é".repeat(20))));
}
