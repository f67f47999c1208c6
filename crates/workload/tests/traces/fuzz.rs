//! Seeded damage to files of every format: no panic, no hang, and the fast path changes nothing.
//!
//! `FLASHLANE_FUZZ_SEEDS=1000..500000` runs other seeds, for as long as that takes.

use std::ops::Range;

use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::examples::{EXAMPLES, ISSUE, QUEUE, blktrace, random_requests};
use crate::*;

const SPLINTERS: [&[u8]; 30] = [
    b"\n",
    b"\r\n",
    b"\r",
    b" ",
    b"\t",
    b",",
    b";",
    b"\"",
    b"#",
    b"//",
    b".",
    b"-",
    b"+",
    b"0",
    b"1",
    b"\0",
    b"\xff",
    b"\xef\xbb\xbf",
    b"0x",
    b"e127",
    b"E-128",
    b"2097153",
    b"4294967296",
    b"36028797018963967",
    b"18446744073709551615",
    b"99999999999999999999999999999999999999999",
    b"trim",
    b"D",
    b"2024-02-29 23:59:60+14:00",
    b"\nfio version 2 iolog\nf wait 9 0\n",
];
const SETTINGS: [&str; 10] = [
    "",
    "",
    "",
    "disks=concat out_of_range=error",
    "limit=7",
    "disk=0",
    "time_unit=s size_unit=1GiB",
    "offset_unit=1GiB speed=0.001",
    "columns=time=0,op=4,offset=2,size=3 read_op=1",
    "format=blkparse",
];

fn seeds() -> Range<u64> {
    let Ok(seeds) = std::env::var("FLASHLANE_FUZZ_SEEDS") else { return 0..1600 };
    let (start, end) = seeds.split_once("..").unwrap();
    start.parse().unwrap()..end.parse().unwrap()
}

/// Damages the bytes from `start` on.
fn damage(bytes: &mut Vec<u8>, start: usize, random: &mut impl Rng) {
    for _ in 0..random.random_range(1..4) {
        let at = random.random_range(start..=bytes.len());
        let end = bytes.len().min(at + random.random_range(0..12));
        let replacement = match random.random_range(0..8) {
            0 => Vec::new(),
            1 => vec![random.random(); end - at],
            2 => bytes[at..end].repeat(3),
            _ => SPLINTERS[random.random_range(0..SPLINTERS.len())].to_vec(),
        };
        let replaced = if random.random() { at..end } else { at..at };
        bytes.splice(replaced, replacement);
    }
    if random.random_range(0..8) == 0 {
        bytes.truncate(random.random_range(start..=bytes.len()));
    }
}

#[test]
fn damaged_files_are_read_or_refused() {
    let (mut accepted, mut refused) = (0, 0);
    for seed in seeds() {
        let random = &mut Xoshiro256PlusPlus::seed_from_u64(seed);
        let requests = |tick_ns| random_requests(seed, 1 + seed as usize % 23, tick_ns);
        let mut bytes = match EXAMPLES.get(seed as usize % (EXAMPLES.len() + 2)) {
            Some(example) => example.write(&requests(example.tick_ns)).into_bytes(),
            None if random.random() => {
                let version = random.random_range(1..=2);
                requests(1000)
                    .iter()
                    .flat_map(|it| crate::examples::vscsi_record(version, 0x2a, it))
                    .collect()
            }
            None => blktrace(&requests(1), &[QUEUE, ISSUE], 0, random.random()),
        };
        bytes = match random.random_range(0..24) {
            0 => gzip(&bytes),
            1 => [0xff, 0xfe].into_iter().chain(bytes.iter().flat_map(|&byte| [byte, 0])).collect(),
            2 => crate::saves::tar(&[("a/", ""), ("a/b", &String::from_utf8_lossy(&bytes))]),
            _ => bytes,
        };
        damage(&mut bytes, 0, random);
        let settings = SETTINGS[random.random_range(0..SETTINGS.len())];
        let outcome = std::panic::catch_unwind(|| {
            let workload = open(&bytes, settings)?;
            workload.check_fits(1 << 40).map(|()| replayed(&workload).len())
        });
        match outcome.unwrap_or_else(|_| panic!("seed {seed} panicked")) {
            Ok(_) => accepted += 1,
            Err(error) => {
                assert!(!error.to_string().contains(char::is_control), "seed {seed}: {error}");
                refused += 1;
            }
        }
    }
    assert!(
        accepted * 10 > refused && refused * 10 > accepted,
        "{accepted} read, {refused} refused"
    );
}

#[test]
fn damage_to_one_line_never_loses_others_without_a_warning() {
    for seed in seeds().step_by(3) {
        let random = &mut Xoshiro256PlusPlus::seed_from_u64(seed);
        let example = &EXAMPLES[random.random_range(0..EXAMPLES.len())];
        let text = example.write(&random_requests(seed, 30, example.tick_ns));
        let mut lines: Vec<_> = text.lines().map(|line| line.as_bytes().to_vec()).collect();
        let at = random.random_range(0..lines.len());
        damage(&mut lines[at], 0, random);
        let Ok(workload) = open([lines.join(&b'\n'), vec![b'\n']].concat(), "") else { continue };
        assert!(
            workload.request_count() >= 29 || !workload.warnings().is_empty(),
            "seed {seed}: {} requests after {:?}",
            workload.request_count(),
            String::from_utf8_lossy(&lines[at])
        );
    }
}

/// The requests, or the line at which the file was refused.
fn outcome(bytes: &[u8]) -> Result<Vec<Request>, Option<u64>> {
    let place = |error: Error| Some(error.diagnostic()?.place.as_ref()?.position?.1);
    open(bytes, "time_unit=us offset_unit=sectors size_unit=bytes")
        .map(|w| replayed(&w))
        .map_err(place)
}

#[test]
fn the_fast_path_agrees_with_the_slow_one() {
    let tables: Vec<_> = EXAMPLES.iter().filter(|example| example.delimiter.is_some()).collect();
    for seed in seeds().step_by(3) {
        let random = &mut Xoshiro256PlusPlus::seed_from_u64(seed);
        let example = tables[random.random_range(0..tables.len())];
        // Times are read as microseconds, so they are kept small.
        let text = example.write(&random_requests(seed, 80, example.tick_ns));
        let text =
            text.replace("12816638", "1").replace('\n', if seed % 2 == 0 { "\n" } else { "\r\n" });
        let mut bytes = text.clone().into_bytes();
        damage(&mut bytes, text.len() * 2 / 3, random);
        // A second carriage return changes nothing, but the fast path declines every such line.
        let lines: Vec<_> = bytes.split(|&byte| byte == b'\n').collect();
        assert!(outcome(&bytes) == outcome(&lines.join(&b"\r\r\n"[..])), "seed {seed}");
    }
}
