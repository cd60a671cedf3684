//! Files of many recordings, as side-channel kits save them. Those in `tests/data` were written by
//! NumPy, SciPy and Riscure's `trsfile`, and each holds the array of `expected`.

use std::path::Path;

use lodestone_signal::Result;
use lodestone_signal::recording::{ReadOptions, Recording};

use crate::formats::npy;
use crate::{Folder, assert_refused, channel, data, samples};

const WRITTEN: [&str; 6] = [
    "stored.npz",
    "deflated.npz",
    "plain.mat",
    "compressed.mat",
    "version4.mat",
    "set.trs",
];

fn expected(rows: i32, columns: i32) -> Vec<Vec<f32>> {
    let value = |row, column| ((row * columns + column) * 7 % 23 - 11) as f32;
    (0..rows)
        .map(|row| (0..columns).map(|column| value(row, column)).collect())
        .collect()
}

fn by_rows() -> ReadOptions {
    ReadOptions {
        rows: true,
        ..ReadOptions::default()
    }
}

fn read(path: &Path, options: &ReadOptions) -> Result<Vec<Vec<f32>>> {
    Recording::open_all(path, options)?
        .iter()
        .map(samples)
        .collect()
}

#[test]
fn every_container_gives_the_same_rows_and_rate() {
    for name in WRITTEN {
        assert_eq!(
            read(&data(name), &by_rows()).unwrap(),
            expected(3, 10),
            "{name}"
        );
        let all = Recording::open_all(&data(name), &by_rows()).unwrap();
        assert_eq!(
            (all[2].row, all[2].sample_rate),
            (Some(2), Some(5e6)),
            "{name}"
        );
        assert_refused(
            Recording::open(&data(name), &by_rows()),
            "holds 3 recordings",
        );
    }
    let iq = read(&data("complex.mat"), &ReadOptions::default()).unwrap();
    assert_eq!(iq, [[1.0, 2.0, 3.0, -4.0, 5.0, 6.0]]);
}

#[test]
fn a_container_that_is_cut_or_damaged_is_never_misread() {
    let options = |name: &str| ReadOptions {
        array: Some(
            if name == "version4.mat" {
                "A"
            } else {
                "traces"
            }
            .into(),
        ),
        ..by_rows()
    };
    for name in WRITTEN {
        let whole = std::fs::read(data(name)).unwrap();
        for length in (0..whole.len()).step_by(3) {
            let folders = [Folder::new(), Folder::new()];
            let cut = read(&folders[0].write(name, &whole[..length]), &options(name));
            assert!(
                cut.is_err() || cut.unwrap() == expected(3, 10),
                "{name} {length}"
            );
            let mut damaged = whole.clone();
            damaged[length] ^= 0xff;
            let _must_not_panic = read(&folders[1].write(name, damaged), &options(name));
        }
    }
}

#[test]
fn an_array_is_chosen_by_its_name() {
    let named = |name: &str| ReadOptions {
        array: Some(name.into()),
        ..ReadOptions::default()
    };
    for name in ["stored.npz", "compressed.mat"] {
        assert_eq!(read(&data(name), &named("key")).unwrap()[0][15], 15.0);
        assert_refused(
            read(&data(name), &named("nonce")),
            "no array of numbers named nonce",
        );
    }
}

#[test]
fn an_array_of_recordings_is_not_read_across_its_rows() {
    let folder = Folder::new();
    for (rows, columns) in [(24, 20), (20, 24)] {
        let array = expected(rows, columns);
        let bytes: Vec<u8> = array
            .concat()
            .iter()
            .map(|&value| value as i8 as u8)
            .collect();
        let join = |row: &Vec<f32>| Vec::from_iter(row.iter().map(f32::to_string)).join(",");
        let plain: String = array.iter().map(|row| join(row) + "\n").collect();
        let numbers = (0..columns).map(|number| number as f32).collect();
        let indexed = (0..)
            .zip(plain.lines())
            .map(|(row, line): (u32, _)| format!("{row},{line}\n"));
        let frame = format!(",{}\n{}", join(&numbers), String::from_iter(indexed));
        for file in [
            folder.write(
                "a.npy",
                npy("|i1", "False", &format!("({rows}, {columns})"), &bytes),
            ),
            folder.write("a.csv", plain),
            folder.write("frame.csv", frame),
        ] {
            assert_refused(read(&file, &ReadOptions::default()), "give --rows");
            assert_eq!(read(&file, &by_rows()).unwrap(), array, "{file:?}");
        }
    }
    let few = folder.write("a.npy", npy("|u1", "False", "(2, 3)", &[1, 2, 3, 4, 5, 6]));
    let warnings = |options| Recording::open(&few, &options).unwrap().warnings;
    assert!(warnings(ReadOptions::default())[0].contains("only the first of the 2 rows"));
    assert!(warnings(channel("0")).is_empty());
    let tall = folder.write("a.npy", npy("|u1", "False", "(50, 2)", &[1; 100]));
    assert_refused(read(&tall, &by_rows()), "leave out --rows");
}

