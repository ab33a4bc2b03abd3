"""One table of readings, written in the forms that people and loggers use."""

import bz2
import gzip
import lzma
import zipfile
from decimal import Decimal

import h5py
import numpy as np
import pandas as pd
import pyarrow
import pyarrow.parquet
import scipy.io

SENSORS = ["flow", "heat", "speed"]


def readings(n=120, seed=0):
    """Three sensors, once a minute across midnight, with a label."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame((rng.normal(size=(n, 3)) * [0.5, 1, 8] + [5, 60, 1200]).round(2))
    table.columns = SENSORS
    table.insert(0, "time", pd.date_range("2031-03-01 23:00", periods=n, freq="min"))
    return table.assign(label=np.where(np.arange(n) % 3, "ok", "bad"))


def lines_of(table, **options):
    return table.to_csv(index=False, lineterminator="\n", **options).splitlines()


def text(*lines, encoding="utf-8"):
    return "".join(f"{line}\n" for line in lines).encode(encoding)


def with_notes(table, notes):
    header, *rows = lines_of(table)
    return text(f"{header},note", *(f"{row},{notes.get(i, 'ok')}" for i, row in enumerate(rows)))


def save_v73(path, **variables):
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, array in variables.items():
            node = file.create_dataset(name, data=np.asarray(array, float).T)
            node.attrs["MATLAB_class"] = np.bytes_("double")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


def text_forms(table):
    """The bytes of each form by its file's name."""
    header, *rows = lines_of(table)
    plain, clean = table.drop(columns="time"), text(header, *rows)
    units, times = "UTC,l/s,degC,rpm,", table["time"].dt
    values = table[SENSORS].to_numpy()
    declared = [f"@attribute {name} numeric" for name in SENSORS]
    return {
        "clean.csv": clean,
        "record_counter.csv": text(*lines_of(plain.assign(RECORD=plain.index + 900))),
        "clock_parts.csv": text(*lines_of(plain.assign(Day=times.day, Hour=times.hour))),
        "elapsed.csv": text(*lines_of(plain.assign(**{"elapsed (s)": plain.index * 0.25 + 7}))),
        "quoted_with_spaces.csv": text(
            *(line.replace(",", ", ") for line in lines_of(plain, quoting=1))
        ),
        "row_names.csv": text(
            lines_of(plain)[0], *(f"{i},{r}" for i, r in enumerate(lines_of(plain)[1:], 1))
        ),
        "wavelengths.csv": text(
            "sample,400,410,420,label", *(f"S{i},{r}" for i, r in enumerate(lines_of(plain)[1:]))
        ),
        "aligned.dat": text(
            *(
                "".join(f"{v:14.5e}" for v in row) + f"  {label}"
                for row, label in zip(values, table["label"], strict=True)
            )
        ),
        "single_spaces.txt": text(*lines_of(table, sep=" ")),
        "printed.txt": text(table.to_string(index=False, col_space=10)),
        "units_row.csv": text(header, units, *rows),
        "logger.dat": text(
            '"TOA5","shed","CR1000","5318","CPU:rig"',
            header,
            units,
            '"","Avg","Avg","Max",""',
            *rows,
        ),
        "footer.csv": text(header, *rows, "export finished"),
        "padded_footer.csv": text(header, *rows, ",,,,", "Rows exported,120,,,"),
        "joined.csv": text(header, *rows[:70], header, *rows[70:]),
        "joined_whole.csv": b"".join(
            text("Pump 3", header, units, *part, "End", encoding="utf-8-sig")
            for part in (rows[:70], rows[70:])
        ),
        "two_line_note.csv": with_notes(
            table, {30: '"checked valve, seal,\npump, shaft, and belt"'}
        ),
        "inches.csv": with_notes(table, {30: '5" valve'}),
        "windows.csv": text(header.replace("heat", "heat °C"), *rows, encoding="cp1252"),
        "unicode.txt": text(*lines_of(table, sep="\t"), encoding="utf-16"),
        "packed.csv.gz": gzip.compress(clean),
        "packed.csv.bz2": bz2.compress(clean),
        "packed.csv.xz": lzma.compress(clean),
        "plain.arff": text(
            "% made up",
            "@relation rig",
            *declared,
            "@attribute label {ok,bad}",
            "@data",
            *lines_of(plain)[1:],
        ),
        "date_and_time.csv": text(
            *lines_of(plain.assign(Date=times.strftime("%d/%m/%Y"), Time=times.time))
        ),
        "validated_by.csv": text(
            *lines_of(
                table.rename(columns={"time": "ts"})
                .assign(**{"Validated by": "night shift"})
                .iloc[:, [5, 0, 1, 2, 3, 4]]
            )
        ),
        "influx.csv": text(
            "#group,false,false,false,false,false",
            "#datatype,dateTime,double,double,double,string",
            "#default,,,,,",
            f",{header}",
            *(f",{row}" for row in rows),
        ),
        "device_rows.csv": text(
            "sep=,", ",Unit 7,Unit 7,Unit 7,Unit 7", header, ",Analog,Analog,Analog,Text", *rows
        ),
        "year_first.csv": text(*lines_of(table, date_format="%y-%m-%d %H:%M")),
        "spaced_dates.csv": text(*lines_of(table, date_format="%d %m %Y %H:%M")),
        "lines.jsonl": table.to_json(orient="records", lines=True, date_format="iso").encode(),
        "bench.lvm": text(
            "LabVIEW Measurement\t",
            "Separator\tTab",
            "***End_of_Header***\t",
            "Channels\t3\t\t",
            "Delta_X\t0,5\t0,5\t0,5",
            "***End_of_Header***\t\t\t",
            "X_Value\t" + lines_of(plain, sep="\t")[0] + "\tComment",
            *(
                f"\t{row}" + "\tvalve opened" * (i == 3)
                for i, row in enumerate(lines_of(plain, sep="\t", decimal=",")[1:])
            ),
        ),
        "weka.arff": text(
            "@RELATION rig % made up",
            *(line.replace(" ", "\t") for line in declared),
            "@attribute label {ok,bad}",
            "@attribute 'it\\'s' string",
            "@data % rows",
            *(
                row.replace(",", [",", "\t", " , ", " "][i % 4])
                + [", 'a, \\'b\\' %'", ',"say \\"5\\"", {2.5}', ",? % note", ",x {3} % y"][i % 4]
                for i, row in enumerate(lines_of(plain)[1:])
            ),
        ),
        "newest_first.csv": text(header, *rows[::-1]),
    }


