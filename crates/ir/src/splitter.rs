//! Splits the points that a run passes into marker paths.

use rustc_hash::FxHashMap;

use crate::Point;

/// The marker paths of one function, as a tree of their prefixes.
#[derive(Clone, Debug, Default)]
pub struct Splitter {
    steps: FxHashMap<(Cursor, Point), Step>,
}

/// How far one call of a function has got along a marker path. The default is on none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Cursor(u32);

#[derive(Clone, Copy, Debug)]
enum Step {
    To(Cursor),
    Ends(u32),
}

impl Splitter {
    /// Takes each path with the number that it is known by.
    pub fn new<'a>(paths: impl IntoIterator<Item = (u32, &'a [Point])>) -> Self {
        let mut steps = FxHashMap::default();
        for (number, points) in paths {
            let Some((&last, prefix)) = points.split_last() else {
                continue;
            };
            let mut cursor = Cursor::default();
            for &point in prefix {
                let fresh = Step::To(Cursor(steps.len() as u32 + 1));
                if let Step::To(next) = *steps.entry((cursor, point)).or_insert(fresh) {
                    cursor = next;
                }
            }
            steps.insert((cursor, last), Step::Ends(number));
        }
        Splitter { steps }
    }

    /// Moves on to `point`, and gives the number of the path that ends there, if one does. A call
    /// that began between two markers is on no path until it reaches the second.
    pub fn pass(&self, cursor: &mut Cursor, point: Point) -> Option<u32> {
        let ended = match self.steps.get(&(*cursor, point)) {
            Some(&Step::To(next)) => {
                *cursor = next;
                return None;
            }
            Some(&Step::Ends(number)) => Some(number),
            None => None,
        };
        *cursor = match self.steps.get(&(Cursor::default(), point)) {
            Some(&Step::To(next)) => next,
            _ => Cursor::default(),
        };
        ended
    }
}
