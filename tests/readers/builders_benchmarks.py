"""Simulated output of fio, iperf3 and sysbench, whose headline values scale with `rate`.

`rate` (about 1000) is fio's operations per second, iperf3's Mbit/s and sysbench's events per
second. Latency is inversely proportional to it. Each call returns one complete run.
"""

import json
import zlib

START_TIME = 1_799_215_443
FIO_PERCENTILES = (1, 5, 10, 20, 30, 40, 50, 60, 70, 80, 90, 95, 99, 99.5, 99.9, 99.95, 99.99)
FIO_RUNTIME_SECONDS = 30


def _make_identifier(rate):
    """Stand in for the process ids, ports and times that differ between real runs."""
    return zlib.crc32(repr(float(rate)).encode())


def make_fio_output(rate, output_format="text", bin_count=400):
    """A random read of 4 KiB blocks at depth 1. `output_format` is text, json or json+."""
    if output_format != "text":
        document = _make_fio_document(rate, bin_count * (output_format == "json+"))
        return json.dumps(document, indent=2, separators=(",", " : ")) + "\n"
    latency, kib = 1e6 / rate, 4 * rate
    cells = [f"{rank:5.2f}th=[{latency * (0.5 + rank / 100):5.0f}]" for rank in FIO_PERCENTILES]
    percentiles = ",\n".join("     | " + ", ".join(cells[i : i + 4]) for i in range(0, 17, 4))
    bandwidth = f"{kib:.0f}KiB/s ({kib * 1.024:.0f}kB/s)"
    total = f"{kib * FIO_RUNTIME_SECONDS / 1024:.0f}MiB"
    spread = f"min={latency / 2:.0f}, max={latency * 2:.0f}"
    return f"""\
random: (g=0): rw=randread, bs=(R) 4096B-4096B, (W) 4096B-4096B, (T) 4096B-4096B, \
ioengine=psync, iodepth=1
fio-3.33
Starting 1 process

random: (groupid=0, jobs=1): err= 0: pid={_make_identifier(rate) % 2**22}: Wed Jan  6 06:04:03 2027
  read: IOPS={rate:.0f}, BW={bandwidth}({total}/{FIO_RUNTIME_SECONDS}000msec)
    clat (usec): {spread}, avg={latency * 0.999:.2f}, stdev={latency / 4:.2f}
     lat (usec): {spread}, avg={latency:.2f}, stdev={latency / 4:.2f}
    clat percentiles (usec):
{percentiles}
  cpu          : usr=0.50%, sys=2.43%, ctx={rate * FIO_RUNTIME_SECONDS:.0f}, majf=0, minf=15
  IO depths    : 1=100.0%, 2=0.0%, 4=0.0%, 8=0.0%, 16=0.0%, 32=0.0%, >=64=0.0%
     submit    : 0=0.0%, 4=100.0%, 8=0.0%, 16=0.0%, 32=0.0%, 64=0.0%, >=64=0.0%
     complete  : 0=0.0%, 4=100.0%, 8=0.0%, 16=0.0%, 32=0.0%, 64=0.0%, >=64=0.0%
     issued rwts: total={rate * FIO_RUNTIME_SECONDS:.0f},0,0,0 short=0,0,0,0 dropped=0,0,0,0
     latency   : target=0, window=0, percentile=100.00%, depth=1

Run status group 0 (all jobs):
   READ: bw={bandwidth}, io={total}, run={FIO_RUNTIME_SECONDS}000-{FIO_RUNTIME_SECONDS}000msec
"""


