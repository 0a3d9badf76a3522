//! Disjoint sets of numbers, each of which knows its members.

pub struct DisjointSets {
    set_of: Vec<u32>,
    /// The members of each set, under the set's number. It is empty for a set of one, and for a
    /// number that names no set.
    members: Vec<Vec<u32>>,
}

impl DisjointSets {
    pub fn new(count: usize) -> Self {
        Self { set_of: (0..count as u32).collect(), members: vec![Vec::new(); count] }
    }

    pub fn of(&self, number: usize) -> usize {
        self.set_of[number] as usize
    }

    /// All that are in one set with `number`.
    pub fn with(&self, number: usize) -> impl Iterator<Item = usize> {
        let members = &self.members[self.of(number)];
        members.iter().map(|&member| member as usize).chain(members.is_empty().then_some(number))
    }

    /// The members of each set that has more than one.
    pub fn joined(&self) -> impl Iterator<Item = impl Iterator<Item = usize>> {
        (0..self.members.len())
            .filter(|&set| !self.members[set].is_empty())
            .map(|set| self.with(set))
    }

    pub fn join(&mut self, a: usize, b: usize) {
        let mut sets = [self.of(a), self.of(b)];
        sets.sort_by_key(|&set| self.members[set].len());
        let [small, large] = sets;
        if small == large {
            return;
        }
        let moved: Vec<usize> =
            self.with(small).chain(self.members[large].is_empty().then_some(large)).collect();
        self.members[small] = Vec::new();
        for member in moved {
            self.set_of[member] = large as u32;
            self.members[large].push(member as u32);
        }
    }
}
