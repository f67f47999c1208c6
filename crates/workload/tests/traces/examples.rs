//! Writes any requests in each format, from the format's description and not from its reader.

use flashlane_workload::{Op, Request};
use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

const SECOND: u64 = 1_000_000_000;
const UNIX_START: u64 = 1_577_808_000;

pub struct Example {
    pub format: &'static str,
    /// The finest time that the format holds.
    pub tick_ns: u64,
    /// What separates the fields of a table; `None` for a log.
    pub delimiter: Option<&'static str>,
    header: &'static str,
    row: fn(&Request) -> String,
}

impl Example {
    pub fn write(&self, requests: &[Request]) -> String {
        requests
            .iter()
            .fold(self.header.to_owned(), |text, request| text + &(self.row)(request) + "\n")
    }
}

/// Reads and writes of whole sectors, the first at time 0.
pub fn random_requests(seed: u64, count: usize, tick_ns: u64) -> Vec<Request> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    let mut clock_ns = 0;
    let mut draw = |_| {
        let arrival_ns = clock_ns;
        clock_ns += random.random_range(100_000..9_000_000u64).div_ceil(tick_ns) * tick_ns;
        let sectors = random.random::<u64>() >> random.random_range(24..64);
        let op = if random.random() { Op::Read } else { Op::Write };
        Request {
            arrival_ns,
            offset_bytes: sectors * 512,
            size_bytes: random.random_range(8..256u32) as u64 * 512,
            op,
            ..Request::default()
        }
    };
    (0..count).map(&mut draw).collect()
}

fn pick(request: &Request, read: &'static str, write: &'static str) -> &'static str {
    if request.op == Op::Read { read } else { write }
}

fn seconds(request: &Request, start_s: u64) -> String {
    format!("{}.{:09}", start_s + request.arrival_ns / SECOND, request.arrival_ns % SECOND)
}

fn milliseconds(request: &Request) -> String {
    format!("{}.{:06}", request.arrival_ns / 1_000_000, request.arrival_ns % 1_000_000)
}

fn sectors(request: &Request, between: &str) -> String {
    format!("{}{between}{}", request.offset_bytes / 512, request.size_bytes / 512)
}

fn bytes(request: &Request, between: &str) -> String {
    format!("{}{between}{}", request.offset_bytes, request.size_bytes)
}

fn filetime(request: &Request) -> u64 {
    128_166_385_295_514_663 + request.arrival_ns / 100
}

const fn table(
    format: &'static str,
    tick_ns: u64,
    delimiter: &'static str,
    row: fn(&Request) -> String,
) -> Example {
    Example { format, tick_ns, delimiter: Some(delimiter), header: "", row }
}

const fn log(format: &'static str, header: &'static str, row: fn(&Request) -> String) -> Example {
    Example { format, tick_ns: 1, delimiter: None, header, row }
}

