import flashlane


def test_only_vbp_fast_reports_fallbacks():
    def fallbacks(kind):
        drive = flashlane.device("vbp2014", {"ftl.kind": kind})
        return flashlane.run("synthetic:requests=100", drive, mode="saturated").summary["fallbacks"]

    assert fallbacks("vbp-fast") == {"merges_to_pblocks": 0, "pages_to_random_logs": 0}
    assert fallbacks("fast") is None


def test_dftl_moves_less_than_page_mapping_only_by_keeping_hot_pages_together():
    keys = {"geometry.channels": 2, "geometry.chips_per_channel": 1, "allocation.strategy": "D"}
    keys |= {"geometry.blocks_per_plane": 64, "geometry.pages_per_block": 64}

    def moved(span, ftl):
        drive = flashlane.device("ssd-mlc", keys | {"initial.state": "aged"} | ftl)
        result = flashlane.run(f"synthetic:requests=60000,reads=0%,gap=100ms{span}", drive)
        return result.summary["gc"]["moved_pages"]

    dftl = {"ftl.kind": "dftl", "ftl.dftl.cache_size": "16KiB"}
    hot = ",span=8MiB"
    assert moved(hot, {"gc.separate_block": True}) < moved(hot, dftl) < moved(hot, {})
    assert moved("", {}) < moved("", dftl)
