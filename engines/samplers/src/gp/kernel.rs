//! How alike two trials' losses are expected to be. It is a sum, and the data decide the parts' sizes:
//!
//! - a Matérn 5/2 kernel over all axes, for any smooth shape;
//! - a kernel on each axis alone (Duvenaud et al., 2011), for parameters that act independently;
//! - a quadratic, which finds the floor of a narrow valley at any angle, and sees through noise;
//! - a round bowl, since users put the bounds around where they expect the best.
//!
//! Each axis has one relevance, shared by the parts, which gives it a length scale of its own.

use super::matrix::{add_scaled, dot};
use super::sites::Sites;

/// The variance of the losses' overall level.
const LEVEL: f64 = 4.0;

/// The settings other than the relevances, in the order that they are fitted.
pub(super) const SETTINGS: usize = 8;

pub(super) struct Kernel {
    /// They sum to 1.
    relevances: Vec<f64>,
    /// Inverse squared length scales.
    joint_rate: f64,
    lone_rate: f64,
    /// Variances.
    joint: f64,
    lone: f64,
    linear: f64,
    squares: f64,
    products: f64,
    bowl: f64,
}

/// One site's covariances with others, and what their derivatives are made of.
pub(super) struct Row {
    pub covariances: Vec<f64>,
    distances: Vec<f64>,
    inners: Vec<f64>,
    materns: Vec<f64>,
    /// The derivative of the covariance by the squared distance.
    slopes: Vec<f64>,
}

impl Kernel {
    /// From logs: of the `SETTINGS`, and then of the relevances.
    pub fn new(logs: &[f64]) -> Self {
        let [joint_rate, lone_rate, joint, lone, linear, squares, products, bowl] =
            std::array::from_fn::<_, SETTINGS, _>(|index| logs[index].exp());
        let total: f64 = logs[SETTINGS..].iter().map(|log| log.exp()).sum();
        let relevances = logs[SETTINGS..].iter().map(|log| log.exp() / total).collect();
        Self { relevances, joint_rate, lone_rate, joint, lone, linear, squares, products, bowl }
    }

    pub fn relevances(&self) -> &[f64] {
        &self.relevances
    }

    /// With the first `count` of `sites`.
    pub fn row(&self, sites: &Sites, count: usize, site: &[f64]) -> Row {
        let mut covariances = vec![LEVEL; count];
        let [mut distances, mut inners, mut materns, mut slopes] = [(); 4].map(|()| vec![0.0; count]);
        for ((column, &at), &relevance) in sites.columns.iter().zip(site).zip(&self.relevances) {
            let sums = covariances.iter_mut().zip(&mut distances).zip(&mut inners);
            for (((covariance, distance), inner), &other) in sums.zip(&column.values) {
                let (apart, product) = column.compare(at, other);
                *covariance +=
                    relevance * (self.lone * self.nearness(apart) + self.squares * product * product);
                *distance += relevance * apart;
                *inner += relevance * product;
            }
        }
        for index in 0..count {
            let reach = (5.0 * self.joint_rate * distances[index]).sqrt();
            let decay = self.joint * (-reach).exp();
            materns[index] = (1.0 + reach + reach * reach * (1.0 / 3.0)) * decay;
            slopes[index] = -5.0 / 6.0 * self.joint_rate * (1.0 + reach) * decay;
            covariances[index] +=
                materns[index] + (self.linear + self.products * inners[index]) * inners[index];
        }
        add_scaled(&mut covariances, self.bowl * sites.height(site), &sites.heights);
        Row { covariances, distances, inners, materns, slopes }
    }

    fn nearness(&self, apart: f64) -> f64 {
        1.0 / (1.0 + self.lone_rate * apart)
    }

    /// A site's covariance with itself, and the gradient of that by the site.
    pub fn variance(&self, sites: &Sites, site: &[f64]) -> (f64, Vec<f64>) {
        let (mut inner, mut squares, height) = (0.0, 0.0, sites.height(site));
        for ((column, &at), relevance) in sites.columns.iter().zip(site).zip(&self.relevances) {
            let (_, product) = column.compare(at, at);
            (inner, squares) = (inner + relevance * product, squares + relevance * product * product);
        }
        let slope = |(at, relevance): (&f64, &f64)| {
            let trend = self.linear + 2.0 * (self.products * inner + self.squares * at * at);
            2.0 * at * (relevance * trend + 2.0 * self.bowl * height * sites.steepness())
        };
        let trend = (self.linear + self.products * inner) * inner + self.squares * squares;
        let variance = LEVEL + self.joint + self.lone + trend + self.bowl * height * height;
        (variance, site.iter().zip(&self.relevances).map(slope).collect())
    }