pub const EXAMPLES: [Example; 24] = [
    table("five-column", 1, " ", |r| {
        format!("{} 3 {} {}", r.arrival_ns + 7, sectors(r, " "), pick(r, "1", "0"))
    }),
    table("five-column", 1, " ", |r| {
        format!("{} 0 {} {}", milliseconds(r), sectors(r, " "), pick(r, "81", "100"))
    }),
    table("five-column", 1, " ", |r| {
        format!("{} 0 {} {}", milliseconds(r), bytes(r, " "), pick(r, "1", "0"))
    }),
    table("msr", 100, ",", |r| {
        format!("{},hm,1,{},{},2833", filetime(r), pick(r, "Read", "Write"), bytes(r, ","))
    }),
    table("msr-4col", 100, "\t", |r| {
        format!("{}\t{}\t{}", filetime(r), pick(r, "Read", "Write"), bytes(r, "\t"))
    }),
    table("spc", 1, ",", |r| {
        format!(
            "2,{},{},{},{}",
            r.offset_bytes / 512,
            r.size_bytes,
            pick(r, "r", "W"),
            seconds(r, 0)
        )
    }),
    table("alibaba", 1000, ",", |r| {
        format!(
            "419,{},{},{}",
            pick(r, "R", "W"),
            bytes(r, ","),
            UNIX_START * 1_000_000 + r.arrival_ns / 1000
        )
    }),
    table("tencent", SECOND, ",", |r| {
        format!(
            "{},{},{},1063",
            UNIX_START + r.arrival_ns / SECOND,
            sectors(r, ","),
            pick(r, "0", "1")
        )
    }),
    Example {
        header: "Timestamp,Response,IOType,LUN,Offset,Size\n",
        ..table("systor", 1000, ",", |r| {
            format!(
                "{},0.000806000,{},0,{}",
                seconds(r, UNIX_START),
                pick(r, "R", "W"),
                bytes(r, ",")
            )
        })
    },
    table("fiu", 1, " ", |r| {
        format!(
            "{} 4253 nfsd {} {} 6 0 88b93b628d84",
            r.arrival_ns,
            sectors(r, " "),
            pick(r, "R", "W")
        )
    }),
    table("nexus5", 1, "\t\t", |r| {
        let (extent, time) = (sectors(r, "\t\t"), seconds(r, UNIX_START));
        format!(
            "{extent}\t\t{}\t\t{}\t\t{time}\t\t9.1\t\t9.2\t\t9.3",
            r.size_bytes,
            pick(r, "4", "5")
        )
    }),
    Example {
        header: "size,host,op,time_ns,offset\n",
        ..table("table", 1, ",", |r| {
            format!("{},db1,{},{},{}", r.size_bytes, r.op.name(), r.arrival_ns, r.offset_bytes)
        })
    },
    Example {
        format: "etw",
        tick_ns: 1000,
        delimiter: None,
        header: "BeginHeader\n  P-Start, TimeStamp, Process Name ( PID)\n\
            DiskRead, TimeStamp, Process Name ( PID), ThreadID, CPU, IrpPtr, ByteOffset, IOSize, ElapsedTime, DiskNum\n\
            EndHeader\nOS Version: 6.0.6001, Trace Size: 2KB\n",
        row: |r| {
            let (event, time) = (pick(r, "DiskRead", "DiskWrite"), r.arrival_ns / 1000);
            let extent = format!("{:#012x}, {:#010x}", r.offset_bytes, r.size_bytes);
            format!(
                "{event}Init, {time}, System (4), 9\n {event}, {time}, System (   4), 9, 1, 0xfa80, {extent}, 51, 2"
            )
        },
    },
    Example {
        format: "blkparse",
        tick_ns: 1,
        delimiter: None,
        header: "",
        row: |r| {
            let (time, rwbs, extent) = (seconds(r, 0), pick(r, "RA", "WS"), sectors(r, " + "));
            let line = |action| format!("  8,16  1  5  {time} 77  {action} {rwbs} {extent} [java]");
            [line("Q"), line("D"), line("C")].join("\n")
        },
    },
    table("five-column", 1, " ", |r| {
        format!("{} 0 {} {} 0000e55b 2", r.arrival_ns, sectors(r, " "), pick(r, "1", "0"))
    }),
    Example {
        header: "Copyright 2009 2010 2011, version 1 2 3.\nstart ; sector; length ; op ; replay_delay=0 ; replay_duration=0\n",
        delimiter: None,
        ..table("blkreplay", 1, "", |r| {
            format!("{} ; {} ; {} ; 0.0 ; 0.0", seconds(r, 0), sectors(r, " ; "), pick(r, "R", "W"))
        })
    },
    table("wiscsee", 1, " ", |r| {
        format!("7 D {} {} {} 0.0006 True", r.op.name(), bytes(r, " "), seconds(r, 0))
    }),
    log("biosnoop", "TIME(s) COMM PID DISK T SECTOR BYTES LAT(ms)\n", |r| {
        let extent = format!("{} {}", r.offset_bytes / 512, r.size_bytes);
        format!("{} log writer 7 sda {} {extent} 0.25", seconds(r, 0), pick(r, "R", "W"))
    }),
    log("iosnoop", "STARTs ENDs COMM PID TYPE DEV BLOCK BYTES LATms\n", |r| {
        let extent = format!("{} {}", r.offset_bytes / 512, r.size_bytes);
        format!(
            "{} {} tar 7 {} 8,16 {extent} 1000.00",
            seconds(r, 5),
            seconds(r, 6),
            pick(r, "RM", "WS")
        )
    }),
    log("ftrace", "# tracer: nop\n", |r| {
        let (start, rwbs) = (format!("a b-7 [001] ..... {}:", seconds(r, 9)), pick(r, "R", "WS"));
        let (size, extent) = (r.size_bytes, sectors(r, " + "));
        format!(
            "{start} block_rq_issue: 8,16 {rwbs} {size} () {extent} [a b]\n{start} block_rq_complete: 8,16 {rwbs} () {extent} [0]"
        )
    }),
    table("vscsi", 1000, ",", |r| {
        let time_us = 2_756_778_716_647 + r.arrival_ns / 1000;
        format!("2147483692,{},2,{},{},{time_us}", r.size_bytes, r.op.name(), r.offset_bytes / 512)
    }),
    table("vscsi", 1000, " ", |r| {
        let time_us = 2_756_778_716_647 + r.arrival_ns / 1000;
        format!("2 {time_us} {} {} {} 310", pick(r, "28", "2a"), r.size_bytes, r.offset_bytes / 512)
    }),
    log("jsonl", "", |r| {
        let Request { arrival_ns, offset_bytes, size_bytes, op, .. } = r;
        format!(
            r#"{{"time_ns": {arrival_ns}, "op": "{}", "offset": {offset_bytes}, "size": {size_bytes}}}"#,
            op.name()
        )
    }),
    Example {
        format: "fio",
        tick_ns: 1000,
        delimiter: None,
        header: "fio version 3 iolog\n0 /dev/sdb add\n0 /dev/sdb open\n",
        row: |r| format!("{} /dev/sdb {} {}", r.arrival_ns / 1000, r.op.name(), bytes(r, " ")),
    },
];

