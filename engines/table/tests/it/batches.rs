use std::fs::File;
use std::io::{Cursor, Seek, Write};
use std::os::fd::OwnedFd;

use graven_table::{Batches, Kind, Table};
use graven_values::Result;
use rand::prelude::*;

use crate::{assert_fails, gzip, names, parse, table};

pub fn stored(bytes: impl AsRef<[u8]>) -> File {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(bytes.as_ref()).unwrap();
    file.rewind().unwrap();
    file
}

pub fn from_file(bytes: impl AsRef<[u8]>, size: usize) -> Result<Vec<Table>> {
    Batches::with_size(stored(bytes), "t.csv", size)?.collect()
}

fn from_pipe(bytes: impl AsRef<[u8]>, size: usize) -> Result<Vec<Table>> {
    let (reader, mut writer) = std::io::pipe().unwrap();
    let bytes = bytes.as_ref().to_vec();
    std::thread::spawn(move || writer.write_all(&bytes));
    Batches::with_size(OwnedFd::from(reader).into(), "t.csv", size)?.collect()
}

/// The column's cells in all the tables, read as this kind.
pub fn values(tables: &[Table], name: &str, kind: Kind) -> Result<Vec<String>> {
    let mut all = Vec::new();
    for table in tables {
        let column = table.column(name)?;
        match kind {
            Kind::Number => all.extend(column.numbers()?.iter().map(f64::to_string)),
            Kind::Date => all.extend(column.dates()?.iter().map(f64::to_string)),
            Kind::Text => all.extend((0..table.rows()).map(|row| column.text(row).to_owned())),
        }
    }
    Ok(all)
}

#[track_caller]
pub fn assert_same(batches: &[Table], whole: &Table) {
    assert!(batches.iter().all(|batch| names(batch) == names(whole)));
    for column in whole.columns() {
        let read = |tables| values(tables, column.name(), column.kind()).unwrap();
        assert!(read(batches) == read(std::slice::from_ref(whole)), "{} differs", column.name());
    }
}

/// For each sort of column, its common cells and then its rare ones.
const SORTS: [[&[&str]; 2]; 9] = [
    [&["1.234", "5.678", "7", ""], &["2,5"]],
    [&["1.234", "12", "NA"], &["2.5", "2,5"]],
    [&["1,234", "3"], &["0.5"]],
    [&["01/02/2024", "03/04/2024", ""], &["13/02/2024"]],
    [&["01.02.2024", "2024-05-06"], &["02.13.2024", "13.02.2024"]],
    [&["1.234 kg", "3 kg", "-"], &["2,5 kg", "4 g", "5"]],
    [&["$1", "2"], &["€3", "soon"]],
    [&["red", "two\nlines\n\nand \"more\"", "né;e"], &["Total"]],
    [&[""], &["2024-01-31"]],
];

fn random_file(random: &mut StdRng) -> Vec<u8> {
    let sorts: Vec<_> = (0..random.random_range(2..5)).map(|_| SORTS.choose(random).unwrap()).collect();
    let rows: Vec<Vec<&str>> = (0..random.random_range(1..60))
        .map(|_| {
            sorts
                .iter()
                .map(|sort| *sort[usize::from(random.random_bool(0.04))].choose(random).unwrap())
                .collect()
        })
        .collect();
    let (separator, end) =
        (*[",", ";", "\t"].choose(random).unwrap(), *["\n", "\r\n", "\r", "\n\n"].choose(random).unwrap());
    let text: String = if random.random_bool(0.25) {
        let members = |row: &[&str]| -> Vec<String> {
            let filled = row.iter().enumerate().filter(|(_, cell)| !cell.is_empty());
            filled.map(|(at, cell)| format!("\"c{at}\":{cell:?}")).collect()
        };
        rows.iter().map(|row| format!("{{{}}}{end}", members(row).join(","))).collect()
    } else {
        let header: Vec<_> = (0..sorts.len()).map(|at| format!("c{at}")).collect();
        let quoted = |cell: &&str| format!("\"{}\"", cell.replace('"', "\"\""));
        let lines = rows.iter().map(|row| row.iter().map(quoted).collect::<Vec<_>>());
        std::iter::once(header).chain(lines).map(|cells| cells.join(separator) + end).collect()
    };
    if random.random_bool(0.2) { gzip(text) } else { text.into() }
}

