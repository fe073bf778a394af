from evals_for_tests import numbered, output, recorded


def test_only_what_no_baseline_reads_is_deleted_and_only_after_a_whole_replay(project, server, monkeypatch):
    numbered(project, 3)
    assert "no baseline" in output(project.harness("prune", "--yes"))
    project.live(server, "--snapshot-update")
    project.live(server, models="tried")
    monkeypatch.setenv("MODELS_OVERRIDE", "tried")
    assert "tried: 3 unused recordings, which cost $0.0030" in output(project.harness("prune"))
    numbered(project, 2)
    result = project.harness("prune", "--yes")
    assert (result.ret, len(recorded(project))) == (4, 6)
    assert "did not score n2" in output(result)
    numbered(project, 3)
    assert project.harness("prune", "--yes").ret == 0
    assert {one["request"]["model"] for one in recorded(project)} == {"m"}
    assert len(server.requests) == 6
