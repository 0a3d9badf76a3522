//! What a workspace remembers: its ledger, and the store behind it if history is kept.

use crate::disk::Root;
use crate::model::Settings;
use crate::store::{Access, Fault, Ledger, Store};

#[derive(Default)]
pub struct Memory {
    access: Access,
    store: Option<Store>,
    pub ledger: Ledger,
    /// Why the store could not be used when it was last tried.
    pub fault: Option<Fault>,
}

impl Memory {
    pub fn new(access: Access) -> Self {
        Self { access, ..Self::default() }
    }

    /// Takes in the settings and what other processes have stored, and says whether that changed anything.
    pub fn refresh(&mut self, root: &Root, settings: &Settings) -> bool {
        self.wait();
        let is_switched = settings.history != self.store.is_some();
        if is_switched {
            let store = settings.history.then(|| Store::at(root.path(), self.access));
            *self = Self { store, ..Self::new(self.access) };
        }
        match self.store.as_mut().map(|store| store.pull(&mut self.ledger)) {
            Some(Err(fault)) => self.fault.replace(fault.clone()) != Some(fault) || is_switched,
            Some(Ok(true)) => {
                self.fault = None;
                true
            }
            // What a full disk has kept out must not wait for the next report.
            Some(Ok(false)) if matches!(self.fault, Some(Fault::Unavailable(_))) => {
                self.change(|_| ());
                true
            }
            _ => is_switched,
        }
    }

    /// Whether the store is ours to write, and was in order when it was last tried.
    pub fn may_write(&self) -> bool {
        self.access == Access::Write && self.store.is_some() && self.fault.is_none()
    }

    /// Whether it was stored is in [`Self::fault`].
    pub fn change<T>(&mut self, change: impl FnOnce(&mut Ledger) -> T) -> T {
        let result = self.begin_change(change);
        self.wait();
        result
    }

    /// The ledger has the change at once, and the disk after [`Self::wait`].
    pub fn begin_change<T>(&mut self, change: impl FnOnce(&mut Ledger) -> T) -> T {
        self.wait();
        match self.store.as_mut().filter(|_| self.access == Access::Write) {
            Some(store) => store.change(&mut self.ledger, change),
            None => change(&mut self.ledger),
        }
    }

    pub fn wait(&mut self) {
        if let Some(saved) = self.store.as_mut().and_then(Store::wait) {
            self.fault = saved.err();
        }
    }

    /// What is worth a diagnostic. A read-only workspace is not.
    pub fn problem(&self) -> Option<String> {
        let fault = self.fault.as_ref().filter(|fault| **fault != Fault::ReadOnly);
        fault.map(Fault::to_string).or_else(|| self.store.as_ref()?.notice())
    }
}
