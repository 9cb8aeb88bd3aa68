//! Times publishing and search on an island as it grows, for `bench/suites/market.py`.
//!
//! `market SIZE…` fills one island through the API, and prints a line of JSON as it reaches each size.

use std::collections::HashSet;
use std::fmt::Write;
use std::thread;
use std::time::Instant;

use graven_app::{App, Principal, Storage};
use graven_client::Client;
use graven_client::market::{Publication, Wanted};
use graven_domain::market::Packed;
use graven_domain::market::learnware::{Format, Listing};
use graven_sketches::{Geometry, Kind, Options, Scale, Sketch, View, layout_of};
use graven_table::Table;
use graven_values::{IslandId, Layout, LearnwareId, Real};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

type Result<T, E = Box<dyn std::error::Error + Send + Sync>> = std::result::Result<T, E>;

const COLUMNS: usize = 10;
const ROWS: usize = 300;
const PUBLISHERS: usize = 4;
const TIMED_PUBLICATIONS: usize = 50;
const QUERIES: usize = 10;
const TOP: usize = 10;

/// An owner's or a user's rows: two clusters of its own, in columns of very different units.
fn table(seed: usize) -> Result<Table> {
    let mut rng = StdRng::seed_from_u64(seed as u64);
    let centre: [f64; COLUMNS] = std::array::from_fn(|_| rng.random_range(-1.0..1.0));
    let apart: [f64; COLUMNS] = std::array::from_fn(|_| rng.random_range(-0.5..0.5));
    let mut text: String = (0..COLUMNS).map(|at| format!("x{at},")).chain(["y\n".to_owned()]).collect();
    for row in 0..ROWS {
        let side = if row % 2 == 0 { 1.0 } else { -1.0 };
        let cells: [f64; COLUMNS] =
            std::array::from_fn(|at| centre[at] + side * apart[at] + rng.random_range(-1.0..1.0));
        (0..).zip(cells).try_for_each(|(at, cell)| write!(text, "{:.3},", cell * 3f64.powi(at)))?;
        writeln!(text, "{:.3}", cells[0] + apart[0] * cells[1])?;
    }
    Ok(Table::parse(text.as_bytes(), "rows.csv")?)
}

fn sketch(seed: usize, layout: &Layout) -> Result<Sketch> {
    let options = Options { kind: Kind::Rkme, target: Some("y"), images: None, scale: None, threads: 1 };
    Ok(Sketch::build(&table(seed)?, layout, &options)?)
}

struct Member {
    id: LearnwareId,
    island: Option<IslandId>,
    sketch: Sketch,
    /// To upload and publish it.
    seconds: f64,
}

fn publish(client: &Client, layout: &Layout, island: Option<IslandId>, seed: usize) -> Result<Member> {
    let (sketch, began) = (sketch(seed, layout)?, Instant::now());
    let listing = Listing {
        model: format!("owner-{seed}@1"),
        line: None,
        description: "synthetic rows".to_owned(),
        tags: Default::default(),
        format: Format::Command,
        needs: vec![],
        scores: [("skill".to_owned(), Real(0.5))].into(),
        held_out: true,
        files: client.store_file("predict", seed.to_string().as_bytes())?,
    };
    let layout = island.is_none().then(|| layout.clone());
    let made = client
        .publish(&Publication { listing, sketch: Packed(sketch.encode()), island, layout, replaces: None })?
        .learnware;
    Ok(Member { id: made.learnware, island: made.island, sketch, seconds: began.elapsed().as_secs_f64() })
}

/// For each query, the members that an exact scan finds nearest.
fn exact(geometry: &Geometry, members: &[Member], queries: &[Sketch]) -> Vec<HashSet<LearnwareId>> {
    let queries: Vec<_> = queries.iter().map(|query| geometry.embed(query, View::Joint)).collect();
    let mut distances = vec![vec![]; queries.len()];
    for member in members {
        let own = geometry.embed(&member.sketch, View::Joint);
        queries
            .iter()
            .zip(&mut distances)
            .for_each(|(query, all)| all.push((geometry.distance(query, &own), member.id)));
    }
    let nearest = |mut all: Vec<(f64, LearnwareId)>| {
        all.sort_by(|a, b| a.0.total_cmp(&b.0));
        all.into_iter().take(TOP).map(|(_, id)| id).collect()
    };
    distances.into_iter().map(nearest).collect()
}

fn measure(
    client: &Client,
    layout: &Layout,
    island: IslandId,
    members: &[Member],
) -> Result<serde_json::Value> {
    let queries = (1..=QUERIES).map(|at| sketch(usize::MAX - at, layout)).collect::<Result<Vec<_>>>()?;
    let geometry = Geometry::new(layout, &Scale::decode(&client.island(island)?.scale.0, layout)?);
    let (mut times, mut agreed) = (vec![], 0);
    for (query, nearest) in queries.iter().zip(exact(&geometry, members, &queries)) {
        let began = Instant::now();
        let found =
            client.search_by_sketch(&Wanted::default(), island, &Packed(query.encode()), TOP as u32)?;
        times.push(began.elapsed().as_secs_f64());
        agreed += found.results.iter().filter(|one| nearest.contains(&one.learnware.learnware)).count();
    }
    let published: Vec<_> =
        members.iter().rev().take(TIMED_PUBLICATIONS).map(|member| member.seconds).collect();
    Ok(serde_json::json!({
        "learnwares": members.len(), "columns": COLUMNS, "points": queries[0].points(), "search_seconds": times,
        "agreement": agreed as f64 / (QUERIES * TOP) as f64, "publish_seconds": published,
    }))
}

fn main() -> Result<()> {
    let home = tempfile::tempdir()?;
    let app =
        App::open(&Storage { home: home.path().to_owned(), database_url: None, blobs_url: None }, "bench")?;
    let (client, names) = (
        Client::local(app, Principal::local("bench")),
        (0..COLUMNS).map(|at| format!("x{at}")).collect::<Vec<_>>(),
    );
    let layout =
        layout_of(&table(0)?, "y", false, &names.iter().map(String::as_str).collect::<Vec<_>>(), None)?;
    let mut members = vec![publish(&client, &layout, None, 0)?];
    let island = members[0].island.ok_or("the first learnware founds an island")?;
    let join = |seed| publish(&client, &layout, Some(island), seed);
    for size in std::env::args().skip(1) {
        let (size, first): (usize, _) = (size.parse()?, members.len());
        let untimed = first..size.saturating_sub(TIMED_PUBLICATIONS);
        thread::scope(|scope| {
            let share =
                |at| untimed.clone().skip(at).step_by(PUBLISHERS).map(join).collect::<Result<Vec<_>>>();
            let publishers: Vec<_> = (0..PUBLISHERS).map(|at| scope.spawn(move || share(at))).collect();
            publishers.into_iter().try_for_each(|one| {
                one.join().expect("a publisher does not panic").map(|more| members.extend(more))
            })
        })?;
        for seed in members.len()..size {
            members.push(join(seed)?);
        }
        println!("{}", measure(&client, &layout, island, &members)?);
    }
    Ok(())
}
