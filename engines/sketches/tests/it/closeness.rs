//! Distances between sketches follow those between their tables.

use graven_sketches::{Geometry, Options, Scale, Sketch, View};
use graven_table::Table;

use crate::tables::*;

/// An owner's rows lie around a centre of its own.
fn owned(owner: u64, seed: u64, rows: usize, units: [f64; 6]) -> Table {
    let centre = &noise(900 + owner, 1, 6)[0];
    let moved = |row: Vec<f64>| (0..6).map(|at| (row[at] + centre[at]) * units[at]).collect::<Vec<_>>();
    table(&noise(seed, rows, 6).into_iter().map(moved).collect::<Vec<_>>())
}

#[test]
fn every_kind_finds_the_owner_although_one_column_is_far_larger() {
    let units = [1.0, 1e3, 1.0, 1e-3, 1.0, 1.0];
    let layout = layout(&owned(0, 0, 50, units), false);
    for kind in KINDS {
        let build = |table| Sketch::build(&table, &layout, &Options { kind, ..labelled() }).unwrap();
        let island = Island::new(&layout, (0..12).map(|it| build(owned(it, it, 500, units))).collect());
        for owner in 0..12 {
            let user = owned(owner, 100 + owner, 200, units);
            assert_eq!(island.ranking(&sketch(&user, &layout), View::Inputs)[0], owner as usize, "{kind}");
            assert_eq!(island.ranking(&build(user), View::Joint)[0], owner as usize, "{kind}");
        }
    }
}

#[test]
fn other_units_for_everyone_give_the_same_ranking() {
    let ranking = |factor| {
        let layout = layout(&owned(0, 0, 50, [factor; 6]), false);
        let of = |owner, seed| sketch(&owned(owner, seed, 300, [factor; 6]), &layout);
        Island::new(&layout, (0..20).map(|it| of(it, it)).collect()).ranking(&of(3, 77), View::Joint)
    };
    assert_eq!(ranking(1.0), ranking(10.0));
}

#[test]
fn a_stored_sketch_is_at_no_distance_from_itself() {
    let layout = layout(&mixed(0, 300, 0.0), true);
    let island = Island::new(&layout, (0..4).map(|seed| sketch(&mixed(seed, 300, 0.0), &layout)).collect());
    assert_eq!(island.ranking(&island.members[2], View::Joint)[0], 2);
    assert_eq!(island.distances(&island.members[2], View::Joint)[2], 0.0);
}

#[test]
fn fifty_labels_tell_apart_rules_on_the_same_inputs() {
    for classifies in [false, true] {
        let ruled = |owner: u64, seed, rows| {
            let rule = &noise(500 + owner, 1, 8)[0];
            let labelled = |mut row: Vec<f64>| {
                let y = (0..8).map(|at| row[at] * rule[at]).sum::<f64>() + 0.3 * row[8];
                row[8] = if classifies { f64::from(y > 0.0) } else { y };
                row
            };
            table(&noise(seed, rows, 9).into_iter().map(labelled).collect::<Vec<_>>())
        };
        let layout = layout(&ruled(0, 0, 50), classifies);
        let island = Island::new(&layout, (0..20).map(|it| sketch(&ruled(it, it, 1000), &layout)).collect());
        let hits = |view| {
            let first =
                |user: u64| island.ranking(&sketch(&ruled(user % 20, 100 + user, 50), &layout), view)[0];
            (0..60).filter(|&user| first(user) == user as usize % 20).count()
        };
        let (joint, inputs) = (hits(View::Joint), hits(View::Inputs));
        assert!(joint >= 51 && inputs <= 15, "{joint} and {inputs} of 60");
    }
}

#[test]
fn mixed_tables_compare_when_the_user_lacks_a_column_and_the_labels() {
    let layout = layout(&mixed(0, 300, 0.0), true);
    let shifts = [-1.0, -0.5, 0.0, 0.5, 1.0];
    let island = Island::new(&layout, shifts.map(|shift| sketch(&mixed(1, 600, shift), &layout)).into());
    for (owner, shift) in shifts.into_iter().enumerate() {
        let rows = mixed(2, 200, shift).select(&["town", "age", "income"]).unwrap();
        let user = Sketch::build(&rows, &layout, &Options::default()).unwrap();
        assert_eq!((user.columns(&layout), user.is_labelled()), (vec!["age", "income", "town"], false));
        assert!(island.ranking(&user, View::Inputs)[0].abs_diff(owner) <= 1);
        let geometry = island.geometry.narrowed(&user);
        assert_eq!(
            Island { geometry, members: island.members.clone() }.ranking(&user, View::Inputs)[0],
            owner
        );
    }
}

