"""sadf's exports, binary files, and fresh output of the real programs."""

import gzip
import json
import os
import re
import subprocess

import pytest

import vmperf
from tests.readers.sampling_support import (
    read_with_codes,
)
from tests.readers.sar_support import (
    SAR_SAMPLES,
    format_times,
    get_cells,
    load_sample,
    read_text,
    select_rows,
)
from tests.support import find_program, skip_or_fail

BINARY = SAR_SAMPLES / "sa_12.6.1.bin"
HEADER = "# hostname;interval;timestamp;"
ROW_KEY = "vm;5;2027-01-14 10:00:05 UTC;"


def run_program(name, *arguments, **environment):
    clean = {"PATH": os.environ["PATH"], "LC_ALL": "C", "TZ": "UTC"}
    command = [find_program(name), *map(str, arguments)]
    return subprocess.check_output(command, env=clean | environment, text=True, timeout=30)


@pytest.fixture(scope="module")
def fresh(tmp_path_factory):
    """A binary file recorded now, and what sar printed meanwhile."""
    path = tmp_path_factory.mktemp("sar") / "sa"
    return path, run_program("sar", "-A", "-o", path, 1, 2, S_TIME_FORMAT="ISO")


def test_fresh_live_output(tmp_path, fresh):
    frame, codes = read_text(tmp_path, fresh[1])
    assert not codes
    printed = re.findall(r"^[\d:]{8} +all(?: +[\d.]+){9} +([\d.]+)$", fresh[1], re.MULTILINE)
    assert list(select_rows(frame).value) == list(map(float, printed[:2]))
    numbers = sum(
        len(re.findall(r"(?<= )-?\d+\.\d\d\b", line))
        for line in fresh[1].split("\n")
        if line[:1].isdigit()
    )
    assert len(frame) > numbers > 100
    assert get_cells(frame) == get_cells(vmperf.read(fresh[0]))


@pytest.mark.parametrize(
    "command",
    ["sar -A -f {}", "sar -A --pretty -f {}", "sadf -d {} -- -A", "sadf -d -U {} -- -A"]
    + ["sadf -p {} -- -A", "sadf -j {} -- -A"],
)
def test_every_form_gives_the_same_values(tmp_path, fresh, command):
    for path, text in (
        fresh,
        (BINARY, run_program("sar", "-A", "-f", BINARY, S_TIME_FORMAT="ISO")),
    ):
        printed = run_program(*[word.format(path) for word in command.split()], S_TIME_FORMAT="ISO")
        frame, codes = read_text(tmp_path, printed)
        expected = read_text(tmp_path, text)[0]
        if "--pretty" in command:  # it renames mapped disks
            frame, expected = (each[each.section != "disk"] for each in (frame, expected))
        assert (get_cells(frame), set(frame.repeat), codes) == (get_cells(expected), {1}, [])


@pytest.mark.parametrize(
    "locale",
    ["en_US", "en_GB", "en_IN", "de_DE", "fr_FR", "nl_NL", "fi_FI", "pt_BR", "ru_RU", "el_GR"]
    + ["vi_VN", "ja_JP", "ko_KR", "zh_CN", "zh_TW"],
)
def test_locales(tmp_path, locale):
    flags = ["-u", "-P", "ALL", "-r", "-n", "DEV", "-C", "-f", BINARY]
    if not (installed := {locale, f"{locale}.utf8"} & set(run_program("locale", "-a").split())):
        skip_or_fail(f"the locale {locale} is not installed")
    text = run_program("sar", *flags, LC_ALL=max(installed), S_COLORS="always")
    has_no_evidence = locale == "en_GB"
    frame, codes = read_text(tmp_path, text, dayfirst=has_no_evidence or None)
    plain = read_text(tmp_path, run_program("sar", *flags, S_TIME_FORMAT="ISO"))[0]
    assert (get_cells(frame), codes) == (get_cells(plain), [])
    assert format_times(select_rows(frame))[0] == "2027-01-04 17:48:50"


def test_human_sizes_keep_their_units(tmp_path):
    exact, rounded = (
        get_cells(
            read_text(tmp_path, run_program("sar", "-A", *flags, "-f", BINARY), dayfirst=False)[0]
        )
        for flags in ([], ["--human"])
    )
    assert exact.keys() == rounded.keys()
    for key, (value, unit) in exact.items():
        assert rounded[key] == (pytest.approx(value, rel=0.05, abs=0.16), unit), key


