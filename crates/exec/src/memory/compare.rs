//! Compares the memories of two states that forked from one, at the cost of what each has written.

use lodestone_solver::Terms;

use super::page::{Cell, PAGE, POINTER_ALIGN};
use super::{Contents, Guard, Memory, Source};
use crate::value::{Origin, Segment, ones};

impl Memory<'_> {
    /// Whether the same objects are alive in both, at the same addresses. Heap blocks may differ in size.
    ///
    /// Their scopes need not agree: a variable that has ended in one has not begun, or is about to end, in the other.
    pub fn has_objects_of(&self, other: &Memory) -> bool {
        self.arenas.iter().zip(&other.arenas).all(|(ours, theirs)| {
            ours.objects.all_unshared(&theirs.objects, &mut |_, a, b| {
                a.zip(b).is_some_and(|(a, b)| {
                    let is_resizable = matches!(a.source, Source::Malloc(_))
                        && a.excess == 0
                        && a.protections.is_none();
                    (a.origin, a.address, a.source, a.allocator)
                        == (b.origin, b.address, b.source, b.allocator)
                        && (is_resizable || a.has_size_of(b))
                        && (a.excess, &a.protections) == (b.excess, &b.protections)
                        && (a.symbolic_end, a.contents.blank) == (b.symbolic_end, b.contents.blank)
                })
            })
        })
    }

    /// The same in two memories with the same objects, and seldom in others.
    pub fn newest_block(&self) -> Option<(u64, Source)> {
        let newest = self.arenas[Segment::Heap as usize]
            .objects
            .last_where(|_| true)?;
        Some((newest.address, newest.source))
    }

    /// The objects whose sizes differ between two memories with the same objects.
    pub fn resized_objects(&self, other: &Memory) -> Vec<Origin> {
        let (mut resized, heap) = (Vec::new(), Segment::Heap as usize);
        (self.arenas[heap].objects).all_unshared(&other.arenas[heap].objects, &mut |_, a, b| {
            let differing = a.zip(b).filter(|(a, b)| !a.has_size_of(b));
            resized.extend(differing.map(|(a, _)| a.origin));
            true
        });
        resized
    }

    /// Whether two memories with the same objects certainly hold the same bytes.
    pub fn has_contents_of(&self, other: &Memory) -> bool {
        self.all_differences(other, &mut |_, _| false) && self.resized_objects(other).is_empty()
    }

    /// Visits at least each byte that differs between two memories with the same objects.
    pub fn for_each_difference(&self, other: &Memory, mut visit: impl FnMut(Origin, u32)) {
        self.all_differences(other, &mut |origin, offset| {
            visit(origin, offset);
            true
        });
    }

    /// Whether the test holds for each of those bytes.
    pub fn all_differences(
        &self,
        other: &Memory,
        test: &mut impl FnMut(Origin, u32) -> bool,
    ) -> bool {
        self.arenas.iter().zip(&other.arenas).all(|(ours, theirs)| {
            ours.objects.all_unshared(&theirs.objects, &mut |_, a, b| {
                a.zip(b).is_some_and(|(a, b)| {
                    a.contents
                        .all_differences(&b.contents, &mut |offset| test(a.origin, offset))
                })
            })
        })
    }

    /// Moves on past the origins and addresses that another memory has handed out, and ends the variables
    /// that it has ended. A pointer that dangles in either then stays dangling.
    pub fn skip_what_was_used_by(&mut self, other: &Memory) {
        let mut ended = Vec::new();
        for (ours, theirs) in self.arenas.iter().zip(&other.arenas) {
            ours.objects
                .all_unshared(&theirs.objects, &mut |_, _, theirs| {
                    let theirs = theirs.filter(|it| it.guard == Guard::OutOfScope);
                    ended.extend(theirs.map(|it| it.origin));
                    true
                });
        }
        for origin in ended {
            if let Some(object) = self.get_mut(origin) {
                object.guard = Guard::OutOfScope;
            }
        }
        self.stack_allocations = self.stack_allocations.max(other.stack_allocations);
        self.heap_allocations = self.heap_allocations.max(other.heap_allocations);
        for (ours, theirs) in self.arenas.iter_mut().zip(&other.arenas) {
            if ours.free.end == theirs.free.end {
                ours.free.start = ours.free.start.max(theirs.free.start);
            }
        }
    }
}

impl Contents {
    fn all_differences(&self, other: &Contents, test: &mut impl FnMut(u32) -> bool) -> bool {
        let rebacked = [self.backing, other.backing]
            .into_iter()
            .flatten()
            .filter(|_| self.backing != other.backing);
        let is_backed = |offset: &u32| {
            self.cell(*offset) == Cell::Backed || other.cell(*offset) == Cell::Backed
        };
        rebacked
            .flat_map(|backing| backing.start..backing.end)
            .filter(is_backed)
            .all(&mut *test)
            && self.pages.all_unshared(&other.pages, &mut |index, a, b| {
                let describe = |page: Option<&super::page::Page>, at: u32| match page {
                    Some(page) => (
                        page.cell(at),
                        page.origin(at - at % POINTER_ALIGN, POINTER_ALIGN),
                    ),
                    None => (self.blank, Origin::NONE),
                };
                let suspects = a.zip(b).map_or(u64::MAX, |(a, b)| a.may_differ_from(b));
                ones(suspects)
                    .filter(|&at| describe(a, at) != describe(b, at))
                    .all(|at| test(index as u32 * PAGE + at))
            })
    }

    /// The start and the length of the pointer or the term that a byte is part of.
    pub fn stored_word(
        &self,
        terms: &Terms,
        offset: u32,
        pointer_length: u32,
    ) -> Option<(u32, u32)> {
        let aligned = offset - offset % pointer_length;
        match self.cell(offset) {
            _ if self.origin(aligned, pointer_length) != Origin::NONE => {
                Some((aligned, pointer_length))
            }
            Cell::Part { term, part, .. } => {
                Some((offset.checked_sub(part.into())?, terms.width(term) / 8))
            }
            _ => None,
        }
    }
}