#[test]
fn the_sketch_depends_on_neither_row_order_nor_threads() {
    let rows = mixed(3, 3000, 0.0);
    let layout = layout(&rows, true);
    let reversed = rows.take(&(0..3000).rev().collect::<Vec<_>>());
    for kind in KINDS {
        let build = |rows, threads| Sketch::build(rows, &layout, &Options { kind, threads, ..labelled() });
        assert_eq!(build(&rows, 1).unwrap(), build(&reversed, 3).unwrap());
    }
}

#[test]
fn the_weights_fit_kernels_that_the_owner_never_saw() {
    let rows = noise(5, 1500, 7);
    let sketch = sketch(&table(&rows), &layout(&table(&rows), false));
    let rows: Vec<_> = rows.iter().map(|row| (&row[..6], 1.0 / 1500.0)).collect();
    for (gamma, share) in [(0.01, 1e-3), (0.1, 0.01), (0.3, 0.08)] {
        let inner = |a: &[(&[f64], f64)], b: &[(&[f64], f64)]| -> f64 {
            let kernel =
                |a: &[f64], b: &[f64]| (-gamma * (0..6).map(|at| (a[at] - b[at]).powi(2)).sum::<f64>()).exp();
            a.iter().flat_map(|a| b.iter().map(|b| a.1 * b.1 * kernel(a.0, b.0))).sum()
        };
        let (points, weights) = sketch.unscaled(gamma);
        let reduced: Vec<_> =
            points.iter().zip(weights).map(|(it, weight)| (&it[..], f64::from(weight))).collect();
        let whole = inner(&rows, &rows);
        let error = whole - 2.0 * inner(&rows, &reduced) + inner(&reduced, &reduced);
        assert!(error < share * whole, "{error} of {whole} at {gamma}");
    }
}

#[test]
fn a_column_that_was_constant_does_not_drown_the_others() {
    let rows = |seed, shift: f64, varies: f64| {
        let row = |row: Vec<f64>| vec![row[0] + shift, row[1], 7.0 + varies * row[2], row[3]];
        table(&noise(seed, 400, 4).into_iter().map(row).collect::<Vec<_>>())
    };
    let layout = layout(&rows(0, 0.0, 0.0), false);
    let founded = Scale::fit(&layout, &[sketch(&rows(0, 0.0, 0.0), &layout)]);
    let later = |seed, shift| {
        Sketch::build(&rows(seed, shift, 1e6), &layout, &Options { scale: Some(&founded), ..labelled() })
            .unwrap()
    };
    let island =
        Island { geometry: Geometry::new(&layout, &founded), members: vec![later(1, 0.0), later(2, 1.0)] };
    let distances = island.distances(&later(3, 1.0), View::Inputs);
    assert!(distances[1] * 5.0 < distances[0], "{distances:?}");
    assert!(founded.drift(&Scale::fit(&layout, &island.members)) > 0.25);
}

#[test]
fn one_owners_odd_units_hardly_move_the_scale() {
    let layout = layout(&table(&noise(0, 50, 6)), false);
    let mut members: Vec<_> = (0..4).map(|seed| sketch(&owned(0, seed, 500, [1.0; 6]), &layout)).collect();
    let before = Scale::fit(&layout, &members);
    members.push(sketch(&owned(0, 9, 500, [1e6; 6]), &layout));
    assert_eq!(before.drift(&before), 0.0);
    assert!(before.drift(&Scale::fit(&layout, &members)) < 0.1);
}

#[test]
fn rows_are_located_at_their_owners() {
    let layout = layout(&mixed(0, 300, 0.0), true);
    let island = Island::new(&layout, [-1.5, 1.5].map(|shift| sketch(&mixed(1, 500, shift), &layout)).into());
    let embeddings: Vec<_> =
        island.members.iter().map(|it| island.geometry.embed(it, View::Inputs)).collect();
    for (owner, shift) in [-1.5, 1.5].into_iter().enumerate() {
        let densities = island.geometry.locate(&mixed(2, 1500, shift), None, &embeddings).unwrap();
        let routed = densities.chunks(2).filter(|row| row[owner] > row[1 - owner]).count();
        assert!(densities.len() == 3000 && routed > 1275, "{routed}");
    }
}
