use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::examples::*;
use super::*;

fn example(format: usize) -> String {
    let toml = Device::preset("hu2013", &[]).unwrap().to_toml();
    [SSDSIM, MQSIM, SIMPLESSD, FLASHSIM, FEMU, &toml][format].into()
}

#[test]
fn every_format_gives_the_same_drive_however_it_was_saved() {
    for text in (0..6).map(example) {
        let expected = load(&text).unwrap().device.to_json();
        let utf_16 = format!("\u{FEFF}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let saved = [
            text.replace('\n', "\r\n"),
            text.replace('\n', "\r"),
            text.replace('\n', " \t\n"),
            format!("\u{FEFF}\n\n{}", text.trim_end()),
        ];
        for bytes in saved.map(String::into_bytes).into_iter().chain([utf_16]) {
            assert_eq!(Device::parse("config", &bytes, &[]).unwrap().device.to_json(), expected);
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 6000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    /// A damaged file is refused by name, or gives a drive that can be written and read again.
    #[test]
    fn damaged_files_load_or_are_refused(
        format in 0..6usize,
        edits in prop::collection::vec((any::<Index>(), 0..4usize, select(&[
            "", "0", "-1", "99999999999999999999", "4294967295", "1e400", ".", "\n", "=", "\"", "<",
            "[", "#", "µ", "\u{FEFF}", "&x;", "nan", "${", "$((", ")", "\\", "\u{7}", "\u{9B}", "/",
        ][..])), 1..4),
    ) {
        let mut bytes = example(format).into_bytes();
        for (place, cut, text) in edits {
            let start = place.index(bytes.len());
            bytes.splice(start..bytes.len().min(start + cut), text.bytes());
        }
        match Device::parse("config", &bytes, &[]) {
            Ok(Loaded { device, .. }) => {
                prop_assert_eq!(load(&device.to_toml()).unwrap().device.to_json(), device.to_json());
            }
            Err(error) => prop_assert!(error.to_string().starts_with("config"), "{}", error),
        }
    }
}
