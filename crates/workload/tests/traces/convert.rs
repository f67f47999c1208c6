//! Converting and reading again gives the same requests.

use flashlane_workload::Op::{Read, Trim, Write};
use flashlane_workload::convert::{ConvertError, Target, write_compressed};

use crate::examples::random_requests;
use crate::*;

fn convert(
    requests: &[Request],
    target: Target,
    extension: &str,
) -> Result<(Vec<u8>, Option<Diagnostic>), ConvertError> {
    let (workload, mut bytes) =
        (Workload::from_requests(requests.to_vec(), &options(""))?, Vec::new());
    let warning =
        write_compressed(&workload, DRAW, target, extension, &mut bytes, &mut |_, _| true)?;
    Ok((bytes, warning))
}

#[test]
fn the_text_is_what_other_programs_expect() {
    let requests = [request(0, Write, 4096, 512), request(12_000_034, Read, 0, 8192)];
    for (target, text) in [
        (Target::FiveColumn, "0 0 8 1 0\n12000034 0 0 16 1\n"),
        (Target::DiskSim, "0.000000 0 8 1 0\n12.000034 0 0 16 1\n"),
        (Target::Csv, "arrival_ns,op,offset,size\n0,write,4096,512\n12000034,read,0,8192\n"),
    ] {
        assert_eq!(convert(&requests, target, "").unwrap(), (text.into(), None));
    }
}

#[test]
fn every_target_reads_back() {
    for (extension, seed) in ["", "gz", "bz2", "xz", "zst"].into_iter().zip(0..) {
        let requests = random_requests(seed, 5000, 1);
        for target in [Target::FiveColumn, Target::DiskSim, Target::Csv] {
            let (bytes, _) = convert(&requests, target, extension).unwrap();
            assert_eq!(bytes.is_ascii(), extension.is_empty());
            assert!(read(bytes, "") == requests, "{target:?}.{extension}");
        }
    }
}

#[test]
fn units_that_would_look_wrong_are_stated_or_named() {
    let requests: Vec<_> = (0..20).map(|n| request(n * 100, Read, n * 512, 512)).collect();
    assert_eq!(read(convert(&requests, Target::FiveColumn, "").unwrap().0, ""), requests);
    let (bytes, warning) = convert(&requests, Target::Mqsim, "").unwrap();
    assert_says(&said(warning.as_slice()), &["--format mqsim"]);
    assert!(bytes.starts_with(b"0 0 0 1 1\n"));
    assert_eq!(read(bytes, "format=mqsim"), requests);
}

#[test]
fn what_sectors_cannot_say_goes_under_a_versioned_header() {
    for odd in [request(0, Trim, 0, 512), request(0, Read, 1, 100), request(0, Write, 0, 2 << 20)] {
        let (bytes, warning) = convert(&[odd], Target::FiveColumn, "").unwrap();
        assert_says(&said(warning.as_slice()), &["other simulators"]);
        assert_eq!(read(&bytes, ""), [odd]);
        assert_eq!(read(convert(&[odd], Target::Csv, "").unwrap().0, ""), [odd]);
        let newer = String::from_utf8(bytes).unwrap().replace("five-column 1:", "five-column 2:");
        assert_refused(newer, "", &["newer Flashlane"]);
    }
    let refusal = convert(&[request(0, Trim, 0, 512)], Target::DiskSim, "").unwrap_err();
    assert_says(&refusal.to_string(), &["cannot hold trims"]);
}
