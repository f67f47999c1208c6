//! A data frame follows the rules of any other table.

use flashlane_workload::Cell::{self, Boolean, Empty, Float, Integer, Nanoseconds, Text};
use flashlane_workload::Op::{Read, Write};
use flashlane_workload::{Frame, FrameBatch};

use crate::*;

type Row = [Cell<'static>; 5];

const NAMES: &str = "note time_ns op offset size";
const PLAIN: Row = [Empty, Integer(0), Text("r"), Integer(0), Integer(512)];

struct OneRow(Row);

impl FrameBatch for OneRow {
    fn row_count(&self) -> usize {
        1
    }

    fn size_bytes(&self) -> usize {
        size_of::<Row>()
    }

    fn cell(&self, _row: usize, column: usize) -> Cell<'_> {
        self.0[column]
    }
}

fn frame(names: &str, rows: impl Iterator<Item = Row> + Send + 'static) -> Frame {
    let column_names = names.split(' ').map(String::from).collect();
    Frame { column_names, batches: Box::new(rows.map(|row| Ok(Box::new(OneRow(row)) as _))) }
}

fn open_frame(names: &str, rows: Vec<Row>, settings: &str) -> Result<Workload, Error> {
    let frame = frame(names, rows.into_iter());
    Workload::from_frame("t", "parquet", frame, &options(settings), &mut |_, _| true)
}

#[test]
fn cells_of_any_type_give_the_requests_that_their_text_would() {
    let expected = [request(0, Read, 0, 512), request(1_500_000, Write, 4096, 1024)];
    let names = "note time_ms is_write offset size";
    let first = [Text("# a,\n\"b"), Integer(0), Integer(0), Integer(0), Integer(512)];
    for second in [
        [Empty, Float(1.5), Boolean(true), Integer(4096), Integer(1024)],
        [Text("// c"), Nanoseconds(1_500_000), Integer(1), Integer(4096), Integer(1024)],
        [Text("// c"), Nanoseconds(1_500_000), Float(1.0), Float(4096.0), Integer(1024)],
        [Float(f64::NAN), Text("1,5"), Text(" W "), Text("0x1000"), Text("1024")],
    ] {
        let header = ["note", "time_ms", "is_write", "offset", "size"].map(Text);
        let workload = open_frame(names, vec![first, [Empty; 5], header, second], "").unwrap();
        assert_eq!(replayed(&workload), expected, "{second:?}");
        assert_says(&said(workload.notes()), &["read as parquet", "row 3: the header is repeated"]);
    }
}

#[test]
fn a_frame_counts_rows_and_has_no_titles_or_summary() {
    let with = |column: usize, cell| {
        let mut row = PLAIN;
        row[column] = cell;
        row
    };
    for (rows, phrase) in [
        (vec![PLAIN, with(2, Text("x"))], "t, row 2: the op 'x'"),
        (vec![[Text("a"), Empty, Text("x"), Empty, Integer(9)], PLAIN], "t, row 1:"),
        (vec![PLAIN, [Text("total"), Empty, Empty, Empty, Integer(9)]], "t, row 2:"),
        (vec![with(3, Integer(-512))], "is negative. The line is ',0,r,-512,512'"),
        (vec![with(4, Integer(1 << 31))], "over the limit of 1 GiB"),
        (vec![with(1, Nanoseconds(-1))], "row 1: the time '1969"),
        (vec![], "t: holds no requests"),
    ] {
        assert_says(&open_frame(NAMES, rows, "").unwrap_err().to_string(), &[phrase]);
    }
    let past_the_last = open_frame(NAMES, vec![PLAIN], "columns=size=7").unwrap_err();
    assert_says(&past_the_last.to_string(), &["5 fields where a row needs 8"]);
}

#[test]
fn an_endless_frame_ends_at_the_limit_or_when_interrupted() {
    let open = |settings, progress| {
        let endless = frame(NAMES, std::iter::repeat(PLAIN));
        Workload::from_frame("t", "table", endless, &options(settings), progress)
    };
    let (mut go_on, mut stop) = (|_, _| true, |done_bytes, _| done_bytes == 0);
    assert_eq!(open("limit=100000", &mut go_on).unwrap().request_count(), 100_000);
    assert_eq!(open("", &mut stop).unwrap_err(), Error::Interrupted);
}
