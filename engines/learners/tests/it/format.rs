use std::sync::LazyLock;

use graven_learners::Model;
use graven_table::Table;
use graven_values::Code;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use rand::RngExt;

use crate::fixtures::*;

/// Every kind of column, so that a model of it has every kind of reader.
fn mixed() -> Table {
    table("x,colour,day,note,y", 200, 1, |row, random| {
        let (colour, day) = (random.random_range(0..5), random.random_range(1..29));
        let x: f64 = random.random();
        let y = f64::from(colour * 3 % 5) + x + f64::from(day % 7) / 4.0 + (row % 2) as f64;
        format!("{x:.2},c{colour},2024-02-{day:02},item {} is {},{y:.2}", row % 80, ["old", "new"][row % 2])
    })
}

static SAMPLE: LazyLock<(Table, Vec<u8>)> =
    LazyLock::new(|| (mixed().take(&[0, 1, 2]), fit(&problem(&mixed()), 1).tested.encode()));

#[test]
fn a_decoded_model_predicts_and_encodes_alike() {
    let (table, model) = (mixed(), model(&mixed()));
    let decoded = Model::decode(&model.encode()).unwrap();
    assert_eq!(values(&decoded, &table), values(&model, &table));
    assert!(decoded.encode() == model.encode());
}

#[test]
fn a_model_of_the_first_version_still_predicts() {
    let model = Model::decode(include_bytes!("version-1.graven")).unwrap();
    let rows = parse("x,colour,day,note\n0.25,c1,2024-02-06,item 3 is new\n,c9,,\n");
    assert_eq!(values(&model, &rows), [5.823256618061082, 5.4424946110348245]);
}

/// Between them, they have every built-in operator that the second version added.
const SECOND_VERSION: [(&[u8], &str, [f64; 2]); 3] = [
    (include_bytes!("version-2-network.graven"), "network", [4.273299, 3.087496]),
    (include_bytes!("version-2-neighbours.graven"), "neighbours", [4.150091, 2.622725]),
    (include_bytes!("version-2-forest.graven"), "extra_trees", [4.391429, 3.131001]),
];
const SECOND_VERSION_ROWS: &str = "x,colour,note\n0.25,c1,new stock\n,c9,\n";

#[test]
fn models_of_the_second_version_still_predict() {
    for (bytes, learner, expected) in SECOND_VERSION {
        let model = Model::decode(bytes).unwrap();
        assert!(model.pipelines()[0].0.contains(learner));
        // Matrix products round differently from one processor to another.
        let predicted = values(&model, &parse(SECOND_VERSION_ROWS));
        assert!((0..2).all(|row| (predicted[row] - expected[row]).abs() < 1e-4), "{learner}: {predicted:?}");
    }
}

#[test]
fn other_files_and_newer_versions_are_named_as_such() {
    assert_eq!(Model::decode(b"x,y\n1,2\n").unwrap_err().message, "this is not a graven model");
    let mut newer = SAMPLE.1.clone();
    newer["graven-model".len()] += 1;
    assert_eq!(Model::decode(&newer).unwrap_err().hint.unwrap(), "upgrade graven");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1_000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_change_or_cut_is_noticed(at: Index, flip in 1..=u8::MAX) {
        let mut bytes = SAMPLE.1.clone();
        let at = at.index(bytes.len());
        prop_assert!(Model::decode(&bytes[..at]).is_err());
        bytes[at] ^= flip;
        prop_assert!(Model::decode(&bytes).is_err());
    }

    #[test]
    fn damage_to_other_learners_is_refused_or_harmless(which in 0..3_usize, at: Index, byte in prop_oneof![0..8_u8, any::<u8>()]) {
        let bytes = SECOND_VERSION[which].0;
        let mut bytes = bytes[..bytes.len() - blake3::OUT_LEN].to_vec();
        let at = at.index(bytes.len());
        bytes[at] = byte;
        bytes.extend(*blake3::hash(&bytes).as_bytes());
        if let Ok(Ok(predictions)) = Model::decode(&bytes).map(|model| model.predict(&parse(SECOND_VERSION_ROWS), 1)) {
            prop_assert_eq!(predictions.rows(), 2);
        }
    }

    #[test]
    fn damage_behind_a_right_checksum_is_refused_or_harmless(at: Index, near: bool, byte in prop_oneof![0..8_u8, any::<u8>()]) {
        const HEADER: usize = 16;
        let (rows, bytes) = &*SAMPLE;
        let mut bytes = bytes[..bytes.len() - blake3::OUT_LEN].to_vec();
        // Trees fill most of the file, so half of the cases aim at the readers before them.
        let at = HEADER + at.index(if near { 1_500 } else { bytes.len() - HEADER });
        bytes[at] = byte;
        bytes.extend(*blake3::hash(&bytes).as_bytes());
        match Model::decode(&bytes).map(|model| model.predict(rows, 1)) {
            Err(error) => prop_assert_eq!(error.code, Code::Corrupt),
            Ok(Err(error)) => prop_assert_eq!(error.code, Code::InvalidInput),
            Ok(Ok(predictions)) => prop_assert_eq!(predictions.rows(), 3),
        }
    }
}
