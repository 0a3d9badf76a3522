//! Tests the watcher against a fake backend, for faults that a real system shows only if its limits
//! are changed.

use notify::event::{Flag, RemoveKind};
use notify::{EventHandler, RecursiveMode, WatcherKind};

use super::*;

/// A backend with a fixed number of watches. It sends the path of each new watch to `set`.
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
    watcher: Watcher<LimitedWatcher>,
    wake: WatcherHandle,
    set: Receiver<PathBuf>,
}

fn paths<const N: usize>(names: [&str; N]) -> Vec<PathBuf> {
    names.map(PathBuf::from).into()
}

impl Rig {
    fn new(watches: Option<usize>, are_of_trees: bool) -> Self {
        let (sender, set) = mpsc::channel();
        let limited = watches.map(|left| LimitedWatcher { left, set: sender });
        let backend = |_| limited.ok_or(notify::Error::generic("none"));
        let (watcher, wake) = Watcher::with("/w".into(), are_of_trees, backend);
        Self { watcher, wake, set }
    }

    /// Asks to watch `essential` and a number of other folders. Returns the new watches, and the
    /// paths of the next scan.
    fn watch(&mut self, essential: Vec<PathBuf>, others: usize) -> [Vec<PathBuf>; 2] {
        let others = (0..others).map(|number| PathBuf::from(format!("/w/{number}"))).collect();
        self.watcher.watch(Some(WatchList { essential, others, ..WatchList::default() }));
        [self.set.try_iter().collect(), self.watcher.wait().unwrap()]
    }

    fn event(&mut self, event: Event) -> Vec<PathBuf> {
        self.wake.0.send(WatchMessage::Event(Ok(event))).ok().unwrap();
        self.watcher.wait().unwrap()
    }
}

#[test]
fn after_lost_events_everything_is_looked_at_and_watched_again() {
    let (mut rig, folders) = (Rig::new(Some(10), false), paths(["/w", "/w/a"]));
    let expected = [paths(["/w", "/w/a", "/"]), folders.clone()];
    assert_eq!(rig.watch(folders.clone(), 0), expected);
    assert_eq!(rig.event(Event::new(EventKind::Other).set_flag(Flag::Rescan)), paths(["/w"]));
    assert_eq!(rig.watch(folders, 0), expected);
}

#[test]
fn a_removed_folder_is_watched_again_with_those_below_it() {
    let (mut rig, folders) = (Rig::new(Some(10), false), paths(["/w", "/w/a", "/w/a/b", "/w/ab"]));
    rig.watch(folders.clone(), 0);
    rig.event(Event::new(EventKind::Remove(RemoveKind::Folder)).add_path("/w/a".into()));
    assert_eq!(rig.watch(folders, 0)[0], paths(["/w/a", "/w/a/b"]));
}

#[test]
fn any_file_is_named_with_the_next_report_but_nothing_beside_the_root() {
    let mut rig = Rig::new(Some(10), false);
    rig.watch(paths(["/w"]), 0);
    let mut event = Event::new(EventKind::Modify(ModifyKind::Any));
    event.paths = paths(["/w/data.csv", "/junit.xml", "/w/junit.xml"]);
    assert_eq!(rig.event(event), paths(["/w/data.csv", "/w/junit.xml"]));
}

#[test]
fn where_whole_trees_are_watched_only_the_wanted_folders_in_them_count() {
    let mut rig = Rig::new(Some(10), true);
    assert_eq!(rig.watch(paths(["/w", "/w/a", "/x/y"]), 0)[0], paths(["/w", "/x/y"]));
    // A folder that has just been added to the list needs a scan, but no watch of its own.
    assert_eq!(rig.watch(paths(["/w", "/w/a", "/w/a/b", "/x/y"]), 0), [vec![], paths(["/w/a/b"])]);
    let mut event = Event::new(EventKind::Modify(ModifyKind::Any));
    event.paths = paths(["/w/node_modules/m/junit.xml", "/w/a/b/junit.xml"]);
    assert_eq!(rig.event(event), paths(["/w/a/b/junit.xml"]));
}

#[test]
fn it_keeps_to_its_limit_and_looks_at_the_other_folders_when_it_is_woken() {
    let mut rig = Rig::new(Some(10_000), false);
    let [set, _] = rig.watch(paths(["/w"]), MAX_FOLDERS - 1);
    assert_eq!((set.len(), set[0].to_str()), (MAX_FOLDERS, Some("/w")));
    rig.wake.request_scan("/w/saved.py".into());
    assert_eq!(rig.watcher.wait().unwrap(), paths(["/w/1998", "/w/saved.py"]));
}

#[test]
fn it_polls_when_watches_run_out_or_there_is_no_watcher_at_all() {
    for watches in [Some(0), None] {
        let looked = Rig::new(watches, false).watch(paths(["/w", "/w/a"]), 0);
        assert_eq!(looked, [vec![], paths(["/w"])]);
    }
}
