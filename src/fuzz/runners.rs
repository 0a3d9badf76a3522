//! Fuzzes what `flakesight run` parses: a test command, and what the runner then prints and reports.

use super::{NOW, show_and_export};
use crate::runners::launch::{ProcessOutput, Request, SelectedTest, ShownOutput};
use crate::runners::{TestCommand, launchers};
use crate::store::{Route, Store};

/// The first line is a command, and the rest is every file of its project, such as `package.json`.
/// Splitting the command at the runner's arguments loses no word of it.
pub fn command(bytes: &[u8]) {
    let input = String::from_utf8_lossy(bytes);
    let (line, file) = input.split_once('\n').unwrap_or((&input, ""));
    let words = Vec::from_iter(line.split(' ').map(str::to_owned));
    let read = &|_: &str| Some(file.to_owned());
    let command = TestCommand::parse(&words, None, read);

    let rebuilt = command.with_arguments(&command.arguments);
    let typed =
        words.iter().skip(command.variables.len() + usize::from(!command.variables.is_empty()));
    let is_word = |word: &&String| *word != "--";
    assert!(typed.filter(is_word).eq(rebuilt.iter().filter(is_word)), "{rebuilt:?}");
    command.output_files().for_each(drop);

    let Some(launcher) = command.launcher else { return };
    let TestCommand { arguments, earlier_words, .. } = &command;
    for (only, seed) in [(None, None), (None, Some(1)), (Some(&[][..]), None)] {
        launcher.launch(&Request { arguments, earlier_words, only, seed, read, ..request() });
    }
}

/// The first line names a runner. The rest is both its output and each file that its reporter writes.
/// The results can be stored and shown, and each test in them can be asked for again.
pub fn output(bytes: &[u8]) {
    let mut lines = bytes.split_inclusive(|&byte| byte == b'\n');
    let name = lines.next().unwrap_or_default();
    let Some(launcher) = launchers().find(|one| one.name().as_bytes() == name.trim_ascii()) else {
        return;
    };
    let mut listener = launcher.launch(&request()).listener;
    lines.for_each(|line| listener.on_line(line, &mut ShownOutput::default()));
    let (read, run_program) =
        (&|_: &str| bytes[name.len()..].to_vec(), &|_: &str, _: &[&str]| None);
    let results =
        listener.finish(ProcessOutput { read, interrupted_at: None, reports: vec![], run_program });

    let mut store = Store::default();
    for (number, part) in results.parts.iter().enumerate() {
        let origin = store.origin(&format!("{number}.xml"), "", NOW);
        store.change(|writer, _| writer.ingest(&part.report, &origin, Route::Scan));
    }
    show_and_export(store);
    for (id, execution) in results.executions() {
        launcher.launch(&Request { only: Some(&[SelectedTest::of(id, execution)]), ..request() });
    }
}

fn request() -> Request<'static> {
    Request {
        arguments: &[],
        earlier_words: &[],
        only: None,
        experiment: None,
        may_wait: false,
        seed: None,
        bypasses_cache: false,
        runs_to_the_end: true,
        has_colours: false,
        folder: "/shop",
        scratch: "/scratch",
        variable: &|_| None,
        read: &|_| None,
    }
}
