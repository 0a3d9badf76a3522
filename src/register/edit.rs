//! Changes to a register that keep the rest of its text byte for byte.

use std::collections::BTreeMap;

use foldhash::HashSet;
use jiff::civil::Date;

use super::json::{self, Node, Value};
use super::style::{Draft, NEW_FILE, Style, space_before};
use super::{Entry, Register};
use crate::model::{Code, Edit, Problem, Span, safe};

/// Returns the sort key for a suite and a test id.
type EntryOrder = fn((&str, &str)) -> [String; 2];

impl Draft {
    fn pair(&self) -> (&str, &str) {
        (&self.suite, &self.test_id)
    }

    /// Merges the drafts that have the same suite and test id, as members of one family do. The
    /// merged draft lists the failures of them all.
    ///
    /// A draft without signatures would excuse any failure, but it does not lift the limit of the
    /// others. Doing so would excuse every failure of the members for which the user asked to excuse
    /// only known ones. If the entry excuses too little, the gate says so, and the user can widen it.
    pub fn one_for_each_entry(drafts: Vec<Self>) -> Vec<Self> {
        let mut merged: Vec<Self> = Vec::new();
        for draft in drafts {
            let Some(first) = merged.iter_mut().find(|other| other.pair() == draft.pair()) else {
                merged.push(draft);
                continue;
            };
            first.is_family |= draft.is_family;
            first.since = first.since.max(draft.since);
            first.recovery.required_passes =
                first.recovery.required_passes.max(draft.recovery.required_passes);
            first.signatures.extend(draft.signatures);
            first.signatures.sort();
            first.signatures.dedup();
        }
        merged
    }
}

/// Each error is a clause that says why the edit cannot be made, and what to do.
impl Register {
    /// Adds entries. The first is added alone, because in an empty register it sets the style that
    /// the others follow.
    pub fn adding_all(&self, drafts: &[Draft]) -> Result<Edit, String> {
        let (first, others) = drafts.split_at(drafts.len().min(1));
        let batches: Vec<&[Draft]> =
            [first, others].into_iter().filter(|it| !it.is_empty()).collect();
        self.edit_each(&batches, |register, drafts| register.adding(drafts))
    }

    /// Calls `edit` for each item, on the register as the earlier items left it, and combines the
    /// results into one edit.
    pub fn edit_each<T>(
        &self,
        items: &[T],
        edit: impl Fn(&Self, &T) -> Result<Edit, String>,
    ) -> Result<Edit, String> {
        let mut changed: Option<Self> = None;
        for item in items {
            let register = changed.as_ref().unwrap_or(self);
            changed = Some(Self::from_text(&register.after(&edit(register, item)?)));
        }
        let [old, new] = [self, changed.as_ref().unwrap_or(self)].map(Self::text);
        Ok(Edit::between(old.unwrap_or_default(), new.unwrap_or_default()))
    }

    /// Adds entries, keeping the register's sort order if it has one. An empty file becomes a live
    /// register.
    fn adding(&self, drafts: &[Draft]) -> Result<Edit, String> {
        if self.is_snapshot {
            return Err(
                "it is a snapshot, in which each entry needs an outcome; add the entry to \
                        the live register, and export that"
                    .to_owned(),
            );
        }
        let pairs: HashSet<(&str, &str)> = drafts.iter().map(Draft::pair).collect();
        if let Some(entry) = self.entries.iter().find(|entry| pairs.contains(&entry.pair())) {
            let (id, line) = (safe::quoted(entry.pair().1), entry.range.start.line_number());
            return Err(format!("{id} already has an entry, on line {line}; renew or remove it"));
        }
        if let Some(blank) = self.text().filter(|text| text.trim().is_empty()) {
            let filled = Self::from_text(NEW_FILE).adding(drafts)?.applied_to(NEW_FILE);
            return Ok(Edit::one(0..blank.len(), filled));
        }
        let (mut drafts, order) = (Vec::from_iter(drafts), self.order());
        drafts.sort_by_cached_key(|draft| order.map(|order| order(draft.pair())));
        self.edited(|text, list, items| {
            let style = Style::of(text, list, items);
            let Some(last) = items.last() else { return Some(style.first_entry(drafts[0])) };
            let mut insertions: BTreeMap<usize, String> = BTreeMap::new();
            for draft in drafts {
                let (entry, gap) = (style.entry(draft), style.gap());
                let next = order.and_then(|order| {
                    let is_before = |one: &Entry| order(one.pair()) <= order(draft.pair());
                    self.entries.get(self.entries.partition_point(is_before))
                });
                let (at, inserted) = match next.map(|next| next.index) {
                    Some(0) => (items[0].span.start, format!("{entry},{gap}")),
                    Some(index) => (items[index - 1].span.end, format!(",{gap}{entry}")),
                    None => (last.span.end, format!(",{gap}{entry}")),
                };
                insertions.entry(at).or_default().push_str(&inserted);
            }
            Some(Edit(insertions.into_iter().map(|(at, text)| (at..at, text)).collect()))
        })
    }

