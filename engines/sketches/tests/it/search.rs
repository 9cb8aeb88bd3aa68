//! Searching seeded islands whose owners differ in where their rows lie and in their label rule.

use graven_sketches::search::{Coder, Ranking, Scan, next_anchors, rank, rounds};
use graven_sketches::{Geometry, Scale, Sketch, View};

use crate::tables::{Island, layout, noise, sketch, table};

fn rows(seed: u64, count: usize, centre: &[f64], slope: f64) -> Vec<Vec<f64>> {
    let row = |it: Vec<f64>| vec![it[0] + centre[0], it[1] + centre[1], it[2], slope * it[2] + 0.3 * it[3]];
    noise(seed, count, 4).into_iter().map(row).collect()
}

fn sketched(rows: &[Vec<f64>]) -> Sketch {
    let table = table(rows);
    sketch(&table, &layout(&table, false))
}

fn island(members: Vec<Sketch>) -> Island {
    Island::new(&layout(&table(&noise(0, 20, 4)), false), members)
}

fn around(centres: &[impl AsRef<[f64]>], count: usize) -> Island {
    island(centres.iter().zip(1..).map(|(at, seed)| sketched(&rows(seed, count, at.as_ref(), 1.0))).collect())
}

fn scattered(members: usize, spread: f64) -> (Vec<Vec<f64>>, Island) {
    let mut centres = noise(0, members, 2);
    centres.iter_mut().flatten().for_each(|value| *value *= spread);
    let island = around(&centres, 80);
    (centres, island)
}

fn search(island: &Island, user: &Sketch) -> Ranking {
    rank(&island.geometry, user, View::Joint, &island.members, 10)
}

fn codes(Island { geometry, members }: &Island, coder: &Coder) -> Vec<u8> {
    members.iter().flat_map(|it| coder.code(&geometry.embed(it, View::Joint), View::Joint)).collect()
}

#[test]
fn the_head_of_a_shortlist_holds_the_exact_best() {
    for (spread, sample) in [(0.0, 200), (2.0, 200), (2.0, 1)] {
        let (_, island) = scattered(600, spread);
        let fitted = Coder::fit(&island.geometry, &island.members[..sample]);
        let codes = codes(&island, &fitted);
        let coder = Coder::decode(&fitted.encode(), &island.geometry).unwrap();
        let ids: Vec<u64> = (0..600).collect();
        let mut found = 0;
        for (at, user) in island.members.iter().enumerate().skip(596) {
            let mut scan = Scan::new(&coder, &island.geometry.embed(user, View::Joint), View::Joint, 10);
            for (ids, codes) in ids.chunks(256).zip(codes.chunks(256 * coder.width())) {
                scan.offer(ids, codes);
            }
            let (shortlist, exact) = (scan.shortlist(), search(&island, user).results);
            assert_eq!((shortlist[0], exact[0].0), (at as u64, at));
            assert!(exact[0].1 > 0.99 && exact.iter().all(|(_, score)| (0.0..=1.0).contains(score)));
            found += exact.iter().filter(|(member, _)| shortlist[..30].contains(&(*member as u64))).count();
        }
        assert!(found >= 38, "{found} of 40, with spread {spread} and a sample of {sample}");
    }
}

#[test]
fn a_damaged_or_foreign_coder_is_refused() {
    let (_, island) = scattered(2, 1.0);
    let bytes = Coder::fit(&island.geometry, &island.members).encode();
    assert!(Coder::decode(&bytes[..bytes.len() - 1], &island.geometry).is_err());
    let wider = layout(&table(&noise(0, 20, 5)), false);
    assert!(Coder::decode(&bytes, &Geometry::new(&wider, &Scale::fit(&wider, &[]))).is_err());
}

#[test]
fn only_a_user_like_an_owner_has_a_good_fit() {
    let centres = [[0.0, 0.0], [6.0, 0.0], [0.0, 6.0], [6.0, 6.0]];
    for size in [1, 2, 4] {
        let island = around(&centres[..size], 500);
        for seed in 100..110 {
            let like = search(&island, &sketched(&rows(seed, 50, &centres[0], 1.0)));
            assert!(like.good_fit && like.results[0].0 == 0, "{like:?}");
            for (centre, slope) in [([-5.0, -5.0], 1.0), ([0.0, 0.0], -1.0)] {
                let unlike = search(&island, &sketched(&rows(seed, 300, &centre, slope)));
                assert!(!unlike.good_fit, "{size} owners, {centre:?}, {slope}: {unlike:?}");
            }
        }
    }
    assert_eq!(search(&island(Vec::new()), &sketched(&noise(1, 50, 4))), Ranking::default());
}

#[test]
fn a_blend_of_two_owners_gets_both_though_a_third_lies_between() {
    let centres = [[0.0, 0.0], [2.0, 0.0], [6.0, 0.0], [0.0, 5.0], [5.0, 5.0]];
    let user = [rows(50, 700, &centres[0], 1.0), rows(51, 300, &centres[2], 1.0)].concat();
    let ranking = search(&around(&centres, 1000), &sketched(&user));
    let [(0, more), (2, less)] = ranking.mixture[..] else { panic!("{ranking:?}") };
    assert!((more - 0.7).abs() < 0.05 && (more + less - 1.0).abs() < 1e-9 && ranking.good_fit, "{ranking:?}");
}

#[test]
fn of_two_owners_about_as_near_the_one_with_more_rows_comes_first() {
    let owners = vec![sketched(&rows(1, 100, &[0.0, 0.0], 1.0)), sketched(&rows(2, 3000, &[0.4, 0.0], 1.0))];
    assert_eq!(search(&island(owners), &sketched(&rows(3, 500, &[0.0, 0.0], 1.0))).results[0].0, 1);
}

#[test]
fn anchors_close_in_on_the_best_though_some_cannot_run() {
    let (centres, island) = scattered(180, 3.0);
    let coder = Coder::fit(&island.geometry, &island.members);
    let codes = codes(&island, &coder);
    let finds = |&best: &usize| {
        let error = |at: usize| (centres[at][0] - centres[best][0]).hypot(centres[at][1] - centres[best][1]);
        let mut tested: Vec<(usize, Option<f64>)> = Vec::new();
        for count in rounds(centres.len()) {
            let next = next_anchors(&coder, &codes, &tested, count);
            assert!(next.len() == count && tested.iter().all(|(at, _)| !next.contains(at)));
            tested.extend(next.into_iter().map(|at| (at, (at % 10 != 9).then(|| error(at)))));
        }
        tested.iter().any(|&(at, _)| at == best)
    };
    let found = (0..40).step_by(2).filter(finds).count();
    assert!(found >= 15, "{found} of 20, where chance finds 3");
}

#[test]
fn rounds_test_all_of_a_tiny_island_and_a_sixth_of_a_large_one() {
    for (members, total) in [(0, 0), (1, 1), (8, 8), (20, 8), (125, 20), (100_000, 60)] {
        assert_eq!(rounds(members).iter().sum::<usize>(), total);
    }
}
