//! Traces from outside Linux's block layer: vSCSI, NVMe's driver, Thesios and DiskSim's validation.

use flashlane_workload::Op::{Append, Finish, Read, Reset, Write};

use crate::examples::{random_requests, vscsi_record};
use crate::flushes::letters;
use crate::*;

#[test]
fn vscsi_records_of_both_versions_read_back() {
    for (version, count) in [(1, 1), (2, 1), (1, 20_000), (2, 20_000)] {
        let requests = random_requests(3, count, 1000);
        let record =
            |it: &Request| vscsi_record(version, if it.op == Read { 0x88 } else { 0x2a }, it);
        let bytes: Vec<_> = requests.iter().flat_map(record).collect();
        assert_eq!(open(&bytes, "format=vscsi").unwrap().format(), "vscsi");
        assert!(read(gzip(&bytes), "") == requests);
        assert_eq!(read(&bytes, "limit=1"), requests[..1]);
    }
}

#[test]
fn scsi_commands_are_told_by_their_opcodes() {
    let opcodes = [0x00, 0x08, 0x0a, 0x35, 0x12, 0xa8, 0x2e, 0x42, 0x91];
    let record =
        |(at, opcode): (u64, u8)| vscsi_record(1, opcode, &request(1000 * at, Read, 512, 512));
    let mut bytes: Vec<_> = (0..).zip(opcodes).flat_map(record).collect();
    let workload = open(&bytes, "").unwrap();
    assert_eq!(letters(&replayed(&workload)), "rwFrwF");
    assert_says(&said(workload.notes()), &["record 1", "(3 in all)"]);
    assert_eq!(assert_warned(&bytes[..7 * 32 - 1], "", &["record 7", "cut off"]).len(), 4);
    bytes[5 * 32 + 15] = 7;
    assert_refused(bytes, "", &["record 6", "damaged"]);
}

#[test]
fn a_table_of_opcodes_may_count_seconds() {
    let rows = "1,5633000,2a,512,8\n1,5633000,28,4096,16\n1,5633000,35,0,0\n1,5633002,2a,512,9\n1,5633002,2a,512,9\n";
    let requests = read(format!("version,time,op,size,lbn\n{rows}"), "");
    assert_eq!((letters(&requests).as_str(), requests[1].offset_bytes), ("wrFww", 8192));
    assert_eq!(requests[3].arrival_ns, 2_000_000_000);
}

#[test]
fn the_names_of_vscsistats_are_familiar_in_any_order() {
    let text = "LBN,Command Type,Time Stamp (microseconds),IO Data Length\n8,write,5,4096.0\n";
    assert_eq!(read(text, ""), [request(0, Write, 4096, 4096)]);
}

fn nvme(commands: &[&str]) -> String {
    let line = |(at, command): (usize, &&str)| {
        format!("fio-9 [001] ..... 7.{at:03}: nvme_setup_cmd: {command}\n")
    };
    commands.iter().enumerate().map(line).collect()
}

fn decoded(disk: &str, command: &str) -> String {
    format!(
        "nvme0: disk={disk}, qid=2, cmdid=7, nsid=1, flags=0x0, meta=0x0, cmd=(nvme_cmd_{command})"
    )
}

#[test]
fn nvme_commands_become_requests() {
    let commands = [
        "write slba=16, len=7, ctrl=0x4000, dsmgmt=0, reftag=0",
        "flush cdw10=00 00 00 00",
        "dsm nr=0, attributes=4",
        "write_zeroes slba=0, len=7, ctrl=0x0, dsmgmt=0, reftag=0",
        "zone_append slba=4096, len=15, ctrl=0x0, dsmgmt=0, reftag=0",
        "zone_mgmt_send slba=4096, zsa=2, all=0",
        "zone_mgmt_send slba=4096, zsa=4:reset zone, all=0",
    ]
    .map(|it| decoded("nvme0c1n1", it));
    let mut commands: Vec<_> = commands.iter().map(String::as_str).collect();
    commands.push("nvme0: qid=0, cmdid=1, nsid=0, flags=0x0, meta=0x0, cmd=(nvme_admin_identify cns=1, ctrlid=0)");
    commands.push("[FAILED TO PARSE] disk=nvme0n1 ctrl_id=0 qid=1 opcode=2 cid=3 nsid=1 cdw10=ARRAY[00, 01, 00, 00, 00, 00, 00, 00, 1f, 00, 00, 00, 00, 00, 00, 00]");
    let expected = [
        Request { fua: true, ..request(0, Write, 8192, 4096) },
        Request::flush(1_000_000),
        request(4_000_000, Append, 2 << 20, 8192),
        request(5_000_000, Finish, 2 << 20, 0),
        request(6_000_000, Reset, 2 << 20, 0),
        request(8_000_000, Read, 256 * 512, 16384),
    ];
    assert_eq!(assert_warned(nvme(&commands), "", &["line 3", "a trim was skipped"]), expected);
}

#[test]
fn the_size_of_an_nvme_block_is_guessed_unless_the_block_layer_was_traced_too() {
    let of = |len| nvme(&[&decoded("nvme0n1", &format!("read slba=3, len={len}, ctrl=0x0"))]);
    assert_eq!(read(of(0), ""), [request(0, Read, 3 * 4096, 4096)]);
    assert_eq!(read(of(7), ""), [request(0, Read, 3 * 512, 4096)]);
    assert_eq!(read(of(7), "offset_unit=4KiB"), [request(0, Read, 3 * 4096, 8 * 4096)]);
    assert_says(&said(open(of(7), "").unwrap().notes()), &["guessed", "--offset-unit"]);
    let both = of(7) + "fio-9 [001] ..... 7.001: block_rq_issue: 259,0 R 32768 () 24 + 64 [fio]\n";
    assert_eq!(read(both, ""), [request(0, Read, 3 * 4096, 8 * 4096)]);
    assert_refused(of(7).replace("=3", "=x") + &of(7), "", &["line 1", "slba 'x'"]);
}

#[test]
fn thesios_has_offsets_within_files_and_reads_that_never_reach_the_disk() {
    let text = "filename,file_offset,c_time,op_type,cache_hit,request_io_size_bytes,disk_io_size_bytes,start_time,disk_time\n\
                a1,100,1700000000,WRITE,-1,1000,4096,1705305600.5,0.0\n\
                b2,100,1700000000,READ,1,1000,0,1705305600.6,0.0\n\
                a1,1100,1700000000,WRITE,-1,0,0,1705305600.7,0.0\n\
                b2,100,1700000000,READ,0,3001,4096,1705305600.75,0.01\n";
    let workload = open(text, "").unwrap();
    let expected =
        [request(0, Write, 100, 1000), request(250_000_000, Read, (1 << 20) + 100, 3001)];
    assert_eq!((replayed(&workload), workload.warnings()), (expected.to_vec(), &[][..]));
    assert_says(&said(workload.notes()), &["line 3: a read that never reached the disk"]);
}

#[test]
fn a_validation_trace_adds_up_its_service_and_idle_times() {
    let text = "R Hit 16 8 250.500000 1000.000000\nW Miss 0 1 9000 0\nR Doub 24 8 1.0 5.0\n";
    let expected = [
        request(0, Read, 8192, 4096),
        request(1_250_500, Write, 0, 512),
        request(10_250_500, Read, 12288, 4096),
    ];
    assert_eq!(
        (read(text, ""), open(text, "").unwrap().format()),
        (expected.to_vec(), "disksim-validate")
    );
}
