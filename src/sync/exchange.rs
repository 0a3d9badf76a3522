//! One `sync`: pulls the runs that the team has, pushes those that it lacks, and prunes the team's
//! history when that is due.

use std::time::{Duration, Instant};

use foldhash::HashSet;
use jiff::{SignedDuration, Timestamp};

use super::mirror::Mirror;
use super::objects::{RefUpdate, Tip};
use super::repository::UserRepository;
use super::transfer::{INTERRUPTED, Remote, RemoteRefusal};
use crate::disk::{Repository, Root};
use crate::history::{Origin, ReportId, Retention};
use crate::model::safe;
use crate::model::words::count;
use crate::running::{Signals, is_clean};
use crate::store::team::{MAX_ITEM_BYTES, PackedItems, ReadItems, TeamHistory};
use crate::workspace::Scanner;

/// Pruning sends the whole history again, so it waits until a run is this long overdue.
const PRUNING_DELAY: SignedDuration = SignedDuration::from_hours(7 * 24);

/// How long a push keeps retrying while other jobs' pushes get there first.
const MAX_PUSH_RETRY_TIME: Duration = Duration::from_secs(600);

/// How often a push may be refused although the ref has not moved. It is worth retrying, since
/// another push may have had the ref locked.
const MAX_REFUSALS: u32 = 5;

const MAX_ITEMS_NAMED: usize = 5;

pub struct SyncPlan<'a> {
    pub remote: &'a str,
    pub pulls: bool,
    pub pushes: bool,
    /// Whether to pull test orders, durations and the text of failures too.
    pub pulls_details: bool,
    /// Whether to push local runs of a clean commit, and the causes that `investigate` found.
    pub pushes_local: bool,
    /// Whether old runs may be pruned. A job on a branch must not prune, because the branch may
    /// have other settings than the team.
    pub may_prune: bool,
    pub timeout: Duration,
    /// Called with the number of items stored so far, and the total.
    pub progress: &'a dyn Fn(usize, usize),
}

/// The result of a sync. `pulled` and `pushed` count reports, as `record` and `history import` do.
#[derive(Default)]
pub struct Synced {
    pub pulled: usize,
    pub pushed: usize,
    pub causes_pulled: usize,
    pub causes_pushed: usize,
    /// The items on the remote that could not be used.
    pub refused: usize,
    pub is_remote_empty: bool,
    pub warnings: Vec<String>,
    /// If the push was denied, a message that names the missing permission.
    pub denial: Option<String>,
    /// The error that stopped the sync. The work that was done before it is kept.
    pub error: Option<String>,
}

struct Exchange<'a> {
    plan: &'a SyncPlan<'a>,
    remote: Remote<'a>,
    scanner: &'a mut Scanner,
    tip: Tip,
    team: TeamHistory,
    synced: Synced,
}

/// Returns `Err` if the sync could not begin. A later failure is in [`Synced::error`].
pub fn sync(root: &Root, scanner: &mut Scanner, plan: &SyncPlan) -> Result<Synced, String> {
    let mirror = &Mirror::open(UserRepository::around(root, plan.remote)?)?;
    let local = plan.pushes_local.then(|| clean_local_runs(root, scanner));
    let signals = &Signals::catch().map_err(|error| format!("Ctrl-C cannot be caught: {error}"))?;
    let remote = Remote { mirror, signals, timeout: plan.timeout };
    let (tip, team, synced) = Default::default();
    let mut exchange = Exchange { plan, remote, scanner, tip, team, synced };
    exchange.read_mirror()?;
    exchange.fetch(plan.pulls && plan.pulls_details)?;
    exchange.synced.is_remote_empty = exchange.tip.id.is_none();
    let error = exchange.pull_and_push(local.as_ref()).err();
    Ok(Synced { error, ..exchange.synced })
}

fn clean_local_runs(root: &Root, scanner: &mut Scanner) -> HashSet<ReportId> {
    let code = scanner.code_state(&[]);
    let commit = Repository::around(root).checked_out().commit.filter(|_| is_clean(root, &code));
    scanner.clean_local_runs(commit.as_deref().map(|commit| (code.tree, commit)))
}

