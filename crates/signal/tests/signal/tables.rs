//! One CSV recording, as instruments and spreadsheets save it.

use lodestone_signal::recording::{ReadOptions, Recording};

use crate::{Folder, assert_refused, channel, data, samples};

const VALUES: [f32; 6] = [1.5, -0.25, 2.0, 0.125, -3.5, 1.75];

/// Each row is `pattern`, with the time in milliseconds for T and the value for V.
fn rows(pattern: &str) -> String {
    let row = |(time, value): (u32, f32)| {
        pattern
            .replace('T', &time.to_string())
            .replace('V', &value.to_string())
    };
    (0..).zip(VALUES).map(row).collect()
}

#[test]
fn every_dialect_gives_the_same_samples_and_rate() {
    let plain = format!("Time,CH1\n{}", rows("0.00T,V\n"));
    let utf16: Vec<u8> = format!("\u{feff}{plain}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let dialects = [
        plain.clone(),
        format!("CH1,Time\n{}", rows("V,0.00T\n")),
        plain.replace(',', ";"),
        plain.replace(',', "\t"),
        plain.replace(',', "   "),
        plain.replace(',', ", "),
        plain.replace(',', ";").replace('.', ","),
        plain.replace(',', " ").replace('.', ","),
        plain.replace('\n', "\r\n\r\n,\r\n"),
        plain.replace('\n', "\r"),
        rows("\"0.00T\",\"V\"\n").replace('.', ","),
        format!("\u{feff}Bench 2, probe 10\n\n{plain}End of data\n"),
        format!("Time (ms),CH1 (V)\n{}", rows("T,V\n")),
        format!("x-axis,1\nms,Volt\n{}", rows("T,V\n")),
        format!("Time (milliseconds),CH1\n{}", rows("T,V\n")),
        format!("Time [\u{b5}s],CH1\n{}", rows("T000,V\n")),
        format!(",Unnamed: 0,time,CH1\n{}", rows("T,T,0.00T,V\n")),
        format!("time,Sample,CH1\n{}", rows("0.00T,1T,V\n")),
        format!("Index,x,CH1\n{}", rows("T0,0.00T,V\n")),
        rows("T,0.00T,V\n"),
        format!("0,1\n{}", rows("0.00T,V\n")),
        format!(
            "x-axis,1\nsecond,Volt\n-0.001,\n{}0.006,\n",
            rows("0.00T,V\n")
        ),
        rows("T ms;V v\n").replace('v', "V"),
        format!(
            "X,CH1,Start,Increment,\nSequence,Volt,0,1e-3,\n{}",
            rows("T,V,\n")
        ),
        format!("Sample Interval,1e-3\n{}", rows("V\n")).replace(',', ";"),
        rows(",,,0.00T,V,\n").replacen(",,", "Record Length,6,", 1),
    ];
    for contents in dialects.map(String::into_bytes).into_iter().chain([utf16]) {
        let shown = String::from_utf8_lossy(&contents).into_owned();
        let recording = (Folder::new().open("a.csv", &contents, &ReadOptions::default()))
            .and_then(|recording| Ok((samples(&recording)?, recording.sample_rate)));
        assert_eq!(
            recording.map_err(|error| error.to_string()),
            Ok((VALUES.to_vec(), Some(1000.0))),
            "{shown}"
        );
    }
}

#[test]
fn a_column_is_chosen_by_its_heading() {
    let folder = Folder::new();
    let recording = folder
        .open(
            "a.csv",
            format!("t,pin,Power\n{}", rows("T,0,V\n")),
            &channel("power"),
        )
        .unwrap();
    assert_eq!(samples(&recording).unwrap(), VALUES);
    assert_eq!(recording.sample_rate, None, "a count of rows is no time");
}

#[test]
fn one_comma_in_a_row_is_not_guessed_at() {
    let folder = Folder::new();
    let contents = "4,25\n3,5\n4,75\n";
    assert_refused(
        folder.open("a.csv", contents, &ReadOptions::default()),
        "--separator",
    );
    let one_column = ReadOptions {
        separator: Some(b';'),
        ..ReadOptions::default()
    };
    let headed = folder.open(
        "b.csv",
        format!("Volts\n{contents}"),
        &ReadOptions::default(),
    );
    for recording in [folder.open("a.csv", contents, &one_column), headed] {
        assert_eq!(samples(&recording.unwrap()).unwrap(), [4.25, 3.5, 4.75]);
    }
}

