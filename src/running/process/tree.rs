//! Finds all the processes that a runner has started, also those that have left its process group.

use std::ffi::OsString;

use foldhash::HashSet;
use sysinfo::{
    Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, Signal, System, UpdateKind,
};

/// Each run sets this environment variable to a value of its own. Child processes inherit it, so it
/// identifies them even after their parent has died.
pub const RUN_ID_VARIABLE: &str = "FLAKESIGHT_RUN";

pub struct ProcessTree {
    /// None where the system's processes cannot be listed.
    system: Option<System>,
    run_id: OsString,
    /// The runner, until it has been seen among the processes.
    child: Option<Pid>,
    /// The processes found so far. Each has its start time, because a process id is used again after
    /// its process has ended.
    members: HashSet<(Pid, u64)>,
}

impl ProcessTree {
    /// `child` is the runner, unless that has ended already.
    pub fn of(child: Option<u32>, run_id: &str) -> Self {
        let (run_id, child) =
            (format!("{RUN_ID_VARIABLE}={run_id}").into(), child.map(Pid::from_u32));
        Self { system: System::new().ok(), run_id, child, members: HashSet::default() }
    }

    /// Sends the signal, if there is one, to all that are still alive, and says whether any is.
    pub fn signal(&mut self, signal: Option<Signal>) -> bool {
        let Self { system: Some(system), run_id, child, members } = self else { return false };
        let wanted =
            ProcessRefreshKind::nothing().without_tasks().with_environ(UpdateKind::OnlyIfNotSet);
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
        members.extend(child.take().and_then(|id| system.process(id)).map(identity));

        let all = system.processes().values();
        let mut others = Vec::from_iter(all.filter(|it| it.status() != ProcessStatus::Zombie));
        let mut alive: Vec<&Process> = Vec::new();
        loop {
            let is_member = |process: &Process| members.contains(&identity(process));
            let belongs = |process: &mut &Process| {
                let parent = process.parent().and_then(|id| system.process(id));
                is_member(process)
                    || parent.is_some_and(is_member)
                    || process.environ().contains(run_id)
            };
            let found = Vec::from_iter(others.extract_if(.., belongs));
            if found.is_empty() {
                break;
            }
            members.extend(found.iter().map(|process| identity(process)));
            alive.extend(found);
        }
        if let Some(signal) = signal {
            // Parents come first. Otherwise a test could go on, and even pass, once a program that it waits for has ended.
            let parent = |process: &&Process| system.process(process.parent()?);
            let depth = |process| {
                std::iter::successors(Some(process), parent).take(system.processes().len()).count()
            };
            alive.sort_by_cached_key(|&process| depth(process));
            // One may just have ended, and Windows has only the signal that kills.
            alive.iter().for_each(|process| _ = process.kill_with(signal));
        }
        !alive.is_empty()
    }
}

fn identity(process: &Process) -> (Pid, u64) {
    (process.pid(), process.start_time())
}
