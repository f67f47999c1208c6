use super::examples::FLASHSIM;
use super::*;

const TIMING: &str = "timing.read=25us timing.program=200us timing.erase=1.5ms \
    timing.bus_rate=40MT/s timing.command_cycles=20";

#[test]
fn settings_become_ours() {
    let settings = "geometry.channels=2 geometry.chips_per_channel=1 geometry.dies_per_chip=4 \
        geometry.planes_per_die=1 geometry.blocks_per_plane=512 geometry.pages_per_block=64 \
        geometry.page_size=2KiB ftl.kind=fast ftl.random_logs=128 ftl.sequential_logs=1 \
        ftl.spare_factor=0.131";
    assert_reads(FLASHSIM, &format!("{settings} {TIMING}"), &[]);
    assert_notes(FLASHSIM, &["in microseconds", "not modelled: RAM_READ_DELAY=0.01"]);
    // Eight pages of 682 entries, as 2^18 pages need three bytes each. Ours take eight bytes.
    let dftl = edited(FLASHSIM, "TION 2", "TION 3");
    assert_reads(&dftl, "ftl.kind=dftl ftl.dftl.cache_size=43648B gc.threshold=0.1", &[]);
    assert_reads(&edited(FLASHSIM, "TION 2", "TION 4"), "ftl.kind=page", &["line 14", "TION=4"]);
}

#[test]
fn the_unit_of_time_follows_from_the_program_time() {
    for exponent in ["e-6", "e-3", "e3"] {
        let scaled =
            |line: &str| format!("{line}{}\n", if line.contains("DELAY") { exponent } else { "" });
        assert_reads(&FLASHSIM.lines().map(scaled).collect::<String>(), TIMING, &[]);
    }
}

#[test]
fn errors_name_the_setting_and_its_line() {
    assert_refused(
        FLASHSIM,
        &[
            ("DIE_SIZE 1", "DIE_SIZE = 1", &["line 4", "NAME number"]),
            ("DELAY 25", "DELAY 2,5", &["line 8", "PAGE_READ_DELAY"]),
            ("LIMIT 128", "LIMIT 4096", &["line 15", "no room"]),
        ],
    );
}
