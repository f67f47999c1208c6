//! Any other table, through `--columns` or its header.

use flashlane_workload::Op::{Read, Trim, Write};

use crate::*;

const EXPECTED: [Request; 2] = [request(0, Read, 4096, 8192), request(1_500_000, Write, 512, 1024)];

#[test]
fn columns_are_chosen_by_number_or_by_name() {
    let rows = "db,2,get,8192,4096\ndb,3.5,PUT,1024,512\n";
    let named = format!("Report\nnode,When,verb,n,\"Start at\"\n{rows}");
    let settings = "read_op=get,head write_op=put time_unit=ms";
    for text in [rows, &named] {
        assert_eq!(
            read(text, &format!("columns=time=1,op=2,size=3,offset=4 {settings}")),
            EXPECTED
        );
    }
    assert_eq!(
        read(&named, &format!("columns=time=when,op=verb,size=3,offset=start_at {settings}")),
        EXPECTED
    );
}

#[test]
fn a_header_gives_columns_and_units() {
    for text in [
        "arrival_ns,op,offset,size,latency_ns\n0,read,4096,8192,5\n1500000,write,512,1024,5\n",
        "Size (KiB);Type;LBA;Time [ms]\n8;R;8;0\n1;W;1;1,5\n",
        "# time_us sector sectors rw\n0 8 16 R\n1500 1 2 WS\n",
        ",timestamp,device,offset,length,is_write\n0,1700000000.0,sda,4096,8192,False\n1,1700000000.0015,sda,512,1024,True\n",
        "time,op,offset,size\n2024-02-29 23:59:59.999,r,4096,8192\n2024-03-01T00:00:00.0005Z,w,512,1024\n",
    ] {
        assert_eq!(read(text, ""), EXPECTED, "{text}");
    }
}

#[test]
fn a_header_overrules_a_format_that_the_rows_resemble() {
    assert_eq!(
        read("time_ns,disk,offset,size,is_write\n0,0,4096,8192,0\n1500000,0,512,1024,1\n", ""),
        EXPECTED
    );
    assert_eq!(read("time_us dev block count flags\n0 0 8 16 1\n1500 0 1 2 0\n", ""), EXPECTED);
    let swapped = "time_ns,disk,size,offset,op\n0,0,8192,4096,1\n1500000,0,1024,512,0\n";
    assert_refused(swapped, "", &["line 2", "--read-op"]);
    assert_eq!(read(swapped, "read_op=1"), EXPECTED);
}

#[test]
fn op_options_also_turn_a_known_format_round() {
    assert_eq!(read("0 0 8 16 0\n1500000 0 1 2 1\n", "read_op=0"), EXPECTED);
    assert_refused("0 0 8 16 0\n1500000 0 1 2 2\n", "read_op=0", &["line 2", "the op '2'"]);
}

#[test]
fn a_table_may_have_trims_flushes_and_no_time() {
    let requests = read("discard 0 4096\nflush 0 0\nw 0 512\n", "columns=op=0,offset=1,size=2");
    assert_eq!(requests, [request(0, Trim, 0, 4096), Request::flush(0), request(0, Write, 0, 512)]);
}

#[test]
fn a_unit_of_time_that_nothing_gives_is_a_warning() {
    let requests = assert_warned(
        "time,op,offset,size\n0,r,4096,8192\n0.0015,w,512,1024\n",
        "",
        &["--time-unit"],
    );
    assert_eq!(requests, EXPECTED);
}

#[test]
fn wrong_columns_are_explained() {
    let text = "when,op,offset,size\n0,r,0,512\n";
    assert_refused(text, "columns=time=whn", &["no column 'whn'", "did you mean 'when'"]);
    assert_refused(text, "columns=time=0,size=9", &["line 2", "needs 10"]);
    assert_refused(text, "columns=time=0,size=0", &["time and size one column"]);
    assert_refused(text, "columns=time=0 format=msr", &["only one"]);
    assert_refused("0,r,0,512\n", "columns=time=0,op=1,size=3", &["which column holds the offset"]);
    assert_refused("time,note,op,offset,size\n0,\"a\nb\",r,0,512\n1,c,r,0,512\n", "", &["line 2"]);
    assert_refused("0,r,0,512\n", "columns=time=t", &["no header"]);
    assert_refused("time,op,offset,size\n0,r,0,512\n1,5,r,0,512\n", "", &["line 3", "5 fields"]);
}

#[test]
fn text_in_other_columns_does_not_pass_for_delimiters_or_titles() {
    let rows = "a|b|c,x=1,2024-03-01 00:00:00,GET,4096,8192\nd|e|f,x=2,2024-03-01 00:00:00.0015,PUT,512,1024\n";
    assert_eq!(
        read(rows, "columns=time=2,op=3,offset=4,size=5 read_op=get write_op=put"),
        EXPECTED
    );
}
