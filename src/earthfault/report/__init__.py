"""The report: one page on one recording, and the same plots for a notebook."""

from earthfault.report.writing import write_assets, write_report

__all__ = ["write_assets", "write_report"]
