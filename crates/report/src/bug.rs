//! The report of one bug, in the manner of a compiler's diagnostic.

use std::path::Path;

use annotate_snippets::{AnnotationKind, Element, Group, Level, Origin, Renderer, Snippet};
use lodestone_cases::{
    Bug, BugKind, Guess, ObjectKind, ObjectReport, Place, Quote, Quotes, Standing,
};

use crate::text::{count, place_phrase, printable};

/// How many frames are shown at either end of a deep stack.
const FRAMES: usize = 10;

/// `inputs` are the lines that describe the inputs of `test`.
pub fn bug_report(bug: &Bug, quotes: &Quotes, inputs: &[String], test: &Path) -> String {
    report(bug, quotes, ("input", inputs), test)
}

pub(crate) fn standing_word(standing: &Standing) -> Option<&'static str> {
    match standing {
        Standing::New => None,
        Standing::Known => Some("known"),
        Standing::Suppressed(_) => Some("suppressed"),
    }
}

/// The whole bug on one line, after a word for what it is.
pub(crate) fn bug_line(word: &str, bug: &Bug) -> String {
    let (kind, message) = (bug.kind.name(), printable(&bug.message));
    let colour = if word == "error" { 31 } else { 33 };
    format!(
        "\x1b[1;{colour}m{word}[{kind}]\x1b[0m: {message}, in {}\n",
        place_phrase(&bug.place)
    )
}

/// What is said in the place of its report if the bug is known or suppressed.
pub fn excused_line(bug: &Bug, standing: &Standing) -> Option<String> {
    standing_word(standing).map(|word| bug_line(word, bug))
}

/// `causes` is a label, and the lines that say what leads to the bug.
pub(crate) fn report(bug: &Bug, quotes: &Quotes, causes: (&str, &[String]), test: &Path) -> String {
    let title = Level::ERROR
        .primary_title(printable(&bug.message))
        .id(bug.kind.name());
    let mut groups = vec![Group::with_title(title).elements(excerpt(
        &bug.place,
        &quotes.fault,
        AnnotationKind::Primary,
    ))];

    if let Some(object) = &bug.object {
        let (made, ended) = life_phrases(object.kind);
        let subject = object_phrase(object);
        groups.push(
            match object
                .allocated
                .as_ref()
                .filter(|place| !is_start_up(place))
            {
                Some(place) => event(format!("{subject} {made}"), place, &quotes.allocated),
                None => note(format!("the pointer refers to {subject}")),
            },
        );
        if let Some(place) = &object.freed {
            groups.push(event(format!("it {ended}"), place, &quotes.freed));
        }
    }

    for (index, other) in bug.others.iter().enumerate() {
        let quote = quotes.others.get(index).unwrap_or(&None);
        groups.push(event(printable(&other.detail), &other.place, quote));
    }
    groups.extend(bug.guesses.iter().map(|guess| note(guess_line(guess))));

    let mut out = Renderer::styled().render(&groups);
    out.push('\n');
    let mut stack = stack_lines(&bug.stack, bug.kind == BugKind::Deadlock);
    if bug.is_stack_cut {
        stack.push("(the outer frames were not recorded)".into());
    }
    list(&mut out, "stack", &stack);
    list(&mut out, causes.0, causes.1);
    list(&mut out, "test", &[printable(&test.to_string_lossy())]);
    out
}

pub(crate) fn guess_line(guess: &Guess) -> String {
    let place = match guess.place.library {
        true => String::new(),
        false => format!(", in {}", place_phrase(&guess.place)),
    };
    format!("found after a guess: {}{place}", printable(&guess.detail))
}

/// Whether the place is in code of ours whose name would mean nothing to users.
fn is_start_up(place: &Place) -> bool {
    place.library && place.function.starts_with("__lodestone_")
}

pub(crate) fn list(out: &mut String, label: &str, lines: &[String]) {
    for (index, line) in lines.iter().enumerate() {
        let label = if index == 0 {
            format!("{label}:")
        } else {
            String::new()
        };
        out.push_str(&format!("\x1b[1m{label:>8}\x1b[0m {line}\n"));
    }
}

fn note(text: String) -> Group<'static> {
    Group::with_title(Level::NOTE.secondary_title(text))
}

fn event<'a>(text: String, place: &Place, quote: &'a Option<Quote>) -> Group<'a> {
    match excerpt(place, quote, AnnotationKind::Context) {
        Some(excerpt) => note(format!("{text} here")).element(excerpt),
        None => note(format!("{text} by {}", place_phrase(place))),
    }
}

fn excerpt<'a>(
    place: &Place,
    quote: &'a Option<Quote>,
    kind: AnnotationKind,
) -> Option<Element<'a>> {
    if place.file.is_empty() || place.library {
        return None;
    }
    let (path, line) = (printable(&place.file), place.line as usize);
    Some(match quote {
        // A quote comes from a file, which may have been edited.
        Some(Quote { text, span }) if text.get(span.clone()).is_some() => {
            let annotation = kind.span(span.clone());
            Snippet::source(text)
                .path(path)
                .line_start(line)
                .annotation(annotation)
                .into()
        }
        _ if place.column == 0 => Origin::path(path).line(line).into(),
        _ => Origin::path(path)
            .line(line)
            .char_column(place.column as usize)
            .into(),
    })
}

/// What is said of an object's beginning and of its end.
pub(crate) fn life_phrases(kind: ObjectKind) -> (&'static str, &'static str) {
    match kind {
        ObjectKind::Global => ("is defined", "ended"),
        ObjectKind::Stack => ("is declared", "went out of scope"),
        ObjectKind::Heap | ObjectKind::Argument | ObjectKind::Assumed => {
            ("was allocated", "was freed")
        }
    }
}

pub(crate) fn object_phrase(object: &ObjectReport) -> String {
    let kind = match object.kind {
        ObjectKind::Global => "global",
        ObjectKind::Stack => "local",
        ObjectKind::Heap => "heap",
        ObjectKind::Argument => "caller's",
        ObjectKind::Assumed => "presumed",
    };
    let name = object.name.as_deref().filter(|name| !name.is_empty());
    let mut phrase = match (name.map(printable), object.kind) {
        (Some(name), ObjectKind::Argument) => format!("the argument `{name}`"),
        (Some(name), ObjectKind::Assumed) => format!("the assumed object `*{name}`"),
        (Some(name), _) => format!("the {kind} variable `{name}`"),
        (None, _) => format!("a {kind} object"),
    };
    if let Some(size) = object.size {
        phrase.push_str(&format!(" of {}", count(size, "byte")));
    }
    phrase
}

fn stack_lines(stack: &[Place], only_waits: bool) -> Vec<String> {
    let mut lines = Vec::new();
    for frames in Place::without_start_up(stack).chunk_by(|a, b| a.library && b.library) {
        // Of the many layers of C++'s or Rust's library, only the one that the program called says much.
        let is_layered = frames.iter().any(Place::is_in_standard_library);
        let shown = if is_layered || only_waits {
            &frames[frames.len() - 1..]
        } else {
            frames
        };
        // The source's `throw` and `panic!` are no calls.
        let is_hidden = |it: &Place| {
            is_layered && (it.function.starts_with("__") || it.function.contains("::panicking::"))
        };
        lines.extend(shown.iter().filter(|it| !is_hidden(it)).map(place_phrase));
    }
    let depth = lines.len();
    if depth > 2 * FRAMES + 1 {
        lines.splice(
            FRAMES..depth - FRAMES,
            [format!("({} more frames)", depth - 2 * FRAMES)],
        );
    }
    lines
}
