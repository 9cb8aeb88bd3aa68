use crate::{assert_fails, gzip, parse};

#[test]
fn broken_rows_are_named_by_line() {
    let cases: [(&str, &[&str]); 12] = [
        ("a,b,c\n1,2,3\n\n4,5\n", &["line 4 ", "2 cells", "header has 3", "4,5"]),
        ("a,b\r1,2\r3,4,5\r6,7\r", &["line 3 ", "3 cells"]),
        ("a,b\n1\n2\n", &["line 2 ", "1 cell,"]),
        ("a;b\n1,5;2\n2,5;3\n3,5\n4,5\n5,5;1\n6,5;1\n", &["line 4 ", "1 cell,"]),
        ("a,b\n1,\"x\ny\"\n2,\"open\n3,z\n", &["line 4 ", "quote", "open"]),
        ("a,b\n1,\"open\n2,\"next\"\n3,z\n", &["line 2 ", "quote"]),
        ("a,b\n1,\"cut", &["line 2 ", "quote"]),
        ("\"a,b\n1,2\n", &["line 1 ", "quote"]),
        ("a,b\n1,2\na,b\n3,4\n", &["line 3 ", "repeats the header"]),
        ("5.1,3.5,1.4,setosa\n4.9,3,1.4,setosa\n", &["line 1 ", "column names"]),
        ("shop,n\na,1\nb,2\nTotal,3\n", &["line 4 ", "totals"]),
        ("a,b\n\n,\n", &["no rows"]),
    ];
    for (file, words) in cases {
        assert_fails(parse(file), words);
    }
    assert_eq!(parse("brand,n\nShell,1\nBP,2\nTotal,7\n").unwrap().rows(), 3);
}

#[test]
fn files_that_are_no_tables_are_named() {
    let packed = gzip("a,b\n1,2\n");
    let cases: [(&[u8], &str); 8] = [
        (b"", "t.csv is empty"),
        (b"\xef\xbb\xbf\n \n", "t.csv is empty"),
        (b"PK\x03\x04\x14\0", "xlsx"),
        (b"PAR1\x15\x04", "Parquet"),
        (b"\xd0\xcf\x11\xe0", "xls workbook"),
        (b"a\0,\0b\0\n\0", "binary"),
        (b"\xef\xbb\xbfa,b\n1,\xff\n", "line 2 "),
        (&packed[..packed.len() - 3], "cut short"),
    ];
    for (file, words) in cases {
        assert_fails(parse(file), &[words]);
    }
}

#[test]
fn limits_are_kept() {
    let wide = |columns| format!("{0}\n{1}\n", vec!["c"; columns].join(","), vec!["1"; columns].join(","));
    assert_eq!(parse(wide(100_000)).unwrap().columns().len(), 100_000);
    assert_fails(parse(wide(100_001)), &["100001 columns"]);
    let long = |bytes| format!("a,b\n1,{}\n", "x".repeat(bytes));
    assert_eq!(parse(long(1 << 20)).unwrap().rows(), 1);
    assert_fails(parse(long((1 << 20) + 1)), &["line 2 ", "1 MiB"]);
    assert_fails(parse(gzip(vec![b'\n'; 1 << 20]).repeat(257)), &["expands past", "256 MiB"]);
}