@pytest.mark.parametrize("flags", ["-u -P ALL -q -r -w", "-u -P ALL -I SUM -b -d", "-n DEV,EDEV"])
def test_wide_export(tmp_path, flags):
    wide, narrow = (
        read_text(tmp_path, run_program("sadf", form, BINARY, "--", *flags.split()))
        for form in ("-dh", "-d")
    )
    assert (get_cells(wide[0]), wide[1]) == (get_cells(narrow[0]), [])


def test_wide_export_that_splits_in_two_ways_is_refused(tmp_path):
    text = f"{HEADER}DEV;tps[...];IFACE;rxpck/s[...]\n{ROW_KEY}sda;1.00;md0;2.00;lo;3.00\n"
    with pytest.raises(vmperf.InputError, match="line 2: .*without -h"):
        read_text(tmp_path, text)


def test_interrupts_take_their_cpus_from_the_cpu_table(tmp_path):
    text = f"{HEADER}CPU;%user\n{ROW_KEY}-1;1.00\n{ROW_KEY}3;1.00\n"
    text += f"{HEADER}INTR;CPU*\n{ROW_KEY}sum;9.00;2.00\n"
    frame, codes = read_text(tmp_path, text)
    assert (list(select_rows(frame, "CPU3", "sum").value), codes) == ([2], [])


@pytest.mark.parametrize(
    ("row", "metrics", "expected_code"),
    [
        ("9.00;2.00;7.00", {"all", "CPU0", "CPU1"}, "assumed_cpus"),
        ("9.00;2.00", set(), "unknown_cpus"),
    ],
)
def test_interrupts_without_a_cpu_table(tmp_path, row, metrics, expected_code):
    text = f"{HEADER}proc/s\n{ROW_KEY}1.00\n{HEADER}INTR;CPU*\n{ROW_KEY}sum;{row}\n"
    frame, (code,) = read_text(tmp_path, text)
    assert set(frame.metric) == {"proc/s", *metrics}
    assert code == expected_code


@pytest.mark.parametrize(
    "text",
    [
        f"{HEADER}manufact;product;BUS;idvendor;idprod;maxpower\n{ROW_KEY}1;3f0;862;196;;Kit\n"
        f"{HEADER}FAN;DEVICE;rpm;drpm\n{ROW_KEY}1;it8;900.00;800.00\n",
        "".join(
            f"{ROW_KEY}{row}\n".replace(";", "\t")
            for row in ["bus1;idvendor;3f0", "bus1;idprod;862", "bus1;maxpower;196"]
            + ["bus1;manufact;", "fan1;DEVICE;it8", "fan1;rpm;900.00", "fan1;drpm;800.00"]
        ),
        '{"sysstat": {"hosts": [{"nodename": "vm", "file-date": "2027-01-14", "statistics": [{'
        '"timestamp": {"date": "2027-01-14", "time": "10:00:05", "interval": 5},'
        '"power-management": {"usb-devices": [{"bus_number": 1, "idvendor": "3f0",'
        '"idprod": "862", "maxpower": 196, "manufact": ""}],'
        '"fan-speed": [{"number": 1, "rpm": 900, "drpm": 800, "device": "it8"}]}}]}]}}',
    ],
)
def test_devices_with_descriptions(tmp_path, text):
    frame, codes = read_text(tmp_path, text)
    assert (set(frame.interval_s), codes) == ({5}, [])
    assert frame[["section", "item", "metric", "value"]].to_numpy().tolist() == [
        ["usb", "1:3f0:862", "maxpower", 196],
        ["fan", "1", "rpm", 900],
        ["fan", "1", "drpm", 800],
    ]


