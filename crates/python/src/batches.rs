//! A Python iterator of Arrow tables, as a frame that the engine can read from any thread.

use std::sync::mpsc::Sender;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type, UInt64Type};
use arrow_array::{
    Array, ArrayRef, BooleanArray, Float64Array, Int64Array, RecordBatch, StringViewArray,
    UInt64Array,
};
use arrow_schema::{DataType, TimeUnit};
use flashlane_base::{Diagnostic, Error};
use flashlane_workload::{Cell, Frame, FrameBatch};
use pyo3::prelude::*;
use pyo3::types::PyIterator;

use crate::arrow::ArrowTable;

/// The first table names the columns. An exception from `tables` goes to `failures`.
pub fn frame(tables: Py<PyIterator>, failures: Sender<PyErr>) -> Result<Frame, Error> {
    let next_table = move |py: Python<'_>| {
        let table = tables.bind(py).clone().next()?.and_then(|table| ArrowTable::import(&table));
        Some(table.map_err(|failure| {
            let _ = failures.send(failure);
            Error::Interrupted
        }))
    };
    // A reader that was left behind may still be here when Python exits.
    let mut tables = std::iter::from_fn(move || Python::try_attach(&next_table)?);
    let first = tables.next().transpose()?;
    let fields = first.iter().flat_map(|table| table.schema.fields());
    let column_names = fields.map(|field| field.name().clone()).collect();
    let batches = first.map(Ok).into_iter().chain(tables).flat_map(|table| match table {
        Ok(table) => table.batches.iter().map(Batch::boxed).collect(),
        Err(error) => vec![Err(error)],
    });
    Ok(Frame { column_names, batches: Box::new(batches) })
}

struct Batch {
    columns: Vec<Column>,
    row_count: usize,
    size_bytes: usize,
}

/// The types to which `flashlane.io.frames` casts all others.
enum Column {
    Signed(Int64Array),
    Unsigned(UInt64Array),
    Float(Float64Array),
    Boolean(BooleanArray),
    Text(StringViewArray),
    Time { ticks: Int64Array, tick_ns: i128 },
}

impl Batch {
    fn boxed(batch: &RecordBatch) -> Result<Box<dyn FrameBatch>, Error> {
        let columns = batch.columns().iter().map(Column::new).collect::<Result<_, _>>()?;
        let (row_count, size_bytes) = (batch.num_rows(), batch.get_array_memory_size());
        Ok(Box::new(Self { columns, row_count, size_bytes }))
    }
}

impl Column {
    fn new(array: &ArrayRef) -> Result<Self, Error> {
        Ok(match array.data_type() {
            DataType::Int64 => Self::Signed(array.as_primitive::<Int64Type>().clone()),
            DataType::UInt64 => Self::Unsigned(array.as_primitive::<UInt64Type>().clone()),
            DataType::Float64 => Self::Float(array.as_primitive::<Float64Type>().clone()),
            DataType::Boolean => Self::Boolean(array.as_boolean().clone()),
            DataType::Utf8View => Self::Text(array.as_string_view().clone()),
            DataType::Timestamp(unit, _) | DataType::Duration(unit) => {
                let ticks = array.to_data().into_builder().data_type(DataType::Int64).build();
                let tick_ns = match unit {
                    TimeUnit::Second => 1_000_000_000,
                    TimeUnit::Millisecond => 1_000_000,
                    TimeUnit::Microsecond => 1_000,
                    TimeUnit::Nanosecond => 1,
                };
                Self::Time { ticks: ticks.map_err(|_| unreadable(array))?.into(), tick_ns }
            }
            _ => return Err(unreadable(array)),
        })
    }
}

fn unreadable(array: &ArrayRef) -> Error {
    let problem = format!("a column of type {} cannot be read", array.data_type());
    Diagnostic::new("unreadable-column", problem)
        .remedy("drop it, or cast it to numbers or text")
        .into()
}

impl FrameBatch for Batch {
    fn row_count(&self) -> usize {
        self.row_count
    }

    fn size_bytes(&self) -> usize {
        self.size_bytes
    }

    fn cell(&self, row: usize, column: usize) -> Cell<'_> {
        match &self.columns[column] {
            Column::Signed(array) if array.is_valid(row) => Cell::Integer(array.value(row).into()),
            Column::Unsigned(array) if array.is_valid(row) => {
                Cell::Integer(array.value(row).into())
            }
            Column::Float(array) if array.is_valid(row) => Cell::Float(array.value(row)),
            Column::Boolean(array) if array.is_valid(row) => Cell::Boolean(array.value(row)),
            Column::Text(array) if array.is_valid(row) => Cell::Text(array.value(row)),
            Column::Time { ticks, tick_ns } if ticks.is_valid(row) => {
                Cell::Nanoseconds(i128::from(ticks.value(row)) * tick_ns)
            }
            _ => Cell::Empty,
        }
    }
}
