//! The runners of Java, Kotlin, Go, Rust, C# and C++.

use super::{ProjectFolder, Retries, Runner, run, unless};
use crate::source::Language;

const GRADLE_FILES: &[&str] = &["build.gradle", "build.gradle.kts"];

pub fn surefire(folder: &ProjectFolder) -> Option<Runner> {
    let pom = folder.file(&["pom.xml"])?;
    let reruns = "<surefire.rerunFailingTestsCount>2</surefire.rerunFailingTestsCount>";
    Some(Runner {
        writes_reports: true,
        steps: vec![run("mvn test")],
        retries: Retries::Shown(unless(
            folder.has(pom, &["rerunFailingTestsCount"]),
            [folder.add(pom, Some("<properties>"), reruns)],
        )),
        covers_subfolders: true,
        ..folder.runner("Maven Surefire", Language::Java, pom)
    })
}

pub fn gradle(folder: &ProjectFolder) -> Option<Runner> {
    let build = folder.file(GRADLE_FILES)?;
    let (plugin, retry) = match build.ends_with(".kts") {
        true => (
            r#"id("org.gradle.test-retry") version "1.6.2""#,
            "tasks.withType<Test> { retry.maxRetries.set(2); reports.junitXml.mergeReruns.set(true) }",
        ),
        false => (
            "id 'org.gradle.test-retry' version '1.6.2'",
            "tasks.withType(Test) { retry.maxRetries = 2; reports.junitXml.mergeReruns = true }",
        ),
    };
    let steps = [folder.add(build, Some("plugins"), plugin), folder.add(build, None, retry)];
    Some(Runner {
        writes_reports: true,
        steps: vec![run(if folder.file(&["gradlew"]).is_some() {
            "./gradlew test"
        } else {
            "gradle test"
        })],
        retries: Retries::Shown(unless(folder.has(build, &["maxRetries"]), steps)),
        covers_subfolders: true,
        ..folder.runner("Gradle", Language::Java, build)
    })
}

/// It writes a failure that it retries as a skip.
pub fn testng(folder: &ProjectFolder) -> Option<Runner> {
    let sign = folder
        .file(&["testng.xml"])
        .or(folder.file_with(&["pom.xml", "build.gradle*"], &["org.testng", "useTestNG"]))?;
    Some(Runner {
        writes_reports: true,
        retries: Retries::Hidden(Vec::new()),
        covers_subfolders: true,
        ..folder.runner("TestNG", Language::Java, sign)
    })
}

pub fn go(folder: &ProjectFolder) -> Option<Runner> {
    let module = folder.file(&["go.mod"])?;
    Some(Runner {
        steps: vec![
            run("go install gotest.tools/gotestsum@latest"),
            run("gotestsum --junitfile junit.xml"),
        ],
        retries: Retries::Shown(vec![run(
            "gotestsum --junitfile junit.xml --rerun-fails=2 --packages=./...",
        )]),
        ..folder.runner("go test", Language::Go, module)
    })
}

pub fn nextest(folder: &ProjectFolder) -> Option<Runner> {
    const SETTINGS: &str = ".config/nextest.toml";
    let manifest = folder.file(&["Cargo.toml"])?;
    let by_default = folder.has(SETTINGS, &["profile.default.junit"]);
    let in_ci = !by_default && folder.has(SETTINGS, &["profile.ci.junit"]);
    let writes_reports = by_default || in_ci;
    let setting = unless(
        writes_reports,
        [folder.add(SETTINGS, Some("[profile.default.junit]"), "path = \"junit.xml\"")],
    );
    let retries = [folder.add(SETTINGS, Some("[profile.default]"), "retries = 2")];
    Some(Runner {
        writes_reports,
        steps: setting
            .into_iter()
            .chain([run(if in_ci {
                "cargo nextest run --profile ci"
            } else {
                "cargo nextest run"
            })])
            .collect(),
        retries: Retries::Shown(unless(folder.has(SETTINGS, &["retries"]), retries)),
        covers_subfolders: true,
        ..folder.runner("cargo-nextest", Language::Rust, manifest)
    })
}

pub fn dotnet(folder: &ProjectFolder) -> Option<Runner> {
    let frameworks = [("xUnit", "xunit"), ("NUnit", "NUnit"), ("MSTest", "MSTest")];
    let (name, project) = frameworks
        .into_iter()
        .find_map(|(name, package)| Some((name, folder.file_with(&["*.csproj"], &[package])?)))?;
    let logger = unless(
        folder.has(project, &["JunitXml.TestLogger"]),
        [run("dotnet add package JunitXml.TestLogger")],
    );
    Some(Runner {
        steps: logger.into_iter().chain([run("dotnet test --logger junit")]).collect(),
        retries: if name == "NUnit" { Retries::Hidden(Vec::new()) } else { Retries::Absent },
        ..folder.runner(name, Language::CSharp, project)
    })
}

pub fn googletest(folder: &ProjectFolder) -> Option<Runner> {
    let builds = ["CMakeLists.txt", "Makefile", "meson.build", "BUILD", "BUILD.bazel"];
    let sign = folder.file_with(&builds, &["gtest", "GTest", "googletest"])?;
    Some(Runner {
        writes_reports: folder.has(sign, &["gtest_output", "XML_OUTPUT_DIR"]),
        steps: vec![run("export GTEST_OUTPUT=\"xml:$PWD/reports/\"")],
        covers_subfolders: true,
        ..folder.runner("GoogleTest", Language::Cpp, sign)
    })
}