def long_of(table, names=("tag", "value")):
    """The sensors of a table with a row for each sensor and time, grouped by sensor."""
    sensors = [name for name in table if name not in ("time", "label")]
    return table.melt("time", sensors, *names)


def long_forms(table):
    """Like `text_forms`, for the long form."""
    grouped = long_of(table)
    interleaved = grouped.sort_values("time", kind="stable")
    influx = interleaved.set_axis(["_time", "_field", "_value"], axis=1)
    split = interleaved.assign(time=interleaved["time"].dt.time, date=interleaved["time"].dt.date)
    return {
        "long_grouped.csv": text(*lines_of(grouped)),
        "long_interleaved.csv": text(*lines_of(interleaved)),
        "long_newest_first.csv": text(*lines_of(interleaved[::-1])),
        "long_shuffled.csv": text(*lines_of(grouped.sample(frac=1, random_state=0))),
        "long_german.csv": text(
            *lines_of(
                long_of(table, ("Messstelle", "Zahl")).set_axis(["Zeit", "Ort", "Zahl"], axis=1),
                sep=";",
                decimal=",",
                date_format="%d.%m.%Y %H:%M:%S",
            )
        ),
        "long_quality.csv": text(
            *lines_of(interleaved.assign(Quality=192, unit=interleaved["tag"].str[0]))
        ),
        "long_date_and_time.csv": text(*lines_of(split)),
        "long_unix.csv": text(
            *lines_of(grouped.assign(time=grouped["time"].dt.as_unit("ms").astype(int)))
        ),
        "long_influx.csv": b"".join(
            text(
                "#group,false,false,false,true,false,true",
                "#datatype,string,long,dateTime:RFC3339,string,double,string",
                "#default,_result,,,,,",
                ",result,table,_time,_field,_value,_measurement",
                *(f",,{number},{row},rig" for row in lines_of(part)[1:]),
                "",
            )
            for number, (_, part) in enumerate(influx.groupby("_field"))
        ),
    }


def write_forms(table, folder):
    """Write every form, and return their paths by name."""
    for name, content in text_forms(table).items():
        (folder / name).write_bytes(content)
    values, classes = table[SENSORS].to_numpy(), (table["label"] == "ok").to_numpy(float)
    with zipfile.ZipFile(folder / "packed.zip", "w") as archive:
        archive.write(folder / "clean.csv", "clean.csv")
    np.savez(folder / "arrays.npz", X=values, y=classes)
    np.save(folder / "array.npy", np.column_stack([values, classes]))
    views = {"shake": values[:, :2], "speed": values[:, 2:], "truth": classes[:, None]}
    scipy.io.savemat(folder / "narrow_view.mat", views)
    save_v73(folder / "v73.mat", torque=values[:, 2:], force=values[:, :2], y=classes[:, None])

    typed = pyarrow.table(table.assign(heat=table["heat"].astype(str).str.replace(".", ",")))
    flow = pyarrow.array(map(Decimal, table["flow"].astype(str)), pyarrow.decimal128(10, 3))
    pyarrow.parquet.write_table(typed.set_column(1, "flow", flow), folder / "decimals.parquet")
    (folder / "parts").mkdir()
    (folder / "parts" / "_SUCCESS").touch()
    for number, start in enumerate(range(0, len(table), 10)):
        table[start : start + 10].drop(columns="time").to_parquet(
            folder / f"parts/{number}.parquet"
        )
    with pd.ExcelWriter(folder / "hidden_sheet.xlsx", engine="openpyxl") as book:
        table[SENSORS].mul(3).to_excel(book, sheet_name="lookup", index=False)
        table.to_excel(book, sheet_name="readings", index=False)
        book.sheets["lookup"].sheet_state, book.book.active = "hidden", 1
    return {path.name: path for path in sorted(folder.iterdir())}
