//! Routing rows among owners who each know one region.

use graven_sketches::{Scale, Sketch, layout_of};

use super::*;

#[test]
fn each_row_goes_to_the_owner_who_saw_its_like() {
    let (all, labels, test) = (rows(2_000, 1, waves), rows(100, 2, waves), rows(500, 3, waves));
    let a = all.column("a").unwrap().numbers().unwrap();
    let half = |low| all.take(&Vec::from_iter((0..2_000).filter(|row| (a[*row as usize] < 0.5) == low)));
    let halves = [true, false].map(half);
    let layout = layout_of(&all, "y", false, &["a", "b", "c"], None).unwrap();
    let sketches = halves.each_ref().map(|half| Sketch::build(half, &layout, &Default::default()).unwrap());
    let owners = halves.each_ref().map(trained);
    let on_island = |labels, method| {
        let mut request = request(&owners.each_ref(), labels, method);
        request.island = Some((layout.clone(), Scale::fit(&layout, &sketches).encode()));
        request
            .members
            .iter_mut()
            .zip(&sketches)
            .for_each(|(member, sketch)| member.sketch = Some(sketch.encode()));
        request
    };
    let error = |method| measure(&run(&on_island(None, Some(method))).unwrap().0, &test, "rmse");
    assert!(error(Method::Selector) < 0.6 * error(Method::Ensemble));
    assert_eq!(run(&on_island(Some(&labels), None)).unwrap().1.method, Method::Selector);

    let mut unsketched = on_island(None, Some(Method::Selector));
    unsketched.members[1].sketch = None;
    assert!(refusal(&unsketched).contains("needs a sketch of model-1"));
}
