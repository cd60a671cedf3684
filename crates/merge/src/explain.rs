//! Describes a region's tree, its patterns and its merged states, for people.

use std::fmt::Write;

use lodestone_solver::Merged;

use crate::MergeState;
use crate::combine::Combiner;
use crate::patterns::Pattern;
use crate::region::Region;
use crate::tree::NodeId;

const MAX_NODES_SHOWN: usize = 40;

impl<'p> Combiner<'_, 'p> {
    pub(crate) fn explain_region(&mut self, region: &Region<'p>) {
        let place = self.machine.image.place(region.root.frame().site());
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
                self.machine.terms.display(node.condition.term)
            );
            pending.extend(node.children.iter().rev());
        }
        if !pending.is_empty() {
            text += "\n  ...";
        }
        self.print(&text);
    }

    /// A pattern comes with the nodes on the way to its longest member.
    pub(crate) fn explain_merge(
        &mut self,
        state: &MergeState<'p>,
        members: &[&MergeState<'p>],
        pattern: Option<(&Pattern, &[NodeId])>,
        merged: &Merged,
    ) {
        let place = self.machine.image.place(state.frame().site());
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
            .as_ref()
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
            _ = write!(
                text,
                "\n  assume: {}",
                self.machine.terms.display(condition)
            );
        }
        for &body in &merged.bodies {
            _ = write!(
                text,
                "\n  for all i from 1 to {counter}: {}",
                self.machine.terms.display(body)
            );
        }
        for live in self.machine.image.live_slots(state.frame()) {
            let value = state.read(live.slot.into());
            if let Some(term) = value
                .term()
                .filter(|_| value != members[0].read(live.slot.into()))
            {
                _ = write!(
                    text,
                    "\n  {} = {}",
                    live.name.unwrap_or("a temporary"),
                    self.machine.terms.display(term)
                );
            }
        }
        self.print(&text);
    }

    fn print(&mut self, text: &str) {
        (self.merger.explanations).extend(text.lines().map(String::from));
    }
}
