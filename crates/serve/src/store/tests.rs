use flashlane_base::random::{Purpose, stream};
use rand::Rng;

use super::*;

const HUGE_DRIVE_BYTES: u64 = 61_440_000_000_000;

fn read(store: &Store, offset: u64, count: usize) -> Vec<u8> {
    let mut data = vec![0xee; count];
    store.read(offset, &mut data).unwrap();
    data
}

fn refusal(path: &Path, drive_bytes: u64) -> &'static str {
    let before = fs::read(path).unwrap();
    let code = Store::open(path, drive_bytes).err().expect("it is refused").code;
    assert!(fs::read(path).unwrap() == before, "the file has changed");
    code
}

#[test]
fn it_agrees_with_a_plain_array_across_chunks_and_reopenings() {
    const SPAN: usize = 1 << 20;
    let folder = tempfile::tempdir().unwrap();
    let (path, base) = (folder.path().join("store"), HUGE_DRIVE_BYTES - SPAN as u64);
    let (mut expected, mut rng) = (vec![0; SPAN], stream(1, Purpose::Ageing));
    for _ in 0..4 {
        let mut store = Store::open(&path, HUGE_DRIVE_BYTES).unwrap();
        for _ in 0..100 {
            let start = rng.random_range(0..SPAN);
            let end = SPAN.min(start + rng.random_range(1..200_000));
            let bytes = base + start as u64..base + end as u64;
            assert!(read(&store, bytes.start, end - start) == expected[start..end]);
            if rng.random_bool(0.6) {
                rng.fill(&mut expected[start..end]);
                store.write(bytes.start, &expected[start..end]).unwrap();
            } else {
                expected[start..end].fill(0);
                store.discard(bytes.clone()).unwrap();
                rng.random_bool(0.5).then(|| store.reserve(bytes).unwrap());
            }
        }
        assert!(read(&store, base, SPAN) == expected);
    }
}

#[test]
fn scattered_writes_fill_several_groups_and_are_found_again() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("store");
    let offsets: Vec<u64> =
        (0..1200).map(|it| it * (HUGE_DRIVE_BYTES / 1200 / 4096 * 4096)).collect();
    let page_of = |offset: u64| (offset + 1).to_le_bytes().repeat(512);
    let mut store = Store::open(&path, HUGE_DRIVE_BYTES).unwrap();
    offsets.iter().rev().for_each(|&it| store.write(it, &page_of(it)).unwrap());
    drop(store);
    let store = Store::open(&path, HUGE_DRIVE_BYTES).unwrap();
    assert!(offsets.iter().all(|&it| read(&store, it, 4096) == page_of(it)));
    assert_eq!(store.extents().unwrap(), Vec::from_iter(offsets.iter().map(|&it| it..it + 4096)));
}

#[test]
fn data_whose_entry_was_lost_never_shows_at_another_address() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("store");
    let mut store = Store::open(&path, HUGE_DRIVE_BYTES).unwrap();
    (0..4).for_each(|chunk| store.write(chunk * SMALL_CHUNK_BYTES, &[7; 8192]).unwrap());
    for lost in [1, 3] {
        store.file.write_all_at(&[0; 8], store.entry_at(lost)).unwrap();
    }
    drop(store);
    let mut store = Store::open(&path, HUGE_DRIVE_BYTES).unwrap();
    for offset in [1 << 40, 2 << 40] {
        store.write(offset, &[9; 4096]).unwrap();
        assert_eq!(read(&store, offset + 4096, 4096), [0; 4096]);
    }
    assert_eq!(read(&store, 2 * SMALL_CHUNK_BYTES, 8192), [7; 8192]);
}

#[test]
fn a_file_that_cannot_be_served_is_refused_and_unchanged() {
    let folder = tempfile::tempdir().unwrap();
    let path = &folder.path().join("store");
    // A store without data takes any size.
    drop(Store::open(path, HUGE_DRIVE_BYTES).unwrap());
    let mut store = Store::open(path, 1 << 30).unwrap();
    store.write(0, b"data").unwrap();
    assert_eq!(refusal(path, 1 << 30), "store-in-use");
    drop(store);
    assert_eq!(refusal(path, 1 << 29), "store-of-other-size");
    assert_eq!(refusal(path, 1 << 31), "store-of-other-size");

    let whole = fs::read(path).unwrap();
    let changes = [
        (0, b'f', "not-a-store"),
        (16, 2, "store-too-new"),
        (20, 1, "store-damaged"),
        (4096 + 7, 1, "store-damaged"),
        (4096 + 8, 1, "store-damaged"),
    ];
    for (place, byte, code) in changes {
        let mut changed = whole.clone();
        changed[place] = byte;
        fs::write(path, changed).unwrap();
        assert_eq!(refusal(path, 1 << 30), code);
    }
    fs::write(path, "").unwrap();
    assert_eq!(refusal(path, 1 << 30), "not-a-store");
}
