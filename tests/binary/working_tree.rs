//! The working tree is what git takes it to be. Real git makes the repositories.

use std::collections::BTreeSet;

use serde_json::json;

use crate::support::*;

/// With `test_m.py` committed.
fn repository() -> Project {
    let project = Project::with_source();
    project.git("init");
    project.commit("test_m.py");
    project
}

/// A workspace in `folder` of the repository.
fn inside(mut project: Project, folder: &str) -> Project {
    project.root.push(folder);
    project.write_earlier("flakesight.toml", "", 3600);
    project.write_earlier("test_m.py", SOURCE, 3600);
    project
}

/// The verdict on a failure and a pass, between which `path` was edited.
fn verdict_after_edit(project: &Project, path: &str) -> String {
    project.write_earlier(path, "before", 100);
    project.write("junit.xml", recent_report(90, FAIL, PASS));
    project.check("");
    project.write_earlier(path, "after", 80);
    project.write("junit.xml", recent_report(70, PASS, PASS));
    project.verdict()
}

/// Writes the files during a run, and gives those that `doctor` takes for a part of the tree.
fn seen_of(project: &Project, paths: &str) -> BTreeSet<String> {
    paths.split(' ').for_each(|path| project.write_earlier(path, "new", 30));
    project.write("junit.xml", recent_report(60, PASS, PASS));
    items(&project.json("doctor")["writtenByRun"]).map(|it| text(&it["path"]).to_owned()).collect()
}

#[track_caller]
fn check_agrees_with_git(project: &Project, paths: &str, expected: &str) {
    let seen = seen_of(project, paths);
    let listed = project.git("ls-files --cached --others --exclude-standard");
    let of_git = listed.lines().filter(|path| paths.split(' ').any(|own| own == *path));
    assert_eq!(seen, of_git.map(str::to_owned).collect());
    assert_eq!(Vec::from_iter(seen).join(" "), expected);
}

fn passed_over(project: &Project) -> String {
    project.json("doctor")["passedOver"].to_string()
}

#[test]
fn an_edit_to_a_tracked_file_counts_whatever_its_name() {
    for path in ["local.env", "data/deep/prices.csv", "build/rates.json", "access.log"] {
        for (is_tracked, verdict) in [(true, "fixed 1/2"), (false, "flaky 1/2")] {
            let project = repository();
            project.write_earlier(".gitignore", "*.env\ndata/\n", 3600);
            project.write(path, "");
            if is_tracked {
                project.commit(path);
            }
            assert_eq!(verdict_after_edit(&project, path), verdict, "{path}");
        }
    }
}

#[test]
fn dot_ignore_and_the_register_stay_out_although_they_are_tracked() {
    for path in ["timings.json", "quarantine.json"] {
        let project = repository();
        project.write_earlier(".ignore", "timings.json", 3600);
        project.write(path, "");
        project.commit(path);
        assert_eq!(verdict_after_edit(&project, path), "flaky 1/2", "{path}");
    }
}

#[test]
fn every_kind_of_index_is_read() {
    for (init, change) in [
        ("init", "update-index --index-version 4"),
        ("init", "update-index --split-index"),
        ("init", "update-index --untracked-cache"),
        ("init", "sparse-checkout set --sparse-index data"),
        ("init --object-format=sha256", "status"),
    ] {
        let project = Project::with_source();
        project.git(init);
        project.write_earlier(".gitignore", "*.csv", 3600);
        let paths = "data/a.csv data/b.csv data/c.csv data/d.csv";
        paths.split(' ').for_each(|path| project.write(path, ""));
        project.write_earlier("far/e.csv", "", 3600);
        project.commit("data/a.csv data/b.csv far");
        project.git("config splitIndex.maxPercentChange 100");
        project.git(change);
        project.git("rm --cached data/b.csv");
        project.git("add --force --intent-to-add data/c.csv");
        check_agrees_with_git(&project, paths, "data/a.csv data/c.csv");
    }
}

