//! An image as its brightness on a 4 x 4 grid, and each quarter's colour and edges in four directions.

use std::path::Path;

use graven_table::Column;
use graven_values::{Error, Result};
use image::imageops::FilterType;
use image::{ImageReader, ImageResult, RgbImage};

use crate::parallel;

const SIDE: u32 = 16;
const BRIGHTNESS: usize = 16;
const PER_QUARTER: usize = 6;
pub const WIDTH: usize = BRIGHTNESS + 4 * PER_QUARTER;

pub fn read_column(column: &Column, folder: Option<&Path>, threads: usize) -> Result<Vec<f64>> {
    let paths = column.categories();
    let described = parallel::map(threads, paths.levels.iter().collect(), |cell| {
        let path = folder.unwrap_or(Path::new("")).join(cell);
        open(&path).map(|image| describe(&image)).map_err(|cause| {
            Error::invalid(format!(
                "cannot read image {} of column {:?}: {cause}",
                path.display(),
                column.name()
            ))
            .hint("each cell must be empty, or the path of a PNG or JPEG file")
        })
    });
    let described = described.into_iter().collect::<Result<Vec<_>>>()?;
    let row = |&code: &u32| described.get(code as usize).copied().unwrap_or([f64::NAN; WIDTH]);
    Ok(paths.codes.iter().flat_map(row).collect())
}

fn open(path: &Path) -> ImageResult<RgbImage> {
    let image = ImageReader::open(path)?.with_guessed_format()?.decode()?;
    Ok(image.resize_exact(SIDE, SIDE, FilterType::Triangle).into_rgb8())
}

fn describe(image: &RgbImage) -> [f64; WIDTH] {
    let colour = |x: u32, y: u32| image[(x.min(SIDE - 1), y.min(SIDE - 1))].0.map(|it| f64::from(it) / 255.0);
    let light = |x, y| colour(x, y).iter().sum::<f64>() / 3.0;
    let mut out = [0.0; WIDTH];
    for (x, y, _) in image.enumerate_pixels() {
        let ([red, green, blue], here) = (colour(x, y), light(x, y));
        out[(y / 4 * 4 + x / 4) as usize] += here / 16.0;
        let (right, below) = (light(x + 1, y), light(x, y + 1));
        let edges = [right - here, below - here, light(x + 1, y + 1) - here, right - below];
        let hues = [red - green, (red + green) / 2.0 - blue];
        let quarter = &mut out[BRIGHTNESS + (y / 8 * 2 + x / 8) as usize * PER_QUARTER..];
        // Neighbours differ far less than pixels do, so edges are magnified.
        for (out, value) in quarter.iter_mut().zip(hues.into_iter().chain(edges.map(|edge| 4.0 * edge.abs())))
        {
            *out += value / 64.0;
        }
    }
    out
}