def _make_fio_direction(rate, bin_count):
    count = round(rate * FIO_RUNTIME_SECONDS)
    mean = round(1e9 / rate, 6) if rate else 0.0
    latency = {"min": int(mean / 2), "max": int(mean * 2), "mean": mean, "stddev": mean / 4}
    completion = {**latency, "N": count}
    if rate:
        completion["percentile"] = {f"{x:f}": int(mean * (0.5 + x / 100)) for x in FIO_PERCENTILES}
    if rate and bin_count:
        limits = (int(mean * (0.5 + index / bin_count)) for index in range(bin_count))
        completion["bins"] = dict.fromkeys(limits, count // bin_count)
    return {
        **{"io_bytes": 4096 * count, "io_kbytes": 4 * count, "bw_bytes": int(4096 * rate)},
        **{"bw": int(4 * rate), "iops": round(rate, 6)},
        **{"runtime": 1000 * FIO_RUNTIME_SECONDS * bool(rate), "total_ios": count},
        **{"short_ios": 0, "drop_ios": 0, "slat_ns": dict.fromkeys([*latency, "N"], 0)},
        **{"clat_ns": completion, "lat_ns": {**latency, "N": count}},
        **{f"bw_{name}": int(4 * rate) for name in ("min", "max", "mean")},
        **{"bw_agg": 100.0 * bool(rate), "bw_dev": 0.0, "bw_samples": 59 * bool(rate)},
        **{f"iops_{name}": int(rate) for name in ("min", "max", "mean")},
        **{"iops_stddev": 0.0, "iops_samples": 59 * bool(rate)},
    }


def _make_fio_document(rate, bin_count):
    timestamp_ms = 1000 * START_TIME + 60_000 * (_make_identifier(rate) % 100_000)
    depths = dict.fromkeys(("1", "2", "4", "8", "16", "32", ">=64"), 0.0)
    buckets = dict.fromkeys(("2", "4", "10", "20", "50", "100", "250", "500", "750", "1000"), 0.0)
    options = {"name": "random", "filename": "data.bin", "size": "16m", "direct": "1"}
    job = {
        **{"jobname": "random", "groupid": 0, "job_start": timestamp_ms - 30_200, "error": 0},
        **{"eta": 0, "elapsed": FIO_RUNTIME_SECONDS + 1},
        "job options": {**options, "time_based": "", "runtime": "30", "rw": "randread", "bs": "4k"},
        "read": _make_fio_direction(rate, bin_count),
        "write": _make_fio_direction(0, 0),
        "trim": _make_fio_direction(0, 0),
        "sync": {"total_ios": 0, "lat_ns": _make_fio_direction(0, 0)["lat_ns"]},
        **{"job_runtime": 1000 * FIO_RUNTIME_SECONDS, "usr_cpu": 0.5, "sys_cpu": 2.43},
        **{f"iodepth_{name}": depths | {"1": 100.0} for name in ("level", "submit", "complete")},
        **{f"latency_{unit}": buckets for unit in ("ns", "us", "ms")},
    }
    return {
        **{"fio version": "fio-3.41", "timestamp": timestamp_ms // 1000},
        **{"timestamp_ms": timestamp_ms, "time": "Wed Jan  6 06:04:03 2027", "jobs": [job]},
    }


def make_iperf3_output(rate, output_format="text", interval_count=3):
    """One TCP stream, with an interval per second. `output_format` is text or json."""
    port = 32768 + _make_identifier(rate) % 28000
    if output_format == "json":
        document = _make_iperf3_document(rate, port, interval_count)
        return json.dumps(document, indent="\t", separators=(",", ":\t")) + "\n"

    def format_row(start, end, suffix):
        transfer = f"{rate * 1e6 * (end - start) / 8 / 2**20:4.0f} MBytes"
        return f"[  5] {start:6.2f}-{end:<6.2f} sec  {transfer}  {rate:4.0f} Mbits/sec  {suffix}\n"

    header = "[ ID] Interval           Transfer     Bitrate         Retr"
    return (
        "Connecting to host 192.0.2.2, port 5201\n"
        f"[  5] local 192.0.2.1 port {port} connected to 192.0.2.2 port 5201\n{header}  Cwnd\n"
        + "".join(format_row(x, x + 1, "  0    767 KBytes") for x in range(interval_count))
        + f"{'- ' * 24}-\n{header}\n"
        + format_row(0, interval_count, "  0             sender")
        + format_row(0, interval_count, "                receiver")
        + "\niperf Done.\n"
    )


def _make_iperf3_document(rate, port, interval_count):
    def make_summary(start, end, **extra):
        seconds = end - start + 0.000087
        times = {"start": start + 0.000113, "end": end + 0.0002, "seconds": seconds}
        amounts = {"bytes": int(rate * 1e6 * seconds / 8), "bits_per_second": rate * 1e6}
        return {**times, **amounts, **extra, "sender": True}

    def make_interval(start):
        flags = {"retransmits": 0, "omitted": False}
        tcp = {"snd_cwnd": 785796, "snd_wnd": 4849664, "rtt": 171, "rttvar": 42, "pmtu": 1500}
        return {
            "streams": [{"socket": 5, **make_summary(start, start + 1, **tcp, **flags)}],
            "sum": make_summary(start, start + 1, **flags),
        }

    sent, received = make_summary(0, interval_count, retransmits=0), make_summary(0, interval_count)
    addresses = {"local_host": "192.0.2.1", "local_port": port, "remote_host": "192.0.2.2"}
    return {
        "start": {
            "connected": [{"socket": 5, **addresses, "remote_port": 5201}],
            "version": "iperf 3.12",
            "system_info": "Linux client 6.1.0-61-amd64 #1 SMP PREEMPT_DYNAMIC Debian x86_64",
            "timestamp": {"time": "Wed, 06 Jan 2027 06:04:03 GMT", "timesecs": START_TIME},
            "connecting_to": {"host": "192.0.2.2", "port": 5201},
            "cookie": f"{_make_identifier(rate):036x}",
            **{"tcp_mss_default": 1448, "target_bitrate": 0, "sock_bufsize": 0},
            "test_start": {
                **{"protocol": "TCP", "num_streams": 1, "blksize": 131072, "omit": 0},
                **{"duration": interval_count, "bytes": 0, "blocks": 0, "reverse": 0, "tos": 0},
            },
        },
        "intervals": [make_interval(start) for start in range(interval_count)],
        "end": {
            "streams": [{"sender": {"socket": 5, **sent}, "receiver": {"socket": 5, **received}}],
            "sum_sent": sent,
            "sum_received": received,
            "cpu_utilization_percent": {"host_total": rate / 100, "remote_total": rate / 40},
            **{"sender_tcp_congestion": "cubic", "receiver_tcp_congestion": "cubic"},
        },
    }


def make_sysbench_output(rate):
    """The cpu test with one thread, for 10 s. sysbench has no JSON output."""
    event_count, latency = round(10 * rate), 1000 / rate
    return f"""\
sysbench 1.0.20 (using system LuaJIT 2.1.0-beta3)

Running the test with following options:
Number of threads: 1
Initializing random number generator from current time


Prime numbers limit: 10000

Initializing worker threads...

Threads started!

CPU speed:
    events per second: {rate:8.2f}

General statistics:
    total time:                          {event_count / rate:.4f}s
    total number of events:              {event_count}

Latency (ms):
         min: {latency * 0.9:39.2f}
         avg: {latency:39.2f}
         max: {latency * 3:39.2f}
         99th percentile: {latency * 1.5:27.2f}
         sum: {latency * event_count:39.2f}

Threads fairness:
    events (avg/stddev):           {event_count:.4f}/0.00
    execution time (avg/stddev):   {event_count / rate:.4f}/0.00

"""