#[test]
fn an_array_that_begins_with_times_is_not_read_as_the_signal() {
    let folder = Folder::new();
    let bytes: Vec<u8> = (0..50).flat_map(|time| [time, time % 7]).collect();
    let file = folder.write("a.npy", npy("|u1", "False", "(50, 2)", &bytes));
    assert_refused(read(&file, &ReadOptions::default()), "--channel 1");
    assert_eq!(
        read(&file, &channel("1")).unwrap()[0][6..9],
        [6.0, 0.0, 1.0]
    );
}

#[test]
fn a_lecroy_sequence_has_a_recording_for_each_segment() {
    for big_endian in [false, true] {
        let mut file = b"WAVEDESC".to_vec();
        file.resize(346, 0);
        (file[32 + usize::from(big_endian)], file[34]) = (1, u8::from(!big_endian));
        let floats =
            [(156, 0.5), (160, 1.0), (176, 4e-10)].map(|(at, value)| (at, f32::to_bits(value)));
        for (at, word) in [(36, 346), (48, 32), (116, 4), (128, 3), (144, 2)]
            .into_iter()
            .chain(floats)
        {
            let bytes = if big_endian {
                word.to_be_bytes()
            } else {
                word.to_le_bytes()
            };
            file[at..at + 4].copy_from_slice(&bytes);
        }
        let codes = [2, -4, 600, 8].map(if big_endian {
            i16::to_be_bytes
        } else {
            i16::to_le_bytes
        });
        let file = [&b"#9000000386"[..], &file, &[0; 32], &codes.concat()].concat();
        let (folder, usual) = (Folder::new(), ReadOptions::default());
        let path = folder.write("C1.trc", &file);
        assert_eq!(read(&path, &usual).unwrap(), [[0.0, -3.0], [299.0, 3.0]]);
        assert_eq!(
            Recording::open_all(&path, &usual).unwrap()[1].sample_rate,
            Some(2.5e9)
        );
        for length in 1..file.len() {
            assert_refused(
                read(&folder.write("C1.trc", &file[..length]), &usual),
                "cut off",
            );
        }
    }
}

#[test]
fn sigmf_captures_with_a_gap_are_recordings_of_their_own() {
    let folder = Folder::new();
    folder.write("a.sigmf-data", [1, 2, 3, 4, 5]);
    let open = |second: &str, count: u32| {
        let meta = format!(
            r#"{{"global": {{"core:datatype": "ri8", "core:sample_rate": 1000}}, "captures": [
            {{"core:sample_start": 0, "core:datetime": "2020-01-01T00:00:00.000Z", "core:frequency": 1}},
            {{"core:sample_start": 3, {second}}}], "annotations": [
            {{"core:sample_start": 1, "core:sample_count": {count}, "core:label": "a"}},
            {{"core:sample_start": 4, "core:label": "b"}}]}}"#
        );
        Recording::open_all(&folder.write("a.sigmf-meta", meta), &ReadOptions::default())
    };
    for joined in [
        r#""core:global_index": 3"#,
        r#""core:datetime": "2020-01-01T00:00:00.003Z""#,
    ] {
        assert_eq!(open(joined, 3).unwrap().len(), 1, "{joined}");
    }
    for gap in [
        r#""core:global_index": 900"#,
        r#""core:datetime": "2020-01-01T00:00:01Z""#,
        r#""core:frequency": 2"#,
    ] {
        let parts = open(gap, 2).unwrap();
        assert_eq!(samples(&parts[1]).unwrap(), [4.0, 5.0], "{gap}");
        assert_eq!(
            (parts[1].annotations[0].start, parts[1].annotations[0].end),
            (1, 2)
        );
        assert!(parts[0].warnings[0].contains("gap between its captures at sample 3"));
        assert_refused(open(gap, 3), "across the gap");
    }
}
