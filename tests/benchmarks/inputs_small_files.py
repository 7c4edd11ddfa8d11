"""Simulated small files in the tools' own formats."""

import random
from pathlib import Path

NETPERF = """\
MIGRATED TCP REQUEST/RESPONSE TEST from 0.0.0.0 (0.0.0.0) port 0 AF_INET \
to 192.0.2.{host} () port 0 AF_INET : demo : first burst 0
Local /Remote
Socket Size   Request  Resp.   Elapsed  Trans.
Send   Recv   Size     Size    Time     Rate         \n\
bytes  Bytes  bytes    bytes   secs.    per sec   \n
16384  131072 {size:<6}   {size:<6}  10.00    {rate:7.2f}   \n\
16384  131072
"""

IOZONE = """\
\tIozone: Performance Test of File I/O
\t        Version $Revision: 3.489 $
\t\tCompiled for 64 bit mode.
\t\tBuild: linux-AMD64 \n
\tContributors:William Norcott, Don Capps, Isom Crawford, Kirby Collins
\t             Al Slater, Scott Rhine, Mike Wisner, Ken Goss
\t             Steve Landherr, Brad Smith, Mark Kelly, Dr. Alain CYR,
\t             Randy Dunlap, Mark Montague, Dan Million, Gavin Brebner,
\t             Jean-Marc Zucconi, Jeff Blomberg, Benny Halevy, Dave Boone,
\t             Erik Habbinga, Kris Strecker, Walter Wong, Joshua Root,
\t             Fabrice Bacchella, Zhenghua Xue, Qin Li, Darren Sawyer,
\t             Vangel Bojaxhi, Ben England, Vikentsi Lapa,
\t             Alexey Skidanov, Sudhir Kumar.

\tRun began: Mon Jan  4 {hour:02}:{minute:02}:{second:02} 2027

\tFile size set to 102400 kB
\tRecord Size {record} kB
\tCommand line used: iozone -s 100m -r {record}k
\tOutput is in kBytes/sec
\tTime Resolution = 0.000001 seconds.
\tProcessor cache size set to 1024 kBytes.
\tProcessor cache line size set to 32 bytes.
\tFile stride size set to 17 * record size.
                                                              random    random     bkwd    record\
    stride                                    \n\
              kB  reclen    write  rewrite    read    reread    read     write     read   rewrite\
      read   fwrite frewrite    fread  freread
          102400{record:8}{values}

iozone test complete.
"""
IOZONE_WIDTHS = {
    "write": 9,
    "rewrite": 9,
    "read": 9,
    "reread": 9,
    "random_read": 9,
    "random_write": 9,
    "backward_read": 9,
    "record_rewrite": 10,
    "stride_read": 10,
    "fwrite": 9,
    "frewrite": 9,
    "fread": 9,
    "freread": 9,
}

DNSPERF = """\
DNS Performance Testing Tool
Version 2.10.0

[Status] Command line: dnsperf -s 192.0.2.10 -d queries -l 10
[Status] Sending queries (to 192.0.2.10:53)
[Status] Started at: Mon Jan  4 {hour:02}:{minute:02}:{second:02} 2027
[Status] Stopping after 10.000000 seconds
[Status] Testing complete (time limit)

Statistics:

  Queries sent:         {sent}
  Queries completed:    {sent} (100.00%)
  Queries lost:         0 (0.00%)

  Response codes:       NOERROR {sent} (100.00%)
  Average packet size:  request 33, response 49
  Run time (s):         10.000000
  Queries per second:   {rate:.6f}

  Average Latency (s):  {latency:.6f} (min 0.000100, max 0.034837)
  Latency StdDev (s):   0.000898

"""


def simulate_netperf(generator, index):
    size = generator.choice([1, 128, 1024])
    return NETPERF.format(host=10 + index % 4, size=size, rate=generator.gauss(20_000, 1_000))


def simulate_iozone(generator, index, record_sizes=(4, 64, 1024)):
    values = "".join(
        f"{generator.randrange(100_000, 9_000_000):{width}}" for width in IOZONE_WIDTHS.values()
    )
    return IOZONE.format(
        record=generator.choice(record_sizes), values=values, **_get_clock_fields(index)
    )


def simulate_dnsperf(generator, index):
    sent = generator.randrange(400_000, 500_000)
    return DNSPERF.format(
        sent=sent, rate=sent / 10, latency=1_000 / sent, **_get_clock_fields(index)
    )


def write_netperf(directory, file_count, run_count=1):
    """Write simulated TCP_RR files, each with `run_count` runs appended."""
    _write_files(directory, file_count, run_count, simulate_netperf)


def write_iozone(directory, file_count, run_count=1):
    """Write simulated runs of all 13 tests at one size, `run_count` to a file."""
    _write_files(directory, file_count, run_count, simulate_iozone)


def write_dnsperf(directory, file_count, run_count=1):
    """Write simulated dnsperf files, each with `run_count` runs appended."""
    _write_files(directory, file_count, run_count, simulate_dnsperf)


def _get_clock_fields(index):
    return {"hour": index // 3600 % 24, "minute": index // 60 % 60, "second": index % 60}


def _write_files(directory, file_count, run_count, simulate_run):
    directory = Path(directory)
    directory.mkdir(parents=True, exist_ok=True)
    generator = random.Random(1)
    for index in range(file_count):
        text = "".join(simulate_run(generator, index * run_count + run) for run in range(run_count))
        (directory / f"simulated{index:05}.txt").write_text(text)
