//! One CSV recording, as instruments and spreadsheets save it.

use lodestone_signal::recording::ReadOptions;

use crate::{Folder, assert_refused, channel, samples};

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
    ] {
        let folder = Folder::new();
        let recording = folder.open("a.csv", contents, &ReadOptions::default());
        assert_refused(recording.and_then(|recording| samples(&recording)), cause);
    }
}
