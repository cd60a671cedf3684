//! Describes a region's tree, its patterns and its merged states, for people.

use std::fmt::Write;

use lodestone_solver::Merged;

use super::patterns::Pattern;
use super::region::Region;
use super::tree::NodeId;
use crate::Note;
use crate::findings::Event;
use crate::interpret::Machine;
use crate::state::State;

const MAX_NODES_SHOWN: usize = 40;

impl<'p> Machine<'p> {
    pub(super) fn explain_region(&self, region: &Region<'p>) {
        let place = self.image.place(region.root.frame().site());
        let mut text = format!(
            "region at {}:{} in {}",
            place.file, place.line, place.function
        );
        if region.joins > 0 {
            _ = write!(text, ", after {} incremental merges", region.joins);
        }
        let mut pending: Vec<NodeId> = region.tree[NodeId::ROOT]
            .children
            .iter()
            .rev()
            .copied()
            .collect();
        for _ in 0..MAX_NODES_SHOWN {
            let Some(id) = pending.pop() else { break };
            let node = &region.tree[id];
            let remark = if node.condition.is_implied {
                " (implied)"
            } else {
                ""
            };
            _ = write!(
                text,
                "\n{}{id}: {}{remark}",
                "  ".repeat(node.depth as usize),
                self.terms.display(node.condition.term)
            );
            pending.extend(node.children.iter().rev());
        }
        if !pending.is_empty() {
            text += "\n  ...";
        }
        self.print(&text);
    }

    /// A pattern comes with the nodes on the way to its longest member.
    pub(super) fn explain_merge(
        &self,
        state: &State<'p>,
        members: &[&State<'p>],
        pattern: Option<(&Pattern, &[NodeId])>,
        merged: &Merged,
    ) {
        let place = self.image.place(state.frame().site());
        let kind = if pattern.is_some() {
            "quantified"
        } else {
            "standard"
        };
        let mut text = format!(
            "{kind} merge of {} states at {}:{}",
            members.len(),
            place.file,
            place.line
        );
        let counter = merged
            .counter
            .map(|(counter, _)| format!("k{}", counter.ordinal))
            .unwrap_or_default();
        if let Some((pattern, way)) = pattern {
            let names = |nodes: &[NodeId]| {
                nodes
                    .iter()
                    .map(NodeId::to_string)
                    .collect::<Vec<_>>()
                    .join(" ")
            };
            let (prefix, core, suffix) = (
                &way[..pattern.prefix],
                &way[pattern.prefix..][..pattern.core],
                &way[way.len() - pattern.suffix..],
            );
            _ = write!(
                text,
                "\n  pattern: [{}] [{}]^{counter} [{}]",
                names(prefix),
                names(core),
                names(suffix)
            );
        }
        for &condition in &merged.ground {
            _ = write!(text, "\n  assume: {}", self.terms.display(condition));
        }
        for &body in &merged.bodies {
            _ = write!(
                text,
                "\n  for all i from 1 to {counter}: {}",
                self.terms.display(body)
            );
        }
        for live in self.image.live_slots(state.frame()) {
            let value = state.read(live.slot.into());
            if let Some(term) = value
                .term()
                .filter(|_| value != members[0].read(live.slot.into()))
            {
                _ = write!(
                    text,
                    "\n  {} = {}",
                    live.name.unwrap_or("a temporary"),
                    self.terms.display(term)
                );
            }
        }
        self.print(&text);
    }

    fn print(&self, text: &str) {
        for line in text.lines() {
            self.reporter
                .send(Event::Note(Note::Print(line.to_owned())));
        }
    }
}
