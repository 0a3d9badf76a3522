//! The runners of Python, JavaScript, Ruby and PHP.

use super::{ProjectFolder, Retries, Runner, Step, run, unless};
use crate::source::Language;

const PYTHON_FILES: &[&str] = &[
    "pytest.ini",
    ".pytest.ini",
    "pytest.toml",
    "pyproject.toml",
    "tox.ini",
    "setup.cfg",
    "setup.py",
    "requirements*.txt",
    "Pipfile",
];

pub fn python(folder: &ProjectFolder) -> Option<Runner> {
    let is_project = folder.path.is_empty()
        || folder.file(PYTHON_FILES).is_some()
        || folder.file(&["manage.py"]).is_some();
    let below =
        || folder.below.iter().map(|path| &path[folder.path.len()..]).take_while(|_| is_project);
    let is_named = |path: &str, start: &str| {
        path.rsplit('/').next().is_some_and(|name| name.starts_with(start) && name.ends_with(".py"))
    };
    // At the top of a monorepo, the tests below are those of its packages.
    let is_in_a_package = |path: &&str| {
        let above = path.match_indices('/').map(|(at, _)| folder.path_of(&path[..=at]));
        above
            .flat_map(|above| {
                PYTHON_FILES.iter().chain(&["manage.py"]).map(move |name| format!("{above}{name}"))
            })
            .any(|file| folder.below.binary_search_by(|other| (**other).cmp(&file)).is_ok())
    };
    let own =
        |start| below().filter(|path| is_named(path, start)).find(|path| !is_in_a_package(path));

    let sign = folder
        .file(&PYTHON_FILES[..3])
        .or(folder.file_with(PYTHON_FILES, &["pytest"]))
        .or_else(|| own("conftest"));
    if let Some(sign) = sign {
        return Some(pytest(folder, sign));
    }
    let test = own("test")?;
    let runner = folder.runner("unittest", Language::Python, test);
    let install = run("pip install unittest-xml-reporting");
    if folder.file(&["manage.py"]).is_some() {
        let settings = below().find(|path| is_named(path, "settings")).unwrap_or("settings.py");
        let lines = "TEST_RUNNER = \"xmlrunner.extra.djangotestrunner.XMLTestRunner\"\nTEST_OUTPUT_DIR = \"reports\"";
        let steps = vec![install, folder.add(settings, None, lines)];
        return Some(Runner {
            writes_reports: folder.has(settings, &["xmlrunner"]),
            steps,
            ..runner
        });
    }
    // Discovery goes only into packages.
    let is_plain =
        |name: &&str| name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    let top = test.split_once('/').map(|(top, _)| top).filter(is_plain);
    let start = top
        .filter(|top| !below().any(|path| path == format!("{top}/__init__.py")))
        .map(|top| format!(" -s {top}"));
    let steps = vec![
        install,
        run(&format!(
            "python -m xmlrunner discover{} -o reports --outsuffix ''",
            start.unwrap_or_default()
        )),
    ];
    Some(if folder.has(test, &["unittest"]) {
        Runner { steps, ..runner }
    } else {
        pytest(folder, test)
    })
}

fn pytest(folder: &ProjectFolder, sign: &str) -> Runner {
    // In pytest's own order, each with its section.
    let homes = [
        ("pytest.toml", "[pytest]"),
        ("pytest.ini", "[pytest]"),
        (".pytest.ini", "[pytest]"),
        ("pyproject.toml", "[tool.pytest]"),
        ("pyproject.toml", "[tool.pytest.ini_options]"),
        ("tox.ini", "[pytest]"),
        ("setup.cfg", "[tool:pytest]"),
    ];
    let is_used = |(file, section): &(&str, &str)| {
        folder.file(&[file]).is_some() && (file.contains("pytest") || folder.has(file, &[section]))
    };
    let unused = homes[if folder.file(&["pyproject.toml"]).is_some() { 4 } else { 1 }];
    let (file, section) = homes.into_iter().find(is_used).unwrap_or(unused);
    let option = |option: &str| match (folder.has(file, &["addopts"]), file, section) {
        (true, ..) => folder.add(file, Some("addopts"), option),
        (_, "pytest.toml", _) | (_, _, "[tool.pytest]") => {
            folder.add(file, Some(section), &format!("addopts = [\"{option}\"]"))
        }
        (_, "pyproject.toml", _) => {
            folder.add(file, Some(section), &format!("addopts = \"{option}\""))
        }
        _ => folder.add(file, Some(section), &format!("addopts = {option}")),
    };
    let reruns = [
        run("pip install pytest-rerunfailures"),
        folder.add(file, Some(&format!("addopts in {section}")), "--reruns=2"),
    ];
    Runner {
        writes_reports: folder.has(file, &["--junitxml", "--junit-xml"]),
        steps: vec![option("--junitxml=reports/junit.xml")],
        retries: Retries::Shown(unless(folder.has(file, &["--reruns"]), reruns)),
        ..folder.runner("pytest", Language::Python, sign)
    }
}

