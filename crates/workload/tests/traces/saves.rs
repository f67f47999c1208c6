//! A file as people save it gives the same requests as the clean one.

use std::io::Read;

use crate::examples::{EXAMPLES, random_requests};
use crate::*;

fn each_line(text: &str, change: impl Fn(&str) -> String) -> Vec<u8> {
    text.lines().map(|line| change(line) + "\n").collect::<String>().into()
}

fn utf16(text: &str, encode: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(encode).collect()
}

fn drain(mut encoder: impl Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    encoder.read_to_end(&mut bytes).unwrap();
    bytes
}

/// A way to save a file, and its name.
type Way<Save> = (&'static str, Save);
type Compress = fn(&[u8]) -> Vec<u8>;
type SaveText = fn(String) -> Vec<u8>;
type SaveRow = fn(Vec<&str>) -> String;

const CODECS: [Way<Compress>; 4] = [
    ("gzip", gzip),
    ("bzip2", |bytes| drain(bzip2::read::BzEncoder::new(bytes, bzip2::Compression::fast()))),
    ("xz", |bytes| drain(liblzma::read::XzEncoder::new(bytes, 0))),
    ("zstd", |bytes| zstd::encode_all(bytes, 1).unwrap()),
];

pub fn tar(files: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, content) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        if name.ends_with('/') {
            header.set_entry_type(tar::EntryType::Directory);
        }
        archive.append_data(&mut header, name, content.as_bytes()).unwrap();
    }
    archive.into_inner().unwrap()
}

#[test]
fn every_format_survives_editors() {
    let saves: [Way<SaveText>; 15] = [
        ("CRLF", |text| text.replace('\n', "\r\n").into()),
        ("CR", |text| text.replace('\n', "\r").into()),
        ("byte-order mark", |text| format!("\u{feff}{text}").into()),
        ("UTF-16", |text| {
            utf16(&format!("\u{feff}{}", text.replace('\n', "\r\n")), u16::to_le_bytes)
        }),
        ("UTF-16, big-endian", |text| utf16(&format!("\u{feff}{text}"), u16::to_be_bytes)),
        ("no final newline", |text| text.trim_end().into()),
        ("title", |text| {
            format!("Disk trace of 3 May 2024\nExported by: Ops, floor 2\n\n{text}").into()
        }),
        ("title in Latin-1", |text| [b"Mesure \xe9t\xe9\n", text.as_bytes()].concat()),
        ("blank lines", |text| format!("\n \n{}\n\t\n", text.replace('\n', "\n\n")).into()),
        ("comments", |text| format!("# 1 2 3 4 5\n{}", text.replace('\n', "\n// 1,2\n")).into()),
        ("indented", |text| each_line(&text, |line| format!("  {line}  "))),
        ("upper case", |text| text.to_uppercase().into()),
        ("lower case", |text| text.to_lowercase().into()),
        ("summary", |text| format!("{text}\nTotal,40,1000,2000,30\nMean size: 8 KiB\n").into()),
        ("tar.gz", |text| gzip(&tar(&[("a/", ""), ("a/._t", "x"), ("a/t", &text)]))),
    ];
    for example in &EXAMPLES {
        let requests = random_requests(1, 40, example.tick_ns);
        for (name, save) in saves {
            let read = open(save(example.write(&requests)), "").map(|workload| replayed(&workload));
            assert!(read.as_ref() == Ok(&requests), "{}, {name}: {:?}", example.format, read.err());
        }
    }
}

