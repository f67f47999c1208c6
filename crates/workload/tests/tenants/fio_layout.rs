//! Where the files of fio jobs lie on the drive.

use super::*;

/// The first and the last MiB that each job's requests touch.
#[track_caller]
fn spans_mib(file: &str) -> Vec<(u64, u64)> {
    let workload = open(&fio(&format!("[global] bs=1m {file}"))).unwrap();
    let span = |requests: Vec<Request>| {
        let offsets = || requests.iter().map(|it| it.offset_bytes / MIB);
        (offsets().min().unwrap(), offsets().max().unwrap())
    };
    jobs_on(DRAW, &workload, 4).into_iter().map(span).collect()
}

#[test]
fn jobs_with_files_of_their_own_get_ranges_of_their_own() {
    let apart = [(0, 1), (2, 3)];
    for file in [
        "size=2m [a] numjobs=2",
        "size=2m [a] [b] stonewall",
        "size=2m [a] filename=x [b] filename=y",
        "size=2m [a] directory=one filename=x [b] filename=x directory=two",
        "size=2m filename_format=f.$jobnum [a] numjobs=2",
        "size=2m directory=one:two filename_format=f [a] numjobs=2",
        "filesize=1m nrfiles=2 [a] [b]",
    ] {
        assert_eq!(spans_mib(file), apart, "{file}");
    }
    // Files that their offsets already keep apart stay where they are.
    assert_eq!(spans_mib("size=2m [a] offset=9m [b] [c] offset=1m"), [(9, 10), (0, 1), (2, 3)]);
    assert_refused(&fio("[a] size=40g numjobs=2"), &["job a", "40GiB to 80GiB", "one filename"]);
}

#[test]
fn jobs_on_one_file_or_on_the_drive_share_their_addresses() {
    for file in [
        "size=2m filename=x [a] numjobs=2",
        "size=2m [a] filename=x [b] filename=./x",
        "size=2m [a] [a]",
        "size=2m filename_format=f.$filenum [a] [b]",
        "size=2m [/dev/nvme0n1] numjobs=2",
        "number_ios=2 [a] numjobs=2",
        "number_ios=2 [a] size=50% [b] size=2m",
        "size=2m [a] rw=trim [b] stonewall",
        "size=2m ioengine=io_uring_cmd [a] [b]",
    ] {
        assert_eq!(spans_mib(file), [(0, 1); 2], "{file}");
    }
}

#[test]
fn a_second_drive_is_refused() {
    for file in [
        "[a] size=2m filename=/dev/a filename=/dev/b",
        "[a] size=2m filename=/dev/a:/dev/b",
        "[global] size=2m [a] filename=/dev/a [b] filename=/dev/b",
        "[global] size=2m [a] filename=/dev/a [b]",
        "[a] filename=x [b] filename=y",
        "[a] nrfiles=2",
    ] {
        assert_refused(&fio(file), &["second file or drive", "filename"]);
    }
    assert_refused(&fio("[a] size=1g nrfiles=100000 numjobs=2"), &["job a", "nrfiles"]);
}