    /// The gradient, by the site, of a weighted sum of its covariances. It holds for numeric axes only.
    pub fn by_site(&self, sites: &Sites, site: &[f64], row: &Row, weights: &[f64]) -> Vec<f64> {
        let bowl = 2.0 * sites.steepness() * self.bowl * dot(weights, &sites.heights);
        let mut terms = vec![0.0; weights.len()];
        let axes = sites.columns.iter().zip(site).zip(&self.relevances).map(|((column, &at), relevance)| {
            let others = column.values.iter().zip(&row.slopes).zip(&row.inners);
            for (term, ((&other, slope), inner)) in terms.iter_mut().zip(others) {
                let nearness = self.nearness((at - other) * (at - other));
                *term = 2.0 * (at - other) * (slope - self.lone * self.lone_rate * nearness * nearness)
                    + other * (self.linear + 2.0 * (self.products * inner + self.squares * at * other));
            }
            relevance * dot(&terms, weights) + bowl * at
        });
        axes.collect()
    }

    /// The gradient, by the logs that `new` takes, of a weighted sum of the sites' covariances.
    /// `rows` and `weights` are lower triangles.
    pub fn by_logs(&self, sites: &Sites, rows: &[Row], weights: &[Vec<f64>]) -> Vec<f64> {
        let [mut joint_rate, mut joint, mut linear, mut products, mut bowl] = [0.0; 5];
        for ((row, weights), height) in rows.iter().zip(weights).zip(&sites.heights) {
            for (index, weight) in weights.iter().enumerate() {
                joint_rate += weight * row.slopes[index] * row.distances[index];
                joint += weight * row.materns[index];
                linear += weight * self.linear * row.inners[index];
                products += weight * self.products * row.inners[index] * row.inners[index];
            }
            bowl += self.bowl * height * dot(weights, &sites.heights);
        }
        let axes: Vec<_> =
            (0..self.relevances.len()).map(|axis| self.along(axis, sites, rows, weights)).collect();
        let [lone_rate, lone, squares, shared] = [0, 1, 2, 3].map(|part| {
            axes.iter().zip(&self.relevances).map(|(axis, relevance)| relevance * axis[part]).sum::<f64>()
        });
        let relevances =
            axes.iter().zip(&self.relevances).map(|([.., own], relevance)| relevance * (own - shared));
        [joint_rate, lone_rate, joint, lone, linear, squares, products, bowl]
            .into_iter()
            .chain(relevances)
            .collect()
    }

    /// One axis's part in the derivatives by `lone_rate`, `lone`, `squares` and its own relevance.
    fn along(&self, axis: usize, sites: &Sites, rows: &[Row], weights: &[Vec<f64>]) -> [f64; 4] {
        let column = &sites.columns[axis];
        let [mut rates, mut lones, mut squares, mut rest] = [(); 4].map(|()| vec![0.0; rows.len()]);
        for ((row, weights), &at) in rows.iter().zip(weights).zip(&column.values) {
            let sums = rates.iter_mut().zip(&mut lones).zip(squares.iter_mut().zip(&mut rest));
            let others = column.values.iter().zip(weights).zip(row.slopes.iter().zip(&row.inners));
            for (((rate, lone), (square, rest)), ((&other, weight), (slope, inner))) in sums.zip(others) {
                let (apart, product) = column.compare(at, other);
                let nearness = self.nearness(apart);
                *rate += weight * nearness * (nearness - 1.0);
                *lone += weight * nearness;
                *square += weight * product * product;
                *rest += weight * (slope * apart + (self.linear + 2.0 * self.products * inner) * product);
            }
        }
        let [rate, lone, square, rest] = [rates, lones, squares, rest].map(|sums| sums.iter().sum::<f64>());
        [
            self.lone * rate,
            self.lone * lone,
            self.squares * square,
            self.lone * lone + self.squares * square + rest,
        ]
    }
}
