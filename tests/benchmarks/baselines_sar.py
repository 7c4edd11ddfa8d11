"""How an expert would read `sar -u ALL -P ALL` with pandas. It checks nothing."""

import pandas as pd


def read_preamble(path):
    """Return the banner's date, the first header line, and the format of date and time."""
    with open(path) as file:
        banner, _, header = file.readline(), file.readline(), file.readline()
    is_12_hour = header.split()[1] in ("AM", "PM")
    time_format = "%m/%d/%Y%I:%M:%S %p" if is_12_hour else "%Y-%m-%d%H:%M:%S"
    return banner.split("\t")[1].strip(), header, time_format


def read_sar_with_pandas(path):
    """`read_csv` with the header's names as `na_values` and a categorical item, then `melt`."""
    date, header, time_format = read_preamble(path)
    is_12_hour = "%p" in time_format
    metrics = header.split()[2 + is_12_hour :]
    labels = ["time", *["half_day"] * is_12_hour, "item"]
    frame = pd.read_csv(
        path,
        sep=r"\s+",
        skiprows=3,
        names=[*labels, *metrics],
        na_values=metrics,
        comment="A" * (not is_12_hour) or None,  # Average lines
        dtype={"item": "category"},
    ).dropna()
    clocks = frame["time"] + " " + frame.pop("half_day") if is_12_hour else frame["time"]
    frame["time"] = pd.to_datetime(date + clocks, format=time_format)
    return frame.melt(["time", "item"], var_name="metric")
