//! The faults that a test cannot make a real system show without changing its limits.

use notify::event::{Flag, RemoveKind};
use notify::{EventHandler, RecursiveMode, WatcherKind};

use super::*;

const DEADLINE: Duration = Duration::from_secs(20);

/// A system with a fixed number of watches, which tells of each that is set.
struct LimitedWatcher {
    left: usize,
    set: Sender<PathBuf>,
}

impl notify::Watcher for LimitedWatcher {
    fn new<F: EventHandler>(_: F, _: Config) -> notify::Result<Self> {
        Err(notify::Error::generic("made by the tests only"))
    }

    fn watch(&mut self, path: &Path, _: RecursiveMode) -> notify::Result<()> {
        self.left = self.left.checked_sub(1).ok_or(notify::Error::new(ErrorKind::MaxFilesWatch))?;
        self.set.send(path.to_owned()).unwrap();
        Ok(())
    }

    fn unwatch(&mut self, _: &Path) -> notify::Result<()> {
        self.left += 1;
        Ok(())
    }

    fn kind() -> WatcherKind {
        WatcherKind::NullWatcher
    }
}

struct Rig {
    watcher: Watcher,
    told: Receiver<Vec<PathBuf>>,
    set: Receiver<PathBuf>,
}

impl Rig {
    fn new(watches: Option<usize>) -> Self {
        Self::of(watches, false)
    }

    fn of(watches: Option<usize>, are_of_trees: bool) -> Self {
        let ((tell, told), (sender, set)) = (mpsc::channel(), mpsc::channel());
        let backend = move |_| {
            watches
                .map(|left| LimitedWatcher { left, set: sender })
                .ok_or(notify::Error::generic("none"))
        };
        Self {
            watcher: Watcher::start_with(
                are_of_trees,
                move |paths| drop(tell.send(paths)),
                backend,
            ),
            told,
            set,
        }
    }

    /// Asks for `essential` and `others`, waits to be told to scan, and returns the new watches.
    fn watch(&self, essential: &[&str], others: usize) -> Vec<PathBuf> {
        let essential = essential.iter().map(PathBuf::from).collect();
        let others = (0..others).map(|number| PathBuf::from(format!("/other/{number}"))).collect();
        self.watcher.watch(Interest { essential, others, ..Interest::default() });
        self.told.recv_timeout(DEADLINE).unwrap();
        self.set.try_iter().collect()
    }

    fn event(&self, event: Event) {
        self.watcher.0.send(Message::Event(Ok(event))).ok().unwrap();
        self.told.recv_timeout(DEADLINE).unwrap();
    }
}

#[test]
fn after_lost_events_it_scans_and_sets_every_watch_again() {
    let rig = Rig::new(Some(10));
    assert_eq!(rig.watch(&["/w", "/w/a"], 0).len(), 2);
    rig.event(Event::new(EventKind::Other).set_flag(Flag::Rescan));
    assert_eq!(rig.watch(&["/w", "/w/a"], 0).len(), 2);
}

#[test]
fn a_removed_folder_is_watched_again_with_those_below_it() {
    let rig = Rig::new(Some(10));
    let folders = ["/w", "/w/a", "/w/a/b", "/w/ab"];
    rig.watch(&folders, 0);
    rig.event(Event::new(EventKind::Remove(RemoveKind::Folder)).add_path("/w/a".into()));
    assert_eq!(rig.watch(&folders, 0), [PathBuf::from("/w/a"), PathBuf::from("/w/a/b")]);
}

#[test]
fn where_whole_trees_are_watched_only_the_wanted_folders_in_them_count() {
    let rig = Rig::of(Some(10), true);
    assert_eq!(rig.watch(&["/w", "/w/a", "/x/y"], 0), ["/w", "/x/y"].map(PathBuf::from));
    // A folder that has just become wanted needs a scan, but no watch.
    assert_eq!(rig.watch(&["/w", "/w/a", "/w/a/b", "/x/y"], 0).len(), 0);
    let mut event = Event::new(EventKind::Modify(ModifyKind::Any));
    event.paths = vec!["/w/node_modules/m/junit.xml".into(), "/w/a/b/junit.xml".into()];
    rig.watcher.0.send(Message::Event(Ok(event))).ok().unwrap();
    assert_eq!(rig.told.recv_timeout(DEADLINE).unwrap(), [PathBuf::from("/w/a/b/junit.xml")]);
}

#[test]
fn it_keeps_to_its_limit_and_puts_the_essential_first() {
    let set = Rig::new(Some(10_000)).watch(&["/w"], MAX_FOLDERS);
    assert_eq!((set.len(), set[0].to_str()), (MAX_FOLDERS, Some("/w")));
}

#[test]
fn it_polls_when_watches_run_out() {
    let rig = Rig::new(Some(1));
    assert_eq!(rig.watch(&["/w", "/w/a"], 0).len(), 1);
    // With no event and no new watch, only a poll can tell.
    assert_eq!(rig.watch(&["/w", "/w/a"], 0).len(), 0);
}

#[test]
fn it_polls_when_there_is_no_watcher_at_all() {
    assert_eq!(Rig::new(None).watch(&["/w"], 0).len(), 0);
}
