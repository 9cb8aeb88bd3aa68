use crate::fixtures::*;

#[test]
fn columns_match_by_name_and_extra_ones_are_ignored() {
    let model = model(&sums(300, 1));
    let plain = values(&model, &parse("x,colour\n0.2,red\n0.9,blue\n"));
    assert_eq!(values(&model, &parse("colour,note,x\nred,hello,0.2\nblue,,0.9\n")), plain);
    assert!(plain[0] + 2.0 < plain[1]);
}

#[test]
fn unseen_categories_and_gaps_get_a_prediction() {
    let predicted = values(&model(&sums(300, 1)), &parse("x,colour\n0.5,purple\n0.5,\n,red\ninf,red\n"));
    assert_eq!(predicted.len(), 4);
    assert!(predicted.iter().all(|value| (-0.5..6.5).contains(value)), "{predicted:?}");
}

#[test]
fn a_missing_column_or_a_word_among_numbers_is_an_error() {
    let model = model(&sums(300, 1));
    let error = model.predict(&parse("x,color\n0.5,red\n"), 1).unwrap_err();
    assert_eq!(error.message, "column \"colour\" is not in table.csv");
    assert!(model.predict(&parse("x,colour\nhalf,red\n"), 1).unwrap_err().message.contains("half"));
}

#[test]
fn a_category_is_known_even_where_it_looks_like_a_number() {
    let model = model(&table("code,y", 150, 1, |row, _| ["007,p", "7,q", "x7,r"][row % 3].to_owned()));
    assert_eq!(model.predict(&parse("code\n007\n"), 1).unwrap().label(0), Some("p"));
    assert_eq!(model.predict(&parse("code\n7\n"), 1).unwrap().label(0), Some("q"));
}

#[test]
fn a_row_is_predicted_alike_alone_or_in_a_batch() {
    let (model, fresh) = (model(&sums(300, 1)), sums(1_003, 2));
    let all = values(&model, &fresh);
    assert_eq!(model.predict(&fresh, 1).unwrap(), model.predict(&fresh, 3).unwrap());
    for row in [0, 7, 255, 256, 1_002] {
        assert_eq!(values(&model, &fresh.take(&[row])), [all[row as usize]]);
    }
    assert!(values(&model, &fresh.take(&[])).is_empty());
}
