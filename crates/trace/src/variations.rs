//! More inputs for training, made of pieces of those that the search found.
//!
//! The search runs most code once, and with the simplest data. Blocks that are much alike can be told
//! apart only once each has been recorded several times, with other data each time.

use lodestone_device::Input;

const LONGEST_PIECE: usize = 4;
const LONGEST_TEXT: usize = 96;

/// Endless, unless nothing was found. Each is one of `found` with other arguments and standard input.
pub(crate) fn of(found: &[Input]) -> impl Iterator<Item = Input> {
    let mut random = fastrand::Rng::with_seed(0);
    found.iter().cycle().map(move |original| {
        let mut input = original.clone();
        input.stdin = spliced(found.iter().map(|own| &own.stdin), &mut random);
        for (at, argument) in input.arguments.iter_mut().enumerate().skip(1) {
            // Random arguments are often refused at once, so half are kept.
            if random.bool() {
                *argument = spliced(
                    found.iter().filter_map(|own| own.arguments.get(at)),
                    &mut random,
                );
            }
        }
        input
    })
}

fn spliced<'a>(texts: impl Iterator<Item = &'a Vec<u8>>, random: &mut fastrand::Rng) -> Vec<u8> {
    let texts: Vec<&Vec<u8>> = texts.filter(|text| !text.is_empty()).collect();
    let longest = texts.iter().map(|text| text.len()).max().unwrap_or(0);
    let (length, mut spliced) = (random.usize(..=LONGEST_TEXT.min(4 * longest)), Vec::new());
    while spliced.len() < length {
        let text = texts[random.usize(..texts.len())];
        let piece = text.iter().skip(random.usize(..text.len()));
        spliced.extend(piece.take(random.usize(1..=LONGEST_PIECE)));
    }
    spliced
}
