//! What may go wrong in `sync`. Each fault gets a clear message, and loses nothing.

use crate::support::*;
use crate::sync::{counts, job, record};

#[track_caller]
fn check(done: Done, code: i32, words: &[&str]) -> String {
    assert_eq!(done.code, code, "{}", done.stderr);
    assert!(words.iter().all(|word| done.stderr.contains(word)), "{}", done.stderr);
    done.stdout
}

#[test]
fn without_a_repository_or_a_remote_it_says_so() {
    let project = Project::with_source();
    project.remove(".git");
    project.run("sync").assert_refused(&["needs a git repository"]);
    project.git("init --quiet");
    project.run("sync").assert_refused(&["no remote \"origin\"", "git remote add"]);
    project.run("sync --remote=--upload-pack=x").assert_refused(&["no remote"]);
    project.git("remote add origin ../nowhere.git");
    project.run("sync").assert_refused(&["cannot be fetched from \"origin\"", "nowhere.git"]);
    project.git("init --quiet --bare ../nowhere.git");
    record(&project, 0, FAIL, "abc");
    assert_eq!(counts(&project, ""), [0, 1]);

    project.write("flakesight.toml", "history = false");
    check(project.run("sync"), 2, &["history is false"]);
}

#[cfg(unix)]
#[test]
fn without_permission_to_push_it_still_pulls() {
    let team = Team::new();
    job(&team, 0, FAIL, "abc");
    let project = team.clone();
    record(&project, 1, PASS, "abc");
    project
        .write("../refuse", "echo 'remote: Write access to repository not granted.' >&2; exit 1");
    let command = format!("sh {}", project.root.with_file_name("refuse").display());
    let config = project.read(".git/config");
    project.write(".git/config", format!("{config}[remote \"origin\"]\nreceivepack = {command}\n"));

    let words = ["you may not write to refs/flakesight/history", "contents: write", "not granted"];
    assert_eq!(check(project.run("sync"), 0, &words), "Pulled 1 report. Pushed 0 reports.\n");
    check(project.run("sync --push"), 2, &words);
    project.write(".git/config", config);
    assert_eq!(counts(&project, ""), [0, 1]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_remote_that_hangs_is_given_up_on() {
    let team = Team::new();
    let project = team.clone();
    record(&project, 0, PASS, "abc");
    let config = project.read(".git/config");
    for (program, step) in [("uploadpack", "git fetch"), ("receivepack", "git push")] {
        let hanging = "\"echo $$ > ../hanging; exec sleep 600 #\"";
        project
            .write(".git/config", format!("{config}[remote \"origin\"]\n{program} = {hanging}\n"));
        check(project.run("sync --timeout 3s"), 2, &["has not answered for 3", step, "--timeout"]);
        let state =
            std::fs::read_to_string(format!("/proc/{}/stat", project.read("../hanging").trim()));
        assert!(state.is_err() || state.unwrap().contains(") Z "));
    }
    project.write(".git/config", config);
    assert_eq!(counts(&project, ""), [0, 1]);
}

#[test]
fn a_ref_that_was_rewritten_is_mended_by_whoever_has_its_runs() {
    let team = Team::new();
    job(&team, 0, FAIL, "abc");
    let earlier = team.tip();
    job(&team, 1, PASS, "abc");
    let laptop = team.clone();
    counts(&laptop, "");
    let blob = team.files()[0].1.clone();
    for (target, lost) in [(&*earlier, 1), ("-d", 2), ("main", 2), (&*blob, 2)] {
        let words = if target == "-d" { [target, HISTORY_REF] } else { [HISTORY_REF, target] };
        team.remote.git(&format!("update-ref {}", words.join(" ")));
        let said =
            check(laptop.run("sync"), 0, &["was rewritten", &format!("lacks {lost} report")]);
        assert!(said.contains(&format!("Pushed {lost} report")), "{target}: {said}");
        let fresh = team.clone();
        assert_eq!([counts(&fresh, ""), counts(&laptop, "")], [[2, 0], [0, 0]]);
        assert_eq!(fresh.verdict(), "flaky 1/2");
    }
}

#[test]
fn a_bad_item_is_named_and_hides_no_other() {
    let team = Team::new();
    job(&team, 0, FAIL, "abc");
    let laptop = team.clone();
    counts(&laptop, "");
    let (damaged, _) = team.files().into_iter().find(|it| it.0.starts_with("v1/runs/")).unwrap();
    job(&team, 1, PASS, "abc");
    let with_right_name = |text: &str| {
        format!("v1/runs/2020-01-01/{:032x}.json", xxhash_rust::xxh3::xxh3_128(text.as_bytes()))
    };
    team.tamper(|files| {
        let good = files.read(&damaged);
        files.write(&damaged, good.replace("\"fail\"", "\"pass\""));
        for bad in [good.replace("\"exceptions\":[[0,", "\"exceptions\":[[9,"), "[1".to_owned()] {
            files.write(with_right_name(&bad), bad);
        }
        files.write("v1/runs/huge.json", vec![b' '; 64 * 1024 * 1024 + 1]);
        files.write("v2/anything", "of a later release");
    });

    let reasons = [
        "not what its name says",
        "does not fit its report",
        "larger than the limit",
        "newer flakesight",
    ];
    let said = check(team.clone().run("sync --pull"), 0, &[&reasons[..], &[&damaged]].concat());
    assert_eq!(said, "Pulled 1 report.\n");
    assert_eq!(team.clone().json("sync")["refused"], 4);

    assert_eq!(check(laptop.run("sync"), 0, &reasons), "Pulled 1 report. Pushed 1 report.\n");
    let done = team.clone().run("sync --pull");
    assert_eq!((&*done.stdout, done.stderr.lines().count()), ("Pulled 2 reports.\n", 1));
    assert!(team.remote.git(&format!("ls-tree {HISTORY_REF}")).contains("v2"));
}

#[test]
fn runs_whose_details_are_gone_are_taken_without_them() {
    let team = Team::new();
    job(&team, 0, FAIL, "abc");
    job(&team, 1, PASS, "abc");
    let squashed = team.remote.git(&format!("commit-tree -m squashed {HISTORY_REF}^{{tree}}"));
    team.remote.git(&format!("update-ref {HISTORY_REF} {}", squashed.trim()));
    let project = team.clone();
    check(project.run("sync"), 0, &["its runs lack their details", "it is missing"]);
    assert_eq!(project.verdict(), "flaky 1/2");
}
