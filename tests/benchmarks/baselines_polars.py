"""The polars baseline for sar. It is a module of its own so that no other imports polars."""

import polars as pl

from tests.benchmarks.baselines_sar import read_preamble


def read_sar(path):
    """A lazy query that slices fixed columns and unpivots them. It uses every core."""
    date, header, time_format = read_preamble(path)
    is_12_hour = "%p" in time_format
    metrics = header.split()[2 + is_12_hour :]
    line = pl.col("line")
    time = pl.lit(date) + line.str.slice(0, 11 if is_12_hour else 8)
    return (
        pl.scan_csv(
            path, separator="|", has_header=False, schema={"line": pl.String}, quote_char=None
        )
        .filter(line.str.slice(2, 1) == ":", ~line.str.ends_with("%idle"))
        .select(
            time.str.to_datetime(time_format).alias("time"),
            line.str.slice(11, 8).str.strip_chars_start().cast(pl.Categorical).alias("item"),
            *(
                line.str.slice(19 + 10 * index, 10)
                .str.strip_chars_start()
                .cast(pl.Float64)
                .alias(metric)
                for index, metric in enumerate(metrics)
            ),
        )
        .unpivot(index=["time", "item"], variable_name="metric")
        .collect()
    )