/// One binary record of vSCSI.
pub fn vscsi_record(version: u8, opcode: u8, request: &Request) -> Vec<u8> {
    let (command, size) = ([opcode, 0, 0, version], (request.size_bytes as u32).to_le_bytes());
    let (serial, segments) = ([7, 0, 0, 128], [1, 0, 0, 0]);
    let words = match version {
        1 => [serial, size, segments, command],
        _ => [command, serial, size, segments],
    };
    let longs = [request.offset_bytes / 512, 5_000_000 + request.arrival_ns / 1000, 310];
    let longs = longs.into_iter().take(1 + usize::from(version)).flat_map(u64::to_le_bytes);
    words.into_iter().flatten().chain(longs).collect()
}

pub const QUEUE: u32 = 1;
pub const ISSUE: u32 = 7;
pub const COMPLETE: u32 = 8;

/// One binary blktrace event of device 8,16, with a payload.
pub fn blktrace_event(request: &Request, action: u32, cpu: u32, big_endian: bool) -> Vec<u8> {
    let category: u32 = match request.op {
        Op::Read => 1 << 0,
        Op::Write => 1 << 1,
        Op::Trim => 1 << 1 | 1 << 13,
        _ => unreachable!("these events have no zone ops"),
    };
    let fields: [(u64, usize); 11] = [
        (0x6561_7407, 4),
        (1, 4),
        (request.arrival_ns + 5 * SECOND, 8),
        (request.offset_bytes / 512, 8),
        (request.size_bytes, 4),
        ((category << 16 | action).into(), 4),
        (77, 4),
        (8 << 20 | 16, 4),
        (cpu.into(), 4),
        (0, 2),
        (3, 2),
    ];
    let encode = |(value, width): (u64, usize)| match big_endian {
        true => value.to_be_bytes()[8 - width..].to_vec(),
        false => value.to_le_bytes()[..width].to_vec(),
    };
    fields.into_iter().flat_map(encode).chain(*b"abc").collect()
}

pub fn blktrace(requests: &[Request], actions: &[u32], cpu: u32, big_endian: bool) -> Vec<u8> {
    let events =
        |request| actions.iter().flat_map(move |&a| blktrace_event(request, a, cpu, big_endian));
    requests.iter().flat_map(events).collect()
}