#[test]
fn patterns_and_their_precedence_are_git_s() {
    let top = repository();
    top.write("../all", "*.user\n*.kept\n");
    top.write("../more", format!("[core]\nexcludesFile = {:?}\n", top.root.join("../all")));
    top.write("../config/user", "[include]\npath = ../more\n");
    top.write(".git/info/exclude", "*.local\n!a.kept\n/apps/web/x.txt\n");
    top.write(".gitignore", "*.tmp\n!b.local\n/y.txt\ngen/\n*.{c1,c2}\nn[0-9]\n");
    top.write("apps/.gitignore", "web/z.txt\n!c.tmp\n");
    top.git("config core.ignoreCase true");
    let project = inside(top, "apps/web");
    project.write_earlier(".gitignore", "!d.tmp\n!gen/b.txt\n", 3600);
    project.write("gen/a.txt", "");
    project.commit("gen/a.txt");
    check_agrees_with_git(
        &project,
        "a.user a.kept b.kept a.local b.local x.txt y.txt z.txt a.tmp B.TMP c.tmp d.tmp gen/a.txt gen/b.txt a.c1 n1",
        "a.c1 a.kept b.local c.tmp d.tmp gen/a.txt y.txt",
    );
}

#[test]
fn a_linked_worktree_has_its_own_index_and_the_shared_rules() {
    let mut project = repository();
    project.write(".git/info/exclude", "*.local");
    project.write("../config/git/ignore", "*.user");
    project.git("worktree add ../linked");
    project.root.set_file_name("linked");
    project.write_earlier("test_m.py", SOURCE, 3600);
    project.write_earlier(".git", &project.read(".git"), 3600);
    project.write("b.local", "");
    project.commit("b.local");
    check_agrees_with_git(&project, "a.txt a.user a.local b.local", "a.txt b.local");
}

#[test]
fn a_home_folder_that_ignores_everything_hides_no_project() {
    for rules in ["*", "/*\n!/.profile", "*\n!*/", "code/"] {
        let home = Project::empty();
        home.git("init");
        home.write(".gitignore", rules);
        let project = inside(home, "code/shop");
        assert_eq!(verdict_after_edit(&project, "cart.py"), "fixed 1/2", "{rules}");
        assert!(passed_over(&project).contains("it would hide the whole workspace"));
    }
    let project = repository();
    project.write("../config/git/ignore", "*");
    assert_eq!(verdict_after_edit(&project, "cart.py"), "fixed 1/2");
}

#[test]
fn a_repository_s_own_excludes_file_must_lie_in_it() {
    for (file, verdict) in [(".git/mine", "flaky 1/2"), ("../mine", "fixed 1/2")] {
        let project = repository();
        project.write(file, "*.tmp");
        project.git(&format!("config core.excludesFile {file}"));
        assert_eq!(verdict_after_edit(&project, "a.tmp"), verdict);
        assert_eq!(passed_over(&project).contains("outside the repository"), file == "../mine");
    }
}

#[test]
fn a_submodule_is_part_of_the_tree_under_its_own_rules() {
    let (library, project) = (repository(), repository());
    library.write(".gitignore", "*.env");
    library.write("a.env", "");
    library.git("rm test_m.py");
    library.commit(".gitignore a.env");
    std::fs::rename(&library.root, project.root.with_file_name("library")).unwrap();
    project.git("-c protocol.file.allow=always submodule add ../library lib");
    project.write(".gitignore", "lib\n*.tmp");
    for path in [".gitignore", ".gitmodules", "lib/.gitignore", "lib/.git"] {
        project.write_earlier(path, &project.read(path), 3600);
    }
    let seen = seen_of(&project, "a.tmp lib/a.tmp lib/a.env lib/b.env");
    assert_eq!(Vec::from_iter(seen), ["lib/a.env", "lib/a.tmp"]);
}

