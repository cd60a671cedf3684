//! The marks that the hypotheses have passed, as a tree in which a parent comes before its children.
//!
//! What all hypotheses share is settled: it leaves the tree and becomes events. So the tree holds
//! only the recent past, however long the recording is.

use super::confidence::Settled;
use super::{NONE, Network};
use crate::Mark;
use crate::predict::Event;

pub(super) const ROOT: u32 = 0;
/// Two rival histories are compared over no more than this many marks.
pub(super) const COMPARED: usize = 48;

/// The passing of a mark.
#[derive(Clone, Copy)]
pub(super) struct Passage {
    pub mark: Mark,
    /// Whether the hypothesis leaves the graph here.
    pub strays: bool,
    /// The first instruction from here on, and the last before. Either may be `NONE`.
    pub instruction: u32,
    pub after: u32,
    /// That of the stretch which ends here.
    pub misfit: f32,
}

impl Passage {
    pub fn stray(after: u32, misfit: f32) -> Self {
        Passage {
            mark: Mark::Unknown,
            strays: true,
            instruction: NONE,
            after,
            misfit,
        }
    }
}

#[derive(Clone, Copy)]
enum Note {
    Nothing,
    Mark(Passage),
    /// A rival with this history lost here. Few such notes survive, so only those are compared.
    Rival {
        history: u32,
        margin: f32,
    },
    /// The rival read `count` marks differently, which came before the last `after`.
    Doubt {
        after: u8,
        count: u8,
        margin: f32,
    },
}

#[derive(Clone, Copy)]
struct Node {
    parent: u32,
    note: Note,
    step: u64,
    position: f64,
}

pub(super) struct History {
    nodes: Vec<Node>,
    settled: Settled,
    /// The current step, and its position in the recording.
    pub now: (u64, f64),
    rivals: [Vec<Mark>; 2],
}

impl History {
    pub fn new(network: &Network) -> Self {
        let mut history = History {
            nodes: Vec::new(),
            settled: Settled::new(network),
            now: (0, 0.0),
            rivals: Default::default(),
        };
        history.add(ROOT, Note::Nothing);
        history
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn mark(&mut self, parent: u32, passage: Passage) -> u32 {
        self.add(parent, Note::Mark(passage))
    }

    /// The winner's history, with a note of a loser that cost `margin` more.
    #[inline]
    pub fn doubt(&mut self, winner: u32, loser: u32, margin: f32) -> u32 {
        // Most rivals differ only in their timing, and have just passed the same mark.
        let [won, lost] = [winner, loser].map(|at| &self.nodes[at as usize]);
        if let (Note::Mark(a), Note::Mark(b)) = (won.note, lost.note)
            && a.mark == b.mark
            && won.parent == lost.parent
        {
            return winner;
        }
        self.add(
            winner,
            Note::Rival {
                history: loser,
                margin,
            },
        )
    }

    fn add(&mut self, parent: u32, note: Note) -> u32 {
        let (step, position) = self.now;
        self.nodes.push(Node {
            parent,
            note,
            step,
            position,
        });
        self.nodes.len() as u32 - 1
    }

    /// Where two histories differ.
    fn compare(&mut self, winner: u32, loser: u32, margin: f32) -> Note {
        let mut at = [winner, loser];
        self.rivals.iter_mut().for_each(Vec::clear);
        for _ in 0..8 * COMPARED {
            let later = usize::from(at[1] > at[0]);
            if at[0] == at[1] || self.rivals[later].len() == COMPARED {
                break;
            }
            let node = &self.nodes[at[later] as usize];
            if let Note::Mark(passage) = node.note {
                self.rivals[later].push(passage.mark);
            }
            at[later] = node.parent;
        }
        let [won, lost] = &self.rivals;
        let after = won.iter().zip(lost).take_while(|(a, b)| a == b).count();
        let is_cut_short = at[0] != at[1] && after == won.len().min(lost.len());
        if won == lost || is_cut_short {
            return Note::Nothing;
        }
        let earlier = won[after..].iter().rev().zip(lost[after..].iter().rev());
        let before = earlier.take_while(|(a, b)| a == b).count();
        Note::Doubt {
            after: after as u8,
            count: (won.len() - after - before).max(1) as u8,
            margin,
        }
    }

    /// Which nodes descend from the last one that `best` had passed `steps` ago.
    pub fn agreeing_with(&self, best: u32, steps: u64) -> Vec<bool> {
        let mut anchor = best as usize;
        while anchor != ROOT as usize && self.nodes[anchor].step + steps > self.now.0 {
            anchor = self.nodes[anchor].parent as usize;
        }
        let mut agrees = vec![anchor == ROOT as usize; self.nodes.len()];
        if anchor != ROOT as usize {
            agrees[anchor] = true;
            for index in anchor + 1..self.nodes.len() {
                agrees[index] = agrees[self.nodes[index].parent as usize];
            }
        }
        agrees
    }

    /// Settles what all of `living` share, drops what none has, and renumbers them.
    pub fn settle(&mut self, living: &mut [&mut u32], events: &mut Vec<Event>) {
        let mut users = vec![0u32; self.nodes.len()];
        living.iter().for_each(|node| users[**node as usize] += 1);
        for index in (1..self.nodes.len()).rev() {
            if users[index] > 0 {
                let Node { parent, note, .. } = self.nodes[index];
                users[parent as usize] += users[index];
                if let Note::Rival { history, margin } = note {
                    self.nodes[index].note = self.compare(parent, history, margin);
                }
            }
        }
        // From here on, `users` holds the new numbers of the nodes that have been passed.
        users[0] = ROOT;
        let mut kept = 1;
        for index in 1..self.nodes.len() {
            if users[index] == 0 {
                continue;
            }
            let node = self.nodes[index];
            let parent = users[node.parent as usize];
            users[index] = match node.note {
                Note::Nothing => parent,
                _ if users[index] as usize == living.len() => {
                    self.accept(node);
                    ROOT
                }
                _ => {
                    self.nodes[kept] = Node { parent, ..node };
                    kept += 1;
                    kept as u32 - 1
                }
            };
        }
        self.nodes.truncate(kept);
        living
            .iter_mut()
            .for_each(|node| **node = users[**node as usize]);
        self.settled.release(events);
    }

    pub fn finish(&mut self, mut best: u32, last: Passage, events: &mut Vec<Event>) {
        self.settle(&mut [&mut best], events);
        self.settled.finish(last, self.now, events);
    }

    fn accept(&mut self, node: Node) {
        match node.note {
            Note::Mark(passage) => self.settled.add(passage, (node.step, node.position)),
            Note::Doubt {
                after,
                count,
                margin,
            } => self.settled.doubt(after.into(), count.into(), margin),
            Note::Nothing | Note::Rival { .. } => {}
        }
    }
}
