//! The marks that the hypotheses have passed, as a tree in which a parent comes before its children.
//!
//! What all hypotheses share is settled: it leaves the tree and becomes events. So the tree holds
//! only the recent past, however long the recording is.

use std::collections::VecDeque;

use crate::Mark;
use crate::predict::Event;

pub(super) const ROOT: u32 = 0;
/// Two rival histories are compared over no more than this many nodes.
const COMPARED: usize = 48;

#[derive(Clone, Copy)]
enum Note {
    Root,
    Mark(Mark),
    /// A rival that lost here read `count` marks differently, which came before the last `after`.
    Doubt {
        after: u8,
        count: u8,
        confidence: f32,
    },
}

#[derive(Clone, Copy)]
struct Node {
    parent: u32,
    note: Note,
    frame: u64,
    position: f64,
}

pub(super) struct History {
    nodes: Vec<Node>,
    /// Settled marks, with their frames, that a later doubt can still reach.
    recent: VecDeque<(u64, Event)>,
    shortest_unknown: u64,
    /// The current frame, and its position in the recording.
    pub now: (u64, f64),
    rivals: [Vec<Mark>; 2],
}

impl History {
    pub fn new(shortest_unknown: u32) -> Self {
        let mut history = History {
            nodes: Vec::new(),
            recent: VecDeque::new(),
            shortest_unknown: shortest_unknown.into(),
            now: (0, 0.0),
            rivals: Default::default(),
        };
        history.add(ROOT, Note::Root);
        history
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn mark(&mut self, parent: u32, mark: Mark) -> u32 {
        self.add(parent, Note::Mark(mark))
    }

    fn add(&mut self, parent: u32, note: Note) -> u32 {
        let (frame, position) = self.now;
        self.nodes.push(Node {
            parent,
            note,
            frame,
            position,
        });
        self.nodes.len() as u32 - 1
    }

    /// The winner's history, with a note of where a loser that cost `margin` more differed from it.
    pub fn doubt(&mut self, winner: u32, loser: u32, margin: f32) -> u32 {
        let mut at = [winner, loser];
        self.rivals.iter_mut().for_each(Vec::clear);
        for _ in 0..COMPARED {
            if at[0] == at[1] {
                break;
            }
            let later = usize::from(at[1] > at[0]);
            let node = &self.nodes[at[later] as usize];
            if let Note::Mark(mark) = node.note {
                self.rivals[later].push(mark);
            }
            at[later] = node.parent;
        }
        let [won, lost] = &self.rivals;
        if won == lost {
            return winner;
        }
        let after = won.iter().zip(lost).take_while(|(a, b)| a == b).count();
        let earlier = won[after..].iter().rev().zip(lost[after..].iter().rev());
        let before = earlier.take_while(|(a, b)| a == b).count();
        let note = Note::Doubt {
            after: after as u8,
            count: (won.len() - after - before).max(1) as u8,
            confidence: (1.0 + (-margin).exp()).recip(),
        };
        self.add(winner, note)
    }

    /// Which nodes descend from the last one that `best` had passed `frames` ago.
    pub fn agreeing_with(&self, best: u32, frames: u64) -> Vec<bool> {
        let mut anchor = best as usize;
        while anchor != ROOT as usize && self.nodes[anchor].frame + frames > self.now.0 {
            anchor = self.nodes[anchor].parent as usize;
        }
        let mut agrees = vec![false; self.nodes.len()];
        agrees[anchor] = true;
        for index in anchor + 1..self.nodes.len() {
            agrees[index] = agrees[self.nodes[index].parent as usize];
        }
        agrees
    }

    /// Settles what all of `living` share, drops what none has, and renumbers them.
    pub fn settle(&mut self, living: &mut [&mut u32], events: &mut Vec<Event>) {
        let mut users = vec![0u32; self.nodes.len()];
        living.iter().for_each(|node| users[**node as usize] += 1);
        for index in (1..self.nodes.len()).rev() {
            users[self.nodes[index].parent as usize] += users[index];
        }
        let mut kept = 1;
        for index in 1..self.nodes.len() {
            let node = self.nodes[index];
            // From here on, `users` holds the new numbers of the nodes that have been passed.
            users[0] = ROOT;
            if users[index] as usize == living.len() {
                self.accept(node);
                users[index] = ROOT;
            } else if users[index] > 0 {
                let parent = users[node.parent as usize];
                self.nodes[kept] = Node { parent, ..node };
                users[index] = kept as u32;
                kept += 1;
            }
        }
        users[0] = ROOT;
        self.nodes.truncate(kept);
        living
            .iter_mut()
            .for_each(|node| **node = users[**node as usize]);
        let ready = self.recent.len().saturating_sub(COMPARED + 1);
        events.extend(self.recent.drain(..ready).map(|(_, event)| event));
    }

    pub fn finish(&mut self, mut best: u32, events: &mut Vec<Event>) {
        self.settle(&mut [&mut best], events);
        self.drop_jump(self.now.0);
        events.extend(self.recent.drain(..).map(|(_, event)| event));
    }

    fn accept(&mut self, node: Node) {
        match node.note {
            Note::Root => {}
            Note::Mark(mark) => {
                let jumped = self.drop_jump(node.frame);
                let event = Event {
                    position: node.position,
                    mark,
                    confidence: (mark != Mark::Unknown).then_some(if jumped { 0.5 } else { 1.0 }),
                };
                self.recent.push_back((node.frame, event));
            }
            Note::Doubt {
                after,
                count,
                confidence,
            } => {
                for (_, event) in self
                    .recent
                    .iter_mut()
                    .rev()
                    .skip(after.into())
                    .take(count.into())
                {
                    event.confidence = event.confidence.map(|own| own.min(confidence));
                }
            }
        }
    }

    /// Forgets an unknown stretch that ends at `frame` and is too short to be code. Something was
    /// misread there, so what came before it is in doubt.
    fn drop_jump(&mut self, frame: u64) -> bool {
        let is_jump = |(start, event): &mut (u64, Event)| {
            event.mark == Mark::Unknown && frame - *start < self.shortest_unknown
        };
        let jumped = self.recent.pop_back_if(is_jump).is_some();
        if let (true, Some((_, before))) = (jumped, self.recent.back_mut()) {
            before.confidence = before.confidence.map(|_| 0.5);
        }
        jumped
    }
}
