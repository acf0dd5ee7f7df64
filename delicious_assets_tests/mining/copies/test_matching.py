from collections import Counter
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

from delicious_assets.mining.copies import matching


def test_matches_are_those_of_a_plain_count_of_each_bands_earliest_message(monkeypatch):
    monkeypatch.setattr(matching, "_BATCH_ROWS", 16)
    rng = np.random.default_rng(0)
    bands = rng.integers(2**32 - 12, 2**32, (60, 64), np.uint32)
    expected = set()
    for number, own in enumerate(bands):
        earliest = Counter((bands == own).argmax(axis=0).tolist())
        for other, agreeing in earliest.items():
            if other < number and agreeing >= (4 if number - other <= 4 else 6):
                expected.add((number, other))
    messages = pl.DataFrame(
        {
            "user_id": ["ann"] * 60,
            "message_id": [str(n) for n in range(60)],
            "posted_at": [datetime(2020, 1, 1, tzinfo=UTC) + timedelta(days=n) for n in range(60)],
            "fingerprint": pl.Series(bands.tolist(), dtype=pl.List(pl.UInt32)),
        }
    )
    _, found = matching.find_matches(messages.sample(60, shuffle=True, seed=0), 60)
    assert sorted(found.rows()) == sorted(expected)
    assert len(expected) > 60
