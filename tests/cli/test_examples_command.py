"""`flashlane examples`."""

from pages import ROOT


def test_they_are_copied_and_no_edit_is_lost(cli, tmp_path):
    cli("examples")
    for name in ("strategies.toml", "measure/destroy-and-measure.fio"):
        assert (tmp_path / "examples" / name).read_text() == (ROOT / "examples" / name).read_text()
    cli("examples")

    (edited := tmp_path / "examples/strategies.toml").write_text("mine")
    assert "strategies.toml exists" in cli("examples", status=2).stderr
    assert edited.read_text() == "mine"
    assert "cannot write to" in cli("examples", edited, status=2).stderr