#[test]
fn a_nested_worktree_gives_neither_sources_nor_runs() {
    for rules in ["", "trees/"] {
        let project = repository();
        project.write_earlier(".gitignore", rules, 3600);
        project.git("worktree add trees/fix");
        project.write("trees/fix/junit.xml", recent_report(200, PASS, RETRIED));
        assert_eq!(verdict_after_edit(&project, "trees/fix/cart.py"), "flaky 1/2");
        assert_eq!(project.check(""), ["test_m.py:1 warning flaky"]);
    }
}

#[test]
fn the_worktrees_in_a_bare_repository_s_folder_are_the_project() {
    let mut project = repository();
    std::fs::rename(&project.root, project.root.with_file_name("origin")).unwrap();
    project.root.set_file_name("bare");
    project.write(".git", "gitdir: .bare");
    project.git("clone --bare ../origin .bare");
    project.git("worktree add main");
    project.write("main/junit.xml", report(1, RETRIED, PASS));
    assert_eq!(project.check(""), ["main/test_m.py:1 warning flaky"]);
}

#[test]
fn a_run_in_a_copy_whose_edits_are_not_seen_ran_unknown_code() {
    for (command, rules, settings) in [
        ("worktree add copy", "", "reports = ['copy/junit.xml']"),
        ("worktree add copy", "copy", "reports = ['copy/junit.xml']"),
        ("clone . copy", "copy", ""),
        ("checkout-index --all --prefix=copy/", "copy", ""),
    ] {
        let project = repository();
        project.write_earlier(".gitignore", rules, 3600);
        project.write_earlier("flakesight.toml", settings, 3600);
        project.write_earlier("setup.cfg", "", 3600);
        project.git(if command.starts_with("checkout") { "add setup.cfg" } else { "status" });
        project.git(command);
        for (seconds, result) in [(90, FAIL), (70, PASS)] {
            project.write_earlier("copy/cart.py", result, seconds + 5);
            project.write("copy/junit.xml", recent_report(seconds, result, PASS));
            project.check("");
        }
        assert_eq!(project.verdict(), "suspect 1/2", "{command}");
    }
}

#[test]
fn the_server_follows_the_index_and_the_rules_from_outside() {
    let project = inside(repository(), "web");
    project.write("../.gitignore", "gen/\n");
    project.write_earlier("gen/deep/prices.csv", "0", 3600);
    project.write("junit.xml", recent_report(550, PASS, RETRIED));
    let mut client = Client::start(&project);
    client.wait_for_message("test_m.py", "test_b failed 1 of 1");
    // The server lists the whole tree once more after it has set its watches. This comes after that.
    project.write("junit.xml", recent_report(390, PASS, RETRIED));
    client.wait_for_message("test_m.py", "test_b failed 2 of 2");
    let mut runs = 2;
    let mut verdict_after_edit = |path: &str| {
        for result in [FAIL, PASS] {
            runs += 1;
            project.write_earlier(path, result, 555 - 80 * runs);
            project.write("junit.xml", recent_report(550 - 80 * runs, result, RETRIED));
            client.wait_for_message("test_m.py", &format!("test_b failed {runs} of {runs}"));
        }
        project.verdict()
    };
    project.git("add --force gen");
    assert_eq!(verdict_after_edit("gen/deep/prices.csv"), "fixed 1/4");
    project.write("../.gitignore", "gen/\n*.tmp\n");
    assert_eq!(verdict_after_edit("a.tmp"), "flaky 2/6");
}

#[test]
fn the_server_leaves_out_a_worktree_that_is_added_while_it_runs() {
    let project = repository();
    project.write("junit.xml", report(1, RETRIED, PASS));
    let mut client = Client::start(&project);
    client.wait_for(&["test_m.py:1 warning flaky"]);
    project.git("worktree add fix");
    project.write("junit.xml", report(2, RETRIED, RETRIED));
    client.wait_for(&["test_m.py:1 warning flaky", "test_m.py:5 warning flaky"]);
}

