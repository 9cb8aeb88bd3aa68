//! Rows at a sketch's points, for a model to be tried on.

use graven_sketches::Sketch;
use graven_table::{Column, Kind, Table};
use graven_values::{Code, Layout, OrFail, Result};

/// A row for each point, with the columns that a model `needs`. What the sketch leaves out, such as
/// text, comes from `data`, so the table must stay on this machine.
pub fn table(sketch: &Sketch, layout: &Layout, data: &Table, needs: &[&str]) -> Result<Table> {
    let points = sketch.as_table(layout)?;
    let columns = needs
        .iter()
        .map(|name| Ok(cells(data.column(name)?, points.column(name).ok(), points.rows(), data.rows())));
    let columns = columns.collect::<Result<Vec<_>>>()?;
    let doing = "cannot write the sketch's points";
    let mut csv = csv::WriterBuilder::new().quote_style(csv::QuoteStyle::Always).from_writer(Vec::new());
    csv.write_record(needs).or_fail(Code::Internal, doing)?;
    for row in 0..points.rows() {
        csv.write_record(columns.iter().map(|cells| &cells[row])).or_fail(Code::Internal, doing)?;
    }
    Table::parse(&csv.into_inner().or_fail(Code::Internal, doing)?, points.name())
}

fn cells(own: &Column, sketched: Option<&Column>, points: usize, rows: usize) -> Vec<String> {
    let numbers = own.numbers().ok().filter(|_| own.kind() == Kind::Number);
    // A model may take whole numbers as codes, of which a mean is none.
    let whole = numbers.as_ref().is_some_and(|all| all.iter().all(|one| one.is_nan() || one.fract() == 0.0));
    let cell = |point: usize| {
        let (text, row) = (sketched.map_or("", |column| column.text(point)), point % rows);
        match (&numbers, text.parse::<f64>()) {
            (Some(_), Ok(mean)) if whole => format!("{mean:.0}"),
            (Some(numbers), _) if text.is_empty() && numbers[row].is_finite() => {
                format!("{:e}", numbers[row])
            }
            _ if text.is_empty() => own.text(row).to_owned(),
            _ => text.to_owned(),
        }
    };
    (0..points).map(cell).collect()
}
