import json

from benchmarks.ftls import main

import flashlane


def test_the_benchmark_measures_every_ftl(tmp_path, capsys):
    assert main(["--json", "--repeats=1", "--scale=0.001", f"--work-dir={tmp_path}"]) == 0
    rows = json.loads(capsys.readouterr().out)["ftls"]
    assert len(rows) == 7 and min(row["operations_per_s"] for row in rows) > 0


def test_only_vbp_fast_reports_fallbacks():
    def fallbacks(kind):
        drive = flashlane.device("vbp2014", {"ftl.kind": kind})
        return flashlane.run("synthetic:requests=100", drive, mode="saturated").summary["fallbacks"]

    assert fallbacks("vbp-fast") == {"merges_to_pblocks": 0, "pages_to_random_logs": 0}
    assert fallbacks("fast") is None
