use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::{names, parse, table, with_x};

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn what_a_csv_writer_writes_is_read_back(
        rows in vec(vec("[x-zé0-9,;|\t\n\" .]{0,6}", 2), 1..8),
        separator in select(&b",;\t|"[..]),
    ) {
        let mut writer = csv::WriterBuilder::new().delimiter(separator).from_writer(Vec::new());
        writer.write_record(["id", "a", "b"]).unwrap();
        for row in &rows {
            writer.write_record(["k", &row[0], &row[1]]).unwrap();
        }
        let read = table(writer.into_inner().unwrap());
        prop_assert_eq!(names(&read), ["id", "a", "b"]);
        let cells = |row| read.columns()[1..].iter().map(|column| column.text(row)).collect::<Vec<_>>();
        prop_assert_eq!((0..read.rows()).map(cells).collect::<Vec<_>>(), rows);
    }

    #[test]
    fn floats_are_read_exactly(value in proptest::num::f64::NORMAL) {
        let table = with_x(&[&format!("{value:e}"), &format!("{value:e}").replace('.', ",")]);
        prop_assert_eq!(&*table.columns()[0].numbers().unwrap(), [value, value]);
    }

    #[test]
    fn any_text_gives_a_whole_table_or_a_hint(text in "(sep=|Jan|PM|NA|[0-9]{1,4}|[-a,;:/.\"\n\n\r é１€%(T+#\u{feff}]){0,40}") {
        match parse(&text) {
            Err(error) => prop_assert!(error.hint.is_some(), "{error}"),
            Ok(table) => {
                prop_assert_eq!(table.row_hashes().len(), table.rows());
                for column in table.columns() {
                    prop_assert_eq!(column.categories().codes.len(), table.rows());
                    for values in [column.numbers(), column.dates()].into_iter().flatten() {
                        prop_assert_eq!(values.len(), table.rows());
                    }
                }
            }
        }
    }
}
