//! The weighted mean of members that is nearest to a query: least squares in the kernel's space, with
//! weights that are not negative and sum to 1.
//!
//! Members join one at a time and all weights are then fitted again (fully corrective Frank–Wolfe;
//! Lacoste-Julien and Jaggi, 2015), so only those that join are compared with the rest.

use crate::{Embedding, Geometry};

const MOST_JOINED: usize = 6;
const MOST_STEPS: usize = 2000;

pub(super) struct Mixture {
    /// Places in the pool with their weights, the heaviest first.
    pub parts: Vec<(usize, f64)>,
    /// The MMD² from the query.
    pub distance: f64,
}

impl Mixture {
    /// `pool` has members with their MMD² from the query, the nearest first. A member stays only if the
    /// mixture would be more than `noise` further away without it.
    pub fn fit(geometry: &Geometry, pool: &[(&Embedding, f64)], noise: f64) -> Self {
        let mut blend = Blend { parts: vec![Part::new(geometry, pool, 0, 1.0)] };
        while blend.parts.len() < MOST_JOINED.min(pool.len()) && blend.distance() > noise / 4.0 {
            let Some(place) = blend.most_useful(pool) else { break };
            blend.parts.push(Part::new(geometry, pool, place, 0.0));
            blend.settle();
        }
        while blend.parts.len() > 1 {
            let fewer = (0..blend.parts.len()).map(|part| blend.without(part));
            match fewer.min_by(|a, b| a.distance().total_cmp(&b.distance())) {
                Some(fewer) if fewer.distance() <= blend.distance() + noise => blend = fewer,
                _ => break,
            }
        }
        let mut parts: Vec<_> = blend.parts.iter().map(|part| (part.place, part.weight)).collect();
        parts.sort_by(|a, b| b.1.total_cmp(&a.1));
        Self { parts, distance: blend.distance() }
    }
}

#[derive(Clone)]
struct Part {
    place: usize,
    weight: f64,
    /// Inner products with each of the pool, taking the query as the origin.
    products: Vec<f64>,
}

impl Part {
    fn new(geometry: &Geometry, pool: &[(&Embedding, f64)], place: usize, weight: f64) -> Self {
        let (own, reach) = pool[place];
        let products =
            pool.iter().map(|(other, distance)| (reach + distance - geometry.distance(own, other)) / 2.0);
        Self { place, weight, products: products.collect() }
    }
}

#[derive(Clone)]
struct Blend {
    parts: Vec<Part>,
}

impl Blend {
    /// The blend's inner product with one of the pool.
    fn product(&self, place: usize) -> f64 {
        self.parts.iter().map(|part| part.weight * part.products[place]).sum()
    }

    fn distance(&self) -> f64 {
        self.parts.iter().map(|part| part.weight * self.product(part.place)).sum()
    }

    /// The outsider towards which a straight move gains most.
    fn most_useful(&self, pool: &[(&Embedding, f64)]) -> Option<usize> {
        let distance = self.distance();
        let outsiders = (0..pool.len()).filter(|&place| self.parts.iter().all(|part| part.place != place));
        let gains = outsiders.filter_map(|place| {
            let product = self.product(place);
            let (slope, apart) = (distance - product, distance + pool[place].1 - 2.0 * product);
            (slope > 0.0 && apart > 0.0).then(|| (place, slope * slope / apart))
        });
        gains.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(place, _)| place)
    }

    fn without(&self, part: usize) -> Self {
        let mut fewer = self.clone();
        let freed = fewer.parts.remove(part).weight;
        fewer.parts[0].weight += freed;
        fewer.settle();
        fewer
    }

    /// Moves weight from the part that pulls the blend furthest off to the one that pulls it least, until
    /// all pull alike.
    fn settle(&mut self) {
        for _ in 0..MOST_STEPS {
            let pulls = self.parts.iter().map(|part| self.product(part.place)).enumerate();
            let least = pulls.clone().min_by(|a, b| a.1.total_cmp(&b.1));
            let most =
                pulls.filter(|&(at, _)| self.parts[at].weight > 0.0).max_by(|a, b| a.1.total_cmp(&b.1));
            let (Some((to, low)), Some((from, high))) = (least, most) else { return };
            if high - low < 1e-9 {
                return;
            }
            let (a, b) = (&self.parts[from], &self.parts[to]);
            let apart = a.products[a.place] + b.products[b.place] - 2.0 * a.products[b.place];
            let moved = ((high - low) / apart.max(1e-12)).min(a.weight);
            self.parts[from].weight -= moved;
            self.parts[to].weight += moved;
        }
    }
}