@pytest.mark.parametrize("name", ["sadf_d_de_DE.csv", "sadf_j.json"])
def test_appended_exports(tmp_path, name):
    text = load_sample(name)
    frame, codes = read_text(tmp_path, text + text + text.replace("2027-01-04", "2027-01-05"))
    assert (list(select_rows(frame).repeat), codes) == ([1] * 6 + [2] * 6, [])


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: re.sub(r"(: \d+)\.", r"\1,", text),
        lambda text: text.replace("},\n\t\t\t\t{", "}\n{"),
        lambda text: json.dumps(json.loads(text)),
        lambda text: json.dumps(json.loads(text), indent=2, sort_keys=True),
        lambda text: json.dumps(json.loads(text, object_pairs_hook=lambda keys: dict(keys[::-1]))),
    ],
)
def test_json_as_old_versions_and_other_programs_write_it(tmp_path, edit):
    text = load_sample("sadf_j.json")
    assert edit(text) != text
    frame, codes = read_text(tmp_path, edit(text))
    assert (get_cells(frame), codes) == (get_cells(read_text(tmp_path, text)[0]), [])


@pytest.mark.parametrize(
    ("name", "old", "new", "expected_code"),
    [
        ("sadf_j.json", '"idle": 49.01}', '"idle": 49.01', "malformed_row"),
        ("sadf_j.json", '"idle": 49.01', '"lazy": 49.01', "unknown_table"),
        ("sadf_d_de_DE.csv", ";49,01", "", "malformed_row"),
        ("sadf_d_de_DE.csv", "49,01", "49,01;1,00", "malformed_row"),
        ("sadf_d_de_DE.csv", "49,01", "-nan", "undefined_value"),
        ("sadf_p.tsv", "17:48:50 UTC\tall\t%idle", "17:48 UTC\tall\t%idle", "malformed_row"),
        ("sadf_j.json", '"idle": 49.01', '"idle": 149.01', "impossible_value"),
        ("sadf_d_de_DE.csv", "49,01", "149,01", "impossible_value"),
        ("sadf_p.tsv", "\t49.01", "\t-49.01", "impossible_value"),
        ("sadf_p.tsv", "\t49.01", "", "malformed_row"),
        ("sadf_p.tsv", "%idle\t49.01", "%lazy\t49.01", "unknown_table"),
    ],
)
def test_damaged_sample_affects_no_other(tmp_path, name, old, new, expected_code):
    frame, (code,) = read_text(tmp_path, load_sample(name).replace(old, new, 1))
    assert code == expected_code
    assert list(select_rows(frame).value) == [72.33, 67.77, 67.16, 36.36, 0]


def test_interval_that_sadf_misread_is_left_out(tmp_path):
    text = load_sample("sadf_d_de_DE.csv").replace("vm;1;", "vm;115292150460685;", 3)
    frame, codes = read_text(tmp_path, text)
    assert codes[0] == "malformed_row"
    assert format_times(select_rows(frame))[0] == "2027-01-04 17:48:51"


def test_kbshared_of_sysstat_12_7_9_is_kbshmem(tmp_path):
    text = f"{ROW_KEY}-;kbmemfree;5\n{ROW_KEY}-;kbshared;7\n".replace(";", "\t")
    frame, codes = read_text(tmp_path, text)
    assert (list(select_rows(frame, "kbshmem", section="memory").value), codes) == ([7], [])


def test_compressed_binary_file(tmp_path):
    find_program("sadf")
    (tmp_path / "sa04.gz").write_bytes(gzip.compress(BINARY.read_bytes()))
    assert select_rows(vmperf.read(tmp_path)).value.iloc[2] == 67.77


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (None, "sadf is not installed"),
        ("echo Invalid file >&2; exit 1", r"sadf cannot read .* 12.6.1 \(Invalid file\)"),
        ("exit 0", "sadf printed no usable samples"),
    ],
)
def test_sadf_absent_failing_or_silent(tmp_path, monkeypatch, script, message):
    if script:
        (tmp_path / "sadf").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "sadf").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(vmperf.InputError, match=message):
        vmperf.read(BINARY)


def test_columns_that_an_old_binary_file_lacks_are_not_zeros(tmp_path):
    find_program("sadf")
    data = BINARY.read_bytes()
    (tmp_path / "sa").write_bytes(data[:4] + bytes([12, 0, 0]) + data[7:])
    frame, (code,) = read_with_codes(tmp_path / "sa")
    assert code == "unrecorded_columns"
    assert {"kbhugrsvd", "kbhugfree"} & set(frame.metric) == {"kbhugfree"}
