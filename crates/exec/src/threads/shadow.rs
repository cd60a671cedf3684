//! The accesses to each object that some thread is not yet ordered after.

use std::collections::BTreeMap;
use std::ops::Range;

use lodestone_solver::Term;
use triomphe::Arc;

use crate::code::Site;
use crate::value::{Origin, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Kind {
    pub writes: bool,
    pub is_atomic: bool,
}

impl Kind {
    pub fn conflicts_with(self, other: Kind) -> bool {
        (self.writes || other.writes) && !(self.is_atomic && other.is_atomic)
    }
}

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Record {
    /// The bytes that it may have touched.
    pub range: Range<u32>,
    pub epoch: u32,
    pub site: Site,
    /// Its offset and its length, pointer-wide, if it touched only some of those.
    pub exactly: Option<[Value; 2]>,
}

/// One thread's accesses of one kind.
#[derive(Clone)]
pub(super) struct Lane {
    pub thread: usize,
    pub kind: Kind,
    /// The latest for each byte, in order and apart.
    known: Vec<Record>,
    symbolic: Vec<Record>,
}

impl Lane {
    fn positions(&self, range: &Range<u32>) -> Range<usize> {
        let first = self.known.partition_point(|it| it.range.end <= range.start);
        first..first + self.known[first..].partition_point(|it| it.range.start < range.end)
    }

    pub fn overlapping(&self, range: &Range<u32>) -> impl Iterator<Item = &Record> {
        let overlaps = |it: &&Record| it.range.start < range.end && range.start < it.range.end;
        (self.known[self.positions(range)].iter()).chain(self.symbolic.iter().filter(overlaps))
    }

    pub fn records(&self) -> impl Iterator<Item = &Record> {
        self.known.iter().chain(&self.symbolic)
    }

    /// Forgets the known accesses to these bytes, and gives the position that they had.
    pub fn clear(&mut self, range: &Range<u32>) -> usize {
        let positions = self.positions(range);
        let within = |record: &Record, range: Range<u32>| {
            (range.start < range.end).then_some(Record { range, ..*record })
        };
        let hit = &self.known[positions.clone()];
        let before = hit
            .first()
            .and_then(|it| within(it, it.range.start..range.start));
        let after = hit
            .last()
            .and_then(|it| within(it, range.end..it.range.end));
        let position = positions.start + usize::from(before.is_some());
        self.known
            .splice(positions, before.into_iter().chain(after));
        position
    }

    pub fn add(&mut self, record: Record) {
        if record.exactly.is_some() {
            self.symbolic.retain(|it| it.exactly != record.exactly);
            return self.symbolic.push(record);
        }
        let position = self.clear(&record.range);
        match position.checked_sub(1).map(|it| &mut self.known[it]) {
            Some(last)
                if (last.range.end, last.epoch, last.site)
                    == (record.range.start, record.epoch, record.site) =>
            {
                last.range.end = record.range.end
            }
            _ => self.known.insert(position, record),
        }
    }
}

#[derive(Clone, Default)]
pub(super) struct Shadows(Arc<BTreeMap<Origin, Arc<Vec<Lane>>>>);

impl Shadows {
    pub fn of(&self, origin: Origin) -> &[Lane] {
        self.0.get(&origin).map_or(&[], |lanes| lanes)
    }

    pub fn iter(&self) -> impl Iterator<Item = (Origin, &Lane)> {
        (self.0.iter()).flat_map(|(&origin, lanes)| lanes.iter().map(move |lane| (origin, lane)))
    }

    /// The object's lanes, of which the one at the position is for this thread and kind.
    pub fn with_lane(&mut self, origin: Origin, thread: usize, kind: Kind) -> (&mut [Lane], usize) {
        let lanes = Arc::make_mut(Arc::make_mut(&mut self.0).entry(origin).or_default());
        let found = lanes
            .iter()
            .position(|it| (it.thread, it.kind) == (thread, kind));
        let position = found.unwrap_or_else(|| {
            lanes.push(Lane {
                thread,
                kind,
                known: Vec::new(),
                symbolic: Vec::new(),
            });
            lanes.len() - 1
        });
        (lanes, position)
    }

    /// Keeps the records whose object, thread and epoch pass the test.
    pub fn retain(&mut self, test: impl Fn(Origin, usize, u32) -> bool) {
        let is_kept =
            |origin, lane: &Lane| lane.records().all(|it| test(origin, lane.thread, it.epoch));
        if self.iter().all(|(origin, lane)| is_kept(origin, lane)) {
            return;
        }
        Arc::make_mut(&mut self.0).retain(|&origin, lanes| {
            if !lanes.iter().all(|lane| is_kept(origin, lane)) {
                Arc::make_mut(lanes).retain_mut(|lane| {
                    for records in [&mut lane.known, &mut lane.symbolic] {
                        records.retain(|it| test(origin, lane.thread, it.epoch));
                    }
                    lane.records().next().is_some()
                });
            }
            !lanes.is_empty()
        });
    }

    pub fn map_terms(&self, map: &mut dyn FnMut(Term) -> Term) -> Shadows {
        let mut copy = self.clone();
        let has_terms =
            |lanes: &&mut Arc<Vec<Lane>>| lanes.iter().any(|it| !it.symbolic.is_empty());
        for lanes in Arc::make_mut(&mut copy.0).values_mut().filter(has_terms) {
            for record in Arc::make_mut(lanes)
                .iter_mut()
                .flat_map(|it| &mut it.symbolic)
            {
                record.exactly = record.exactly.map(|both| both.map(|it| it.map_terms(map)));
            }
        }
        copy
    }
}
