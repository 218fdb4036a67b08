"""Node ids of a target that lies outside the project."""

import pytest

TOOL = "from needle import tool\n@tool\ndef share(parts: int) -> int:\n    'Share.'\n    return 12 // parts"
QUICK = ("--needle-tools=remote", "--needle-calls=20")


@pytest.mark.parametrize("options", [[], ["--cache-clear"], ["-p", "no:cacheprovider"]])
def test_a_node_id_leads_back_to_the_same_project(pytester, run_needle, tmp_path, monkeypatch, options):
    (tmp_path / "remote.py").write_text(TOOL)
    monkeypatch.syspath_prepend(tmp_path)
    node_id = run_needle(*QUICK, "--collect-only", "-q").result.outlines[-3]
    result = run_needle(*QUICK, *options, node_id).result
    result.assert_outcomes(failed=1)
    assert f"rootdir: {pytester.path}" in result.outlines
