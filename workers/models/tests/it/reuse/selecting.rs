//! Routing rows among owners who each know one region.

use graven_sketches::{Scale, Sketch, layout_of};

use super::*;

/// A request for two models of one island, trained on the rows with a low `a` and on the others.
fn split_by_a(all: &Table, classifies: bool) -> (Request<'static>, [TempDir; 2]) {
    let a = all.column("a").unwrap().numbers().unwrap();
    let half = |low| Vec::from_iter((0..all.rows() as u32).filter(|row| (a[*row as usize] < 0.5) == low));
    let halves = [true, false].map(|low| all.take(&half(low)));
    let layout = layout_of(all, "y", classifies, &["a", "b", "c"], None).unwrap();
    let sketches = halves.each_ref().map(|half| Sketch::build(half, &layout, &Default::default()).unwrap());
    let owners = halves.each_ref().map(trained);
    let mut request = request(&owners.each_ref(), None, None);
    request.island = Some((layout.clone(), Scale::fit(&layout, &sketches).encode()));
    for (member, sketch) in request.members.iter_mut().zip(&sketches) {
        member.sketch = Some(sketch.encode());
    }
    (request, owners)
}

#[test]
fn each_row_goes_to_the_owner_who_saw_its_like() {
    let (labels, test) = (rows(100, 2, waves), rows(500, 3, waves));
    let (mut request, _owners) = split_by_a(&rows(2_000, 1, waves), false);
    let ensemble = measure(&run(&request).unwrap().0, &test, "rmse");
    request.method = Some(Method::Selector);
    assert!(measure(&run(&request).unwrap().0, &test, "rmse") < 0.6 * ensemble);

    let mut request = Request { labelled: Some((&labels, "y")), method: None, ..request };
    assert_eq!(run(&request).unwrap().1.method, Method::Selector);
    (request.method, request.members[1].sketch) = (Some(Method::Selector), None);
    assert!(refusal(&request).contains("needs a sketch of model-1"));
}

#[test]
fn the_classes_do_not_depend_on_where_the_rows_go() {
    let all = rows(400, 1, |[a, b, ..]| {
        [["cat", "dog"], ["eel", "fox"]][usize::from(a > 0.5)][usize::from(b > 0.5)]
    });
    let (request, _owners) = split_by_a(&all, true);
    let (model, _) = run(&Request { method: Some(Method::Selector), ..request }).unwrap();
    let predictions = predict(&model, &Table::parse(b"a,b,c\n0.9,0.9,0.5\n", "new.csv").unwrap());
    assert_eq!(predictions.label(0), Some("fox"));
    assert!(
        matches!(predictions, Predictions::Classes { classes, .. } if classes == ["cat", "dog", "eel", "fox"])
    );
}