    /// Removes an entry. This undoes [`Self::adding_all`] byte for byte.
    pub fn removing(&self, entry: &Entry) -> Result<Edit, String> {
        self.edited(|text, list, items| {
            let own = &items[entry.index].span;
            let span = match (entry.index, items.get(1)) {
                (0, Some(next)) => own.start..next.span.start,
                (0, None) if text[own.clone()].contains('\n') => {
                    list.span.start + 1..list.span.end - 1
                }
                (0, None) => own.start - space_before(text, own.start).len()..own.end,
                (index, _) => items[index - 1].span.end..own.end,
            };
            Some(Edit::one(span, String::new()))
        })
    }

    pub fn renewing(
        &self,
        entry: &Entry,
        since: Option<Date>,
        until: Date,
    ) -> Result<Edit, String> {
        self.edited(|text, _, items| {
            let own = &items[entry.index];
            let since = since.map(|day| set_or_add(text, own, ("since", &day), "expiresOn"));
            let edits = since.into_iter().chain([set(own, &["expiresOn"], &until)]);
            Some(Edit(edits.collect::<Option<_>>()?))
        })
    }

    /// Points an entry at another suite and test id, and makes it a family's entry if `is_family`
    /// is set.
    pub fn retargeting(
        &self,
        entry: &Entry,
        (suite, test_id): (&str, &str),
        is_family: bool,
    ) -> Result<Edit, String> {
        self.edited(|text, _, items| {
            let own = &items[entry.index];
            let fields = [("suite", entry.pair().0, suite), ("testId", entry.pair().1, test_id)];
            let changed = fields.into_iter().filter(|(_, old, new)| old != new);
            let edits = changed.map(|(name, _, new)| set(own, &[name], &new));
            let family = (is_family && !entry.is_family)
                .then(|| set_or_add(text, own, ("family", &true), "owner"));
            Some(Edit(edits.chain(family).collect::<Option<_>>()?))
        })
    }

    pub fn requiring(&self, entry: &Entry, passes: usize) -> Result<Edit, String> {
        let path = ["recovery", "requiredPasses"];
        self.edited(|_, _, items| Some(Edit(vec![set(&items[entry.index], &path, &passes)?])))
    }

    /// The problem that keeps it from being edited at all.
    pub fn obstacle(&self) -> Option<&Problem> {
        let is_blocking = |code| [Code::InputMalformed, Code::DuplicateKey].contains(&code);
        self.problems.iter().find(|one| self.text.is_none() || is_blocking(one.code))
    }

    /// Makes the edit that `change` returns, given the text, the `quarantines` list and its items.
    /// The edit is refused if it would add an error to the register.
    fn edited(
        &self,
        change: impl FnOnce(&str, &Node, &[Node]) -> Option<Edit>,
    ) -> Result<Edit, String> {
        if let Some(problem) = self.obstacle() {
            let line = self.text.as_ref().map(|_| problem.range.start.line_number());
            let place = line.map(|line| format!("mend line {line} first: "));
            return Err(place.unwrap_or_default() + &problem.message);
        }
        let text = self.text().unwrap_or_default();
        let root = json::parse(text).0;
        let edit = match root.get("quarantines") {
            Some(list @ Node { value: Value::List(items), .. }) => change(text, list, items),
            _ => None,
        };
        let edit =
            edit.ok_or("a field that the change needs is missing; see `flakesight check`")?;

        let changed = Self::from_text(&self.after(&edit));
        // Removing the entry of a failing test from a snapshot is allowed, so that problem is not
        // counted.
        let errors = |register: &Self| {
            let all = register.problems.iter();
            let errors = all.filter(|problem| problem.code != Code::UnquarantinedFailure);
            errors.map(|problem| problem.message.clone()).collect::<Vec<String>>()
        };
        let (before, after) = (errors(self), errors(&changed));
        let new = after.iter().filter(|_| after.len() > before.len());
        match new.min_by_key(|message| before.contains(message)) {
            Some(message) => Err(format!("the change would make it invalid: {message}")),
            None => Ok(edit),
        }
    }

    /// How the entries are sorted, if in one of the usual ways.
    fn order(&self) -> Option<EntryOrder> {
        let orders: [EntryOrder; 3] = [
            |(suite, id)| [suite, id].map(str::to_owned),
            |(suite, id)| [suite, id].map(str::to_lowercase),
            |(suite, id)| [id, suite].map(str::to_owned),
        ];
        let is_kept =
            |order: &EntryOrder| self.entries.is_sorted_by_key(|entry| order(entry.pair()));
        orders.into_iter().find(is_kept)
    }
}

fn set(record: &Node, path: &[&str], value: &impl serde::Serialize) -> Option<(Span, String)> {
    let node = path.iter().try_fold(record, |node, name| node.get(name))?;
    Some((node.span.clone(), safe::json_line(value)))
}

/// Sets a field. If the record lacks it, it is inserted before the field `next`, with the same
/// spacing.
fn set_or_add(
    text: &str,
    record: &Node,
    (name, value): (&str, &impl serde::Serialize),
    next: &str,
) -> Option<(Span, String)> {
    set(record, &[name], value).or_else(|| {
        let Value::Object(members) = &record.value else { return None };
        let next = members.iter().find(|member| member.key == next)?;
        let (at, colon) = (next.key_span.start, &text[next.key_span.end..next.node.span.start]);
        Some((
            at..at,
            format!("\"{name}\"{colon}{},{}", safe::json_line(value), space_before(text, at)),
        ))
    })
}