#[test]
fn batches_give_the_values_of_the_whole_or_fail() {
    let (mut read, mut refused) = (0, 0);
    for seed in 0..600 {
        let mut random = StdRng::seed_from_u64(seed);
        let (file, size) = (random_file(&mut random), random.random_range(1..400));
        let (Ok(whole), Ok(stored), Ok(piped)) =
            (parse(&file), from_file(&file, size), from_pipe(&file, size))
        else {
            let error = parse(&file).unwrap_err().to_string();
            assert_eq!(from_file(&file, size).unwrap_err().to_string(), error, "seed {seed}");
            continue;
        };
        assert!(stored.iter().chain(&piped).all(|batch| names(batch) == names(&whole)), "seed {seed}");
        for name in names(&whole) {
            for kind in [Kind::Number, Kind::Date, Kind::Text] {
                let wanted = values(std::slice::from_ref(&whole), name, kind).ok();
                let [stored, piped] = [&stored, &piped].map(|batches| values(batches, name, kind).ok());
                assert!(stored.is_none() || stored == wanted, "seed {seed}, {name} as {kind:?}");
                assert!(piped.is_none() || piped == wanted, "seed {seed}, {name} as {kind:?} from a pipe");
                read += usize::from(stored.is_some() && kind != Kind::Text);
                refused += usize::from(stored != wanted);
            }
        }
    }
    assert!(read > 500 && refused * 50 < read, "{read} columns were read, and {refused} refused needlessly");
}

#[test]
fn a_file_is_searched_for_the_proof_that_a_pipe_brings_too_late() {
    let file = format!("x,day\n{}\"2,5\",13/02/2024\n", "1.234,01/02/2024\n".repeat(50));
    let batches = from_file(&file, 100).unwrap();
    assert!(batches.len() > 5);
    assert_eq!(batches[0].column("x").unwrap().numbers().unwrap()[0], 1234.0);
    assert_same(&batches, &table(&file));
    let piped = from_pipe(&file, 100).unwrap();
    assert_fails(values(&piped, "x", Kind::Number), &["another decimal mark"]);
    assert_fails(values(&piped, "day", Kind::Date), &["line 2 ", "day or the month"]);
}

#[test]
fn faults_have_the_lines_of_the_file() {
    let file = |last: &str| format!("Title\n\nshop,n,\n{}{last}\n", "\"a\nb\",1,\n".repeat(200));
    for (last, words) in [
        ("c", "1 cell"),
        ("\"c,1,\nd,2,", "quote"),
        ("shop,n,", "repeats"),
        ("Total,200,", "totals"),
        ("c,1,x", "no name"),
    ] {
        assert_fails(from_file(file(last), 64), &["line 404 ", words]);
    }
    assert_fails(values(&from_file(file("c,many,"), 64).unwrap(), "n", Kind::Number), &["line 404 ", "many"]);
    assert_fails(from_file("a,b\n\n", 64), &["no rows"]);
    assert_fails(from_file("", 64), &["is empty"]);
    let packed = gzip(file("c,1,"));
    assert_fails(from_file(&packed[..packed.len() - 3], 64), &["cut short"]);
}

#[test]
fn long_files_keep_their_encoding() {
    let filler = format!("{},1\r\n", "x".repeat(997)).repeat(4400);
    let text = format!("name,n\r\n{filler}{}", "Größe der Straße für Bäcker,2\r\n".repeat(9));
    let whole = table(&text);
    let utf16 = "\u{feff}".encode_utf16().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    let legacy = encoding_rs::WINDOWS_1252.encode(&text).0.into_owned();
    for file in [utf16, legacy, text.replace("\r\n", "\r").into()] {
        for batches in [
            Batches::open(stored(&file), "t.csv"),
            Batches::from_reader(Box::new(Cursor::new(file)), "t.csv"),
        ] {
            let batches: Vec<_> = batches.unwrap().map(Result::unwrap).collect();
            assert_eq!(batches.len(), 2);
            assert_same(&batches, &whole);
        }
    }
    let mixed = [format!("name,n\né,1\n{filler}").as_bytes(), b"\xe9,1\n"].concat();
    assert_fails(from_file(mixed, 1 << 20), &["line 4403 ", "UTF-8"]);
    let russian =
        format!("name,n\nя,1\n{filler}{}", "съешь же ещё этих мягких французских булок,2\n".repeat(9));
    let file = encoding_rs::KOI8_R.encode(&russian).0;
    assert_same(&from_file(&file, 1 << 20).unwrap(), &table(&russian));
    assert_fails(from_pipe(&file, 1 << 20), &["was read as", "KOI8"]);
}
