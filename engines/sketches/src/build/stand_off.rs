//! Moves points off rows that they have met by chance, as the mean of 1 to 5 meets 3.

use super::column::Column;
use super::rows::Rows;
use crate::block::{Block, Numbers};

/// A point meets a row if they round alike in every column of numbers that varies. It moves to the
/// nearest free place along one column, and stays only where rows crowd all the places around it.
pub fn from_rows(blocks: &mut [Block], rows: &Rows, points: usize) {
    let features = blocks.iter_mut().zip(&rows.columns).take(rows.columns.len() - 1);
    let varying = features.filter_map(|pair| match pair {
        (Block::Numbers(block), Column::Numbers(it)) if it.width == 1 && it.unit > 0.0 => {
            Some((block, &it.values[..]))
        }
        _ => None,
    });
    let (mut blocks, columns): (Vec<&mut Numbers>, Vec<&[f64]>) = varying.unzip();
    let Some(first) = columns.first() else { return };
    let steps: Vec<f64> = blocks.iter().map(|block| block.step).collect();
    let mut sorted: Vec<(f64, usize)> = first.iter().copied().zip(0..).filter(|it| !it.0.is_nan()).collect();
    sorted.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let is_taken = |place: &[f64]| {
        let from = sorted.partition_point(|it| it.0 < place[0] - steps[0] / 2.0);
        let mut near = sorted[from..].iter().take_while(|it| it.0 <= place[0] + steps[0] / 2.0);
        near.any(|&(_, row)| {
            (1..place.len()).all(|at| (columns[at][row] - place[at]).abs() <= steps[at] / 2.0)
        })
    };
    for point in 0..points {
        let place: Vec<f64> = blocks.iter().filter_map(|block| block.means().nth(point)).collect();
        if !is_taken(&place) {
            continue;
        }
        let mut moves = [1, -1, 2, -2].into_iter().flat_map(|by| (0..place.len()).map(move |at| (at, by)));
        let free = moves.find(|&(at, by)| {
            let mut moved = place.clone();
            moved[at] += by as f64 * steps[at];
            !is_taken(&moved)
        });
        if let Some((at, by)) = free {
            blocks[at].shift(point, by);
        }
    }
}
