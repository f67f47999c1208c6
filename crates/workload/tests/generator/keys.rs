use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::RngSeed;

use crate::{DRAW, draw_with, end_bytes, open, synthetic};

#[test]
fn a_mistake_is_refused_with_its_remedy() {
    for (text, remedy) in [
        ("synthetic:reeds=30%", "did you mean 'reads'?"),
        ("synthetic:colour=red", "choose from requests, reads, size"),
        ("synthetic:requests=1,000", "commas only between settings"),
        ("synthetic:requests=0", "requests: '0' is not a whole number from 1 up"),
        ("synthetic:requests=5KiB", "not a whole number"),
        ("synthetic:gap=1ms,gap=2ms", "gap is given twice"),
        ("synthetic:gap=1h,requests=1e9", "over 100 years"),
        ("synthetic:size=2GiB", "from 1B to 1GiB"),
        ("synthetic:size=exp:8KiB", "exponential:8KiB"),
        ("synthetic:size=4KiB+8KiB", "'4KiB' has no share"),
        ("synthetic:size=4KiB:50%+8KiB:40%", "not 100%"),
        ("synthetic:size=exponential:2KiB,align=4KiB", "lower align"),
        ("synthetic:span=4KiB", "raise span"),
        ("synthetic:footprint=1GiB,requests=10", "smaller footprint"),
        ("synthetic:addresses=zipfian", "did you mean 'zipf'?"),
        ("synthetic:addresses=zipf:nan", "from 0 to 10"),
        ("synthetic:addresses=hot-cold:80%", "such as hot-cold:80%:20%"),
        ("synthetic:arrivals=bursty:75%:2ms", "raise gap"),
        ("synthetic:arrivals=bursty:100%:1us", "under 100%"),
        ("synthetic:sequential=60%,repeats=0%/50%", "over 100%"),
        ("like:msn", "like:hu2013/msn"),
        ("like:hu2014/msn", "did you mean 'hu2013'?"),
        ("like:hu2013/develop", "did you mean 'dev'?"),
        ("like:he2014/tpcc", "choose from fin1, radius, msn, livemapsbe"),
    ] {
        let error = open(text).expect_err(text).to_string();
        assert!(error.contains(remedy), "{text}: {error}");
    }
}

#[test]
fn a_drive_too_small_for_one_request_is_refused() {
    assert!(open("synthetic:size=1MiB").unwrap().check_fits(1 << 20).is_ok());
    assert!(open("synthetic:size=1MiB").unwrap().check_fits((1 << 20) - 1).is_err());
}

#[test]
fn spelling_is_forgiving() {
    assert_eq!(
        synthetic(" Requests = 1e3 , SIZE=4kib, addresses=Zipf, reads=0.3,"),
        synthetic("requests=1000,size=4KiB,addresses=zipf:1,reads=30%")
    );
}

#[test]
fn every_key_changes_the_requests_and_the_fingerprint() {
    let base = "like:tavakkol2016/fin1,requests=500";
    for setting in [
        "reads=90%",
        "size=8KiB",
        "align=1KiB",
        "span=1MiB",
        "footprint=1MiB",
        "addresses=uniform",
        "sequential=1%",
        "streams=2",
        "repeats=1%",
        "gap=1ms",
        "arrivals=fixed",
        "seed=9",
    ] {
        let changed = format!("{base},{setting}");
        assert_ne!(draw_with(base, DRAW), draw_with(&changed, DRAW), "{setting}");
        assert_ne!(open(base).unwrap().fingerprint(), open(&changed).unwrap().fingerprint());
    }
}

fn awkward_settings() -> impl Strategy<Value = Vec<String>> {
    let choices: [(&str, &[&str]); 8] = [
        ("size", &["1B", "1000B/8KiB", "1B:50%+1GiB:50%", "exponential:1GiB", "exponential:9KiB"]),
        ("footprint", &["1B", "8KiB", "100000B", "3MiB", "9GiB"]),
        ("addresses", &["sequential", "zipf:0", "zipf:10", "hot-cold:0%:99%", "hot-cold:1:1e-9"]),
        ("sequential", &["50%", "100%"]),
        ("streams", &["3", "1024"]),
        ("repeats", &["50%", "100%"]),
        ("gap", &["0", "1ns", "24h"]),
        ("arrivals", &["fixed", "bursty", "bursty:99.9999%:1ns"]),
    ];
    let settings =
        choices.map(|(key, values)| select(values).prop_map(move |value| format!("{key}={value}")));
    settings.prop_flat_map(|settings| subsequence(settings.to_vec(), 0..6))
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1), cases: 3000, ..Default::default()
    })]

    #[test]
    fn whatever_is_accepted_is_aligned_ordered_and_inside_the_span(
        settings in awkward_settings(),
        align in select(&[1u64, 512, 3000, 20_480, 1 << 30][..]),
        span in select(&[1u64, 8192, 12_345, 1 << 22, 1 << 30, 1 << 60][..]),
    ) {
        let text = format!("synthetic:requests=300,align={align},span={span},{}", settings.join(","));
        if open(&text).is_ok() {
            let requests = draw_with(&text, DRAW);
            prop_assert!(requests.is_sorted_by_key(|it| it.arrival_ns));
            for it in requests {
                prop_assert!(it.size_bytes > 0 && it.offset_bytes % align == 0, "{text}");
                prop_assert!(end_bytes(&it) <= span, "{text}");
            }
        }
    }
}
