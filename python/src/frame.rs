//! Python's data frames, through Arrow's C stream or as numpy's bytes.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::ffi_stream::{FFI_ArrowArrayStream, RecordBatchStreamReader};
use arrow_array::types::*;
use arrow_array::{
    ArrayRef, ArrowPrimitiveType, BooleanArray, DictionaryArray, LargeStringArray, PrimitiveArray,
    RecordBatch, RecordBatchReader,
};
use arrow_schema::{Field, Schema};
use graven_table::Table;
use graven_values::{Code, Error, OrFail, Result};
use graven_workers::fit::TableFile;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyCapsule;

use crate::call::Raise;

const NAME: &str = "the frame";

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<Frame>()
}

/// A column's name, its numpy type and bytes, a byte for each row that marks gaps, and the strings that it codes.
#[derive(FromPyObject)]
struct Column(String, String, PyBackedBytes, Option<PyBackedBytes>, Option<Vec<String>>);

impl Column {
    fn array(&self) -> Result<ArrayRef> {
        let Self(name, dtype, bytes, _, levels) = self;
        Ok(match (dtype.as_str(), levels) {
            ("int64", Some(levels)) => {
                let levels = Arc::new(LargeStringArray::from_iter_values(levels));
                let coded = DictionaryArray::try_new(self.read::<Int64Type, 8>(i64::from_ne_bytes), levels);
                Arc::new(coded.or_fail(Code::InvalidInput, format_args!("cannot read column {name:?}"))?)
            }
            ("bool", _) => {
                let cells = bytes.iter().enumerate().map(|(row, byte)| self.has(row).then_some(*byte != 0));
                Arc::new(cells.collect::<BooleanArray>())
            }
            ("int64", _) => Arc::new(self.read::<Int64Type, 8>(i64::from_ne_bytes)),
            ("uint64", _) => Arc::new(self.read::<UInt64Type, 8>(u64::from_ne_bytes)),
            ("float32", _) => Arc::new(self.read::<Float32Type, 4>(f32::from_ne_bytes)),
            ("float64", _) => Arc::new(self.read::<Float64Type, 8>(f64::from_ne_bytes)),
            ("datetime64[us]", _) => Arc::new(self.read::<TimestampMicrosecondType, 8>(i64::from_ne_bytes)),
            ("datetime64[ns]", _) => Arc::new(self.read::<TimestampNanosecondType, 8>(i64::from_ne_bytes)),
            _ => {
                return Err(Error::invalid(format!(
                    "column {name:?} is of type {dtype}, which a table cannot hold"
                ))
                .hint("drop it, or turn it into columns of numbers, booleans, dates or strings"));
            }
        })
    }

    fn has(&self, row: usize) -> bool {
        self.3.as_ref().is_none_or(|gaps| gaps[row] == 0)
    }

    fn read<T: ArrowPrimitiveType, const N: usize>(
        &self,
        value: fn([u8; N]) -> T::Native,
    ) -> PrimitiveArray<T> {
        let values = self.2.as_chunks().0.iter().map(|bytes| value(*bytes));
        match self.3 {
            None => PrimitiveArray::from_iter_values(values),
            Some(_) => values.enumerate().map(|(row, value)| self.has(row).then_some(value)).collect(),
        }
    }
}

#[pyclass(frozen, module = "graven._native")]
pub struct Frame(Arc<graven_table::Frame>);

#[pymethods]
impl Frame {
    /// The stream's columns, and then the others.
    #[new]
    fn new(py: Python, stream: Option<Bound<PyCapsule>>, columns: Vec<Column>) -> PyResult<Self> {
        let stream = stream.map(|capsule| take_stream(&capsule)).transpose()?;
        py.detach(|| gather(stream, &columns)).map(|frame| Self(Arc::new(frame))).raise()
    }
}

#[expect(unsafe_code, reason = "Arrow's C interface hands over a pointer")]
fn take_stream(capsule: &Bound<PyCapsule>) -> PyResult<FFI_ArrowArrayStream> {
    let stream = capsule.pointer_checked(Some(c"arrow_array_stream"))?;
    // SAFETY: Arrow's PyCapsule interface gives this name only to an ArrowArrayStream, and lets its
    // consumer move it out. `from_raw` leaves a released one for the capsule's destructor.
    Ok(unsafe { FFI_ArrowArrayStream::from_raw(stream.as_ptr().cast()) })
}

fn gather(stream: Option<FFI_ArrowArrayStream>, columns: &[Column]) -> Result<graven_table::Frame> {
    let doing = "cannot read the frame";
    let arrays = columns.iter().map(Column::array).collect::<Result<Vec<_>>>()?;
    let (mut fields, mut parts) = (Vec::new(), Vec::new());
    if let Some(stream) = stream {
        let reader = RecordBatchStreamReader::try_new(stream).or_fail(Code::InvalidInput, doing)?;
        fields = reader.schema().fields().to_vec();
        for batch in reader {
            let (_, arrays, rows) = batch.or_fail(Code::InvalidInput, doing)?.into_parts();
            parts.push((arrays, rows));
        }
    } else {
        parts.extend(arrays.first().map(|first| (Vec::new(), first.len())));
    }
    let rows: usize = parts.iter().map(|(_, rows)| rows).sum();
    for (Column(name, ..), array) in columns.iter().zip(&arrays) {
        if array.len() != rows {
            return Err(Error::invalid(format!(
                "{name:?} has {} values, but {NAME} has {rows} rows",
                array.len()
            ))
            .hint("give one for each row"));
        }
        fields.push(Arc::new(Field::new(name, array.data_type().clone(), true)));
    }
    let (schema, mut start) = (Arc::new(Schema::new(fields)), 0);
    let batches = parts.into_iter().map(|(mut part, rows)| {
        part.extend(arrays.iter().map(|array| array.slice(start, rows)));
        start += rows;
        RecordBatch::try_new(schema.clone(), part).or_fail(Code::InvalidInput, doing)
    });
    graven_table::Frame::new(NAME, schema.clone(), batches.collect::<Result<_>>()?)
}

/// A table as a call is given it.
pub enum Given {
    Frame(Arc<graven_table::Frame>),
    File(PathBuf),
}

impl FromPyObject<'_, '_> for Given {
    type Error = PyErr;

    fn extract(given: Borrowed<PyAny>) -> PyResult<Self> {
        match given.cast::<Frame>() {
            Ok(frame) => Ok(Self::Frame(frame.get().0.clone())),
            Err(_) => given.extract().map(Self::File),
        }
    }
}

impl Given {
    pub fn table(&self) -> Result<Table> {
        match self {
            Self::Frame(frame) => frame.table(),
            Self::File(path) => graven::table_file(path)?.parse(),
        }
    }

    /// As it is versioned. A frame becomes `STEM.parquet`.
    pub fn file(&self, stem: &str) -> Result<TableFile> {
        match self {
            Self::Frame(frame) => {
                Ok(TableFile { name: format!("{stem}.parquet"), bytes: frame.to_parquet()? })
            }
            Self::File(path) => graven::table_file(path),
        }
    }

    pub fn path(&self) -> Option<&Path> {
        if let Self::File(path) = self { Some(path) } else { None }
    }
}
