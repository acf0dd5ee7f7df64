"""This module finds the messages whose fingerprints agree in enough bands, by sorting each band."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from delicious_assets.compute.engine import Query, Rows, spill, sql
from delicious_assets.compute.kernels import Array, kernel, run_on_each_thread, thread_map
from delicious_assets.compute.spilling import SpillBuffer, disk_backed_array
from delicious_assets.sources.fingerprints import BANDS

# Two texts match if this many of their 64 bands agree, which takes about 55% of their words. Texts that are
# days apart need fewer, because far fewer unrelated texts lie that near.
_AGREEING, _AGREEING_IF_NEAR, _NEAR = 6, 4, 4 * 86_400 * 10**6
_BATCH_ROWS = 100_000
HAS_FINGERPRINT = f"len(fingerprint) = {BANDS}"


def find_matches(messages: Rows, count: int) -> tuple[Query, pl.DataFrame]:
    """Number the `count` messages that have a fingerprint in order of time, and find those that match.

    Return their user_id, message_id, time and number, and the `number` and `earlier` of each match.
    """
    bands = disk_backed_array(BANDS * count, np.uint32).reshape(BANDS, count)
    numbered = spill(
        sql(
            "SELECT *, row_number() OVER (ORDER BY time, user_id, message_id) - 1 AS number FROM loaded",
            loaded=SpillBuffer(_load_bands(messages, bands)).rows(),
        )
    )
    order = sql("SELECT position, number, time FROM numbered", numbered=numbered).pl()
    numbers, times = np.empty(count, np.uint64), np.empty(count, np.int64)
    numbers[order["position"].to_numpy()], times[order["number"].to_numpy()] = order["number"], order["time"]

    def link_band(band: Array) -> None:
        """Replace a band's hashes with the earliest message that has the same hash, by message number."""
        keys = band.astype(np.uint64) << np.uint64(32) | numbers
        keys.sort()
        _fill_earliest(keys, band)

    thread_map(link_band, list(bands))
    found = np.concatenate(run_on_each_thread(_count_agreement, bands, times))
    return numbered, pl.DataFrame({"number": found[:, 0], "earlier": found[:, 1]})


def _load_bands(messages: Rows, bands: Array) -> Iterator[pl.DataFrame]:
    """Copy each fingerprint into a column of `bands`, and yield the messages with that `position`."""
    rows = f"""SELECT user_id, message_id, epoch_us(posted_at) AS time, fingerprint
        FROM messages WHERE {HAS_FINGERPRINT}"""
    first = 0
    for batch in sql(rows, messages=messages).batches(_BATCH_ROWS):
        hashes = batch["fingerprint"].explode(empty_as_null=False).fill_null(0).to_numpy()
        bands[:, first : first + len(batch)] = hashes.reshape(-1, BANDS).T
        yield batch.drop("fingerprint").with_row_index("position", first)
        first += len(batch)


@kernel()
def _fill_earliest(keys: Array, earliest: Array) -> None:
    """Give each message the first one of its run of equal hashes. A key is a hash, then a message number."""
    first = keys[0]
    for key in keys:
        if key >> np.uint64(32) != first >> np.uint64(32):
            first = key
        earliest[np.uint32(key)] = np.uint32(first)


@kernel()
def _count_agreement(thread: int, threads: int, earliest: Array, times: Array) -> Array:
    """Return a row (number, earlier) for each of one thread's messages and each earlier one that matches."""
    rows = [0][:0]  # Numba must know the type of a list that may stay empty.
    others = np.empty(len(earliest), np.int64)
    for number in range(len(times) * thread // threads, len(times) * (thread + 1) // threads):
        count = 0
        for other in earliest[:, number]:
            others[count] = other
            count += other != number
        if count < _AGREEING_IF_NEAR:
            continue
        others[:count].sort()
        first = 0
        for end in range(1, count + 1):
            if end == count or others[end] != others[first]:
                is_near = times[number] - times[others[first]] <= _NEAR
                if end - first >= (_AGREEING_IF_NEAR if is_near else _AGREEING):
                    rows.extend([number, others[first]])
                first = end
    return np.array(rows).reshape(-1, 2)
