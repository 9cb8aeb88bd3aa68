use std::sync::Arc;

use arrow_array::types::{Int8Type, Int32Type};
use arrow_array::*;
use graven_table::diff::{Grid, compare};
use graven_table::{Batches, Frame, Kind, Table};
use graven_values::Result;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::batches::{assert_same, from_file, values};
use super::{assert_fails, gzip, parse, table, typed};

/// One column, `x`, with a batch for each array.
fn frame(arrays: &[ArrayRef]) -> Result<Frame> {
    let batch =
        |array: &ArrayRef| RecordBatch::try_from_iter_with_nullable([("x", array.clone(), true)]).unwrap();
    let batches: Vec<_> = arrays.iter().map(batch).collect();
    Frame::new("the frame", batches[0].schema(), batches)
}

#[track_caller]
fn assert_reads_as(arrays: &[ArrayRef], cells: &[&str]) {
    let (frame, rows) = (frame(arrays).unwrap(), cells.iter().map(|cell| format!("\"{cell}\"\n")));
    let csv = table(format!("x\n{}", rows.collect::<String>()));
    let facts =
        |table: &Table| (typed(table), table.row_hashes(), table.columns()[0].categories().into_owned());
    assert_eq!(facts(&frame.table().unwrap()), facts(&csv));
    assert_eq!(facts(&parse(frame.to_parquet().unwrap()).unwrap()), facts(&csv));
}

#[test]
fn each_type_reads_as_its_csv_does() {
    let check = |array: ArrayRef, cells: &[&str]| assert_reads_as(&[array], cells);
    check(Arc::new(Int8Array::from(vec![Some(-1), None, Some(2)])), &["-1", "", "2"]);
    check(Arc::new(Float64Array::from(vec![1.0, f64::NAN, f64::INFINITY, 0.1])), &["1", "", "inf", "0.1"]);
    check(Arc::new(BooleanArray::from(vec![Some(true), None, Some(false)])), &["True", "", "False"]);
    check(Arc::new(StringViewArray::from(vec![Some("a"), None, Some("b")])), &["a", "", "b"]);
    check(Arc::new(NullArray::new(2)), &["", ""]);
    check(Arc::new(Date32Array::from(vec![Some(19_753), None])), &["2024-01-31", ""]);
    let moments = TimestampMillisecondArray::from(vec![1_706_706_330_123, -500]);
    check(Arc::new(moments), &["2024-01-31 13:05:30.123", "1969-12-31 23:59:59.5"]);
    check(Arc::new(Time32MillisecondArray::from(vec![3_600_000])), &["01:00:00"]);
    let decimals = Decimal128Array::from(vec![100_000_000_000_000_000, -1_250_000_000_000_000_000]);
    check(Arc::new(decimals.with_precision_and_scale(38, 18).unwrap()), &["0.1", "-1.25"]);
    let words: DictionaryArray<Int8Type> = [Some("b"), None, Some("a"), Some("b")].into_iter().collect();
    check(Arc::new(words), &["b", "", "a", "b"]);
    let levels = Arc::new(Int64Array::from(vec![30, 10]));
    check(
        Arc::new(DictionaryArray::new(Int8Array::from(vec![Some(1), None, Some(0)]), levels)),
        &["10", "", "30"],
    );
}

#[test]
fn long_ids_keep_their_digits_in_any_batch() {
    let ids = |ids: Vec<i64>| Arc::new(Int64Array::from(ids)) as ArrayRef;
    let batches = [ids(vec![7]), ids(vec![9_007_199_254_740_993, 9_007_199_254_740_992]), ids(vec![8])];
    assert_reads_as(&batches, &["7", "9007199254740993", "9007199254740992", "8"]);
}

#[test]
fn narrow_floats_read_as_their_shortest_text() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let values: Vec<f32> =
        (0..5000).map(|at| (rng.random::<f32>() - 0.5) * 10f32.powi(at % 14 - 7)).collect();
    let table = frame(&[Arc::new(Float32Array::from(values.clone()))]).unwrap().table().unwrap();
    for (narrow, wide) in values.iter().zip(table.columns()[0].numbers().unwrap().iter()) {
        let text = narrow.to_string();
        // Half-way between two texts of one length, writers differ.
        let is_tie =
            format!("{:.*}", text.split_once('.').map_or(0, |(_, places)| places.len()), narrow) != text;
        assert!(*wide as f32 == *narrow && (is_tie || text.parse() == Ok(*wide)), "{text} is read as {wide}");
    }
}

#[test]
fn parquet_files_compare_by_rows() {
    let grid = |values: Vec<i32>| {
        let bytes = frame(&[Arc::new(Int32Array::from(values))]).unwrap().to_parquet().unwrap();
        Grid::parse(&bytes, "t.parquet").unwrap()
    };
    let rows = compare(&grid(vec![1, 2]), &grid(vec![2, 1, 3]), &[], 0).unwrap().rows;
    assert_eq!((rows.same, rows.added), (2, 1));
}

#[test]
fn what_is_no_table_is_refused() {
    let lists = ListArray::from_iter_primitive::<Int32Type, _, _>([Some([Some(1)])]);
    assert_fails(frame(&[Arc::new(lists)]).map(drop), &["column \"x\"", "List", "drop it"]);
    assert_fails(frame(&[Arc::new(Int32Array::from(Vec::<i32>::new()))]).map(drop), &["no rows"]);
    let bytes = frame(&[Arc::new(Int32Array::from(vec![1]))]).unwrap().to_parquet().unwrap();
    assert_fails(parse(&bytes[..bytes.len() - 9]), &["t.csv is a Parquet file that cannot be read"]);
}

#[test]
fn parquet_comes_in_batches_from_a_file_or_a_pipe() {
    let cells = (0..500).map(|row| if row == 400 { "many".to_owned() } else { row.to_string() });
    let file = frame(&[Arc::new(StringArray::from_iter_values(cells))]).unwrap().to_parquet().unwrap();
    let batches = from_file(&file, 500).unwrap();
    assert!(batches.len() > 5);
    assert_fails(values(&batches, "x", Kind::Number), &["line 401 ", "many"]);
    let file = frame(&[Arc::new(Float64Array::from_iter_values((0..500).map(f64::from)))])
        .unwrap()
        .to_parquet()
        .unwrap();
    assert_same(&from_file(&file, 500).unwrap(), &table(&file));
    for bytes in [file.clone(), gzip(&file)] {
        let piped = Batches::from_reader(Box::new(std::io::Cursor::new(bytes)), "t").unwrap();
        assert_same(&piped.map(Result::unwrap).collect::<Vec<_>>(), &table(&file));
    }
    assert_fails(from_file(&file[..file.len() - 9], 500), &["Parquet"]);
}
