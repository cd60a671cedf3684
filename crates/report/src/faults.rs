//! The faults that may be no bugs: those of fragments, and those of sequences that may misuse a library.
//!
//! A run only counts them. When they are asked for, they are grouped by their causes.

use std::collections::BTreeMap;
use std::path::Path;

use lodestone_cases::{ListedBug, ReachedFrom, Summary};

use crate::bug::{bug_line, list};
use crate::text::{count, place_phrase, printable};

/// Of one fault. Those nearest to it are kept.
const ASSUMPTIONS: usize = 6;
const ASSUMPTIONS_PER_LINE: usize = 2;
const LONGEST_ASSUMPTION: usize = 60;
/// Of a cause's other faults.
const PLACES: usize = 3;

fn of_fragments(summary: &Summary) -> impl Iterator<Item = &ListedBug> + Clone {
    (summary.bugs.iter())
        .filter(|listed| listed.reached_from == ReachedFrom::Fragment && listed.standing.is_new())
}

fn doubtful(summary: &Summary) -> &[ListedBug] {
    summary.interface.as_ref().map_or(&[], |it| &it.doubtful)
}

/// The rarest causes come first, since a null pointer explains most faults and tells least.
fn by_cause<'a>(faults: impl Iterator<Item = &'a ListedBug>) -> Vec<(&'a str, Vec<&'a ListedBug>)> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for fault in faults {
        let cause = fault
            .grounds
            .cause
            .as_deref()
            .unwrap_or("its state is as assumed");
        groups.entry(cause).or_default().push(fault);
    }
    let mut groups = Vec::from_iter(groups);
    groups.sort_by_key(|(cause, faults)| (cause.ends_with("null"), faults.len()));
    groups
}

pub(crate) fn count_line(summary: &Summary, folder: &Path) -> Option<String> {
    let (fragments, doubtful) = (
        of_fragments(summary).count() as u64,
        doubtful(summary).len() as u64,
    );
    let causes = count(by_cause(of_fragments(summary)).len() as u64, "cause");
    let parts = [
        (doubtful > 0).then(|| {
            format!(
                "{} after calls that may be misuse",
                count(doubtful, "fault")
            )
        }),
        (fragments > 0)
            .then(|| format!("{} in fragments, with {causes}", count(fragments, "fault"))),
    ];
    let (parts, folder) = (
        Vec::from_iter(parts.into_iter().flatten()),
        printable(&folder.to_string_lossy()),
    );
    (!parts.is_empty()).then(|| {
        format!(
            "Not listed: {}. `lodestone show {folder}` has them.\n",
            parts.join(", and ")
        )
    })
}

pub fn fault_groups(summary: &Summary, folder: &Path) -> String {
    let mut text = String::new();
    let test = |listed: &ListedBug| [printable(&folder.join(&listed.test).to_string_lossy())];
    for listed in doubtful(summary) {
        text += &bug_line("doubtful", &listed.bug);
        list(
            &mut text,
            "doubt",
            &Vec::from_iter(listed.grounds.cause.as_deref().map(printable)),
        );
        list(
            &mut text,
            "calls",
            &crate::interface::call_lines(&listed.grounds.calls),
        );
        list(&mut text, "test", &test(listed));
        text.push('\n');
    }
    for (cause, mut faults) in by_cause(of_fragments(summary)) {
        faults.sort_by_key(|fault| fault.grounds.assumptions.len());
        let (first, others) = faults.split_first().expect("a group has a fault");
        text += &format!(
            "\x1b[1m{} if {}:\x1b[0m\n",
            count(faults.len() as u64, "fault"),
            printable(cause)
        );
        text += &bug_line("fragment", &first.bug);
        list(
            &mut text,
            "from",
            &Vec::from_iter(first.grounds.starts_in.as_deref().map(printable)),
        );
        list(
            &mut text,
            "assumes",
            &assumption_lines(&first.grounds.assumptions),
        );
        list(&mut text, "case", &test(first));
        let mut places = Vec::from_iter(
            others
                .iter()
                .take(PLACES)
                .map(|it| place_phrase(&it.bug.place)),
        );
        places.extend(
            (others.len() > PLACES)
                .then(|| format!("and {} more, in summary.json", others.len() - PLACES)),
        );
        list(&mut text, "also in", &places);
        text.push('\n');
    }
    text
}

fn assumption_lines(assumptions: &[String]) -> Vec<String> {
    let shorten = |text: &String| {
        let characters = Vec::from_iter(printable(text).chars());
        let start = characters.len().saturating_sub(LONGEST_ASSUMPTION);
        format!(
            "{}{}",
            if start > 0 { "..." } else { "" },
            String::from_iter(&characters[start..])
        )
    };
    let mut shown = Vec::from_iter(assumptions.iter().rev().take(ASSUMPTIONS).map(shorten));
    match assumptions.len() {
        0 => shown.push("nothing but the call".into()),
        all if all > ASSUMPTIONS => shown.push(format!("and {} more", all - ASSUMPTIONS)),
        _ => {}
    }
    shown
        .chunks(ASSUMPTIONS_PER_LINE)
        .map(|line| line.join(", "))
        .collect()
}
