from tests.report.fixtures import bundled_report, latency_reports, sample_report

__all__ = ["bundled_report", "latency_reports", "sample_report"]
