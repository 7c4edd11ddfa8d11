"""The largest inputs that vmperf accepts."""

MIB = 2**20

MAX_FILE_BYTES = 1024 * MIB  # after unpacking
MAX_LINE_CHARACTERS = MIB
MAX_WORKBOOK_BYTES = 256 * MIB  # all the parts of a workbook or zip, after unpacking
MAX_WORKBOOK_CELLS = 5_000_000
MAX_FILES = 100_000  # in one study or one call
MAX_STUDY_FILE_BYTES = MIB
