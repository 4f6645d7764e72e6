"""Writes the binary fixtures beside this file, but for `damaged.bin`, which the fuzzer made from one of them.

Needs numpy, pandas, pyarrow and openpyxl.
"""

import datetime
import os
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

os.chdir(os.path.dirname(os.path.abspath(__file__)))

matrix = np.array([[1.5, -2], [np.nan, 4], [5, 6.25]])
np.save("rows.npy", matrix)
np.save("columns.npy", np.asfortranarray(matrix.astype(">f4")))
np.save("cube.npy", np.zeros((2, 2, 2)))
np.save("objects.npy", np.array([1, "a"], dtype=object))
fields = [("small", "i2"), ("id", "u8"), ("flag", "?"), ("half", "f2"), ("site", "U4")]
records = [(-3, 2**63 + 1, True, 0.5, "Köln"), (7, 2**63 + 2, False, np.inf, "Ulm")]
np.save("records.npy", np.array(records, dtype=np.dtype(fields, align=True)))

frame = pd.DataFrame({"depth": [1.5, None, -2.25]}, index=[7, 3, 5])
for codec in ["snappy", "zstd", "gzip", "lz4"]:
    frame.to_parquet(f"{codec}.parquet", compression=codec, row_group_size=2)
frame.to_parquet("brotli.parquet", compression="brotli")
bare = {"compression": "none", "store_schema": False, "write_statistics": False}
words = [None if row % 7 == 0 else f"site {row // 3}" for row in range(300)]
encodings = {"lengths": "DELTA_LENGTH_BYTE_ARRAY", "prefixes": "DELTA_BYTE_ARRAY"}
for version in "12":
    options = {"use_dictionary": False, "column_encoding": encodings, "data_page_version": f"{version}.0"}
    pq.write_table(pa.table(dict.fromkeys(encodings, words)), f"delta-{version}.parquet", **options, **bare)
pq.write_table(pa.table({"depth": [1.5, 2.5]}), "checksum.parquet", write_page_checksum=True, **bare)
zeros = pa.table({"zero": np.zeros(10**8, "i1")})
pq.write_table(zeros, "constant.parquet", row_group_size=10**8, max_rows_per_page=10**8, **bare)
types = {
    "flag": [True, None],
    "id": pa.array([2**63 + 1, 2**63 + 2], pa.uint64()),
    "price": pa.array([Decimal("-0.05"), Decimal("12.30")], pa.decimal128(9, 2)),
    "half": np.array([0.5, -2], dtype="f2"),
    "digits": ["1.5", "NA"],
    "site": pa.array(["b", "a"]).dictionary_encode(),
    "day": [datetime.date(2020, 1, 1), datetime.date(2020, 1, 2)],
    "items": [[1, 2], [3]],
}
pq.write_table(pa.table(types), "types.parquet", store_schema=False)

book = openpyxl.Workbook()
book.active.title = "Cover"
book.active["A1"] = "Read me"
sheet = book.create_sheet("Survey")
sheet.append([None, "North shore"])
sheet.append([])
sheet.append([None, "site", "depth", "wet", "day", "ratio"])
sheet.append([None, 'a "b"', 1.234, True, datetime.date(2020, 1, 31), 1])
sheet.append([None, "#2", "#N/A", False, None, "#DIV/0!"])
sheet.append([])
sheet.append([None, "c\nd", "2.5"])
book.save("survey.xlsx")
