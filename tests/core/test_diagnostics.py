from vmperf.core.diagnostics import Diagnostic, summarize_diagnostics


def test_grouped_note_keeps_the_case_of_an_identifier():
    diagnostics = [Diagnostic("code", "warning", "wall_clock_rate is 0.", name) for name in "ab"]
    assert summarize_diagnostics(diagnostics) == ["wall_clock_rate is 0. (2 times: a; b)"]