#[test]
fn a_bad_row_is_never_skipped() {
    let plain = format!("Time,CH1\n{}", rows("0.00T,V\n"));
    for (contents, cause) in [
        (plain.replace("-0.25", "oops"), "\"oops\" in line 3"),
        (plain.replace("-0.25", ""), "lacks a sample in line 3"),
        (plain.replace("0.001,-0.25", "lost,lost"), "line 3"),
        (plain.replace("1.5", "oops"), "\"oops\" in line 2"),
        (plain.replace("0.000", "n/a"), "\"n/a\" in line 2"),
        (plain.replace("-0.25", "NaN"), "NaN at sample 1"),
        (format!("{plain}0.00"), "cut off in line 8"),
        (format!("Record Length,9\n{}", plain.trim_end()), "cut off"),
        ("Time,CH1\n".into(), "no samples"),
        (
            format!("Index,Time\n{}", rows("T,0.00T\n")),
            "only their times",
        ),
        (format!("Time,CH1\n{}", rows("-0.00T,V\n")), "do not rise"),
        (plain.replace("Time", "Time (min)"), "unknown unit"),
        (plain.replace("-0.25", "9.9E+37"), "over range in line 3"),
        (plain.replace("1.5", "-\u{221e}"), "over range in line 2"),
    ] {
        let folder = Folder::new();
        let recording = folder.open("a.csv", contents, &ReadOptions::default());
        assert_refused(recording.and_then(|recording| samples(&recording)), cause);
    }
}

fn open(contents: impl AsRef<[u8]>) -> lodestone_signal::Result<(Vec<f32>, Recording)> {
    let folder = Folder::new();
    let recording = folder.open("a.csv", contents, &ReadOptions::default())?;
    Ok((samples(&recording)?, recording))
}

#[test]
fn a_row_number_is_not_the_signal() {
    for name in ["pandas.csv", "index_time.csv"] {
        let (values, recording) = open(std::fs::read(data(name)).unwrap()).unwrap();
        assert_eq!((values.len(), values[1]), (200, 0.532719));
        assert_eq!(
            (recording.channels(), recording.sample_rate),
            (1, Some(1e6))
        );
    }
    let (values, recording) = open("volt,time,\n0.5,0,0\n0.7,1e-6,1\n0.2,2e-6,2\n").unwrap();
    assert_eq!(
        (values, recording.sample_rate),
        (vec![0.5, 0.7, 0.2], Some(1e6))
    );
}

#[test]
fn times_of_few_digits_are_times() {
    for heading in ["", "x-axis,1\nsecond,Volt\n"] {
        let row = |row: i32| format!("{:.2E},{}.5\n", f64::from(row) * 25e-6, row.rem_euclid(3));
        let (values, recording) =
            open(heading.to_string() + &String::from_iter((-1000..1000).map(row))).unwrap();
        assert_eq!((values.len(), values[0]), (2000, 2.5));
        assert_eq!(
            (recording.sample_rate, recording.warnings.len()),
            (Some(40e3), 0)
        );
    }
}

#[test]
fn a_list_of_transitions_is_not_samples() {
    let row = |row: u32| {
        format!(
            "0.{:06},{}\n",
            row / 2 * 40 + row % 2 * (1 + row % 7),
            row % 2
        )
    };
    let rows: String = (0..99).map(row).collect();
    assert_refused(
        open(format!("Time [s],Channel 0\n{rows}")),
        "not evenly spaced",
    );
    assert_refused(open(rows), "not evenly spaced");
}

#[test]
fn a_lost_row_is_named() {
    let kept = (0..99).filter(|&row| row != 50);
    let (_, recording) = open(String::from_iter(
        kept.map(|row| format!("0.{row:03}0,1.5\n")),
    ))
    .unwrap();
    assert!(recording.warnings[0].contains("jumps at line 51"));
}

#[test]
fn an_unused_channel_may_hold_anything() {
    for mark in ["\u{221e}", "-\u{221e}", "9.9e37", "OVER", "****", ""] {
        for (heading, pattern) in [("Time,A,B\n", "0.00T,V,7.T\n"), ("A,B\n", "V,7.T\n")] {
            for row in 0..VALUES.len() {
                let contents = rows(pattern).replace(&format!(",7.{row}"), &format!(",{mark}"));
                let (values, _) = open(format!("{heading}{contents}")).unwrap();
                assert_eq!(values, VALUES, "{contents}");
            }
        }
    }
}

#[test]
fn one_row_is_one_recording() {
    for copies in [1, 20_000] {
        let row = rows("V,").repeat(copies);
        assert_eq!(
            open(row.trim_end_matches(',')).unwrap().0,
            VALUES.repeat(copies)
        );
    }
}

#[test]
fn a_byte_that_is_not_utf8_is_no_unit() {
    let latin = |text: String| Vec::from_iter(text.chars().map(|letter| letter as u8));
    let headed = format!("Time (\u{b5}s),CH1\n{}", rows("T,V\n"));
    assert_refused(open(latin(headed)), "UTF-8");
    assert_refused(open(latin(rows("0.00T;V \u{b5}A\n"))), "UTF-8");
}
