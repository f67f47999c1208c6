use super::*;

#[test]
fn a_file_of_a_simulator_without_a_reader_is_called_that() {
    for (text, name) in [
        ("#ifndef _SSD_H\n#define NAND_CHANNELS (8)\n#endif\n", "NVMeVirt"),
        ("disksim_global Global {\n Init Seed = 42,\n Real Seed = 42\n}\n", "DiskSim"),
        ("[ssd]\nNANDType = 2\nNumChannel = 8\n[ftl]\nFTLOP = 0.25\n", "SimpleSSD 1"),
        ("FILE_NAME_HDA ../ssd.img\nPAGE_NB 256\nFLASH_NB 8\n", "VSSIM"),
        ("/* A drive. */\n#define USER_WAYS 8\n", "C source"),
        ("ssd:\n  Buses: 4\n  Chips: 2\n  Latency: 50\n", "simulator that is read"),
    ] {
        assert_says(&load(text).unwrap_err(), &[name, "simulator", "device show", "MQSim"]);
    }
}

#[test]
fn a_device_file_with_a_slip_or_a_foreign_comment_is_still_ours() {
    load("#define NAND_CHANNELS (8)\n#define BASE_SSD 1\nbase = 'hu2013'\n").unwrap();
    let slip = "# As NAND_CHANNELS in NVMeVirt.\n[geometry]\nchannels = 8\npage_size = 4KiB\n";
    assert_says(&load(slip).unwrap_err(), &["plain quotes"]);
}