#[test]
fn every_table_survives_spreadsheets() {
    let saves: [Way<SaveRow>; 11] = [
        ("commas", |fields| fields.join(",")),
        ("commas and blanks", |fields| fields.join(", ")),
        ("tabs", |fields| fields.join("\t")),
        ("semicolons", |fields| fields.join(";")),
        ("aligned", |fields| fields.iter().map(|field| format!("{field:>24}")).collect()),
        ("decimal commas", |fields| fields.join(";").replace('.', ",")),
        ("decimal commas and blanks", |fields| fields.join(" ").replace('.', ",")),
        ("quoted", |fields| format!("\"{}\"", fields.join("\",\"").replace('.', ","))),
        ("one cell", |fields| format!("\"{}\"", fields.join(","))),
        ("empty cells", |fields| fields.join(",") + ",,\n,,,,,"),
        ("closing comments", |fields| fields.join(",") + " # 1,2"),
    ];
    for example in &EXAMPLES {
        let Some(delimiter) = example.delimiter else { continue };
        let requests = random_requests(2, 40, example.tick_ns);
        for (name, save) in saves {
            let text =
                each_line(&example.write(&requests), |line| save(line.split(delimiter).collect()));
            let read = open(text, "").map(|workload| replayed(&workload));
            assert!(read.as_ref() == Ok(&requests), "{}, {name}: {:?}", example.format, read.err());
        }
    }
}

#[test]
fn double_tabs_may_have_become_empty_cells() {
    let nexus5 = EXAMPLES.iter().find(|example| example.format == "nexus5").unwrap();
    let requests = random_requests(3, 9, 1);
    for settings in ["", "format=nexus5"] {
        assert_eq!(read(nexus5.write(&requests).replace('\t', ";"), settings), requests);
    }
}

#[test]
fn headers_are_skipped_wherever_files_were_joined() {
    let expected = read("0 0 8 8 1\n5000 0 16 8 0\n", "");
    for header in
        ["time device block count flags\n", "Arrival time (ns) and so on\n", "0 1 2 3 4\n"]
    {
        assert_eq!(read(format!("{header}0 0 8 8 1\n5000 0 16 8 0\n"), ""), expected, "{header}");
    }
    let joined = "t dev lba len op\n0 0 8 8 1\n\u{feff}t dev lba len op\n5000 0 16 8 0\n";
    assert_eq!(read(joined, ""), expected);
    assert_eq!(read("0,0.0,8.0,8.0,1.0\n5000,0.0,1.6e1,8.0,0.0\n", ""), expected);
}

#[test]
fn compressed_files_are_read_whole_or_refused() {
    let rows = rows(30_000);
    let (first, second) = (rows[..20_000].concat(), rows[20_000..].concat());
    let expected = read(rows.concat(), "");
    for (codec, compress) in CODECS {
        let bytes = [compress(first.as_bytes()), compress(second.as_bytes())].concat();
        assert!(read(&bytes, "") == expected, "{codec}");
        assert_refused(&bytes[..bytes.len() - 20], "", &[codec, "cut short"]);
    }
}

#[test]
fn an_archive_must_hold_one_whole_trace() {
    let text = rows(100).concat();
    assert_refused(tar(&[("a", &text), ("b", &text)]), "", &["several files", "\"a\", \"b\""]);
    assert_refused(&tar(&[("a", &text)])[..1024], "", &["cut short"]);
    assert_refused(tar(&[("a/", "")]), "", &["holds no file"]);
    let mut wrong_sum = tar(&[("a", &text)]);
    wrong_sum[0] = b'b';
    assert_refused(wrong_sum, "", &["damaged"]);
    assert_eq!(read(tar(&[(&"long".repeat(100), &text)]), "").len(), 100);
    assert_refused(tar(&[(&"long".repeat(5 << 20), &text)]), "", &["damaged"]);
    assert_refused(b"PK\x03\x04rest", "", &["zip"]);
}

#[test]
fn utf16_without_its_mark_is_refused_with_the_remedy() {
    for example in &EXAMPLES {
        let text = example.write(&random_requests(1, 40, example.tick_ns));
        for encode in [u16::to_le_bytes, u16::to_be_bytes] {
            assert_refused(utf16(&text, encode), "", &["line ", "save it as UTF-8"]);
        }
    }
}
