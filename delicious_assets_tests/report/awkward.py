"""Names that are hard to lay out, and a report of any tables."""

from delicious_assets.report.findings import findings
from delicious_assets.report.page.html import StudyInfo, render_report

LONG, HEBREW, ARABIC, EMOJI = "w" * 300, "שלום", "مرحبا", "a" + "🦀" * 40
NAMES = [LONG, HEBREW, ARABIC, "Björk", EMOJI, "日本語" * 9, "alternative rock", "Røyksopp", "⭐ 🇩🇪 👍🏽"]


def report_of(tables):
    return render_report(
        tables, {}, findings(tables, {}), StudyInfo(LONG, versions={"delicious-assets": "0"})
    )