impl Exchange<'_> {
    fn pull_and_push(&mut self, local: Option<&HashSet<ReportId>>) -> Result<(), String> {
        let refused = self.team.refused().map(|(path, why)| (path.to_owned(), why.clone()));
        self.warn_of_items("is passed over", refused.collect());
        if self.team.has_items_of_newer_version() {
            self.warn("has runs from a newer flakesight; upgrade flakesight to take them");
        }
        if self.plan.pulls {
            self.pull()?;
        }
        if self.plan.pushes {
            self.push(local)?;
        }
        Ok(())
    }

    fn fetch(&mut self, with_details: bool) -> Result<(), String> {
        self.remote.fetch(with_details, self.tip.id.is_some())?;
        let lost = self.read_mirror()?;
        if !lost.is_empty() {
            let retention = self.scanner.retention_of(&self.team);
            self.warn_of_loss(lost.iter().filter(|report| retention.keeps(report)).count());
        }
        Ok(())
    }

    /// Reads the mirror's current state, and returns the reports that it no longer has.
    fn read_mirror(&mut self) -> Result<Vec<Origin>, String> {
        let mirror = self.remote.mirror;
        self.tip = mirror.tip()?;
        Ok(self.team.update(&self.tip.items, &|paths| mirror.read(&self.tip, paths)))
    }

    fn pull(&mut self) -> Result<(), String> {
        let Remote { mirror, signals, .. } = self.remote;
        let read: ReadItems = &|paths| mirror.read(&self.tip, paths);
        let progress = |done, total| {
            (self.plan.progress)(done, total);
            !signals.was_received()
        };
        let pulled =
            self.scanner.pull(&self.team, self.plan.pulls_details.then_some(read), &progress)?;
        if signals.was_received() {
            return Err(INTERRUPTED.to_owned());
        }
        (self.synced.pulled, self.synced.causes_pulled) = (pulled.reports, pulled.causes);
        self.warn_of_items("is passed over, so that its runs lack their details", pulled.refused);
        Ok(())
    }

    fn push(&mut self, local: Option<&HashSet<ReportId>>) -> Result<(), String> {
        let mut packed = PackedItems::default();
        let pushed = self.update_ref(false, |exchange| {
            let Exchange { scanner, team, remote, tip, .. } = exchange;
            let retention = scanner.retention_of(team);
            packed = scanner.pack_for(team, &retention, local)?;
            // Unreadable files are dropped from the new commit, so that the warnings about them
            // stop. They stay in the previous commit.
            let removed = team.refused().map(|(path, _)| path).collect();
            let update = RefUpdate::Append { new: &packed.items, removed };
            (!packed.items.is_empty()).then(|| remote.mirror.commit(tip, &update)).transpose()
        })?;
        for Origin { place, .. } in &packed.too_large {
            let why = format!("{place} is not pushed: it would take over {MAX_ITEM_BYTES} bytes");
            self.synced.warnings.push(why);
        }
        if let Err(refusal) = pushed {
            return self.give_up(&refusal);
        }
        (self.synced.pushed, self.synced.causes_pushed) = (packed.reports, packed.causes);
        if packed.items.is_empty() {
            return Ok(());
        }

        self.read_mirror()?;
        if let Err(why) = self.prune().and_then(|pruned| pruned.map_err(|refusal| refusal.0)) {
            self.warn(&format!(
                "still has what is old or forgotten, until a later push drops it: {why}"
            ));
        }
        Ok(())
    }

    /// If pruning is due, replaces the ref with a new root commit that leaves out old runs and
    /// forgotten tests.
    fn prune(&mut self) -> Result<Result<(), RemoteRefusal>, String> {
        if self.retention_if_pruning_is_due().is_none() {
            return Ok(Ok(()));
        }
        self.fetch(true)?;
        self.update_ref(true, |exchange| {
            let Some(retention) = exchange.retention_if_pruning_is_due() else { return Ok(None) };
            let (mirror, tip) = (exchange.remote.mirror, &exchange.tip);
            let rewrite = exchange.team.rewrite(&retention, &|paths| mirror.read(tip, paths));
            let kept = rewrite.kept.iter().map(String::as_str).collect();
            mirror.commit(tip, &RefUpdate::Replace { new: &rewrite.new, kept }).map(Some)
        })
    }

    fn retention_if_pruning_is_due(&mut self) -> Option<Retention> {
        let mut retention = self.scanner.retention_of(&self.team);
        if !self.plan.may_prune {
            retention.horizon = Timestamp::MIN;
        }
        let horizon = retention.horizon.checked_sub(PRUNING_DELAY).unwrap_or(Timestamp::MIN);
        let is_due = self.team.has_runs_beyond(&Retention { horizon, ..retention.clone() })
            || self.team.has_forgotten_evidence();
        // Items from a newer flakesight rule pruning out, since we cannot tell what they refer to.
        (is_due && !self.team.has_items_of_newer_version()).then_some(retention)
    }

    /// Pushes the commit that `prepare` makes, if it makes one. Where another push has come first, it
    /// fetches that and prepares again.
    fn update_ref(
        &mut self,
        with_details: bool,
        mut prepare: impl FnMut(&mut Self) -> Result<Option<String>, String>,
    ) -> Result<Result<(), RemoteRefusal>, String> {
        let mut random = fastrand::Rng::with_seed(getrandom::u64().unwrap_or_default());
        let (started, mut refusals) = (Instant::now(), 0);
        for tries in 1.. {
            let began = Instant::now();
            let Some(commit) = prepare(self)? else { break };
            let Err(refusal) = self.remote.push(&commit, self.tip.id.as_deref())? else { break };
            if refusal.is_for_lack_of_permission() {
                return Ok(Err(refusal));
            }
            // Back off for a random time. Each lost race suggests more competing jobs, so the limit
            // grows.
            let longest = began.elapsed().max(Duration::from_millis(100)) * tries.min(8);
            std::thread::sleep(longest.min(Duration::from_secs(10)).mul_f64(random.f64()));

            let before = self.tip.id.clone();
            self.fetch(with_details)?;
            refusals += u32::from(self.tip.id == before);
            if refusals >= MAX_REFUSALS || started.elapsed() > MAX_PUSH_RETRY_TIME {
                return Ok(Err(refusal));
            }
        }
        Ok(Ok(()))
    }

    fn give_up(&mut self, refusal: &RemoteRefusal) -> Result<(), String> {
        let UserRepository { remote, history_ref, .. } = &self.remote.mirror.repository;
        let (remote, words) = (safe::quoted(remote), &refusal.0);
        if !refusal.is_for_lack_of_permission() {
            return Err(format!(
                "nothing was pushed, because {remote} did not take {history_ref}: {words}"
            ));
        }
        self.synced.denial = Some(format!(
            "nothing was pushed, because you may not write to {history_ref} on {remote}. That needs \
             permission to push to the repository: `contents: write` in GitHub Actions, or a token with \
             `write_repository` in GitLab. Git says: {words}"
        ));
        Ok(())
    }

    fn warn_of_loss(&mut self, reports: usize) {
        if reports > 0 {
            self.warn(&format!(
                "was rewritten, damaged or deleted, and lacks {} that it had. Those that you have \
                 pulled are still in your history, and `flakesight sync` gives them back",
                count(reports, "report")
            ));
        }
    }

    /// Each of `items` is a path and a reason.
    fn warn_of_items(&mut self, effect: &str, items: Vec<(String, String)>) {
        self.synced.refused += items.len();
        for (path, why) in items.iter().take(MAX_ITEMS_NAMED) {
            self.warn(&format!("has {}, which {effect}: {why}", safe::quoted(path)));
        }
        if let Some(more @ 1..) = items.len().checked_sub(MAX_ITEMS_NAMED) {
            self.warn(&format!("has {} that cannot be used", count(more, "more file")));
        }
    }

    /// Adds a warning that starts with the names of the ref and the remote, and ends with `what`.
    fn warn(&mut self, what: &str) {
        let UserRepository { remote, history_ref, .. } = &self.remote.mirror.repository;
        self.synced.warnings.push(format!("{history_ref} on {} {what}", safe::quoted(remote)));
    }
}