pub fn jest(folder: &ProjectFolder) -> Option<Runner> {
    let own = folder.file(&["jest.config.*"]);
    let sign = own.or(folder.file_with(&["package.json"], &["\"jest\"", "react-scripts test"]))?;
    let (section, line) = match own {
        Some(file) if !file.ends_with(".json") => {
            (None, r#"reporters: ["default", ["jest-junit", { addFileAttribute: "true" }]],"#)
        }
        _ => (
            own.is_none().then_some("\"jest\""),
            r#""reporters": ["default", ["jest-junit", { "addFileAttribute": "true" }]]"#,
        ),
    };
    // Create React App refuses the setting.
    let step = match folder.has("package.json", &["react-scripts test"]) {
        true => run("npm test -- --reporters=default --reporters=jest-junit"),
        false => folder.add(sign, section, line),
    };
    let steps = install(folder, "jest-junit").into_iter().chain([step]);
    Some(Runner {
        writes_reports: folder
            .has(sign, &["\"jest-junit\",", "\"jest-junit\"]", "'jest-junit'", "=jest-junit"]),
        steps: steps.collect(),
        retries: Retries::Hidden(Vec::new()),
        ..folder.runner("Jest", Language::JavaScript, sign)
    })
}

pub fn vitest(folder: &ProjectFolder) -> Option<Runner> {
    let sign = folder
        .file(&["vitest.config.*"])
        .or(folder.file_with(&["package.json"], &["\"vitest\""]))?;
    let step = match folder.file(&["vitest.config.*", "vite.config.*"]) {
        Some(file) => folder.add(
            file,
            Some("test"),
            r#"reporters: ["default", "junit"], outputFile: { junit: "reports/vitest.xml" },"#,
        ),
        None => run(
            "npx vitest run --reporter=default --reporter=junit --outputFile.junit=reports/vitest.xml",
        ),
    };
    Some(Runner {
        writes_reports: folder.file_with(&["vite*"], &["'junit'", "\"junit\""]).is_some()
            || folder.has("package.json", &["reporter=junit"]),
        steps: vec![step],
        retries: Retries::Hidden(Vec::new()),
        ..folder.runner("Vitest", Language::JavaScript, sign)
    })
}

pub fn playwright(folder: &ProjectFolder) -> Option<Runner> {
    let own = folder.file(&["playwright.config.*"]);
    let sign = own.or(folder.file_with(&["package.json"], &["\"@playwright/test\""]))?;
    let file = own.unwrap_or("playwright.config.ts");
    let line = r#"reporter: [["list"], ["junit", { outputFile: "reports/playwright.xml", includeRetries: true }]],"#;
    let retries = match folder.has(file, &["includeRetries: true"]) {
        true => Retries::Shown(unless(
            folder.has(file, &["retries"]),
            [folder.add(file, None, "retries: 2,")],
        )),
        false => Retries::Hidden(vec![folder.add(
            file,
            Some("the junit reporter's options"),
            "includeRetries: true",
        )]),
    };
    Some(Runner {
        writes_reports: folder.has(file, &["'junit'", "\"junit\""]),
        steps: vec![folder.add(file, None, line)],
        retries,
        ..folder.runner("Playwright", Language::JavaScript, sign)
    })
}

pub fn mocha(folder: &ProjectFolder) -> Option<Runner> {
    let own = folder.file(&[".mocharc*"]);
    let sign = own.or(folder.file_with(&["package.json"], &["\"mocha\""]))?;
    // mocha-junit-reporter does not start under Mocha 12, while Mocha's own reporter works in all.
    Some(Runner {
        writes_reports: folder.has(
            sign,
            &[
                ": mocha-junit",
                "\": \"mocha-junit",
                "'mocha-junit",
                "reporter mocha-junit",
                "=mocha-junit",
                "xunit",
            ],
        ),
        steps: vec![run("npx mocha --reporter xunit --reporter-option output=junit.xml")],
        retries: Retries::Hidden(Vec::new()),
        ..folder.runner("Mocha", Language::JavaScript, sign)
    })
}

pub fn node_test(folder: &ProjectFolder) -> Option<Runner> {
    let sign = folder.file_with(&["package.json"], &[" --test ", " --test\""])?;
    let flags = "--test-reporter=spec --test-reporter-destination=stdout --test-reporter=junit --test-reporter-destination=junit.xml";
    Some(Runner {
        writes_reports: folder.has(sign, &["reporter=junit", "reporter junit"]),
        steps: vec![folder.add(sign, Some("the test script, after --test"), flags)],
        ..folder.runner("node:test", Language::JavaScript, sign)
    })
}

/// With the package manager whose lock file is there.
fn install(folder: &ProjectFolder, package: &str) -> Vec<Step> {
    let manager = match folder.file(&["pnpm-lock.yaml", "yarn.lock"]) {
        Some("yarn.lock") => "yarn add --dev",
        Some(_) => "pnpm add --save-dev",
        None => "npm install --save-dev",
    };
    unless(
        folder.has("package.json", &[&format!("\"{package}\":")]),
        [run(&format!("{manager} {package}"))],
    )
}

pub fn rspec(folder: &ProjectFolder) -> Option<Runner> {
    let sign =
        folder.file(&[".rspec"]).or(folder.file_with(&["Gemfile", "*.gemspec"], &["rspec"]))?;
    let line = "--format progress --format RspecJunitFormatter --out reports/rspec.xml";
    Some(Runner {
        writes_reports: folder.has(".rspec", &["RspecJunitFormatter"]),
        steps: gem(folder, "rspec_junit_formatter")
            .into_iter()
            .chain([folder.add(".rspec", None, line)])
            .collect(),
        retries: if folder.has("Gemfile", &["rspec-retry"]) {
            Retries::Hidden(Vec::new())
        } else {
            Retries::Absent
        },
        ..folder.runner("RSpec", Language::Ruby, sign)
    })
}

pub fn minitest(folder: &ProjectFolder) -> Option<Runner> {
    const HELPER: &str = "test/test_helper.rb";
    let is_listed =
        folder.below.binary_search_by(|path| (**path).cmp(&folder.path_of(HELPER))).is_ok();
    let has_helper = is_listed && folder.has(HELPER, &["minitest", "rails/test_help"]);
    let sign = has_helper
        .then_some(HELPER)
        .or(folder.file_with(&["Gemfile", "*.gemspec"], &["minitest"]))?;
    let lines = "require \"minitest/reporters\"\n\
                 Minitest::Reporters.use! [Minitest::Reporters::DefaultReporter.new, Minitest::Reporters::JUnitReporter.new]";
    Some(Runner {
        writes_reports: folder.has(HELPER, &["JUnitReporter", "minitest/ci"]),
        steps: gem(folder, "minitest-reporters")
            .into_iter()
            .chain([folder.add(HELPER, None, lines)])
            .collect(),
        retries: if folder.has("Gemfile", &["minitest-retry"]) {
            Retries::Hidden(Vec::new())
        } else {
            Retries::Absent
        },
        ..folder.runner("Minitest", Language::Ruby, sign)
    })
}

fn gem(folder: &ProjectFolder, name: &str) -> Vec<Step> {
    let command = match folder.file(&["Gemfile"]) {
        Some(_) => format!("bundle add {name} --group test"),
        None => format!("gem install {name}"),
    };
    unless(folder.has("Gemfile", &[name]), [run(&command)])
}

pub fn phpunit(folder: &ProjectFolder) -> Option<Runner> {
    let own = folder.file(&["phpunit.xml", "phpunit.dist.xml", "phpunit.xml.dist"]);
    let sign = own.or(folder.file_with(&["composer.json"], &["phpunit/phpunit"]))?;
    let step = match own {
        Some(file) if folder.has(file, &["<logging>"]) => {
            folder.add(file, Some("<logging>"), r#"<junit outputFile="reports/junit.xml"/>"#)
        }
        Some(file) => folder.add(
            file,
            Some("<phpunit>"),
            r#"<logging><junit outputFile="reports/junit.xml"/></logging>"#,
        ),
        None => run("vendor/bin/phpunit --log-junit reports/junit.xml tests"),
    };
    Some(Runner {
        writes_reports: folder.has(sign, &["<junit ", "type=\"junit\"", "--log-junit"]),
        steps: vec![step],
        ..folder.runner("PHPUnit", Language::Php, sign)
    })
}