#[test]
fn a_damaged_index_is_named_and_hides_no_source() {
    let project = repository();
    project.write("junit.xml", report(1, RETRIED, PASS));
    let whole = std::fs::read(project.root.join(".git/index")).unwrap();
    for length in [0, 11, 40, whole.len() / 2, whole.len() - 1] {
        project.write(".git/index", &whole[..length]);
        assert_eq!(project.check(""), ["test_m.py:1 warning flaky"]);
        assert!(passed_over(&project).contains("it is damaged"), "{length}");
    }
}

#[test]
fn patterns_with_many_wildcards_are_matched_quickly() {
    let project = repository();
    let rules = ["**/".repeat(30), "**/*/".repeat(15), "*a".repeat(30), "a*/**/".repeat(15)];
    project.write(".gitignore", rules.map(|start| start + "b\n").concat());
    project.write("a/".repeat(60) + &"a".repeat(100), "");
    project.write("junit.xml", report(1, RETRIED, PASS));
    Client::start(&project).wait_for(&["test_m.py:1 warning flaky"]);
}

#[test]
fn doctor_does_not_advise_ignoring_an_untracked_test_file() {
    let project = Project::empty();
    project.write_earlier("test_m.py", SOURCE, 30);
    assert_eq!(seen_of(&project, "data.txt"), BTreeSet::from(["data.txt".to_owned()]));
}

#[test]
fn doctor_names_the_files_that_a_run_wrote_until_they_are_ignored() {
    let project = repository();
    for path in ["timings.json", "cart.py"] {
        project.write(path, "");
        project.commit(path);
    }
    project.write_earlier("notes.txt", "", 3600);
    let run = |seconds, result| {
        for path in ["db.sqlite", "timings.json", "run.log"] {
            project.write_earlier(path, result, seconds - 5);
        }
        project.write("junit.xml", recent_report(seconds, result, PASS));
        project.json("doctor")["writtenByRun"].clone()
    };
    project.write_earlier("cart.py", "an edit during the run", 190);
    assert_eq!(
        run(200, FAIL),
        json!([{"path": "db.sqlite", "tracked": false}, {"path": "timings.json", "tracked": true}])
    );
    let shown = project.must("doctor");
    assert!(shown.contains("db.sqlite: if the tests write it, add it to .gitignore"), "{shown}");
    assert!(shown.contains("timings.json: if the tests write it, add it to .ignore"), "{shown}");

    project.write_earlier(".gitignore", "db.sqlite", 150);
    project.write_earlier(".ignore", "timings.json", 150);
    assert_eq!([run(100, FAIL), run(50, PASS)], [json!([]), json!([])]);
    assert_eq!(project.verdict(), "flaky 2/3");
}

#[test]
fn a_report_without_a_timestamp_began_its_duration_before_it_was_written() {
    let project = repository();
    project.write_earlier("before.txt", "", 600);
    project.write_earlier("during.txt", "", 100);
    project.write(
        "junit.xml",
        untimed_report(1, PASS, PASS).replace("name='s'", "name='s' time='300'"),
    );
    assert_eq!(
        project.json("doctor")["writtenByRun"],
        json!([{"path": "during.txt", "tracked": false}])
    );
}

#[test]
fn the_git_user_is_the_one_that_git_would_name() {
    let project = Project::with_runs("fp");
    project.git("init");
    project.git("config --unset user.name");
    project.write("../config/work", "[User]\n\tName = \"pay # \\\"ops\\\"\" ; why\n");
    project.write(
        "../config/user",
        "[user]\nname = home\n[includeIf \"gitdir:**/my*/\"]\npath = work\n",
    );
    for (minute, change) in [(1, "status"), (2, "config user.name web")] {
        project.git(change);
        project.must(&format!("register add t{minute} --suite s --evidence-id e"));
    }
    let register: serde_json::Value =
        serde_json::from_str(&project.read("quarantine.json")).unwrap();
    let owners: Vec<_> = items(&register["quarantines"]).map(|it| text(&it["owner"])).collect();
    assert_eq!(owners, ["pay # \"ops\"", "web"]);
}
